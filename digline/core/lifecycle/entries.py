"""What of a run a baseline keeps, and which of its entries a promotion leaves alone."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec.structs import replace

from digline.core.formats.baselines import (
    Baseline,
    assemble,
    header_of,
    keep_file_order,
    migrate_format1,
    origin_of,
    same_header,
)
from digline.core.gate.case import Change, Gate
from digline.core.gate.cost_changes import call_moves
from digline.core.gate.depth import cases_that_stay_deep, depth_of
from digline.core.gate.replayed import is_replayed
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion import approves
from digline.core.records.documents import CaseResult, PerCall, Run, Verdict
from digline.core.records.verdicts import status_of


def to_baseline(
    run: Run, old: Run | None, now: str, answers: Mapping[str, str] | None = None
) -> Baseline | None:
    """The baseline that promoting `run` leaves, or None when that is `old` as it stands.

    :param answers: The digest of each case's answers, when they are shared.
    """
    previous = old if old is None or isinstance(old, Baseline) else migrate_format1(old)
    new = _promoted(run, previous, now, answers or {}, keep_jitter=True)
    if run.header.rules.aggregates and _falls_short(run, new):
        new = _promoted(run, previous, now, answers or {}, keep_jitter=False)
    untouched = isinstance(old, Baseline) and not old.has_markers
    same = previous and (previous.stored, previous.entries) == (new.stored, new.entries)
    return None if untouched and same else new


def _falls_short(run: Run, baseline: Baseline) -> bool:
    """Whether the scores that were kept through jitter make an aggregate that `run` misses."""
    return any(finding.kind == "aggregate" for finding in compare(run, baseline).findings)


def _promoted(
    run: Run, old: Baseline | None, now: str, answers: Mapping[str, str], *, keep_jitter: bool
) -> Baseline:
    partial = bool(old and run.in_state("deselected"))
    origin = origin_of(run.header, now, partial=partial)
    gate = Gate(run.header.rules, old)
    # A cost or a latency that really moved is approved like a score. Its jitter changes no entry.
    calls_moved = old is not None and any(call_moves(run, old))
    deeper = old and any(depth_of(each) > run.header.samples for each in old.cases.values())
    deep = cases_that_stay_deep(compare(run, old)) if deeper and keep_jitter else set()
    before = old.entries if old else {}
    entries = {id: entry for id, entry in before.items() if partial and not approves(run, id)}
    for id, case in run.cases.items():
        if not partial or approves(run, id):
            changes = gate.compare_case(case).changes
            entry = replace(
                case,
                verdicts=tuple(_kept_verdict(each.stored or each, keep_jitter) for each in changes),
                label=None,
                reason=None,
                failure=None,
                call_change=None,
                answers_digest=answers.get(id),
                origin=origin,
            )
            entries[id] = entry
            if kept := before.get(id):
                kept = replace(kept, per_call=_kept_calls(kept, entry, moved=calls_moved))
                if _stands(kept, entry, case):
                    entries[id] = kept
                elif id in deep and _is_same_case(kept, entry):
                    entries[id] = _kept_deep(kept, entry, replays=run.header.replay)
    header = header_of(run.header, origin)
    if old and partial:
        header = replace(old.stored, answers=header.answers)
    elif old and same_header(old.stored, header):
        header = old.stored
    return assemble(header, keep_file_order(before, entries))


def _stands(old: CaseResult, new: CaseResult, case: CaseResult) -> bool:
    """Whether an entry stays byte for byte: the `new` one for `case` approves nothing else."""
    assert old.origin and new.origin
    if not case.verdicts:
        return replace(new, origin=old.origin) == old
    if old.origin.checks != new.origin.checks:
        return False
    if all(v.replayed for v in case.verdicts) and bool(old.answers_digest) == bool(
        new.answers_digest
    ):
        # A stored run may have replayed another baseline than this one.
        return (old.digest, old.checks, old.verdicts) == (new.digest, new.checks, new.verdicts)
    return _is_same_case(old, new) and (old.verdicts, old.answers_digest) == (
        new.verdicts,
        new.answers_digest,
    )


def _is_same_case(old: CaseResult, new: CaseResult) -> bool:
    """Whether two entries differ at most in what was sampled: scores, answers, cost and time."""
    assert old.origin and new.origin
    sampled = {name: getattr(old, name) for name in ("verdicts", "answers_digest", "per_call")}
    return (
        (old.origin.checks, old.origin.settings) == (new.origin.checks, new.origin.settings)
        and bool(old.answers_digest) == bool(new.answers_digest)
        and (old.per_call and old.per_call.models) == (new.per_call and new.per_call.models)
        and replace(new, origin=old.origin, **sampled) == old
    )


def _kept_deep(old: CaseResult, new: CaseResult, *, replays: bool) -> CaseResult:
    """A deep entry. Where shared answers are replayed it takes the new ones, or all would pay."""
    if replays and not new.canary and not new.band and old.answers_digest != new.answers_digest:
        return replace(old, answers_digest=new.answers_digest, origin=new.origin)
    return old


def _kept_calls(old: CaseResult, new: CaseResult, *, moved: bool) -> PerCall | None:
    """The approved cost and latency, but for those that `moved` or that were not known."""
    then, now = old.per_call, new.per_call
    if then is None or now is None:
        return now
    if moved or (then.cost_usd is None and now.cost_usd is not None):
        return replace(now, models=then.models)
    return then


def _kept_verdict(change: Change, keep_jitter: bool) -> Verdict:
    """Jitter keeps the old score, so that it neither churns the file nor lowers the bar."""
    before, after, rule = change.before, change.after, change.rule
    declined = tuple(place for place in after.declined if place < len(after.scores))
    if before and before.declined != declined:
        before = None
    if before and is_replayed(change) and before.status == after.status:
        return replace(before, check=after.check)
    steady = keep_jitter and before and not (before.samples or after.samples)
    if steady and before and _is_jitter(before, after, rule.threshold, rule.tolerance):
        return replace(before, check=after.check)
    return replace(
        after,
        confirmation=(),
        declined=declined,
        metrics=None,
        failure=None,
        replayed=False,
        outcome=None,
    )


def _is_jitter(before: Verdict, after: Verdict, threshold: float, tolerance: float) -> bool:
    return (
        before.score is not None
        and after.score is not None
        and before.status == after.status == status_of(before.score, threshold)
        and round(abs(before.score - after.score), 6) <= tolerance
    )
