"""Which runs may become a baseline, in whole or in part."""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from digline.core.basics.words import counted, listed
from digline.core.formats.baselines import (
    Baseline,
)
from digline.core.formats.format1 import paired_with
from digline.core.gate.aggregates import aggregates_of
from digline.core.gate.case import Gate
from digline.core.gate.suite import has_scores
from digline.core.lifecycle.promotion.renewal import was_stopped_by_blind_judge
from digline.core.records.documents import Artifact, CaseResult, Header, Run
from digline.core.records.samples.references import reference_key


class PromotionBlocker(Struct, frozen=True):
    """One reason to refuse a promotion, with the way out."""

    kind: Literal[
        "stale", "rejudged", "incomplete", "errored", "aggregate", "strict", "calibration",
        "projection",
    ]  # fmt: skip
    sentence: str


def is_stale(run: Header, current: Header) -> bool:
    """Whether the suite has changed since the run was made."""
    same_rules = run.config_hash in (current.config_hash, run.format == 1 and current.former_hash)
    return not same_rules or run.artifacts != current.artifacts


def promotion_blockers(
    run: Run, current: Header | None = None, baseline: Run | None = None
) -> list[PromotionBlocker]:
    """Every reason why `run` cannot be promoted.

    :param current: The header that a run of the suite would get now. Without it and the
        `baseline`, only the reasons that can be read from the run itself are given.
    """
    knows_baseline = current or not run.header.against
    return [
        *(_stale_blockers(run.header, current) if current else ()),
        *reference_blockers(run, baseline),
        *_flag_blockers(run.header),
        *(_selection_blockers(run, baseline) if knows_baseline else ()),
        *_unfinished_blockers(run),
        *_error_blockers(run),
        *_failure_blockers(run),
        *_projection_blockers(run.header),
    ]


def _stale_blockers(header: Header, current: Header) -> Iterator[PromotionBlocker]:
    if header.tenant != current.tenant:
        yield PromotionBlocker(
            "stale", f"it belongs to tenant {header.tenant}: run the suite for this tenant"
        )
    if is_stale(header, current):
        what = "cases or rules" if header.config_hash != current.config_hash else "artifacts"
        yield PromotionBlocker(
            "stale", f"the suite's {what} have changed since it ran: run the suite again"
        )


def reference_blockers(run: Run, baseline: Run | None) -> Iterator[PromotionBlocker]:
    """Scores against another reference than the approved one could hide any fall."""
    if baseline is None:
        return
    others = [
        case
        for id, entry in baseline.cases.items()
        if (approved := reference_key(entry))
        and (case := run.cases.get(id))
        and reference_key(case) not in (None, approved)
        and all(verdict.reference != approved for verdict in case.renewed)
    ]
    # A case or a check that was edited has no approved reference, whatever its entry names.
    if others and (cases := list(filter(Gate.between(run, baseline).has_reference, others))):
        yield PromotionBlocker(
            "stale",
            f"{listed(case.id for case in cases)} met another reference answer than the one that "
            "is approved now: run the suite again",
        )


def _unfinished_blockers(run: Run) -> Iterator[PromotionBlocker]:
    if skipped := [case.id for case in run.in_state("skipped")]:
        sentence = f"it is partial, as pytest skipped {listed(skipped)}: run or suspend them"
        yield PromotionBlocker("incomplete", sentence)
    if run.header.running:
        yield PromotionBlocker("incomplete", "it is still running: wait for it")
    elif was_stopped_by_blind_judge(run.header):
        yield PromotionBlocker("incomplete", "its judge failed its trial: use a stronger one")
    elif run.in_state("pending"):
        yield PromotionBlocker("incomplete", "it was interrupted: finish it with --digline-resume")
    is_selection = run.in_state("deselected") and (
        run.header.changed_only or run.in_state("judged")
    )
    if not (is_selection or has_scores(run)):
        yield PromotionBlocker(
            "incomplete", "nothing was judged: at least one case must get a score"
        )


def _error_blockers(run: Run) -> Iterator[PromotionBlocker]:
    if errored := [case.id for case in run.cases.values() if case.errored]:
        way = (
            "after an outage, a mended check or expected value, or a suspension, use "
            "--digline-resume; after mending the application, run the suite again"
        )
        yield PromotionBlocker("errored", f"{listed(errored)} could not be judged: {way}")
    elif not run.in_state("deselected", "skipped", "pending") and (
        empty := [result.name for result in aggregates_of(run) if result.status == "error"]
    ):
        yield PromotionBlocker(
            "aggregate", f"{listed(empty)} has an empty denominator: add cases that it counts"
        )


def _failure_blockers(run: Run) -> Iterator[PromotionBlocker]:
    """The failures that can never become known ones."""
    failing = [
        (case, rule)
        for case in run.cases.values()
        if "fail" in map(attrgetter("status"), case.verdicts)
        for rule, verdict in run.ruled(case)
        if verdict.status == "fail"
    ]
    if strict := [f"{rule.name} of {c.id}" for c, rule in failing if rule.strict and not c.band]:
        yield PromotionBlocker(
            "strict", f"a strict check fails ({listed(strict)}): mend the answer"
        )
    if lost := [case.id for case, _ in failing if case.band]:
        yield PromotionBlocker(
            "calibration", f"{listed(lost)} left its calibration band: mend the judge"
        )


def _projection_blockers(header: Header) -> Iterator[PromotionBlocker]:
    if header.projection:
        yield PromotionBlocker(
            "projection", "it is a projection: promote the run that it was made from"
        )


def blockers_before_calls(plan: Run, baseline: Run | None) -> list[PromotionBlocker]:
    """The reasons that are known from the flags, the selection and the baseline alone."""
    return [*_flag_blockers(plan.header), *_selection_blockers(plan, baseline)]


def _flag_blockers(header: Header) -> Iterator[PromotionBlocker]:
    if header.rejudged_from:
        yield PromotionBlocker(
            "rejudged",
            "it was rejudged from recorded answers: run the suite again, or use "
            "--digline-resume if only checks or expected values have changed",
        )
    if header.quick:
        yield PromotionBlocker(
            "incomplete", "it is a quick run: run the suite without --digline-quick"
        )
    if header.shard:
        yield PromotionBlocker("incomplete", "it is a shard: join the shards with `digline merge`")


def _selection_blockers(run: Run, baseline: Run | None) -> Iterator[PromotionBlocker]:
    """Why these cases cannot be approved without the others."""
    if not (left := run.in_state("deselected")) or run.header.shard:
        return
    partial = f"it is partial, with {counted(len(left), 'case')} left out"
    conflicts = baseline.conflicts if isinstance(baseline, Baseline) else frozenset()
    if baseline is None:
        need = "a first baseline"
    elif None in conflicts:
        need = "a conflict in the baseline's first line"
    elif run.header.rules != paired_with(run, baseline).header.rules:
        need = "a change to the suite's checks, aggregates or samples"
    elif _pins(run.header) != _pins(baseline.header):
        need = "a change to a pinned file"
    else:
        if unsettled := sorted(id for id in conflicts if id and not approves(run, id)):
            way = "select them too, or use --digline-changed"
            yield PromotionBlocker("incomplete", f"{listed(unsettled)} are in conflict: {way}")
        return
    yield PromotionBlocker("incomplete", f"{partial}, and {need} needs a run of the whole suite")


def _pins(header: Header) -> list[Artifact]:
    return [artifact for artifact in header.artifacts if artifact.pinned]


def approves(run: Run, case_id: str) -> bool:
    """Whether promoting a partial `run` settles this case, by its result or by its absence."""
    case = run.cases.get(case_id)
    return (
        run.header.changed_only
        if case is None or case.state == "suspended"
        else case.state != "deselected"
    )


def changed_cases(plan: Run, baseline: Run | None) -> set[str]:
    """The cases that have no approved verdicts as they are now."""
    approved = paired_with(plan, baseline).cases if baseline else {}
    conflicts = baseline.conflicts if isinstance(baseline, Baseline) else frozenset()
    shared = len(baseline.header.rules.checks) if baseline else 0

    def is_approved(case: CaseResult) -> bool:
        old = approved.get(case.id)
        return (
            old is not None
            and (old.digest, old.checks) == (case.digest, case.checks)
            and len(old.verdicts) == (1 if old.band else shared + len(old.checks))
        )

    return {id for id, case in plan.cases.items() if id in conflicts or not is_approved(case)}
