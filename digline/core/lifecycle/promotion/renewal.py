"""When a promotion gives a case a new reference, and when it does not trust the judge."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from digline.core.gate.case import CaseComparison
from digline.core.lifecycle.promotion.approval import is_accepted_fall
from digline.core.records.documents import Header, Run
from digline.core.records.samples.references import reference_key

#: So many references a check's judge is tried on, against their own first quarter.
PROBES = 5
_GUARDS_NOTHING = "so it would guard nothing: use a stronger judge"


def needs_new_reference(case: CaseComparison) -> bool:
    """Whether promoting this result accepts a change in the case, and it has no reference for that.

    Any other promotion keeps the reference, so that quality cannot slide by steps.
    """
    judged = [change for change in case.changes if change.rule.needs_reference]
    if not judged or case.result.renewed or case.result.errored:
        return False
    return any(map(is_accepted_fall, case.changes)) or any(
        change.outcome in ("better", "unreferenced") for change in judged
    )


def cases_to_renew(cases: Iterable[CaseComparison]) -> list[str]:
    return [case.result.id for case in cases if needs_new_reference(case)]


def has_other_reference(old: Run, new: Run, case_id: str) -> bool:
    """Whether a case has a reference in both baselines, and not the same one."""
    keys = {reference_key(each.cases[case_id]) for each in (old, new) if case_id in each.cases}
    return len(keys - {None}) == 2


def probes_by_check(baseline: Run) -> dict[str, list[bool]]:
    """For each check with a judge and a reference: whether each probe was told apart."""
    probes: dict[str, list[bool]] = defaultdict(list)
    for case in baseline.cases.values():
        if any(verdict.reference for verdict in case.verdicts):
            for rule, verdict in baseline.ruled(case):
                if verdict.told_apart is not None:
                    probes[rule.name].append(verdict.told_apart)
                elif rule.needs_reference and rule.judge_calls:
                    probes.setdefault(rule.name, [])
    return probes


def is_blind(probes: list[bool]) -> bool:
    return bool(probes) and 2 * sum(probes) <= len(probes)


def blind_judge_sentence(check: str, probes: list[bool]) -> str:
    return (
        f"the judge of {check} told a reference from its own first quarter in only "
        f"{sum(probes)} of {len(probes)} tries, {_GUARDS_NOTHING}"
    )


def was_stopped_by_blind_judge(header: Header) -> bool:
    return bool(header.stopped and header.stopped.sentence.endswith(_GUARDS_NOTHING))


def find_blind_judge(run: Run, baseline: Run | None) -> str | None:
    """Why a promotion of the whole of `run` would not trust a judge, if it would not."""
    kept = {id: case.verdicts for id, case in baseline.cases.items()} if baseline else {}
    probes: dict[str, list[bool]] = defaultdict(list)
    for id, case in run.cases.items():
        for verdict in case.renewed or kept.get(id, ()):
            if verdict.told_apart is not None:
                probes[verdict.check].append(verdict.told_apart)
    blind = (blind_judge_sentence(name, each) for name, each in probes.items() if is_blind(each))
    return next(blind, None)
