"""The gate on one case. It needs no other case's results, so it works inside a pytest item."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from msgspec import Struct

from digline.core.formats.format1 import paired_with
from digline.core.gate.model_changes import OtherModel, other_model
from digline.core.gate.model_refusals import declines_more, score_refusals_as_zero
from digline.core.gate.outcomes import GRAVITY, OUTCOMES, RED, Outcome
from digline.core.gate.replay.pairing import first_samples, is_paired, scores_alike, with_scores
from digline.core.records.documents import CaseResult, CheckRule, RepeatedFall, Rules, Run, Verdict
from digline.core.records.verdicts import mean, status_of
from digline.core.stats import noise
from digline.core.stats.alarm_budget import Allowance, Allowances
from digline.core.stats.rank_sum import ranks_lower


class Change(Struct, frozen=True, gc=False):
    """A verdict beside the baseline's. An unconfirmed one needs `wanted` more samples."""

    rule: CheckRule
    outcome: Outcome
    before: Verdict | None
    after: Verdict
    wanted: int = 0
    #: The verdicts as they are stored, when these count declined answers as 0.
    stored: Change | None = None

    @property
    def paired(self) -> bool:
        """It scores the baseline's own replies again, and so is no new draw."""
        before, after = self.before, self.after
        return before is not None and after.score is not None and is_paired(before, after)

    @property
    def as_before(self) -> bool:
        """It is paired, and each of its samples scores exactly as it did."""
        return self.before is not None and self.paired and scores_alike(self.before, self.after)

    @property
    def flaky(self) -> bool:
        """Some samples pass and some fail."""
        return len({score >= self.rule.threshold for score in self.after.samples}) > 1


class CaseComparison(Struct, frozen=True, gc=False):
    """A case, with the gravest outcome of its verdicts."""

    result: CaseResult
    outcome: Outcome
    changes: tuple[Change, ...] = ()
    #: Why a canary moved, if another model answered it.
    other_model: OtherModel | None = None

    @property
    def red(self) -> bool:
        """It ran, and got worse or could not be judged."""
        return bool(self.changes) and self.outcome in RED

    @property
    def known_failure(self) -> bool:
        """It is green, and fails as it did in the baseline. A doubt about it changes neither."""
        if self.outcome == "doubtful":
            return any(
                c.before and c.before.status == c.after.status == "fail" for c in self.changes
            )
        return self.outcome == "known"

    @property
    def red_checks(self) -> list[str]:
        return [change.rule.name for change in self.changes if change.outcome in RED]


class Gate:
    """Judges cases that ran under `rules` against `baseline`."""

    def __init__(self, rules: Rules, baseline: Run | None) -> None:
        self.rules = rules
        self.baseline = baseline
        self._approved = baseline.cases if baseline else {}
        # A quick run stands here when two runs are compared. Its one sample is of a noisy suite.
        self._quick = baseline is not None and baseline.header.quick
        self._by_name = {rule.name: rule for rule in rules.checks}
        self._approved_digests = _digests(baseline.header.rules.checks if baseline else ())
        self._compared: dict[str, CaseComparison] = {}

    @classmethod
    def between(cls, run: Run, baseline: Run | None) -> Gate:
        """The gate on the cases of `run`. Either document may be of any format."""
        return cls(run.header.rules, baseline and paired_with(run, baseline))

    @cached_property
    def sampled(self) -> bool:
        """Whether noise can be measured against any of the baseline's verdicts."""
        approved = [verdict for case in self._approved.values() for verdict in case.verdicts]
        return bool(approved) and (self._quick or any(map(attrgetter("samples"), approved)))

    def _is_sampled(self, approved: Verdict) -> bool:
        """Each verdict has its own depth, since cases are promoted and deepened one by one."""
        return bool(approved.samples) or self._quick

    @cached_property
    def _allowances(self) -> Allowances:
        cases = (case for case in self._approved.values() if not case.band)
        return Allowances(self.rules.false_alarm, (v for case in cases for v in case.verdicts))

    def allowance(self, case: CaseResult, approved: Verdict) -> Allowance:
        """The false alarms that one of the baseline's verdicts may raise in one direction."""
        whole = self._allowances.of(approved)
        return whole.halved() if case.canary else whole

    def compare_case(self, case: CaseResult) -> CaseComparison:
        """A case's latest result is judged once, however many ask: its item, its file, its run."""
        known = self._compared.get(case.id)
        if known is None or known.result is not case:
            known = self._compared[case.id] = self._judge(case)
        return known

    def _judge(self, case: CaseResult) -> CaseComparison:
        if case.state != "judged":
            return CaseComparison(case, case.state)
        rules = self._by_name
        if case.checks:
            rules = rules | {rule.name: rule for rule in case.checks}
        approved = self._approved_verdicts(case)
        changes = []
        gravest = GRAVITY["unchanged"]
        for after in case.verdicts:
            rule = rules[after.check]
            before = approved.get(rule.digest)
            if before and before.reference != after.reference and after.score is not None:
                before, after = _against_one_reference(before, after, case)
            stored = None
            if before and after.declined and not case.band and declines_more(before, after):
                stored = Change(rule, "unchanged", before, after)
                before, after = (
                    score_refusals_as_zero(rule, before),
                    score_refusals_as_zero(rule, after),
                )
            outcome, wanted = self._outcome(case, rule, before, after)
            if before and (fall := after.repeated_fall) and _is_from(fall, before, after):
                outcome, wanted = "worse", 0
                if (before.score or 0.0) <= (after.score or 0.0):  # the entry would show no fall
                    before = with_scores(before, fall.promoted, rule.threshold)
            changes.append(Change(rule, outcome, before, after, wanted, stored=stored))
            if outcome == "noise" and before and before.status == after.status == "fail":
                outcome = "known"
            gravest = min(gravest, GRAVITY[outcome])
        other = None
        if case.canary and self.baseline and case.id in self._approved:
            other = other_model([case], self.baseline, [self._approved[case.id]])
        if other:
            gravest = min(gravest, GRAVITY["moved"])
        return CaseComparison(case, OUTCOMES[gravest], tuple(changes), other)

    def unguarded(self) -> list[tuple[str, str]]:
        """The baseline's verdicts, as case and check, that are too flaky to confirm a drop in."""
        return [
            (case.id, verdict.check)
            for case in self._approved.values()
            if self.sampled and not case.band
            for verdict in case.verdicts
            if verdict.score
            and self._is_sampled(verdict)
            and not noise.is_guarded(verdict.scores, self.allowance(case, verdict))
        ]

    def has_reference(self, case: CaseResult) -> bool:
        """Whether one of the case's checks has approved scores against an approved reference."""
        approved = self._approved_verdicts(case)
        rules = (*self.rules.checks, *case.checks)
        return any(rule.needs_reference and rule.digest in approved for rule in rules)

    def _approved_verdicts(self, case: CaseResult) -> dict[str, Verdict]:
        old = self._approved.get(case.id)
        if old is None or old.digest != case.digest:
            return {}
        digests = self._approved_digests
        if old.checks:
            digests = digests | _digests(old.checks)
        return {digests[v.check]: v for v in old.verdicts if v.score is not None}

    def _outcome(
        self, case: CaseResult, rule: CheckRule, before: Verdict | None, after: Verdict
    ) -> tuple[Outcome, int]:
        if after.score is None:
            return "error", 0
        failed = after.status == "fail"
        if before is None or before.score is None:
            return "unreferenced" if rule.needs_reference else "failing" if failed else "new", 0
        if failed and (rule.strict or case.band):
            return "worse" if before.status == "pass" else "failing", 0
        if case.band or (before.score == after.score and before.status == after.status):
            return "known" if failed else "unchanged", 0
        alarm: Outcome = "moved" if case.canary else "worse"
        fell = _fell(rule, before, after.score)
        rose = _rose(rule, before, after.score)
        # A raised threshold that the baseline itself misses is no matter of chance.
        outgrown = before.status == "pass" and before.score < rule.threshold
        sampled = self._is_sampled(before)
        if fell and outgrown and failed:
            return alarm, 0
        if sampled and is_paired(before, after):
            # Beside a deeper entry, its own first samples are neither a drop nor a rise.
            then = first_samples(before, len(after.scores), rule.threshold)
            fell = fell and _fell(rule, then, after.score)
            rose = rose and _rose(rule, then, after.score)
        if fell and not sampled:
            return alarm, 0
        if fell or (rose and case.canary):
            return self._suspect(case, rule, before, after, upward=not fell)
        if failed and before.status == "fail":
            return "known", 0
        clear = rose and (not sampled or _is_clear_rise(rule, before, after))
        return "better" if clear else "unchanged", 0

    def _suspect(
        self, case: CaseResult, rule: CheckRule, before: Verdict, after: Verdict, upward: bool
    ) -> tuple[Outcome, int]:
        alarm: Outcome = "moved" if case.canary else "worse"
        if not self._is_sampled(before):
            return alarm, 0
        samples: Sequence[Sequence[float]] = before.scores, after.scores, after.confirmation
        old, planned, more = [[1 - s for s in part] for part in samples] if upward else samples
        allowance = self.allowance(case, before)
        state, wanted = noise.examine(old, planned, more, allowance)
        if state == "open":
            return "unconfirmed", wanted
        # A real change can still prove to lie within the tolerance.
        overall = mean(after.scores + after.confirmation)
        if state == "confirmed" and (_rose if upward else _fell)(rule, before, overall):
            return alarm, 0
        if state == "cleared" and noise.is_doubtful(old, [*planned, *more], allowance):
            return "doubtful", 0
        return "noise", 0


def _against_one_reference(
    before: Verdict, after: Verdict, case: CaseResult
) -> tuple[Verdict | None, Verdict]:
    """Scores against two references do not compare. A run may have drawn the approved one."""
    for renewed in case.renewed:
        if (renewed.check, renewed.reference) == (after.check, before.reference):
            return before, renewed
    return None, after


def _digests(rules: Sequence[CheckRule]) -> dict[str, str]:
    return {rule.name: rule.digest for rule in rules}


def _is_from(fall: RepeatedFall, before: Verdict, after: Verdict) -> bool:
    """Whether `before` is the entry that the run met, and the fall has not been approved since."""
    approved = is_paired(before, after) and scores_alike(before, after)
    return fall.entry == before.scores and not approved


def _is_clear_rise(rule: CheckRule, before: Verdict, after: Verdict) -> bool:
    """With few samples no rise is significant, so going from none passing to all must do."""
    turned = len(after.scores) > 1 and max(before.scores) < rule.threshold <= min(after.scores)
    return turned or ranks_lower(after.scores, before.scores, 0.01)


def _fell(rule: CheckRule, before: Verdict, score: float) -> bool:
    flipped = before.status == "pass" and status_of(score, rule.threshold) == "fail"
    return flipped or round((before.score or 0.0) - score, 6) > rule.tolerance


def _rose(rule: CheckRule, before: Verdict, score: float) -> bool:
    flipped = before.status == "fail" and status_of(score, rule.threshold) == "pass"
    return flipped or round(score - (before.score or 0.0), 6) > rule.tolerance
