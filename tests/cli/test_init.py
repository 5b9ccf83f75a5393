import pytest


@pytest.mark.parametrize(
    ("flags", "application"),
    [((), "test_support.py"), (("--toml", "my evals", "--name", "faq"), "my evals/faq_app.py")],
)
def test_a_new_suite_passes_and_then_catches_a_regression(project, flags, application):
    made = project.digline("init", *flags)
    assert made.ret == 0
    made.stdout.fnmatch_lines([f"wrote {application}", "run it: pytest *", '*-m "not digline"*'])
    project.promote()
    assert any(project.path.glob(".digline/default/answers/*/refund-*"))
    file = project.path / application
    file.write_text(file.read_text().replace("within 10 days", "soon"))
    result = project.pytest()
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["  contains*5/5 → 0/15*"])


def test_nothing_is_written_when_one_file_is_there(project):
    mine = project.write("support_cases.csv", "mine")
    result = project.digline("init", "--toml")
    assert result.ret == 64
    result.stderr.fnmatch_lines(["*support_cases.csv*--name*"])
    assert mine.read_text() == "mine"
    assert [path.name for path in project.path.glob("support*")] == [mine.name]


def test_a_name_that_could_not_be_a_function_is_refused(project):
    assert project.digline("init", "--name", "../up").ret == 64
