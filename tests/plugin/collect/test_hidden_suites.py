"""Under --digline-ci, only a typed selection may keep a baseline from gating."""

import pytest

SUITE = """
import digline, pytest
from digline.checks import Contains

@pytest.mark.{mark}
@digline.suite([digline.Case("a"), digline.Case("b")], [Contains("ok")])
def test_{name}(case):
    return "ok"
"""


@pytest.fixture
def two_suites(project):
    project.write("evals/test_chat.py", SUITE.format(name="chat", mark="llm"))
    project.write("unit/test_rules.py", SUITE.format(name="rules", mark="fast"))
    project.write("unit/test_plain.py", "def test_plain(): pass")
    configure(project, "")
    project.promote()
    return project


def configure(project, setting):
    project.write("tox.ini", f"[pytest]\nmarkers =\n  llm\n  fast\n{setting}\n")


@pytest.mark.parametrize(
    ("setting", "typed"),
    [
        ("testpaths = unit", []),
        ("testpaths = unit", ["-m", "llm or fast"]),
        ("addopts = unit", []),
        ("addopts = --ignore=evals", ["."]),
        ("addopts = --deselect evals/test_chat.py", []),
        ("addopts = -m 'not llm'", []),
        ("addopts = -m 'not llm'", ["evals"]),
        ("addopts = -m 'not llm'", ["-k", "chat"]),
        ("addopts = -m 'not llm'", ["-n", "2"]),
        ("addopts = -k 'not (chat and b)'", []),
    ],
)
def test_a_suite_that_the_configuration_hides_is_red_in_ci(two_suites, setting, typed):
    configure(two_suites, setting)
    result = two_suites.pytest("--digline-ci", "--digline-markdown=out.md", *typed)
    assert result.ret == 1
    result.stdout.fnmatch_lines(["suite chat has a baseline, and did not run*, as *"])
    assert "## digline: not judged" in (two_suites.path / "out.md").read_text()


def test_outside_ci_the_configuration_may_hide_a_suite(two_suites):
    configure(two_suites, "addopts = -m 'not llm'")
    assert two_suites.pytest().ret == 0
    two_suites.pytest("--digline-ci", "-m", "llm or fast").assert_outcomes(passed=6, deselected=1)


def test_a_suite_that_lf_leaves_out_is_red_in_ci(two_suites):
    two_suites.write("unit/test_plain.py", "def test_plain(): assert False")
    two_suites.pytest()
    two_suites.write("unit/test_plain.py", "def test_plain(): pass")
    result = two_suites.pytest("--digline-ci", "--lf")
    result.assert_outcomes(passed=1, errors=2)


@pytest.mark.parametrize(
    "typed",
    [
        ["unit"],
        ["unit/test_rules.py::test_rules[a]"],
        ["-k", "not chat"],
        ["-krules"],
        ["-m", "fast"],
        ["--ignore=evals"],
        ["--ignore-glob", "*_chat.py"],
        ["--deselect", "evals/test_chat.py"],
        ["-m", "fast", "-n", "2"],
    ],
    ids=" ".join,
)
def test_a_typed_selection_narrows_and_names_what_it_left_out(two_suites, typed):
    result = two_suites.pytest("--digline-ci", *typed)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["suite chat has a baseline, and did not run"])


def test_the_folder_that_pytest_starts_in_narrows_too(two_suites, monkeypatch):
    monkeypatch.chdir(two_suites.path / "unit")
    result = two_suites.pytest("--digline-ci")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["suite chat has a baseline, and did not run"])
