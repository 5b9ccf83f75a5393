"""digline beside other plugins, and in the places and consoles where people run it."""

import os
import shutil
import subprocess
import sys

import pytest

EVERYTHING = ("-n", "2", "--cov=.", "--timeout=50", "--reruns=2", "-W", "error")


@pytest.fixture
def crowded(project, monkeypatch):
    """Loads every installed plugin, as a user's pytest does."""
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    monkeypatch.delenv("PYTEST_PLUGINS")
    project.write("tox.ini", "[pytest]\nasyncio_default_fixture_loop_scope = function\n")
    return project


@pytest.mark.parametrize(
    "flags", [("--import-mode=importlib", "--asyncio-mode=auto", *EVERYTHING[2:]), EVERYTHING]
)
def test_among_other_plugins_each_case_is_called_once_and_a_regression_is_red(crowded, flags):
    ids = tuple(f"c{n}" for n in range(12))
    crowded.suite(ids, settings="concurrency=4")
    assert crowded.spawn("--digline-promote", *flags).ret == 0
    crowded.calls()
    crowded.answers(c3="Sorry")
    result = crowded.spawn(*flags)
    result.stdout.fnmatch_lines(["Using --randomly-seed=*", "support: 1 worse, 11 unchanged"])
    assert (result.ret, sorted(crowded.calls())) == (1, sorted(ids))


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize("bad", ["'Sorry'", "1 / 0"])
def test_a_rerun_neither_calls_again_nor_turns_a_case_green(project, bad, concurrency):
    project.suite()
    project.promote()
    body = f"return {bad} if ask(case) and case.id == 'refund' and not next(TURNS) else 'Northwind'"
    marks = "import itertools; TURNS = itertools.count()"
    project.suite(body=body, marks=marks, settings=f"concurrency={concurrency}")
    result = project.pytest("-p", "pytest_rerunfailures", "--reruns=2")
    assert (result.ret, result.parseoutcomes()["passed"], len(project.calls())) == (1, 3, 3)
    assert project.suite_store().run("latest").header.totals.calls == 3


def test_a_rerun_of_a_failed_fixture_gets_the_case_judged_once(project):
    marks = """
import pytest, itertools
TURNS = itertools.count()
@pytest.fixture(autouse=True)
def shaky(): assert next(TURNS)
"""
    project.suite(marks=marks)
    result = project.pytest("-p", "pytest_rerunfailures", "--reruns=1")
    result.stdout.fnmatch_lines(["support: 3 new"])
    assert (result.ret, len(project.calls())) == (0, 3)


@pytest.mark.parametrize("concurrency", [1, 2])
def test_pytest_timeout_makes_a_slow_case_red(project, concurrency):
    body = "return __import__('time').sleep(2 * (case.id == 'parcel')) or ask(case)"
    project.suite(body=body, settings=f"concurrency={concurrency}")
    result = project.spawn("-p", "pytest_timeout", "--timeout=0.5")
    result.stdout.fnmatch_lines(["*Timeout*"])
    assert result.ret == 1


def test_from_a_subfolder_of_an_odd_path_without_git_on_a_cp1252_console(project, monkeypatch):
    project.suite(ids=("café", "日本"))
    home = project.path / "mes données (2)"
    (home / "evals").mkdir(parents=True)
    (home / "pytest.ini").touch()
    for name in ("test_support.py", "answers.json"):
        shutil.move(project.path / name, home / "evals")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    monkeypatch.setenv("PATH", os.devnull)

    def run(module, *arguments):
        command = [sys.executable, "-m", module, *arguments]
        done = subprocess.run(command, cwd=home / "evals", capture_output=True, encoding="cp1252")
        assert done.stderr == ""
        return done.returncode, done.stdout

    assert run("pytest", "--digline-promote")[0] == 0
    assert (home / ".digline/default/baselines/support.jsonl").exists()
    (home / "evals/answers.json").write_text('{"caf\\u00e9": "Sorry \\u2603"}')
    status, output = run("pytest")
    assert status == 1
    assert "support[café] got worse" in output
    assert "pass -> fail" in output
    assert run("pytest", *output.rpartition("intended? pytest ")[2].splitlines()[0].split())[0] == 0
    assert "café" in run("digline", "show")[1]


def test_pytest_rewrites_the_asserts_of_a_suite_and_not_those_of_digline(project, monkeypatch):
    monkeypatch.delenv("PYTEST_PLUGINS")
    project.suite(ids=["parcel"], body='print(loaders()); return "Northwind"')
    with open(project.path / "test_support.py", "a") as suite:
        suite.write(
            "def loaders():\n"
            "    import sys\n"
            "    names = __name__, 'digline.engine.sampler', 'pytest_digline.session'\n"
            "    return [type(sys.modules[name].__loader__).__name__ for name in names]\n"
        )
    said = project.spawn("-s", "-p", "digline").stdout.str()
    assert "['AssertionRewritingHook', 'SourceFileLoader', 'SourceFileLoader']" in said
