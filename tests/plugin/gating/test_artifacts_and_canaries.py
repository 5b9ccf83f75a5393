"""What watches the things around the answers: artifacts, pins, settings, canaries, calibration."""

import pytest


def test_a_changed_artifact_is_reported_and_a_changed_pin_fails_until_promoted(project):
    for name in ("prompt.txt", "policy.txt"):
        project.write(name, "first\n")
    project.suite(settings="artifacts=['prompt.txt'], pinned=['policy.txt']")
    project.promote()
    project.write("prompt.txt", "second\n")
    result = project.pytest()
    result.stdout.fnmatch_lines(["  artifact prompt.txt changed"])
    assert result.ret == 0
    project.write("policy.txt", "second\n")
    project.pytest().assert_outcomes(passed=3, failed=1)
    project.promote().stdout.fnmatch_lines(["  accepted: *pinned file policy.txt changed*"])
    assert project.pytest().ret == 0


def test_a_pin_that_git_gave_crlf_has_not_changed(project):
    path = project.write("policy.txt", "one\ntwo\n")
    project.suite(settings="pinned='policy.txt'")
    project.promote()
    path.write_bytes(b"one\r\ntwo\r\n")
    assert project.pytest().ret == 0


def test_a_changed_model_is_named_and_a_secret_setting_is_not_stored(project):
    body = "return Response(ask(case), config={{'model': {!r}, 'api_key': 'hush'}})"
    project.suite(body=body.format("small"))
    project.promote()
    project.suite(body=body.format("large"))
    result = project.pytest()
    result.stdout.fnmatch_lines(["  the target's model changed: small → large"])
    assert result.ret == 0
    assert not any(b"hush" in path.read_bytes() for path in project.path.rglob("*.jsonl"))


@pytest.mark.parametrize("samples", [1, 5])
@pytest.mark.parametrize("score", [0.8, 1.0])
def test_a_canary_fails_when_it_moves_either_way(project, samples, score):
    project.suite(cases="[Case('a'), Case('bird', canary=True)]", settings=f"samples={samples}")
    project.promote()
    project.answers(a="Northwind quality=1", bird=f"Northwind quality={score}")
    result = project.pytest()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["  a canary moved, so the model may have changed: bird"])


def calibrated(project, bias):
    band = "{'output': 'quality=0.5', 'check': 'judge', 'low': 0.4, 'high': 0.6}"
    project.suite(
        cases=f"[Case('a'), Case('anchor', calibration={band})]",
        checks="[digline.check(judge, threshold=0.7)]",
        marks=f"def judge(output): return min(quality(output) + {bias}, 1)",
    )


def test_a_calibration_case_calls_no_target_and_fails_outside_its_band(project):
    calibrated(project, 0)
    project.pytest("--digline-promote").assert_outcomes(passed=3)
    assert project.calls() == ["a"]
    calibrated(project, 0.3)
    result = project.pytest()
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["support[[]anchor] left its calibration band of 0.4 to 0.6"])
    refused = project.pytest("--digline-promote")
    refused.stdout.fnmatch_lines(["*anchor left its calibration band: mend the judge"])
    assert refused.ret == 1


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_rejudging_runs_todays_checks_on_stored_answers_and_cannot_be_promoted(project, flags):
    project.suite()
    project.answers(refund="Northwind says no")
    project.promote()
    project.suite(
        checks='[Contains("Northwind"), digline.check(quality, threshold=0.7), Regex("^H")]'
    )
    project.pytest("--digline-rejudge=latest", *flags).assert_outcomes(passed=3, failed=1)
    refused = project.pytest("--digline-promote", "--digline-run=latest")
    refused.stdout.fnmatch_lines(["*rejudged from recorded answers*"])
    assert (refused.ret, project.calls()) == (1, [])


def test_rejudging_errors_a_case_that_the_stored_run_did_not_answer(project):
    project.suite(ids=("a",))
    project.pytest()
    project.suite(ids=("a", "b"))
    project.pytest("--digline-rejudge=latest").assert_outcomes(passed=2, errors=1)


def test_a_drop_in_a_rejudged_sampled_run_is_unconfirmed(project):
    project.suite(settings="samples=5", checks="[judge]", marks="def judge(output): return True")
    project.promote()
    project.suite(settings="samples=5", checks="[judge]", marks="def judge(output): return False")
    result = project.pytest("--digline-rejudge=latest")
    result.stdout.fnmatch_lines(["support: 3 fell (3 unconfirmed)"])
    assert (result.ret, project.calls()) == (1, [])


def test_a_run_that_kept_no_answers_cannot_be_rejudged(project):
    project.suite(settings="record_responses=False")
    project.pytest()
    result = project.pytest("--digline-rejudge=latest")
    result.stderr.fnmatch_lines(["*kept no answers*"])
    assert result.ret == 4


def test_a_damaged_run_is_refused_before_a_judge_is_paid(project):
    judge = "def judge(output): return open('judged', 'a').close() is None"
    project.suite(checks="[judge]", marks=judge)
    project.pytest()
    (project.path / "judged").unlink()
    (file,) = project.path.glob(".digline/*/runs/*/*.jsonl")
    lines = file.read_bytes().splitlines(keepends=True)
    last = max(n for n, line in enumerate(lines) if line.startswith(b'{"type":"sample"'))
    lines[last] = lines[last].replace(b"}\n", b",,\n")
    file.write_bytes(b"".join(lines))
    result = project.pytest("--digline-rejudge=latest")
    assert not (project.path / "judged").exists()
    result.stderr.fnmatch_lines([f"*is damaged at line {last + 1}*"])
    assert result.ret == 4
