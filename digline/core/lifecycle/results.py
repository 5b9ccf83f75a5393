"""How a suite and a session came out. Every front end renders these, and decides nothing."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from digline.core.basics.refusal import Failure
from digline.core.gate.suite import (
    BUG,
    FINE,
    GOT_WORSE,
    NOT_JUDGED,
    REFUSED,
    Comparison,
    Finding,
    compare,
    gravest,
    has_scores,
)
from digline.core.lifecycle.review import Review
from digline.core.records.documents import Header, Run

#: A result in a word or two, which replies call `verdict`. The first two rows exit 0.
Conclusion = Literal[
    "no worse", "no baseline", "nothing judged", "promoted",
    "worse, approved", "guards less, approved",
    "worse", "not judged", "refused", "digline failed",
]  # fmt: skip
CONCLUSIONS: dict[int, Conclusion] = {
    FINE: "no worse",
    GOT_WORSE: "worse",
    NOT_JUDGED: "not judged",
    REFUSED: "refused",
    BUG: "digline failed",
}


class SuiteResult(Struct, frozen=True):
    """A run, its comparison, and what became of it.

    :param store: The root of the store that holds the run. A projection is in none.
    :param source: The suite's file, where it may have moved since the run.
    :param stale: The suite has changed since the run was made.
    :param promoted: The baseline after a promotion, which may not have `rewritten` it.
    :param refusal: Why the run was not promoted, or not stored.
    :param ci: It was gated for CI, and so its reader is on another machine.
    :param review: What the baseline approves beyond the base branch's, if that was asked.
    :param baseline: What the run was compared with, whose answers a page shows.
    :param unshared: The number of cases that paid for replies which other clones do not have.
    :param reused: The run is a stored one, so its totals were paid for earlier.
    """

    run: Run
    comparison: Comparison
    store: Path | None = None
    advice: tuple[str, ...] = ()
    stale: bool = False
    source: str | None = None
    promoted: Run | None = None
    rewritten: bool = False
    refusal: Failure | None = None
    review: Review | None = None
    ci: bool = False
    baseline: Run | None = None
    unshared: int = 0
    reused: bool = False

    @property
    def exit_code(self) -> int:
        if self.promoted:
            return FINE
        return gravest([self.comparison.exit_code, REFUSED if self.refusal else FINE])

    @property
    def conclusion(self) -> Conclusion:
        if self.promoted:
            return "promoted"
        if self.review and not self.exit_code and self.review.regresses:
            return "worse, approved"
        if self.review and not self.exit_code and self.review.guards_less:
            return "guards less, approved"
        return _conclusion(self.exit_code, bool(self.comparison.baseline), has_scores(self.run))


class Orphan(Struct, frozen=True):
    """A baseline whose suite did not run. `file` is the suite's, or else the baseline's."""

    file: str
    finding: Finding
    project: Path


class SessionFailure(Struct, frozen=True):
    """What went wrong outside any suite's result, and the exit code that it calls for."""

    failure: Failure
    exit_code: int


class SessionResult(Struct, frozen=True):
    """All that one pytest session, or one merge, found. When pytest is red, so is this."""

    suites: tuple[SuiteResult, ...] = ()
    orphans: tuple[Orphan, ...] = ()
    failures: tuple[SessionFailure, ...] = ()
    pytest_status: int = 0
    #: The command that runs the session again.
    reproduce: str | None = None

    @property
    def _explained_code(self) -> int:
        parts = (*self.suites, *(orphan.finding for orphan in self.orphans), *self.failures)
        return gravest([part.exit_code for part in parts])  # type: ignore[attr-defined]

    @property
    def exit_code(self) -> int:
        return self._explained_code or (NOT_JUDGED if self.pytest_status else FINE)

    @property
    def errors(self) -> list[Failure]:
        """Why it is red, where no comparison and no orphan says so."""
        if self.pytest_status and not self._explained_code:
            why = f"pytest exited with {self.pytest_status}, for a reason that is no suite's result"
            return [Failure(why, reproduce=self.reproduce)]
        refusals = (suite.refusal for suite in self.suites if suite.refusal)
        return [*(each.failure for each in self.failures), *refusals]

    @property
    def conclusion(self) -> Conclusion:
        if code := self.exit_code:
            return CONCLUSIONS[code]
        found = [suite.conclusion for suite in self.suites]
        if "worse, approved" in found:
            return "worse, approved"
        if "guards less, approved" in found or any(
            o.finding.kind == "deleted" for o in self.orphans
        ):
            return "guards less, approved"
        weaker = (each for each in found if each != "no worse")
        return next(weaker, "no worse") if self.suites else "nothing judged"


def stored_result(run: Run, baseline: Run | None, store: Path | None = None) -> SuiteResult:
    """A stored run beside today's baseline. What --digline-ci made red in it stays red.

    So does what a projection cannot show, such as an edited case, until the baseline moves past it.
    """
    then = run.header.summary.exit_code if run.header.summary else FINE
    comparison = compare(run, baseline, ci=then == NOT_JUDGED)
    comparison = replace(comparison, notes=(*run.header.store_notes, *comparison.notes))
    if then and not comparison.exit_code and baseline and baseline.header.key != run.header.key:
        note = f"when this run was made, its gate was red ({CONCLUSIONS[then]})"
        if (
            run.header.projection
            and baseline.header.promoted_at
            and baseline.header.key < run.header.key
        ):
            hidden = Finding("recorded", f"{note}, for a reason that a projection hides", then)
            comparison = replace(comparison, findings=(*comparison.findings, hidden))
        else:
            comparison = replace(comparison, notes=(*comparison.notes, note))
    return SuiteResult(run, comparison, store, baseline=baseline)


def recorded_conclusion(
    header: Header, baseline_key: str | None = None
) -> Conclusion | Literal["running", "unfinished"]:
    """How a run came out against the baseline that it met, unless it became today's."""
    if (summary := header.summary) is None:
        return "running" if header.running else "unfinished"
    if header.key == baseline_key:
        return "promoted"
    # A projection does not name the baseline, so there a case that paired with one is the sign.
    paired = summary.counts.keys() & {"unchanged", "known", "noise", "better"}
    return _conclusion(summary.exit_code, bool(header.against or paired), bool(summary.scores))


def _conclusion(exit_code: int, baseline: bool, scored: bool) -> Conclusion:
    """A green run is "no worse" only if something was scored, and had something to be beside."""
    if exit_code or (baseline and scored):
        return CONCLUSIONS[exit_code]
    return "no baseline" if scored else "nothing judged"
