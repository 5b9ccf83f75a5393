"""What of a run a baseline keeps, and which of its entries a promotion leaves alone."""

from __future__ import annotations

from collections.abc import Collection, Container, Sequence

from msgspec.structs import replace

from digline.core.formats.baselines import (
    Baseline,
    BaselineHeader,
    assemble,
    header_of,
    keep_file_order,
    migrate_format1,
    origin_of,
    same_header,
)
from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import RED
from digline.core.gate.rule_changes import approves_artifacts
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.approval import replaced_verdicts
from digline.core.lifecycle.promotion.blockers import approves
from digline.core.records.documents import (
    Artifact,
    CaseResult,
    Header,
    Origin,
    PerCall,
    Run,
    Verdict,
)
from digline.core.records.settings.hidden_models import hide_models
from digline.core.records.settings.varying import model_varies


def to_baseline(run: Run, old: Run | None, now: str) -> Baseline | None:
    """The baseline that promoting `run` leaves, or None when that is `old` as it stands."""
    previous = old if old is None or isinstance(old, Baseline) else migrate_format1(old)
    new = _promote(run, previous, now)
    if missed := _missed_aggregates(run, new):
        new = _promote(run, previous, now, moved=missed)
    untouched = isinstance(old, Baseline) and not old.has_markers
    same = previous and (previous.stored, previous.entries) == (new.stored, new.entries)
    return None if untouched and same else new


def _missed_aggregates(run: Run, baseline: Baseline) -> set[str]:
    """The checks whose kept scores make an aggregate that `run` itself would fail."""
    changes = compare(run, baseline).aggregates if run.header.rules.aggregates else ()
    return {change.rule.over for change in changes if change.gates and change.outcome in RED}


def _promote(run: Run, old: Baseline | None, now: str, moved: Collection[str] = ()) -> Baseline:
    partial = bool(old and run.in_state("deselected"))
    origin = origin_of(run.header, now, partial=partial)
    comparison = compare(run, old)
    replaced = replaced_verdicts(comparison, old, moved)
    before = old.entries if old else {}
    entries = {id: entry for id, entry in before.items() if partial and not approves(run, id)}
    for case in comparison.cases:
        id = case.result.id
        if not partial or approves(run, id):
            entry = entries[id] = _new_entry(case, replaced, origin)
            if (kept := before.get(id)) and _approves_the_same(kept, entry):
                # On the approved replies only this machine's own speed is measured anew.
                drew = not all(change.as_before for change in case.changes)
                calls = _kept_calls(kept, entry, moved=drew and bool(comparison.call_moves))
                entries[id] = replace(kept, per_call=calls)
    header = header_of(run.header, origin)
    if old and partial:
        header = replace(old.stored, answers=header.answers)
    elif old and _header_stands(old, header, run.header, same_entries=entries == before):
        header = old.stored
    return assemble(header, keep_file_order(before, entries))


def _header_stands(old: Baseline, new: BaselineHeader, run: Header, *, same_entries: bool) -> bool:
    """Whether the first line stays. It names the artifacts from which the scores came.

    So a green edit of a prompt leaves it alone, and two of them cannot conflict there.
    """
    if (
        same_entries
        and not approves_artifacts(run)
        and _same_files(old.stored.artifacts, new.artifacts)
    ):
        new = replace(new, artifacts=old.stored.artifacts)
    return same_header(old.stored, new)


def _same_files(old: Sequence[Artifact], new: Sequence[Artifact]) -> bool:
    """Whether at most the text of files that are not pinned differs."""
    then, now = ([each if each.pinned else each.path for each in side] for side in (old, new))
    return then == now


def _new_entry(
    case: CaseComparison, replaced: Container[tuple[str, str]], origin: Origin
) -> CaseResult:
    renewed = {verdict.check: verdict for verdict in case.result.renewed}
    verdicts = tuple(
        _as_approved(renewed[change.rule.name])
        if change.rule.name in renewed
        else _entry_verdict(change.stored or change, (case.result.id, change.rule.name) in replaced)
        for change in case.changes
    )
    calls = case.result.per_call
    if calls and model_varies(origin.settings):
        calls = replace(calls, models=hide_models(calls.models))
    return replace(
        case.result,
        verdicts=verdicts,
        per_call=calls,
        label=None,
        reason=None,
        failure=None,
        call_change=None,
        renewed=(),
        origin=origin,
    )


def _entry_verdict(change: Change, is_replaced: bool) -> Verdict:
    before, after = change.before, change.after
    if before and not is_replaced:
        return replace(before, check=after.check)
    return _as_approved(replace(after, told_apart=before.told_apart) if before else after)


def _as_approved(after: Verdict) -> Verdict:
    return replace(
        after,
        confirmation=(),
        declined=tuple(place for place in after.declined if place < len(after.scores)),
        metrics=None,
        failure=None,
        replayed=False,
        repeated_fall=None,
        outcome=None,
    )


def _approves_the_same(old: CaseResult, new: CaseResult) -> bool:
    """Whether two entries differ at most in their run, and in what it cost and took."""
    of_the_run = {name: getattr(old, name) for name in ("origin", "answers_digest", "per_call")}
    if replace(new, **of_the_run) != old:
        return False
    return not new.verdicts or _circumstances(old) == _circumstances(new)


def _circumstances(entry: CaseResult) -> tuple[object, ...]:
    """The suite's checks, the model's settings and the models under which an entry was made."""
    assert entry.origin
    models = entry.per_call.models if entry.per_call else ()
    return entry.origin.checks, entry.origin.settings, models


def _kept_calls(old: CaseResult, new: CaseResult, *, moved: bool) -> PerCall | None:
    """The approved cost and latency, but for those that really `moved` or that were not known."""
    then, now = old.per_call, new.per_call
    if then is None or now is None or moved:
        return now
    return now if then.cost_usd is None and now.cost_usd is not None else then
