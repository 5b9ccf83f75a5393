"""A verdict is paired with the baseline's, or it is a draw."""

import pytest
from msgspec.structs import replace

from digline.core.gate.replay.pairing import replies_digests
from digline.core.gate.replay.repeated_falls import fall_on_same_replies, pair_without_digest
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import AggregateRule, Grade, Run, Sample
from digline.core.records.model_calls import ModelCall
from tests.support.documents import NOW, sampled_run


def samples_of(pattern, made_at=1, **call):
    """Each has a reply of its own, which two calls of this share if `made_at` is the same."""
    return [
        Sample(
            "c0",
            index,
            grades=(Grade("ok", "pass", float(mark)),),
            model_calls=(ModelCall("chat", reply=f"reply {index}", made_at=made_at, **call),),
        )
        for index, mark in enumerate(pattern)
    ]


def digest_of(planned, asks_judge=False):
    return replies_digests(planned, {"ok": asks_judge})["ok"]


def run_of(patterns, live=()):
    """A run with a pass rate. The cases at the `live` places have other replies than the rest."""
    run = sampled_run(patterns)
    for place, (id, case) in enumerate(run.cases.items()):
        planned = samples_of(patterns[place].partition("+")[0], made_at=1 + (place in live))
        replies = digest_of(planned)
        run.cases[id] = replace(case, verdicts=(replace(case.verdicts[0], replies=replies),))
    rate = AggregateRule("rate", "d", "pass_rate", "ok", 0.1)
    rules = replace(run.header.rules, aggregates=(rate,))
    return Run(replace(run.header, rules=rules), run.cases)


def approved(patterns):
    return to_baseline(run_of(patterns), None, NOW)


def findings(run, baseline):
    return {finding.kind for finding in compare(run, baseline).findings}


def test_paired_verdicts_cannot_drown_a_slip_in_those_that_changed():
    flaky = ["11010"] * 200
    baseline, now = approved(flaky + ["11111"] * 12), flaky + ["11110+" + "1" * 35] * 12
    assert findings(run_of(now, live=range(212)), baseline) == set()
    assert findings(run_of(now, live=range(200, 212)), baseline) == {"drift", "aggregate"}


def test_paired_verdicts_enter_the_drift_test_all_together_or_not_at_all():
    baseline = approved(["11010"] * 50 + ["11111"] * 8)
    assert compare(run_of(["11010"] * 50 + ["11111"] * 8), baseline).drifts == ()
    [drift] = compare(run_of(["11010"] * 50 + ["11110+" + "1" * 35] * 8), baseline).drifts
    assert (drift.cases, drift.outcome) == (58, "noise")


@pytest.mark.parametrize("first", ["0", "00011"])
def test_the_first_samples_of_a_deeper_entry_are_no_drop(first):
    baseline = approved(["00011" + "1" * 15] * 30)
    comparison = compare(run_of([first] * 30), baseline)
    assert (comparison.exit_code, comparison.counts) == (0, {"known": 30})
    assert comparison.aggregates[0].after.score == 0.85
    assert compare(run_of([first] * 30, live=range(30)), baseline).exit_code == 1


def test_a_raised_threshold_fails_a_paired_verdict():
    baseline = approved(["11110"])
    entry = baseline.cases["c0"]
    baseline.cases["c0"] = replace(entry, verdicts=(replace(entry.verdicts[0], status="pass"),))
    assert compare(run_of(["11110"]), baseline).counts == {"worse": 1}


def test_a_verdict_whose_calls_may_have_been_missed_has_no_digest():
    whole = samples_of("11")
    assert digest_of(whole)
    assert digest_of(whole, asks_judge=True) is None
    for calls in ((), (*whole[1].model_calls, ModelCall("chat", status=None, doubt="thread"))):
        partly = [whole[0], replace(whole[1], model_calls=calls)]
        assert digest_of(partly) is None


def test_only_a_judged_verdict_rests_on_its_judges_reply():
    [sample] = samples_of("1")
    judged = replace(sample.grades[0], check="judged", model_calls=sample.model_calls)
    both = replace(sample, grades=(*sample.grades, judged))
    digests = replies_digests([both], {"ok": False, "judged": True, "unscored": False})
    assert digests["ok"] == digest_of([sample])
    assert digests["judged"] not in (None, digests["ok"])
    assert digests["unscored"] is None


def test_a_call_that_the_provider_lost_is_no_reply():
    [sample] = samples_of("1")
    retried = replace(sample, model_calls=(ModelCall("chat", status=429), *sample.model_calls))
    digests = {digest_of([each]) for each in (sample, retried)}
    assert len(digests) == 1


def change_of(before, after, live=()):
    return compare(run_of([after], live), approved([before])).cases[0].changes[0]


@pytest.mark.parametrize(
    ("before", "after", "fallen", "repeats"),
    [("11111", "10101", [1, 3], 20), ("00100", "00000", [2], 100), ("11100", "01111", None, None)],
)
def test_the_samples_that_fell_are_repeated_if_the_verdict_did(before, after, fallen, repeats):
    fall = fall_on_same_replies(change_of(before, after), samples_of(after), {})
    assert (fall and list(fall.scores), fall and fall.repeats) == (fallen, repeats)


def test_replies_that_were_promoted_later_than_the_scores_are_repeated_too():
    change, now = change_of("11100", "11100", live=[0]), samples_of("11100", made_at=2)
    assert fall_on_same_replies(change, now, {}) is None
    fall = fall_on_same_replies(change, now, dict(enumerate(samples_of("11111", made_at=2))))
    assert fall.scores == {3: 0, 4: 0}
    run = run_of(["11100"], live=[0])
    proven = replace(change.after, repeated_fall=fall.proof)
    run.cases["c0"] = replace(run.cases["c0"], verdicts=(proven,))
    [shown] = compare(run, baseline := approved(["11100"])).cases[0].changes
    assert (shown.outcome, shown.before.score, shown.after.score) == ("worse", 1, 0.6)
    assert compare(run, to_baseline(run, baseline, NOW)).exit_code == 0


@pytest.mark.parametrize(
    ("promoted", "format2", "paired"),
    [("0111111111", False, True), ("01111", False, False), ("01111", True, True)],
)
def test_an_entry_with_no_digest_pairs_by_the_promoted_samples(promoted, format2, paired):
    change = change_of("0111111111", "01111")
    change = replace(change, before=replace(change.before, replies=None))
    now, then = samples_of("01111", replayed="approved"), dict(enumerate(samples_of(promoted)))
    after = pair_without_digest(change, now, then, format2=format2)
    assert replace(change, after=after).as_before is paired


def test_an_edited_case_is_not_compared_with_the_verdicts_of_the_old_one():
    baseline, run = approved(["00000", "11111"]), run_of(["00000", "11111"])
    assert compare(run, baseline).counts == {"known": 1, "unchanged": 1}
    edited = {id: replace(case, digest="edited") for id, case in run.cases.items()}
    comparison = compare(Run(run.header, edited), baseline)
    assert comparison.counts == {"failing": 1, "new": 1}
    assert [case.changes[0].before for case in comparison.cases] == [None, None]
