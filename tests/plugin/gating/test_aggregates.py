import pytest

#: Four positive and four negative cases, in groups a and b.
CASES = (
    "[Case(f'{{label[0]}}{{n}}', label=label, group='ab'[n % 2]) "
    "for label in ('positive', 'negative') for n in range({each})]"
)
ALL = ", ".join(
    f"{kind}('contains', threshold=0.4)"
    for kind in ("Precision", "Recall", "Accuracy", "F1", "PassRate", "Mean")
)


def write(project, aggregates=ALL, settings="", each=4, **more):
    settings = f"aggregates=[{aggregates}], {settings}"
    cases = more.pop("cases", CASES.format(each=each))
    project.suite(checks='[Contains("Northwind")]', settings=settings, cases=cases, **more)


def scores(project):
    return {each.name: each.score for each in project.suite_store().run("latest").header.aggregates}


def test_each_aggregate_follows_from_the_confusion_matrix(project):
    write(project)
    project.answers(p0="no", n0="no", n1="no")  # TP 3, FN 1, FP 2, TN 2
    project.promote()
    assert scores(project) == {
        "precision": 0.6,
        "recall": 0.75,
        "f1": 0.666667,
        **dict.fromkeys(("accuracy", "pass_rate", "mean"), 0.625),
    }
    project.pytest().assert_outcomes(passed=6, xfailed=3)


def test_a_group_that_got_worse_fails_the_suite_by_name(project):
    write(project, "Recall('contains', threshold=0.4, by_group=True)")
    project.promote()
    project.answers(p1="no")
    result = project.pytest()
    result.assert_outcomes(passed=7, failed=2)
    result.stdout.fnmatch_lines(["  aggregate recall[[]group=b] got worse: 1 → 0.5"])
    assert scores(project) == {"recall": 0.75, "recall[group=a]": 1, "recall[group=b]": 0.5}


def test_a_new_aggregate_below_its_threshold_fails_until_promoted(project):
    write(project, "")
    project.answers(p0="no")
    project.promote()
    write(project, "Recall('contains', threshold=0.9)")
    result = project.pytest()
    result.assert_outcomes(passed=7, xfailed=1, failed=1)
    result.stdout.fnmatch_lines(["  aggregate recall is 0.75, below its threshold of 0.9"])
    project.promote()
    assert project.pytest().ret == 0


@pytest.mark.parametrize("left", ["", "Recall('contains', threshold=0.3)"])
def test_removing_or_loosening_an_aggregate_needs_a_promotion(project, left):
    write(project, "Recall('contains', threshold=0.4)")
    project.promote()
    write(project, left)
    project.pytest().assert_outcomes(passed=8, failed=1)


def test_an_added_passing_case_is_no_drop(project):
    cases = "[Case(id) for id in {!r}]"
    for ids in (["a"], ["a", "b"]):
        settings = "aggregates=[Mean('quality', threshold=0.5)]"
        project.suite(cases=cases.format(ids), settings=settings)
        project.answers(b="Northwind quality=0.75")
        assert project.pytest(*["--digline-promote"] * (len(ids) == 1)).ret == 0


def test_an_aggregate_over_a_partial_run_or_errors_is_shown_and_does_not_gate(project):
    write(project, "Accuracy('contains', threshold=0.8)")
    project.answers(p0="no")
    project.promote()
    result = project.pytest("-k", "p0 or p1")
    result.stdout.fnmatch_lines(["  accuracy 0.875 → 0.5 (of 2 cases; does not gate)"])
    assert result.ret == 0
    project.answers(p0="no", p1=None)
    result = project.pytest()
    result.assert_outcomes(passed=7, xfailed=1, errors=1)
    result.stdout.fnmatch_lines(["*(of 7 cases, 1 errored; does not gate)"])


def test_an_empty_denominator_is_an_error_and_bars_promotion(project):
    write(project, "Recall('contains', threshold=0.4)", cases="[Case('n', label='negative')]")
    project.pytest().assert_outcomes(passed=1, errors=1)
    project.calls()
    assert (project.pytest("--digline-promote").ret, project.calls()) == (4, [])


def test_suspended_and_canary_cases_are_left_out(project):
    cases = "[Case('a'), Case('b', suspended='later'), Case('c', canary=True)]"
    write(project, "PassRate('contains', threshold=1)", cases=cases)
    project.answers(b="no", c="no")
    project.promote()
    assert scores(project) == {"pass_rate": 1}


def test_a_sampled_aggregate_fails_only_beyond_noise(project):
    body = "return 'no' if ask(case) == 'slips' and not next(TURNS) % 5 else 'Northwind'"
    more = {"body": body, "marks": "import itertools; TURNS = itertools.count()"}
    write(project, "Recall('contains', threshold=0.4)", "samples=5", each=12, **more)
    project.promote()
    project.answers(p0="slips")
    result = project.pytest("-v")
    result.stdout.fnmatch_lines(["  recall 1 → 0.983 (within noise)"])
    assert result.ret == 0
    project.answers(**{f"p{n}": "slips" for n in range(12)})
    project.pytest().stdout.fnmatch_lines(["  aggregate recall got worse: 1 → 0.8"])
