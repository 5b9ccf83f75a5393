"""What a change approves beyond its base branch, as names and scores."""

from __future__ import annotations

from digline.core.gate.outcomes import Outcome
from digline.core.lifecycle.review import Review
from digline.core.records.documents import Status
from digline.wire.facts import MOST_ROWS, Facts


class ApprovedMove(Facts, frozen=True, kw_only=True):
    """A verdict that the baseline approves, beside the base branch's."""

    id: str
    check: str
    outcome: Outcome
    before: float | None
    after: float | None
    status: Status


class ReviewFacts(Facts, frozen=True, kw_only=True):
    """A review. `counts` has the number of cases of each kind, and the lists the first few."""

    base: str
    commit: str
    counts: dict[str, int]
    moved: tuple[ApprovedMove, ...] = ()
    added: tuple[str, ...] = ()
    added_failing: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    slipped: tuple[str, ...] = ()
    loosened: tuple[str, ...] = ()


def review_facts(review: Review) -> ReviewFacts:
    moves = [
        ApprovedMove(
            id=case.result.id,
            check=change.rule.name,
            outcome=change.outcome,
            before=change.before.score if change.before else None,
            after=change.after.score,
            status=change.after.status,
        )
        for outcome in ("worse", "better", "noise")
        for case in review.cases(outcome)[:MOST_ROWS]
        for change in case.changes
    ]
    return ReviewFacts(
        base=review.ref,
        commit=review.commit,
        counts=review.counts,
        moved=tuple(moves),
        added=review.added[:MOST_ROWS],
        added_failing=review.added_failing[:MOST_ROWS],
        removed=review.removed[:MOST_ROWS],
        suspended=review.suspended[:MOST_ROWS],
        slipped=review.slipped[:MOST_ROWS],
        loosened=review.loosened[:MOST_ROWS],
    )
