"""A suite has one baseline, wherever pytest or a command starts."""

import re
import shutil

import pytest

from digline.core.basics.refusal import UsageError
from digline.driver.root import Root

SUITE = """
import os, digline

@digline.check(threshold=0.5)
def quality(output):
    return float(output)

@digline.suite([digline.Case("{case}")], [quality])
def test_answers(case):
    return os.environ.get("SCORE", "0.95")
"""


@pytest.fixture
def at(project, monkeypatch):
    """Moves to a folder of the project, which has no pytest configuration of its own."""
    (project.path / "tox.ini").unlink()

    def move(folder):
        monkeypatch.chdir(project.path / folder)
        return project

    return move


def service(project, name):
    project.write(f"{name}/pytest.ini", "[pytest]\n")
    project.write(f"{name}/tests/test_{name}.py", SUITE.format(case=name))


def stores(project):
    return sorted(str(p.parent.relative_to(project.path)) for p in project.path.rglob(".digline"))


@pytest.mark.parametrize("git", [True, False], ids=["git", "no git"])
@pytest.mark.parametrize("promoted_in", [".", "billing", "billing/tests"])
def test_a_suite_finds_its_baseline_from_any_folder(project, at, monkeypatch, promoted_in, git):
    project.write("billing/tests/test_billing.py", SUITE.format(case="a"))
    if git:
        (project.path / ".git").mkdir()
    at(promoted_in).promote()
    monkeypatch.setenv("SCORE", "0.55")
    for folder in (".", "billing", "billing/tests"):
        at(folder).pytest().stdout.fnmatch_lines(["answers: 1 worse"])
    assert stores(project) == [promoted_in]


def test_a_toml_suite_keeps_its_project_from_a_monorepos_root(project, at):
    project.write("billing/billing_app.py", "def answer(case): return 'ok'")
    project.write("billing/cases.csv", "id\na\n")
    suite = 'suite.cases = "../cases.csv"\nassertions = [{type = "contains", needle = "ok"}]\n'
    target = 'target = {type = "python", function = "billing_app:answer"}'
    project.write("billing/evals/chat.digline.toml", suite + target)
    at("billing").promote()
    for folder in (".", "billing/evals"):
        at(folder).pytest("--digline-ci").stdout.fnmatch_lines(["chat: 1 unchanged"])


@pytest.fixture
def two_services(project, at):
    (project.path / ".git").mkdir()
    for name in ("billing", "search"):
        service(project, name)
        at(name).promote()
    return at(".")


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_two_services_with_one_suite_name_are_both_gated_from_the_root(two_services, flags):
    result = two_services.pytest("--digline-ci", *flags)
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["answers: 1 unchanged", "answers: 1 unchanged"])
    assert stores(two_services) == ["billing", "search"]


def test_ci_at_the_root_misses_no_services_store(two_services):
    two_services.write("pytest.ini", "[pytest]\ntestpaths = billing")
    two_services.pytest("--digline-ci").assert_outcomes(passed=2, errors=1)
    (two_services.path / "search/tests/test_search.py").unlink()
    two_services.pytest("--digline-ci").stdout.fnmatch_lines(["*test_search.py is gone*"])
    assert two_services.pytest("--digline-ci", "billing").ret == 0


def test_a_name_that_another_service_has_in_a_shared_store_is_refused(project, at):
    for folder in (".git", ".digline"):
        (project.path / folder).mkdir()
    service(project, "billing")
    service(project, "search")
    at("billing").promote()
    approved = project.suite_store().baseline_path.read_bytes()
    refused = at("search").pytest("--digline-promote")
    assert refused.ret == 4
    [folder] = re.findall(r"`mkdir (.*)`", refused.stderr.str())
    (project.path / folder).mkdir()
    at("search").promote()
    assert project.suite_store().baseline_path.read_bytes() == approved
    assert stores(project) == [".", "search"]
    at(".").pytest("--digline-ci").assert_outcomes(passed=4)


def test_of_two_baselines_the_nearer_gates_and_the_other_is_named(project, at):
    service(project, "billing")
    at(".").promote()
    shutil.move(project.path / ".digline", project.path / "aside")
    at("billing").promote()
    shutil.move(project.path / "aside", project.path / ".digline")
    result = at(".").pytest("--digline-ci")
    assert result.ret == 0
    result.stdout.fnmatch_lines(["suite answers is gated by *billing*second baseline*"])


def test_commands_reach_a_services_suite_from_the_root(two_services, digline):
    assert digline("list", "--json")[1]["total_runs"] == 2
    for command in (["compare"], ["view", "--no-browser"]):
        code, said = digline(*command)
        assert code == 64 and "`digline -C billing`, `digline -C search`" in said
    root = Root(two_services.path)
    with pytest.raises(UsageError, match=r"give a file: billing/tests/test_billing\.py"):
        root.suite("answers")
    assert root.suite("search/tests/test_search.py").store.project.name == "search"
    shutil.rmtree(two_services.path / "search")
    assert root.suite("answers").store.project.name == "billing"
    assert digline("show", "--json")[1]["cases"][0]["id"] == "billing"


def test_shards_of_two_services_merge_into_their_own_stores(two_services, digline):
    for index in (1, 2):
        two_services.pytest(f"--digline-shard={index}/2")
    code, reply = digline("merge", "--ci", "--json")
    assert code == 0
    assert [suite["counts"] for suite in reply["suites"]] == [{"unchanged": 1}] * 2
