"""While a project loads, no failure hands case data to an agent, and each shows it to a person."""

import pytest

MARKER = "zq_secret"
SUITE = """
import digline
from digline.checks import Contains

@digline.suite(cases={cases}, checks=[Contains("a")], name={name!r})
def test_it(case):
    return "a"
"""
ONE_CASE = "[digline.Case('one')]"

#: A line that fails with SECRET in its message, and the type that the agent is told.
FAULTS = {
    "any": ("raise ValueError(SECRET)", "ValueError"),
    "import": ("raise ImportError(SECRET, name='json')", "ImportError"),
    "module": ("raise ModuleNotFoundError(f'No module named {SECRET!r}')", "ModuleNotFoundError"),
    "refused": ("raise digline.RefusedError(SECRET)", "RefusedError"),
    "usage": ("raise digline.UsageError(SECRET)", "UsageError"),
    "pytests": ("raise pytest.UsageError(SECRET)", "UsageError"),
    "file": ("open(SECRET)", "FileNotFoundError"),
    "exit": ("sys.exit(SECRET)", "SystemExit"),
    "syntax": ("dict(SECRET=1, SECRET=2)", "SyntaxError"),
}


def failing(fault, secret):
    """Code whose third line fails. Only a syntax error has the secret whole in its source."""
    line = FAULTS[fault][0].replace("SECRET", secret if fault == "syntax" else "SECRET")
    return f"import sys, digline, pytest\nSECRET = {secret[:3]!r} + {secret[3:]!r}\n{line}\n"


def check_told(error, fault, file, secret, person):
    assert error["kind"] == FAULTS[fault][1]
    assert error["locations"][-1].endswith(f"{file}:3")
    assert "withheld" in error and "message" not in error
    assert (fault == "syntax") == ("line 3, column" in error["sentence"])
    code, shown = person(error["reproduce"])
    assert code == 64
    assert secret in shown and file in shown and error["kind"] in shown


@pytest.mark.parametrize("place", ["test_{}.py", "app_{}.py", "in_{}/conftest.py"])
def test_a_suite_a_module_or_a_nested_conftest_that_fails(agent, project, person, place):
    for fault in FAULTS:
        suite = SUITE.format(cases=ONE_CASE, name=fault)
        project.write(f"in_{fault}/test_in_{fault}.py", suite)
        if place.startswith("app"):
            project.write(f"test_{fault}.py", f"import app_{fault}")
        project.write(place.format(fault), failing(fault, f"{MARKER}_{fault}"))
    listed, ran = agent("list_suites"), agent("run", suite="any")
    assert listed["exit_code"] == ran["exit_code"] == 64
    assert ran["errors"] == listed["errors"]
    assert len(listed["errors"]) == len(FAULTS)
    assert len(listed["suites"]) == (0 if "conftest" in place else len(FAULTS))
    for fault in FAULTS:
        file = place.format(fault)
        [error] = [each for each in listed["errors"] if f"/{file}:" in each["locations"][-1]]
        check_told(error, fault, file, f"{MARKER}_{fault}", person)
    assert MARKER not in agent.heard


@pytest.mark.parametrize("fault", FAULTS)
def test_a_root_conftest_that_fails(agent, project, person, fault):
    project.suite()
    project.write("conftest.py", failing(fault, MARKER))
    by_listing = list(FAULTS).index(fault) % 2
    reply = agent("list_suites") if by_listing else agent("run", suite="test_support.py")
    assert reply["exit_code"] == 64
    [error] = reply["errors"]
    check_told(error, fault, "conftest.py", MARKER, person)
    assert MARKER not in agent.heard


@pytest.mark.parametrize(
    ("hook", "line", "kind", "code"),
    [
        ("addoption", "raise KeyError(SECRET)", "KeyError", 64),
        ("configure", "pytest.exit(SECRET, returncode=0)", "Exit", 64),
        ("collection_modifyitems", "raise pytest.UsageError(SECRET)", "UsageError", 64),
        ("sessionfinish", "assert not SECRET, SECRET", "AssertionError", 2),
    ],
)
def test_a_hook_that_fails(agent, project, person, hook, line, kind, code):
    project.suite()
    conftest = f"import pytest\nSECRET = 'zq' + '_secret'\ndef pytest_{hook}(): {line}"
    project.write("conftest.py", conftest)
    reply = agent("run", suite="support")
    [error] = reply["errors"]
    assert (reply["exit_code"], error["kind"]) == (code, kind)
    assert error["locations"][-1].endswith("conftest.py:3")
    assert MARKER not in agent.heard
    shown_code, shown = person(error["reproduce"])
    assert shown_code == code and MARKER in shown and "Traceback" in shown


TOML = """
[suite]
cases = "fine.csv"
[target]
type = "python"
function = "app:answer"
[[assertions]]
type = "regex"
pattern = "a"
"""


def test_a_file_that_is_written_wrongly(agent, project, person):
    project.write("app.py", "def answer(case): return 'a'")
    project.write("fine.csv", "id,question\none,a\n")
    project.write("twice.digline.toml", f"[{MARKER}_twice]\n[{MARKER}_twice]\n{TOML}")
    project.write("pattern.digline.toml", TOML.replace('"a"', f'"(?P={MARKER}_pattern)"'))
    project.write("header.csv", f"id,{MARKER}_header,{MARKER}_header\none,a,b\n")
    project.write("header.digline.toml", TOML.replace("fine.csv", "header.csv"))
    project.write("key.json", f'[{{"id": "one", "vars": {{}}, "{MARKER}_key": 1}}]')
    project.write("test_key.py", SUITE.format(cases="'key.json'", name="key"))
    (project.path / "latin.digline.toml").write_bytes(b"# zq_secret caf\xe9\n" + TOML.encode())
    listed = agent("list_suites")
    assert agent("run", suite="key")["errors"] == listed["errors"]
    assert MARKER not in agent.heard
    assert len(listed["errors"]) == 5
    code, shown = person(listed["errors"][0]["reproduce"])
    assert code == listed["exit_code"] == 64

    def about(file):
        [error] = [each for each in listed["errors"] if file in each["sentence"]]
        assert error["kind"] and error["locations"] and error["reproduce"]
        return str(error)

    for file, place in [
        ("twice.digline.toml", "line 2"),
        ("pattern.digline.toml", "assertions"),
        ("header.csv", "line 1, column 3"),
        ("key.json", "entry 1"),
    ]:
        assert place in about(file) and "withheld" in about(file)
        assert f"{MARKER}_{file.partition('.')[0]}" in shown
    for told in (about("latin.digline.toml"), shown):
        assert "byte offset 15" in told
        assert "xe9" not in told.lower() and "café" not in told


def test_what_an_agent_needs_still_travels(agent, project):
    project.write("test_module.py", "import no_such_module")
    project.write("test_name.py", "from json import no_such_name")
    project.write("test_code.py", "import sys; sys.exit(3)")
    project.write("test_own.py", "from digline.checks import Contains; Contains('a', threshold=0)")
    project.write("label.json", '[{"id": "one", "label": "maybe"}]')
    project.write("test_wrapped.py", SUITE.format(cases="'label.json'", name="wrapped"))
    project.write("test_typo.py", "import digline; digline.Suit")
    reply = agent("list_suites")
    told = {
        each["locations"][-1].rpartition("test_")[2].partition(".")[0]: each
        for each in reply["errors"]
    }
    assert told["module"]["message"] == "No module named 'no_such_module'"
    assert "cannot import name 'no_such_name' from 'json'" in told["name"]["message"]
    assert told["code"]["exit_code"] == 3
    assert told["own"]["sentence"] == "the threshold of contains is 0, so the check cannot fail"
    assert told["wrapped"]["sentence"].endswith("label.json, entry 1")
    assert told["wrapped"]["message"] == "a case's label must be one of: positive, negative"
    assert [name for name, error in told.items() if "withheld" in error] == ["typo"]
    assert reply["exit_code"] == 64  # a name that digline lacks is not its bug


def test_a_bug_in_digline_is_an_unexpected_error_without_its_message(agent, project, person):
    project.suite()
    bug = "import digline.core.gate.case as gate\ngate.OUTCOMES = {}"
    project.write("conftest.py", bug)
    reply = agent("run", suite="support")
    assert (reply["verdict"], reply["exit_code"]) == ("digline failed", 70)
    [error] = [finding["error"] for finding in reply["suites"][0]["findings"]]
    assert error["unexpected"] and error["kind"] == "KeyError" and "message" not in error
    assert "case.py:" in error["locations"][-1]
    assert "Traceback" in person(error["reproduce"])[1]


def test_a_skipped_file_is_named_without_its_reason(agent, project, person):
    project.write(
        "test_it.py", "import pytest\npytest.skip('zq' + '_secret', allow_module_level=True)"
    )
    refusal, skip = agent("run", suite="test_it.py")["errors"]
    assert "finds no suite" in refusal["sentence"]
    assert skip["kind"] == "Skipped" and skip["locations"][-1].endswith("test_it.py:2")
    assert MARKER not in agent.heard
    assert MARKER in person(skip["reproduce"])[1]
