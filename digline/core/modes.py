"""The modes of a run, and what each takes from a stored one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from digline.core.documents import CaseResult, Header, Run, Sample
from digline.core.gate import UNJUDGED, Gate
from digline.core.promotion import is_stale
from digline.core.refusal import RefusedError
from digline.core.words import listed


class Mode(StrEnum):
    """Where a run's answers come from."""

    FRESH = "fresh"  # the target
    RESUMED = "resumed"  # a stored run, and the target for what that lacks
    REJUDGED = "rejudged"  # a stored run, to be scored again in a new one
    REUSED = "reused"  # a stored run as it is

    @property
    def calls_target(self) -> bool:
        return self in (Mode.FRESH, Mode.RESUMED)

    @property
    def is_new(self) -> bool:
        """Whether the run gets a key and a file of its own."""
        return self in (Mode.FRESH, Mode.REJUDGED)


class RunRequest(NamedTuple):
    """What was asked of every suite in a session. `key` names the run to reuse or rejudge."""

    mode: Mode = Mode.FRESH
    key: str | None = None
    promote: bool = False
    quick: bool = False
    environment: str | None = None
    shard: tuple[int, int] | None = None
    live: bool = False
    changed_only: bool = False
    note: str | None = None
    samples: int | None = None

    @property
    def file(self) -> str | None:
        """`key`, when it is the path of a run's file."""
        return self.key if self.key and self.key.endswith(".jsonl") else None


def kept_result(mode: Mode, stored: Run | None, gate: Gate, case_id: str) -> CaseResult | None:
    """The stored result that stands for this case, which is then not called."""
    if stored is None or mode.is_new:
        return None
    result = stored.cases.get(case_id) or CaseResult(case_id, None, "deselected")
    if mode is Mode.REUSED:
        return result
    changes = gate.compare_case(result).changes
    return result if changes and not any(c.outcome in UNJUDGED for c in changes) else None


def kept_samples(
    mode: Mode, result: CaseResult | None, samples: Mapping[int, Sample]
) -> Mapping[int, Sample]:
    """The stored samples to go on from. Those that only disagreed would disagree again."""
    split = result and any(v.status == "error" and not v.errors for v in result.verdicts)
    return {} if split and mode is Mode.RESUMED else samples


def is_unfinished(run: Run) -> bool:
    """Whether more calls could give the run a result that it lacks."""
    summary = run.header.summary
    if summary is None or summary.counts.keys() & UNJUDGED:
        return True
    return any(case.errored for case in run.cases.values())  # it is counted as worse, if it is


def run_to_resume(newest_first: Iterable[Run], shard: tuple[int, int] | None) -> Run | None:
    """A suite's newest run that is unfinished or whole: that makes all before it pointless."""
    for run in newest_first:
        if not run.header.rejudged_from and run.header.shard == shard:
            whole = shard or not run.in_state("deselected")
            if whole or is_unfinished(run):
                return run
    return None


def session_to_resume(runs: Iterable[Run]) -> str | None:
    """When the latest session started that left one of these runs unfinished."""
    return max((run.header.started_at for run in runs if is_unfinished(run)), default=None)


def check_resumable(stored: Header, current: Header, edited: Sequence[str]) -> None:
    """Refuse to mix the answers of two versions. `edited` are files that the run had loaded."""
    then, now = (stored.commit, stored.changes), (current.commit, current.changes)
    if is_stale(stored, current):
        what = "the suite's cases, rules or artifacts"
    elif edited:
        what = f"the code ({listed(edited)})"
    elif stored.commit and current.commit and then != now:
        what = "the code (the git commit, or a file that git tracks)"
    else:
        return
    raise RefusedError(
        f"run {stored.key} of {stored.suite} cannot be resumed: {what} changed since. "
        "Run the suite without --digline-resume"
    )
