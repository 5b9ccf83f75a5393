import shutil
from pathlib import Path

QUICKSTART = Path(__file__).parents[1] / "docs/examples/quickstart"


def test_the_quickstart_is_green_until_an_answer_is_broken(project):
    ignored = shutil.ignore_patterns("runs", "recordings")  # of a reader who has tried it
    shutil.copytree(QUICKSTART, project.path, dirs_exist_ok=True, ignore=ignored)
    result = project.pytest("--digline-ci")
    assert result.ret == 0
    result.assert_outcomes(passed=4, xfailed=1)
    bot = project.path / "bot.py"
    bot.write_text(bot.read_text().replace("within 10 days", "soon"))
    result = project.pytest("--digline-ci")
    assert result.ret == 1
    result.assert_outcomes(passed=3, xfailed=1, failed=1)
    result.stdout.fnmatch_lines(["  replayed 3 of 4 model calls*"])
