"""Notes on runs, and several runs in one table."""

import json
import subprocess

import pytest

import digline as package

IDS = [f"case{number:02}" for number in range(30)]
BODY = """price, model = float(os.environ["PRICE"]), os.environ["MODEL"]
    return Response(ask(case), cost_usd=price, latency_ms=20, config={"model": model})"""


@pytest.fixture
def attempt(project, monkeypatch):
    """Runs the suite with the first few answers wrong, and gives the run's key."""
    project.suite(ids=IDS, checks='[Contains("Northwind")]', body=BODY)

    def run(wrong, *arguments, model="small", price="0.001"):
        monkeypatch.setenv("MODEL", model)
        monkeypatch.setenv("PRICE", price)
        project.answers(**dict.fromkeys(IDS[:wrong], "Sorry"))
        project.pytest(*arguments)
        return project.suite_store().run_keys()[0]

    return run


def test_lists_tell_tries_on_one_commit_apart(project, attempt, digline):
    for command in (["init", "-q"], ["add", "test_support.py"], ["commit", "-qm", "Start"]):
        subprocess.run(["git", "-c", "user.name=T", "-c", "user.email=t@t", *command], check=True)
    attempt(0, "--digline-note=as it was")
    source = project.path / "test_support.py"
    source.write_text(source.read_text() + "# shorter\n")
    attempt(0, "--digline-note", "terse, and large", model="large")
    for command in ("list", "history"):
        newer, older = digline(command)[1].splitlines()[-2:]
        assert "+  terse, and large  edited test_support.py; model small → large" in newer
        assert "small" in older and "+" not in older and older.endswith("as it was")
    assert "terse, and large" in digline("show")[1]
    [newer, _] = digline("list", "--json")[1]["runs"]
    assert newer["differs"] == ["edited test_support.py", "model small → large"]


def test_a_note_is_case_data(project, attempt, digline):
    attempt(0, "--digline-note=zqxjk", "--digline-promote", "--digline-markdown=summary.md")
    attempt(1, "--digline-note=zqxjk")
    assert "zqxjk" in digline("diff", "--last=2")[1]
    commands = (["list"], ["history"], ["show"], ["compare"], ["diff"], ["diff", "--last=2"])
    project.write("test_plain.py", "def test_plain():\n    assert False")
    ran = digline(
        "run", "--json", "--digline-note", "zqxjk", "--digline-note=zqxjk", "-k", "plain or 29"
    )
    assert "reproduce" in ran[1]["errors"][0]
    texts = [
        json.dumps([ran, *(digline(*command, "--json") for command in commands)]),
        project.suite_store().baseline_path.read_text(),
        (project.path / "summary.md").read_text(),
        package.project_served().decode(),
        digline("report", "--projected")[1],
    ]
    assert not any("zqxjk" in text for text in texts)


def test_a_note_that_cannot_be_kept_is_refused_before_any_call(project):
    project.suite()
    for arguments, why in (
        (["--digline-note=two\nlines"], "*--digline-note must be one line*"),
        (["--digline-note=late", "--digline-run=latest"], "*cannot be combined*"),
    ):
        project.pytest(*arguments).stderr.fnmatch_lines([why])
    assert not project.calls()


def test_several_runs_give_one_table(attempt, digline):
    keys = [
        attempt(20, "--digline-note=terse"),
        attempt(1, model="large", price="0.01"),
        attempt(2, price="0.002"),
    ]
    attempt(0, "-k", "case00")
    code, text = digline("diff", *keys)
    assert (code, text) == digline("diff", "--last", "3")
    assert text.splitlines()[:5] == [
        "B scores highest, and C cannot be told from it",
        "   contains (30 cases)     an answer  latency",
        "A  v 0.333 (0.19 to 0.52)  $0.0010    20 ms    worse",
        "B  * 0.967 (0.82 to 0.99)  $0.0100    20 ms    best",
        "C  ~ 0.933 (0.77 to 0.98)  $0.0020    20 ms    cannot be told from the best",
    ]
    reply = digline("diff", *keys, "--json")[1]
    assert (code, reply["verdict"], reply["total_differing"]) == (0, "cannot tell", 19)
    assert [run["place"] for run in reply["runs"]] == ["worse", "best", "tied"]
    assert reply["differing"][0] == {"id": "case01", "scores": {"contains": [0, 1, 0]}}


def test_a_suite_s_name_stands_for_its_variants(project, digline):
    variants = 'import pytest\n@pytest.mark.parametrize("model", ["a", "b", "c"])'
    project.suite(ids=IDS, marks=variants, body="return ask(case) if model == 'b' else 'No'")
    source = project.path / "test_support.py"
    source.write_text(source.read_text().replace("support(case)", "support(case, model)"))
    project.pytest()
    reply = digline("diff", "support", "--json")[1]
    assert reply["verdict"] == "one is best"
    assert [run["suite"] for run in reply["runs"] if run["place"] == "best"] == ["support[b]"]
    for arguments, why in (
        (["support[a]", "support[a]"], "from 2 to 20 different runs, not 1"),
        (["support", "nonsense"], "nonsense is no run's key and no suite's name"),
        (["support", "20200101-000000-0000"], "there is no run 20200101-000000-0000"),
        (["support[a]", "baseline", "--suite=support[b]"], "has no baseline"),
        (["support", "--against=latest"], "go without --run"),
    ):
        code, text = digline("diff", *arguments)
        assert code == 64 and why in text


def test_a_try_that_crashed_whole_does_not_block_the_last_runs(attempt, digline):
    scored = [attempt(20), attempt(0)]
    crashed = attempt(0, price="unknown")
    code, reply = digline("diff", "--last=3", "--json")
    assert (code, reply["verdict"]) == (0, "one is best")
    assert [run["key"] for run in reply["runs"]] == scored
    assert reply["notes"] == [f"run {crashed} is left out, as it has no score"]
    assert digline("diff", "--last=2", "--json")[1]["verdict"] == "nothing to compare"


def test_a_table_says_when_one_run_s_errors_cost_the_others_cases(project, attempt, digline):
    keys = [attempt(20), attempt(0)]
    project.answers(**dict.fromkeys(IDS[:25]))
    project.pytest()
    erred = project.suite_store().run_keys()[0]
    advice = "a table without {} compares the other runs on more cases"
    assert advice.format("C") in digline("diff", "--last=3")[1]
    assert advice.format(erred) in digline("diff", "--last=3", "--json")[1]["notes"]
    assert "one of the runs: 25 verdicts of each" in digline("diff", "--last=3")[1]
    assert "a table without" not in digline("diff", keys[0], erred)[1]
