"""The one comparison: a run against a baseline, case by case and as a whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import Struct

from digline.core.basics.refusal import Failure, RefusedError
from digline.core.basics.words import counted, listed
from digline.core.formats.format1 import paired_with
from digline.core.gate.aggregates import (
    AggregateChange,
    approved_aggregates,
    compare_aggregates,
    with_aggregates,
)
from digline.core.gate.case import CaseComparison, Gate
from digline.core.gate.cost_changes import CallMove, call_moves
from digline.core.gate.drift import Drift, drift_sentence, pairs_by_check, slips
from digline.core.gate.errored_samples import ErroredSamples, errored_samples
from digline.core.gate.model_changes import OtherModel, other_model
from digline.core.gate.net_effect import net_effects, net_sentence, with_gains
from digline.core.gate.outcomes import OUTCOMES, UNJUDGED, WORSE
from digline.core.gate.replay.live_runs import asked_nobody
from digline.core.gate.replay.notes import model_call_notes
from digline.core.gate.rule_changes import RuleChange, approves_artifacts, rule_changes
from digline.core.records.documents import Header, Run
from digline.core.records.keys import check_same_key
from digline.core.records.settings.hidden_models import hide_models
from digline.core.records.settings.varying import model_varies

FINE, GOT_WORSE, NOT_JUDGED, REFUSED, BUG = 0, 1, 2, 64, 70
NO_BASELINE = "there is no baseline, so only thresholds gate"
_MOST_NET_NOTES = 5


class Finding(Struct, frozen=True):
    """A reason why the suite-level result fails. The sentence quotes only names and numbers."""

    kind: str
    sentence: str
    exit_code: int = GOT_WORSE
    failure: Failure | None = None


class Comparison(Struct, frozen=True):
    """A run beside a baseline.

    `findings` fail the suite-level result, and `notes` are only announced.

    `unguarded` lists the baseline's verdicts that only the drift test guards, and `net` the checks
    that really rose, or that have both losses and gains.
    """

    run: Header
    baseline: Header | None
    cases: tuple[CaseComparison, ...]
    drifts: tuple[Drift, ...]
    aggregates: tuple[AggregateChange, ...]
    rule_changes: tuple[RuleChange, ...]
    findings: tuple[Finding, ...]
    notes: tuple[str, ...]
    unguarded: tuple[tuple[str, str], ...]
    net: tuple[Drift, ...] = ()
    errored_samples: ErroredSamples | None = None
    other_model: OtherModel | None = None
    call_moves: tuple[CallMove, ...] = ()

    @property
    def counts(self) -> dict[str, int]:
        """The number of cases with each outcome that occurs, from the gravest."""
        seen = Counter(case.outcome for case in self.cases)
        return {outcome: seen[outcome] for outcome in OUTCOMES if seen[outcome]}

    @property
    def exit_code(self) -> int:
        outcomes = {case.outcome for case in self.cases}
        return gravest(
            [
                GOT_WORSE if outcomes & WORSE else NOT_JUDGED if outcomes & UNJUDGED else FINE,
                *(finding.exit_code for finding in self.findings),
            ]
        )


def gravest(codes: Collection[int]) -> int:
    """The exit code that stands for several."""
    return next((code for code in (BUG, REFUSED, GOT_WORSE, NOT_JUDGED) if code in codes), FINE)


def check_comparable(run: Header, other: Header) -> None:
    """Refuse two documents whose case ids or tokens do not mean the same."""
    if run.tenant != other.tenant:
        raise RefusedError(
            f"tenants never mix: these runs belong to {run.tenant} and {other.tenant}"
        )
    if (run.projection is None) != (other.projection is None):
        raise RefusedError("a projection cannot be compared with a run in clear: project both")
    if run.projection and other.projection and run.projection.table != other.projection.table:
        raise RefusedError("these projections come from two name tables, so no token pairs up")
    check_same_key(run, other)


def compare(
    run: Run,
    baseline: Run | None,
    *,
    ci: bool = False,
    masked: Collection[str] = (),
    gate: Gate | None = None,
) -> Comparison:
    """Compare `run` with `baseline`, which may also be any other run.

    :param ci: A missing baseline and a skipped case are findings, not notes.
    :param masked: Cases whose items pytest showed green though they were not.
    :param gate: The one between these two, if it has judged some of the cases already.
    """
    if baseline:
        check_comparable(run.header, baseline.header)
        baseline = with_aggregates(paired_with(run, baseline), run)
    gate = gate or Gate(run.header.rules, baseline)
    cases = tuple(map(gate.compare_case, run.cases.values()))
    budget = _suite_budget(run, baseline) if baseline else None
    # Each shard's tests would spend the whole budget, so they wait for the merged run.
    alpha = None if run.header.shard else budget
    drifts, net = _moves(cases, alpha, sampled=gate.sampled) if alpha else ((), ())
    cases = with_gains(cases, net)
    aggregates = compare_aggregates(run, baseline, cases, budget if gate.sampled else None)
    errored = errored_samples(cases, alpha) if run.header.rules.min_agreement is not None else None
    changes = rule_changes(run, baseline) if baseline else ()
    announced = list(_announced(run, baseline, cases))
    findings = [
        *_case_findings(cases, masked),
        *_figure_findings(drifts, net, aggregates),
        *_coverage_findings(run),
        *(announced if ci else ()),
    ]
    if loosened := [change.sentence for change in changes if change.needs_promotion]:
        sentence = f"the rules changed and nobody promoted: {listed(loosened, separator='; ')}"
        findings.insert(0, Finding("rules", sentence))
    notes = [*(() if ci else (finding.sentence for finding in announced)), *_notes(run, baseline)]
    if errored and errored.rose:
        findings.append(Finding("errors", errored.sentence, failure=errored.failure))
    elif errored:
        notes.append(errored.sentence)
    notes += model_call_notes(run.header, cases)
    slipped = {drift.check for drift in drifts if drift.outcome == "worse"}
    notes += [net_sentence(each) for each in net if each.check not in slipped][:_MOST_NET_NOTES]
    calls = tuple(call_moves(run, baseline)) if baseline else ()
    notes += (move.sentence for move in calls)
    if fixed := [case.result.id for case in cases if is_fixed(case)]:
        notes.append(
            f"a known failure now passes, and is unguarded until accepted: {listed(fixed)}"
        )
    if baseline and (lacking := _lacking_verdicts(cases, baseline)):
        notes.append(
            "a merge left a check with no approved verdict, so only its threshold gates until "
            f"you promote with --digline-changed: {listed(lacking)}"
        )
    # Where no promotion would end that note, an edit is only said beside what it may have broken.
    says_edits = approves_artifacts(run.header) or findings or any(case.red for case in cases)
    said = (change for change in changes if says_edits or not change.is_edit)
    if free := [change.sentence for change in said if not change.needs_promotion]:
        notes.append(listed(free, separator="; "))
    return Comparison(
        run.header,
        baseline.header if baseline else None,
        cases,
        drifts,
        aggregates,
        changes,
        tuple(findings),
        tuple(notes),
        tuple(gate.unguarded()),
        net,
        errored,
        other_model=_other_model(run, cases, baseline) if baseline else None,
        call_moves=calls,
    )


def is_fixed(case: CaseComparison) -> bool:
    """Whether a verdict that the baseline lets fail is better, and passes."""
    return case.outcome == "better" and any(
        change.before and (change.before.status, change.after.status) == ("fail", "pass")
        for change in case.changes
    )


def _lacking_verdicts(cases: Sequence[CaseComparison], baseline: Run) -> list[str]:
    """The cases that one branch approved while another added or edited a check."""
    checks = {rule.digest for rule in baseline.header.rules.checks}
    lacking = [
        case.result.id
        for case in cases
        for each in case.changes
        if each.before is None
        and each.rule.digest in checks
        and not each.after.reference
        and (old := baseline.cases.get(case.result.id))
        and (old.state, old.digest) == ("judged", case.result.digest)
        and old.origin
    ]
    return list(dict.fromkeys(lacking))


def _other_model(run: Run, cases: Sequence[CaseComparison], baseline: Run) -> OtherModel | None:
    """A model that the baseline does not know, or else one that is new to a canary."""
    unknown = other_model((case.result for case in cases), baseline, baseline.cases.values())
    other = unknown or next((case.other_model for case in cases if case.other_model), None)
    if other and model_varies(run.header.settings):
        return OtherModel(other.approved, hide_models(other.now))
    return other


def _suite_budget(run: Run, baseline: Run) -> float:
    """Half of `false_alarm`, divided among the checks, the aggregates and the test of errors."""
    rules = run.header.rules
    checks = {verdict.check for case in run.cases.values() for verdict in case.verdicts}
    tests = len(checks) + len(approved_aggregates(baseline)) + (rules.min_agreement is not None)
    return rules.false_alarm / 2 / max(tests, 1)


def _moves(
    cases: Sequence[CaseComparison], budget: float, *, sampled: bool
) -> tuple[tuple[Drift, ...], tuple[Drift, ...]]:
    """Each check's test for a slip, and the net effects that are worth saying."""
    changes = (change for case in cases if case.outcome != "unchanged" for change in case.changes)
    if not sampled and not any(change.outcome == "better" for change in changes):
        return (), ()
    by_check = pairs_by_check(cases)
    drifts = tuple(slips(by_check, budget)) if sampled else ()
    return drifts, net_effects(by_check, drifts, budget)


def _case_findings(cases: Sequence[CaseComparison], masked: Collection[str]) -> Iterator[Finding]:
    hidden = [case for case in cases if case.result.id in masked]
    if hidden:
        code = GOT_WORSE if any(case.outcome in WORSE for case in hidden) else NOT_JUDGED
        names = listed(case.result.id for case in hidden)
        sentence = f"a mark or a rerun hid a case that is worse or was not judged: {names}"
        yield Finding("masked", sentence, code)
    if swapped := [case.result.id for case in cases if case.other_model]:
        yield Finding("canary", f"another model answered a canary: {listed(swapped)}")
    if moved := [c.result.id for c in cases if c.outcome == "moved" and not c.other_model]:
        yield Finding("canary", f"a canary moved, so the model may have changed: {listed(moved)}")
    if lost := [case.result.id for case in cases if case.result.band and case.outcome in WORSE]:
        sentence = f"a calibration case left its band, so the judge has changed: {listed(lost)}"
        yield Finding("calibration", sentence)


def _figure_findings(
    drifts: Sequence[Drift], net: Sequence[Drift], aggregates: Sequence[AggregateChange]
) -> Iterator[Finding]:
    whole = {effect.check: effect for effect in net}  # a check's one figure is over all its cases
    for moved in drifts:
        if moved.outcome == "worse":
            yield Finding("drift", drift_sentence(whole.get(moved.check, moved)))
    for change in aggregates:
        name, score = f"aggregate {change.after.name}", change.after.score
        if not change.gates:
            continue
        if change.outcome == "error":
            yield Finding("aggregate", f"{name} has an empty denominator", NOT_JUDGED)
        elif change.outcome == "failing":
            sentence = f"{name} is {score:g}, below its threshold of {change.rule.threshold:g}"
            yield Finding("aggregate", sentence)
        elif change.outcome == "worse" and change.before:
            yield Finding("aggregate", f"{name} got worse: {change.before.score:g} → {score:g}")
        elif change.outcome == "unconfirmed":
            sentence = f"{name} cannot be tested for a drop, as a projection has no labels"
            yield Finding("aggregate", sentence, NOT_JUDGED)


def _coverage_findings(run: Run) -> Iterator[Finding]:
    header = run.header
    pending = [case.id for case in run.in_state("pending")]
    if header.running:
        sentence = f"the run is still being made, with {counted(len(pending), 'case')} to go"
        yield Finding("incomplete", sentence, NOT_JUDGED)
    elif pending or header.stopped:
        left = (
            f"{counted(len(pending), 'case')} did not finish" if pending else "calls were stopped"
        )
        code = BUG if header.stopped and header.stopped.unexpected else NOT_JUDGED
        yield Finding("incomplete", left, code, header.stopped)
    elif not (header.shard or header.changed_only or run.in_state("skipped") or has_scores(run)):
        yield Finding("nothing judged", "nothing was judged", NOT_JUDGED)


def has_scores(run: Run) -> bool:
    """Whether any answer of the target got a score."""
    answered = (case for case in run.cases.values() if not case.band)
    return any(verdict.score is not None for case in answered for verdict in case.verdicts)


def _announced(
    run: Run, baseline: Run | None, cases: Sequence[CaseComparison]
) -> Iterator[Finding]:
    if baseline is None:
        yield Finding("no baseline", NO_BASELINE, NOT_JUDGED)
    elif sentence := asked_nobody(run, baseline):
        yield Finding("asked nobody", sentence, NOT_JUDGED)
    if skipped := [case.id for case in run.in_state("skipped")]:
        sentence = f"pytest skipped {counted(len(skipped), 'case')}: {listed(skipped)}"
        yield Finding("skipped", sentence, NOT_JUDGED)
    if baseline and (ids := [case.result.id for case in cases if case.outcome == "unreferenced"]):
        sentence = f"not judged until a promotion approves a reference answer: {listed(ids)}"
        yield Finding("no reference", sentence, NOT_JUDGED)


def redraw_note(header: Header) -> str | None:
    if not (header.totals and header.totals.redrawn):
        return None
    calls = counted(header.totals.redrawn, "call")
    return f"made again after a 429, a 5xx or a dropped connection: {calls}"


def _notes(run: Run, baseline: Run | None) -> Iterator[str]:
    new = run.header
    if new.shard:
        index, total = new.shard
        yield f"shard {index}/{total}: this gate is incomplete until `digline merge` joins them all"
    if note := redraw_note(new):
        yield note
    if new.projection:
        yield "projections cannot show file changes, case edits or reasons"
    if new.rejudged_from:
        yield f"the answers are those of run {new.rejudged_from}, judged again"
    if baseline is None:
        return
    old = baseline.header
    if old.source != new.source and old.promoted_at:
        yield f"the suite has moved from {old.source}, which its baseline names until a promotion"
    if old.environment != new.environment:
        yield f"environment {new.environment}, and the baseline's is {old.environment}"
    if old.rules.samples == 1 < new.rules.samples:
        yield "the baseline has one sample, so any drop is worse until a sampled run is promoted"
    if old.settings and new.settings:
        yield from _setting_notes("the target's", old.settings, new.settings)
    judges = {rule.name: rule.judge for rule in old.rules.checks}
    for rule in new.rules.checks:
        if rule.judge and (before := judges.get(rule.name)):
            yield from _setting_notes(f"the {rule.name} judge's", before, rule.judge)


def _setting_notes(
    whose: str, old: Mapping[str, object], new: Mapping[str, object]
) -> Iterator[str]:
    for key in {**old, **new}:
        if old.get(key) != new.get(key):
            yield f"{whose} {key} changed: {old.get(key, 'unset')} → {new.get(key, 'unset')}"
