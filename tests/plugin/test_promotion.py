import difflib
import os
import re
import stat
import subprocess
import time

import pytest

HUNDRED = tuple(f"c{number:03}" for number in range(100))


def changed_lines(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return sum(line.startswith("+ ") for line in lines)


def test_a_baseline_holds_no_payload(project):
    cases = (
        "[Case('a', vars={'q': 'zq-var'}, expected='zq-expected', label='positive', "
        "metadata={'m': 'zq-meta'}), Case('b', suspended='zq-why')]"
    )
    project.suite(cases=cases, checks="[Contains('zq-needle')]", body="return 'zq-answer'")
    project.promote()
    suite_store = project.suite_store()
    assert "zq-" not in suite_store.baseline_path.read_text()
    assert "positive" not in suite_store.baseline_path.read_text()
    run = suite_store.run_file("latest").path
    assert "zq-answer" in run.read_text()
    assert stat.S_IMODE(run.stat().st_mode) == 0o600


def test_one_changed_case_changes_one_line_and_no_change_changes_none(project):
    project.suite(ids=HUNDRED)
    project.promote()
    baseline = project.suite_store().baseline_path
    first = baseline.read_text()
    project.promote().stdout.fnmatch_lines(["*changes nothing*"])
    assert baseline.read_text() == first
    project.answers(c042="Northwind quality=0.8")
    project.promote().stdout.fnmatch_lines(["*accepted as worse: c042 quality 0.9 → 0.8"])
    assert changed_lines(first, baseline.read_text()) == 1


def test_jitter_neither_churns_the_baseline_nor_lowers_the_bar(project):
    project.suite(checks="[digline.check(quality, threshold=0.5, tolerance=0.1)]")
    project.promote()
    project.answers(refund="quality=0.82")
    project.promote().stdout.fnmatch_lines(["*changes nothing*"])
    project.answers(refund="quality=0.75")
    assert project.pytest().ret == 1


def test_the_suggested_command_promotes_the_reviewed_run_without_a_call(project):
    project.suite()
    project.promote()
    project.answers(refund="no")
    command = project.next_command(project.pytest())
    project.calls()
    project.answers()
    again = project.pytest(command[-1])
    again.assert_outcomes(passed=3, failed=1)
    again.stdout.fnmatch_lines(["  + no"])
    project.pytest(*command).assert_outcomes(passed=3, xfailed=1)
    assert project.calls() == []
    assert project.suite_store().baseline().run.cases["refund"].verdicts[0].status == "fail"


def test_a_refusal_gives_every_reason(project):
    project.suite(checks="[Contains('Northwind', strict=True)]")
    project.answers(refund=None, parcel="no")
    project.pytest("-k", "not password")
    project.suite()
    result = project.pytest("--digline-promote", "--digline-run=latest")
    assert result.ret == 1
    reasons = ["*have changed since*", "*partial*", "*refund could not be judged*", "*strict*"]
    result.stdout.fnmatch_lines(reasons)
    assert not project.suite_store().baseline_path.exists()


def test_a_stored_run_of_an_older_suite_is_not_green(project):
    project.suite()
    project.promote()
    project.suite(ids=("parcel", "refund", "password", "gift"))
    result = project.pytest("--digline-run=latest")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*changed after run*"])


@pytest.mark.parametrize("flag", ["--digline-promote", "--digline-run=latest"])
@pytest.mark.parametrize("way", ["addopts", "environment", "file"])
def test_a_flag_that_was_not_typed_is_refused(project, monkeypatch, flag, way):
    project.suite()
    if way == "addopts":
        project.write("tox.ini", f"[pytest]\naddopts = {flag}")
    elif way == "environment":
        monkeypatch.setenv("PYTEST_ADDOPTS", flag)
    project.write("flags", flag)
    result = project.pytest(*["@flags"] * (way == "file"))
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*only when it is typed*"])


@pytest.mark.parametrize("flag", ["--digline-promote", "--digline-run=20200101-000000-0000"])
def test_a_flag_with_nothing_to_act_on_is_refused(project, flag):
    project.suite()
    project.write("test_other.py", "def test_other(): pass")
    assert project.pytest(flag, *["test_other.py"] * ("promote" in flag)).ret == 4


def test_of_two_racing_promotions_one_wins_and_the_other_is_told(project):
    wait = "(HERE / f'in-{os.getpid()}').touch(); import time\n"
    wait += "    while not (HERE / 'go').exists(): time.sleep(0.01)\n"
    project.suite(ids=("a",), body=wait + "    return f'Northwind quality={os.environ[\"Q\"]}'")
    racers = [
        project.start("--digline-promote", env={**os.environ, "Q": quality})
        for quality in ("0.8", "0.9")
    ]
    deadline = time.monotonic() + 30
    while len(list(project.path.glob("in-*"))) < 2 and time.monotonic() < deadline:
        time.sleep(0.01)
    project.write("go", "")
    outputs = [racer.communicate(timeout=30)[0] for racer in racers]
    codes = [racer.returncode for racer in racers]
    assert sorted(codes) == [0, 1]
    assert "moved after it was read" in outputs[codes.index(1)]
    score = project.suite_store().baseline().run.cases["a"].verdicts[1].score
    assert score == (0.8, 0.9)[codes.index(0)]


KILLER = """
import os, sys

def pytest_runtest_logfinish():
    countdown = int(os.environ.pop("KILL_AT", -1))

    def on_call(frame, event, function):
        nonlocal countdown
        if event == "c_return" and frame.f_code.co_name in ("write_draft", "when_free", "commit"):
            countdown -= 1
            if countdown == 0:
                os.kill(os.getpid(), 9)

    sys.setprofile(on_call if countdown > 0 else None)
"""


def test_a_promotion_killed_at_any_point_leaves_a_whole_baseline(project, monkeypatch):
    project.suite(ids=("a",))
    project.promote()
    project.write("conftest.py", KILLER)
    project.answers(a="Northwind quality=0.8")
    seen = set()
    for step in range(1, 90, 3):
        monkeypatch.setenv("KILL_AT", str(step))
        result = project.spawn("--digline-promote")
        seen.add((result.ret, project.suite_store().baseline().run.cases["a"].verdicts[1].score))
        if result.ret == 0:
            break
    assert {(-9, 0.9), (0, 0.8)} <= seen <= {(-9, 0.9), (-9, 0.8), (0, 0.8)}


DAMAGE = {
    "cut short": (lambda t: t[:-30], "damaged at line 10"),
    "the end gone": (lambda t: t[: t.rindex("{")], "its last line is missing"),
    "a line gone": (lambda t: re.sub('{"type":"case".*', "", t, count=1), "line 3*has no record"),
    "a null score": (lambda t: t.replace('"score":0.9', '"score":null'), "damaged at line 4"),
    "empty": (lambda t: "", "it is empty"),
    "newer": (lambda t: t.replace('"format":3', '"format":4,"new":1'), "upgrade digline-harness"),
    "another tenant": (lambda t: t.replace('"default"', '"acme"'), "tenants never mix"),
}


@pytest.mark.parametrize(("damage", "said"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_baseline_is_refused_before_any_call_and_left_alone(project, damage, said):
    project.suite()
    project.promote()
    baseline = project.suite_store().baseline_path
    baseline.write_text(damaged := damage(baseline.read_text()))
    for flags in ([], ["--digline-promote"]):
        result = project.pytest(*flags)
        assert result.ret == 4
        result.stderr.fnmatch_lines([f"*{said}*"])
    assert baseline.read_text() == damaged
    assert project.calls() == []


def test_a_baseline_that_git_gave_crlf_is_the_same_baseline(project):
    project.suite()
    project.promote()
    baseline = project.suite_store().baseline_path
    baseline.write_bytes(baseline.read_bytes().replace(b"\n", b"\r\n"))
    project.promote().stdout.fnmatch_lines(["*changes nothing*"])


@pytest.mark.parametrize("ignored", [None, "*/runs/"])
def test_git_sees_only_baselines_and_the_run_names_its_commit(project, ignored):
    def git(*args):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        return subprocess.check_output(["git", *identity, *args], text=True).strip()

    project.suite()
    project.write(".digline/default/names/support.sqlite", "local")
    if ignored:
        project.write(".digline/.gitignore", ignored)
    git("init", "-q")
    git("commit", "-q", "--allow-empty", "-m", "start")
    project.promote()
    git("add", ".digline")
    assert git("ls-files").split() == [
        ".digline/.gitignore",
        ".digline/default/baselines/support.jsonl",
    ]
    assert project.suite_store().run("latest").header.commit == git("rev-parse", "HEAD")


@pytest.mark.parametrize("fault", ["missing", "failing"])
def test_a_run_works_without_git(project, fp, fault):
    def missing(process):
        raise FileNotFoundError("git")

    broken = {"callback": missing} if fault == "missing" else {"returncode": 128}
    fp.register(["git", fp.any()], **broken)
    project.suite()
    project.promote()
    assert fp.call_count(["git", fp.any()]) == 1
    assert project.suite_store().run("latest").header.commit is None
