"""What a run needs of the approved references, and what a promotion asks of new ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import listed
from digline.core.gate.case import Gate
from digline.core.gate.suite import Comparison
from digline.core.lifecycle.promotion import renewal
from digline.core.records.documents import Run
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.suites.suite import PlannedCase

_UNSHARED = 'set answers="repository", and promote where the baseline was approved'


def check_references(approved: ApprovedAnswers, gate: Gate, cases: Iterable[PlannedCase]) -> None:
    """Refuse, before any call, the cases whose approved reference cannot be read here."""
    wanted = (each.case.id for each in cases if gate.has_reference(each.blank))
    if lacking := [id for id in wanted if approved.reference(id) is None]:
        why = approved.why_missing(lacking[0]) or "it was not shared"
        way = "" if lacking[0] in approved.troubles else f": {_UNSHARED}"
        raise RefusedError(
            f"the reference answer of {listed(lacking)} cannot be read, so nothing could be judged "
            f"against it ({why}){way}. A case whose line you delete from the baseline starts anew"
        )


def calls_to_renew(cases: Sequence[PlannedCase], samples: int) -> tuple[int, int]:
    """The calls to the target, and the most to judges, that new references for `cases` take."""
    judges = sum(rule.judge_calls for each in cases for rule, _ in each.checks)
    return sum(each.calls for each in cases), judges * samples


def check_renewed(comparison: Comparison, approved: Run) -> None:
    """Refuse a promotion that lacks a new reference, or whose judge could fail nothing."""
    key = comparison.run.key
    if lacking := renewal.cases_to_renew(comparison.cases):
        raise RefusedError(
            f"run {key} was not promoted: {listed(lacking)} got no new reference. "
            f"Try again with --digline-promote --digline-run={key}"
        )
    for check, probes in renewal.probes_by_check(approved).items():
        if renewal.is_blind(probes):
            sentence = renewal.blind_judge_sentence(check, probes)
            raise RefusedError(f"run {key} was not promoted: {sentence}")


def as_approved(comparison: Comparison) -> Comparison:
    """`comparison` once it is promoted: a case that had no reference is simply new."""
    return replace(
        comparison,
        cases=tuple(
            replace(case, outcome="new") if case.outcome == "unreferenced" else case
            for case in comparison.cases
        ),
    )


def reference_advice(run: Run, old: Run | None, approved: Run) -> Iterator[str]:
    """What a person should know of the references that a promotion approved."""
    drawn = [case.id for case in run.cases.values() if case.renewed]
    if renewed := [id for id in drawn if old and renewal.has_other_reference(old, approved, id)]:
        yield f"a new reference answer was drawn for {listed(renewed)}"
    for check, probes in renewal.probes_by_check(approved).items() if drawn else ():
        if not probes:
            yield f"warning: the judge of {check} is untried, as no reference is long enough"
