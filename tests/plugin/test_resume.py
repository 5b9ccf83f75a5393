import resource
import shutil
import signal
import sys

import pytest

MANY = tuple(f"c{number}" for number in range(20))
PRICED = "return Response(ask(case), cost_usd=0.01)"


@pytest.fixture
def errored(project):
    project.suite(marks="import helper")
    project.write("helper.py", "")
    project.answers(refund=None)
    assert project.spawn().ret == 1
    project.answers()
    project.calls()
    return project


def test_resume_calls_only_the_errored_case_and_the_run_can_be_promoted(errored):
    errored.pytest("--digline-resume").stdout.fnmatch_lines(["*plans 1 call", "*4 passed*"])
    assert errored.calls() == ["refund"]
    errored.promote("--digline-run=latest")
    errored.pytest("--digline-resume").stderr.fnmatch_lines(["*no unfinished run*"])


def test_a_failing_strict_check_of_another_suite_does_not_hide_a_run_to_resume(
    errored, monkeypatch
):
    errored.write(
        "test_strict.py",
        """
        import digline
        @digline.suite([digline.Case("a")], [digline.check(lambda output: False, strict=True)])
        def test_strict(case): return "no"
        """,
    )
    with monkeypatch.context() as later:
        later.setattr("digline.system.clock.now", lambda: "2999-01-01T00:00:00Z")
        assert errored.pytest("test_strict.py").ret == 1
    errored.pytest("--digline-resume").assert_outcomes(passed=4, deselected=1)
    assert errored.calls() == ["refund"]


def test_resume_works_under_xdist(errored):
    errored.pytest("-n", "2", "--digline-resume").assert_outcomes(passed=4)
    assert errored.calls() == ["refund"]


@pytest.mark.parametrize("changed", ["helper.py", "test_support.py"])
def test_resume_refuses_when_the_code_changed(errored, changed):
    with open(errored.path / changed, "a") as file:
        file.write("\nPROMPT = 'new'\n")
    result = errored.pytest("--digline-resume")
    assert result.ret == 4
    result.stderr.fnmatch_lines([f"*the code ({changed}) changed since*"])
    assert errored.calls() == []


def test_resume_refuses_when_the_cases_changed(project):
    project.write("cases.csv", "id\nrefund\n")
    project.suite(cases="'cases.csv'")
    project.answers(refund=None)
    project.pytest()
    project.write("cases.csv", "id\nrefund\nparcel\n")
    project.pytest("--digline-resume").stderr.fnmatch_lines(["*cases, rules or artifacts changed*"])


def test_a_torn_last_line_loses_only_itself(project):
    project.suite()
    project.pytest()
    project.calls()
    path = project.suite_store().run_file("latest").path
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b'{"type":"sample","case":"password"') + 50])
    states = [case.state for case in project.suite_store().run("latest").cases.values()]
    assert states == ["judged", "judged", "pending"]
    project.pytest("--digline-resume").assert_outcomes(passed=4)
    assert project.calls() == ["password"]
    assert project.suite_store().run("latest").header.totals.calls == 3


@pytest.mark.parametrize("concurrency", [1, 2])
def test_a_full_disk_is_a_clear_error_and_stops_the_calls(project, concurrency):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    project.suite(ids=MANY, body="return ask(case) * 1000", settings=f"concurrency={concurrency}")
    child = project.start(preexec_fn=small_disk)
    output = child.communicate(timeout=30)[0]
    assert child.returncode == 1
    assert "cannot write" in output and "File too large" in output
    assert "Traceback" not in output
    assert len(project.calls()) < 8
    project.pytest("--digline-resume").assert_outcomes(passed=21)


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_a_strange_answer_loses_nothing_else(project, flags):
    strange = "{'parcel': 'no \\ud800', 'refund': 'no \\0\\x1b[2J', 'password': 'no' * 5_000_000}"
    project.suite(
        ids=("parcel", "refund", "password", "fine"),
        body=f"return {strange}.get(case.id, 'Northwind')",
    )
    result = project.pytest("--junitxml=junit.xml", *flags)
    result.assert_outcomes(failed=3, passed=2)
    assert len(result.stdout.str()) < 20_000
    assert "\x1b" not in result.stdout.str()
    assert project.junit()["failures"] == 3
    file = project.suite_store().run_file("latest")
    assert file.samples("refund")[0].response.output == "no \0\x1b[2J"
    assert len(file.samples("password")[0].response.output) == 10_000_000


def test_the_cap_stops_new_calls_and_the_run_is_not_green(project):
    project.suite(ids=MANY, body=PRICED)
    result = project.pytest("--digline-max-usd=0.05")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*plans 20 calls", "*15 cases did not finish*cap of $0.05*"])
    assert len(project.calls()) == 5
    project.pytest("--digline-resume", "--digline-max-usd=0.15").assert_outcomes(passed=21)
    assert len(project.calls()) == 15


def test_each_worker_gets_a_share_of_the_cap(project):
    project.suite(ids=MANY, body=PRICED)
    assert project.pytest("-n", "2", "--digline-max-usd=0.04").ret == 1
    assert len(project.calls()) == 4


@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_cap_over_unknown_prices_is_refused_at_the_first_answer(project, concurrency):
    body = "import time; time.sleep(0.05); return ask(case)"
    project.suite(ids=MANY, body=body, settings=f"concurrency={concurrency}")
    result = project.pytest("--digline-max-usd=1")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*price is unknown*"])
    assert len(project.calls()) <= concurrency


def test_a_failed_preflight_stops_the_suite_with_one_message(project):
    project.suite(settings="preflight=lambda: {}['app is down']")
    result = project.pytest()
    result.assert_outcomes(skipped=3, errors=1)
    result.stdout.fnmatch_lines(["*preflight failed: KeyError: 'app is down'"])
    assert project.calls() == []


def test_without_record_responses_the_run_holds_no_payload(project):
    project.suite(
        ids=("refund", "parcel", "skipped", "last"),
        body="return globals()[case.id]()",
        settings="record_responses=False",
        marks="""
import pytest
from digline.core.basics.refusal import StopSuite
def refund(): return 'zq'
def parcel(): raise KeyError('zq')
def skipped(): pytest.skip("zq")
def last(): raise StopSuite("zq")
""",
    )
    project.pytest().stdout.fnmatch_lines(["*answer*zq"])
    stored = project.suite_store().run_file("latest").path.read_text()
    assert "zq" not in stored and "What of" not in stored and "Northwind" not in stored
    project.pytest("--digline-rejudge=latest").stderr.fnmatch_lines(["*kept no answers*"])


def test_workers_that_share_no_files_gate_against_the_controllers_baseline(project, tmp_path):
    project.suite()
    project.promote()
    far = tmp_path / "far"
    shutil.copytree(project.path, far, ignore=shutil.ignore_patterns(".digline"))
    (far / "answers.json").write_text('{"refund": "Northwind quality=0.8"}')
    # The workers start in their own copy of the project, which has no store.
    project.write(
        "conftest.py", "def pytest_configure_node(node):\n    node.config.args[:] = ['.']"
    )
    remote = ["--dist", "load", "--tx", f"2*popen//python={sys.executable}//chdir={far}"]
    result = project.pytest(*remote)
    result.assert_outcomes(passed=3, failed=1)
    assert len((far / "calls.log").read_text().split()) == 3
    assert not (far / ".digline").exists()
    project.pytest(*remote, "--digline-run=latest", "--digline-promote").assert_outcomes(
        passed=3, xfailed=1
    )
    assert project.suite_store().baseline().run.header.source == "test_support.py"


def test_an_answer_nested_beyond_the_limit_errors_its_case_alone(project):
    body = "return json.loads('[' * int(case.id) + '1' + ']' * int(case.id))"
    project.suite(ids=("100", "101", "500"), checks="[IsJson()]", body=body)
    result = project.pytest()
    result.assert_outcomes(passed=2, errors=2)
    result.stdout.fnmatch_lines(["*the answer is nested more than 100 levels deep"])
    assert project.suite_store().run_file("latest").samples("100")[0].response


def test_a_reply_that_was_billed_and_unusable_counts_in_the_totals(project):
    marks = """
from digline.transport.retry import Unusable
def truncated():
    error = Unusable("the reply was cut off")
    error.cost_usd = 0.25
    raise error
"""
    project.suite(body="return truncated()", marks=marks)
    project.pytest().stdout.fnmatch_lines(["support: 3 could not be judged · $0.75"])
