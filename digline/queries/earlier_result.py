"""What a case of an old run is shown beside, once the baseline has moved past that run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from digline.core.gate.outcomes import RED
from digline.core.records.documents import CaseResult, Header, Run
from digline.queries.page_answers import Answers
from digline.queries.page_data import PageData

_MOST_RUNS = 50


class EarlierResult(NamedTuple):
    """A `run` of one case, which is a baseline's entry if it was read from a `commit`."""

    run: Run
    answers: Answers
    commit: str | None = None


def is_approved_since(baseline: Run, case_id: str, key: str) -> bool:
    """Whether the baseline's entry comes from the run with this key, or from a later one."""
    entry = baseline.cases.get(case_id)
    return entry is not None and _origin_key(baseline.header, entry) >= key


def earlier_result(data: PageData, case_id: str, key: str) -> EarlierResult | None:
    """What was approved when that run was made, or else the case's last green result before it.

    Of those, the first whose answers can still be read.
    """
    first = None
    for found in _candidates(data, case_id, key):
        if data.projected or found.answers.samples(case_id, requests=()):
            return found
        first = first or found
    return first


def _candidates(data: PageData, case_id: str, key: str) -> Iterator[EarlierResult]:
    for commit, _, header, case, _ in data.approvals(case_id):
        if header and case and case.verdicts and _origin_key(header, case) < key:
            run = Run(header, {case_id: case})
            yield EarlierResult(run, data.answers(run, commit), commit)
            break
    older = [each for each in data.run_keys() if each < key][:_MOST_RUNS]
    for each in older:
        _, header, case, _ = data.entries([each], case_id)[0]
        if header and case and case.verdicts and _is_good(case):
            run = Run(header, {case_id: case})
            yield EarlierResult(run, data.answers(run))


def _origin_key(baseline: Header, entry: CaseResult) -> str:
    return entry.origin.run if entry.origin else baseline.key


def _is_good(case: CaseResult) -> bool:
    """Where a run kept no outcomes, as in a projection, a verdict is good if it passes."""
    return all(
        verdict.outcome not in RED if verdict.outcome else verdict.status == "pass"
        for verdict in case.verdicts
    )
