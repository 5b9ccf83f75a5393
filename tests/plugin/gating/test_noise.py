"""The noise gate through real pytest runs, on an application whose answers are scripted."""

import re
from collections import Counter

import pytest

from digline.core.analysis.diff import diff

#: A case's answers repeat its pattern, call after call: 1 passes, 0 fails and E raises.
BODY = """ask(case)
    pattern = json.loads((HERE / "answers.json").read_text()).get(case.id, "1")
    mark = pattern[next(TURNS[case.id]) % len(pattern)]
    return {"1": "Northwind", "0": "Sorry"}[mark]"""
TURNS = "import collections, itertools\nTURNS = collections.defaultdict(itertools.count)"
IDS = tuple(f"c{n}" for n in range(30))


def write(project, settings="samples=5", checks='[Contains("Northwind")]', **more):
    project.suite(IDS, checks, settings, BODY, marks=TURNS, **more)


@pytest.fixture
def sampled(project):
    write(project)
    project.promote()
    return project


def digest(result):
    """The lines of the summary, without the run's key."""
    text = result.stdout.str().partition("= digline =")[2].partition("\n")[2].partition("\n=")[0]
    return result.ret, result.parseoutcomes(), re.sub(r"\d{8}-\d{6}-\w+", "KEY", text)


def test_dips_within_noise_are_green_and_shown_with_their_counts(sampled):
    sampled.answers(c1="0111111111111111111111", c2="1001111111111111111111111")
    result = sampled.pytest("-v")
    result.assert_outcomes(passed=31)
    result.stdout.fnmatch_lines(
        [
            "support: 2 dips within noise, 28 unchanged",
            "  within noise: c1 contains 5/5 → */*, c2 contains 5/5 → */*",
            "  least stable: c2 contains 3/5, c1 contains 4/5",
        ]
    )
    assert {id for id, calls in Counter(sampled.calls()).items() if calls > 5} == {"c1", "c2"}


def test_a_broken_case_is_confirmed_and_its_extra_samples_enter_no_score(sampled):
    sampled.answers(c3="0" * 9 + "1" + "0" * 40)
    result = sampled.pytest()
    result.assert_outcomes(failed=1, passed=30)
    result.stdout.fnmatch_lines(["support[[]c3] got worse", "  contains*5/5 → 1/40*"])
    assert len(sampled.calls()) == 150 + 35
    sampled.promote("--digline-run=latest")
    [verdict] = sampled.suite_store().baseline().run.cases["c3"].verdicts
    assert (verdict.score, verdict.samples, verdict.confirmation) == (0, (0,) * 5, ())


def test_a_promotion_confirms_its_suspects_and_accepts_no_noise(sampled):
    sampled.answers(c3="0", c4="00" + "1" * 40)
    result = sampled.pytest("--digline-promote")
    result.stdout.fnmatch_lines(["  accepted as worse: c3 contains 5/5 → 0/15"])
    result.stdout.fnmatch_lines(["  now a known failure: c3 contains"])
    approved = sampled.suite_store().baseline().run.cases
    assert [approved[id].verdicts[0].score for id in ("c3", "c4")] == [0, 1]


def test_a_small_slip_across_the_suite_fails_though_no_case_does(sampled):
    sampled.answers(**dict.fromkeys(IDS[:12], "01111"))
    result = sampled.pytest()
    result.assert_outcomes(failed=1, passed=30)
    result.stdout.fnmatch_lines(
        ["  contains fell 8.0 points over 30 cases (4.3 to 11.7); most in *"]
    )


def test_drift_within_the_tolerance_does_not_fail(project):
    write(project, checks='[Contains("Northwind", threshold=0.5, tolerance=0.25)]')
    project.promote()
    project.answers(**dict.fromkeys(IDS, "01111"))
    project.pytest().assert_outcomes(passed=31)
    assert len(project.calls()) == 150


def test_the_same_answers_give_the_same_outcome_however_they_are_drawn_or_read(sampled):
    sampled.answers(c0="0", c1="00011" + "1" * 40, **dict.fromkeys(IDS[9:18], "01111" + "1" * 40))
    serial = digest(sampled.pytest())
    assert serial[:2] == (1, {"failed": 2, "passed": 29})
    sampled.calls()
    assert digest(sampled.pytest("--digline-run=latest")) == serial
    assert sampled.calls() == []
    assert digest(sampled.pytest("--digline-concurrency=8")) == serial
    assert digest(sampled.pytest("-n", "2", "--digline-concurrency=4")) == serial


def test_a_quick_run_draws_one_sample_and_confirms_suspects_until_it_is_red(sampled):
    sampled.answers(c0="0" + "1" * 40, c1="0", c2="0")
    result = sampled.pytest("--digline-quick")
    result.stdout.fnmatch_lines(["support: 2 fell (1 worse, 1 unconfirmed), *"])
    calls = Counter(sampled.calls())
    assert (calls["c1"], calls["c2"], calls["c3"]) == (15, 1, 1)
    refused = sampled.pytest("--digline-promote", "--digline-run=latest")
    assert refused.ret == 1
    refused.stdout.fnmatch_lines(["*quick run*"])


def test_a_suspect_whose_confirmation_errors_is_not_green(sampled):
    sampled.answers(c0="00000E")
    result = sampled.pytest()
    result.assert_outcomes(errors=1, passed=30)
    result.stdout.fnmatch_lines(["support: 1 unconfirmed, 29 unchanged"])


@pytest.mark.parametrize(
    ("pattern", "summary"),
    [
        ("00111EE" + "1" * 40, "1 dip within noise"),
        ("00000EE" + "0" * 40, "1 worse"),
        ("00000EEE" + "0" * 40, "1 unconfirmed"),
    ],
)
def test_min_agreement_forgives_a_confirmation_as_many_errors_as_the_plan(
    project, pattern, summary
):
    write(project, "samples=5, min_agreement='3/5'")
    project.promote()
    project.answers(c0=pattern)
    project.pytest().stdout.fnmatch_lines([f"support: {summary}, 29 unchanged"])


def test_a_stored_suspect_is_unconfirmed_against_another_baseline(project):
    write(project)
    project.answers(c0="0")
    project.pytest()
    [key] = project.suite_store().run_keys()
    project.answers()
    project.promote()
    project.pytest(f"--digline-run={key}").assert_outcomes(errors=1, passed=30)
    assert project.calls() == []


def test_after_ten_confirmed_cases_no_more_is_spent_on_confirmation(sampled):
    sampled.answers(**dict.fromkeys(IDS[:14], "0"))
    result = sampled.pytest()
    result.stdout.fnmatch_lines(["support: 14 fell (10 worse, 4 unconfirmed), 16 unchanged"])
    assert (result.ret, len(sampled.calls())) == (1, 150 + 10 * 10)


@pytest.mark.parametrize("flags", [(), ("-n", "2")])
def test_a_suspect_in_a_suite_that_is_red_anyway_fails_and_is_no_error(sampled, flags):
    sampled.answers(**dict.fromkeys(IDS, "0"))
    result = sampled.pytest(*flags)
    result.assert_outcomes(failed=31)
    result.stdout.fnmatch_lines(["*the suite is red anyway*", "support: 30 fell (10 worse, *)"])
    sampled.pytest("--digline-run=latest").assert_outcomes(failed=31)


def test_verdicts_too_flaky_to_confirm_are_listed_at_promotion_and_counted_later(project):
    write(project)
    project.answers(c4="10000")
    project.promote().stdout.fnmatch_lines(["*guarded by the drift test alone: c4 contains"])
    result = project.pytest("-rx", "-v")
    result.assert_outcomes(xfailed=1, passed=30)
    result.stdout.fnmatch_lines(["*drift test alone: 1 verdict", "XFAIL*c4*flaky*"])


def test_too_few_samples_are_refused_with_the_number_that_would_do(project):
    write(project, "samples=2, false_alarm=0.001")
    result = project.pytest()
    result.stdout.fnmatch_lines(["*use samples=3"])
    assert (result.ret, project.calls()) == (2, [])


def test_a_strict_check_fails_on_one_bad_sample(project):
    write(project, checks='[Contains("Northwind", strict=True)]')
    project.promote()
    project.answers(c0="11110")
    project.pytest().assert_outcomes(failed=1, passed=30)
    assert len(project.calls()) == 150


def test_a_one_sample_suite_that_fails_says_how_sampling_would_help(project):
    write(project, "")
    project.promote()
    project.answers(c0="0")
    project.pytest().stdout.fnmatch_lines(["*set samples=5*tell noise from a regression"])


def test_one_errored_sample_is_an_error_unless_min_agreement_allows_it(project):
    write(project)
    project.answers(c0="1111E")
    project.pytest().assert_outcomes(errors=1, passed=30)
    write(project, "samples=5, min_agreement=0.8")
    project.answers(c0="1111E", c1="11100")
    project.pytest().assert_outcomes(errors=1, passed=30)
    assert [c.id for c in project.suite_store().run("latest").cases.values() if c.errored] == ["c1"]


@pytest.mark.parametrize(
    ("patterns", "answers"),
    [
        ({}, ("same", "same")),
        ({"c0": "01111"}, ("cannot tell", "cannot tell")),
        (dict.fromkeys(IDS[:12], "01111"), ("worse", "better")),
    ],
)
def test_a_diff_tests_both_ways_and_may_not_tell(sampled, patterns, answers):
    old = sampled.suite_store().run("latest")
    sampled.answers(**patterns)
    sampled.pytest()
    new = sampled.suite_store().run("latest")
    assert (diff(new, old).answer, diff(old, new).answer) == answers


def test_a_case_that_fails_four_times_in_five_is_worse(sampled):
    sampled.answers(c3="00001")
    result = sampled.pytest()
    result.assert_outcomes(failed=1, passed=30)
    result.stdout.fnmatch_lines(["  contains*5/5 → 8/40*"])


def test_a_real_gain_is_said_with_its_cases_and_can_be_promoted(project):
    write(project)
    project.answers(**dict.fromkeys(IDS[:12], "10000"))
    project.promote()
    project.answers()
    result = project.pytest()
    result.assert_outcomes(passed=31)
    result.stdout.fnmatch_lines(
        [
            "support: 12 better, 18 unchanged",
            "  contains rose 32.0 points over 30 cases (17.1 to 46.9); most in c0, c1, c10 and 9 "
            "more; nothing guards this gain until a run is promoted",
        ]
    )
    assert project.pytest(*project.next_command(result)).ret == 0
    project.pytest().stdout.fnmatch_lines(["support: 30 unchanged"])


def test_errors_that_min_agreement_forgives_are_counted_and_a_rise_is_red(project, digline):
    write(project, 'samples=5, min_agreement="3/5"')
    project.answers(c0="1111E")
    project.promote().stdout.fnmatch_lines(["  1 of 150 samples errored, *"])
    project.answers(c1="111EE")
    few = project.pytest("--digline-markdown=few.md")
    few.assert_outcomes(passed=31)
    counted = "2 of 150 samples errored (1 of 150 in the baseline), which min_agreement forgives"
    assert counted in few.stdout.str()
    assert counted in (project.path / "few.md").read_text()
    project.answers(**dict.fromkeys(IDS[:10], "111EE"))
    many = project.pytest()
    many.assert_outcomes(failed=1, passed=30)
    many.stdout.fnmatch_lines(["  20 of 150 samples errored*more than noise*KeyError*"])
    _, reply = digline("compare", "--json")
    [finding] = reply["findings"]
    assert (reply["verdict"], reply["errored_samples"]) == ("worse", 20)
    assert (finding["kind"], finding["error"]["kind"]) == ("errors", "KeyError")
