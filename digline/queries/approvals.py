"""What was approved over time, from the commits that changed a baseline."""

from __future__ import annotations

import contextlib
from datetime import UTC, datetime
from typing import NamedTuple

from digline.core.basics.refusal import RefusedError
from digline.core.formats import codec
from digline.core.lifecycle.closing import mean_scores
from digline.core.records.documents import CaseResult, Header, Run
from digline.store.suite_store import SuiteStore
from digline.system import git

_MOST_COMMITS = 50


class Approval(NamedTuple):
    """A baseline as a commit left it: one `case` of it, or else each check's mean score.

    A case that the commit removed has neither. There is no `header` if it removed the file.
    """

    commit: str
    committed_at: str
    header: Header | None
    case: CaseResult | None = None
    scores: dict[str, float] | None = None


def approvals(suite_store: SuiteStore, case_id: str | None) -> list[Approval]:
    """Newest first, without the commits that changed no verdict or whose file cannot be read."""
    project, path = suite_store.store.project, suite_store.baseline_path
    line = None if case_id is None else f'"id":{codec.encode(case_id).decode().rstrip()},'
    found: list[Approval] = []
    for commit, seconds in reversed(git.commits_changing(project, path, line, _MOST_COMMITS)):
        with contextlib.suppress(RefusedError):
            at = datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            approval = _approval(commit, at, suite_store.baseline_at(commit), case_id)
            if not found or _approved(found[-1]) != _approved(approval):
                found.append(approval)
    return found[::-1]


def _approval(commit: str, at: str, baseline: Run | None, case_id: str | None) -> Approval:
    if baseline is None:
        return Approval(commit, at, None)
    if case_id is None:
        return Approval(commit, at, baseline.header, scores=mean_scores(baseline))
    return Approval(commit, at, baseline.header, baseline.cases.get(case_id))


def _approved(approval: Approval) -> object:
    case = approval.case
    verdicts = case and [(each.check, each.status, each.scores) for each in case.verdicts]
    return case and (case.digest, case.state), verdicts, approval.scores
