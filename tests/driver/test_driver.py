import signal
import subprocess
import sys
import time

import pytest

from digline.core.basics.refusal import UsageError
from digline.driver import run_pytest
from digline.driver.root import Root


def test_a_person_can_promote_one_variant_and_is_told_why_not(project):
    project.suite(marks="import pytest\n@pytest.mark.usefixtures('model')")
    fixture = "import pytest\n@pytest.fixture(params=['a', 'b'])\ndef model(): pass"
    project.write("conftest.py", fixture)
    reply = run_pytest(["--digline-promote"], quiet=True, cwd=project.path, suite="support[b]")
    assert reply["exit_code"] == 0
    assert [(each["suite"], each["promoted"]) for each in reply["suites"]] == [("support[b]", True)]
    reply = run_pytest(["--digline-promote", "-k", "refund"], quiet=True, suite="support[a]")
    assert reply["exit_code"] == 64 and "it is partial" in reply["errors"][0]["sentence"]


def test_a_test_that_is_no_suite_keeps_the_run_from_being_green(project):
    project.suite()
    project.write("test_plain.py", "def test_plain(): assert 'zq' + '-secret' == ''")
    reply = run_pytest([], quiet=True)
    [error] = reply["errors"]
    assert (reply["exit_code"], error["kind"]) == (2, "AssertionError")
    assert "zq-secret" not in str(reply)


@pytest.mark.parametrize(
    ("file", "text", "told"),
    [
        ("test_broken.py", "import no_such_module", "No module named 'no_such_module'"),
        (
            ".digline/default/baselines/support.jsonl",
            '{"type":"zq-secret"}',
            "is damaged at line 1",
        ),
    ],
)
def test_under_xdist_the_workers_say_who_wrote_a_failure(project, file, text, told):
    project.suite()
    project.write(file, text)
    reply = run_pytest(["-p", "xdist.plugin", "-n", "2"], quiet=True)
    assert reply["exit_code"] == 64
    assert len(reply["errors"]) == 1 and told in str(reply["errors"])
    assert "zq-secret" not in str(reply)


def test_ctrl_c_ends_a_quiet_run_with_a_reply(project):
    project.suite(body="ask(case); import time; time.sleep(60)")
    command = [sys.executable, "-m", "digline", "run", "--json"]
    in_front = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **in_front) as running:
        while not (project.path / "calls.log").exists() and running.poll() is None:
            time.sleep(0.02)
        running.send_signal(signal.SIGINT)
        assert '"verdict": "not judged"' in running.communicate(timeout=30)[0]
    assert running.returncode == 2


def test_a_store_above_the_root_shows_only_the_suites_under_it(project):
    for name in ("inside", "outside"):
        project.suite(name=name, body="return 'Northwind'")
        (project.path / name).mkdir()
        (project.path / "test_support.py").rename(project.path / name / f"test_{name}.py")
    project.pytest()
    root = Root(project.path / "inside")
    assert [suite_store.suite for suite_store in root.suites(None)] == ["inside"]
    assert root.running("inside", None, quick=False, max_calls=1).arguments == ("./test_inside.py",)
    with pytest.raises(UsageError, match="outside has no run"):
        root.suite("outside")
