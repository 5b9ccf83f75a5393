"""What a page calls an outcome. Each has a word and a sign, so colour is never the only signal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from digline.core.comparison import FINE, GOT_WORSE, Comparison
from digline.core.documents import Header
from digline.core.gate import OUTCOMES, UNJUDGED, WORSE, Change
from digline.core.words import counted


class Label(NamedTuple):
    """`tone` is a class in the style sheet."""

    tone: str
    sign: str
    word: str


COMPARED: Mapping[str, Label] = {
    "worse": Label("bad", "▼", "worse"),
    "failing": Label("bad", "✕", "new failure"),
    "moved": Label("bad", "⇅", "canary moved"),
    "error": Label("warn", "!", "error"),
    "unconfirmed": Label("warn", "?", "unconfirmed"),
    "known": Label("known", "✕", "known failure"),
    "noise": Label("info", "≈", "within noise"),
    "better": Label("good", "▲", "better"),
    "new": Label("info", "+", "new"),
    "unchanged": Label("calm", "=", "unchanged"),
    "suspended": Label("idle", "‖", "suspended"),
    "skipped": Label("idle", "»", "skipped"),
    "pending": Label("warn", "…", "not finished"),
    "deselected": Label("idle", "–", "deselected"),
}
STATUSES: Mapping[str, Label] = {
    "pass": Label("good", "✓", "pass"),
    "fail": Label("bad", "✕", "fail"),
    "error": COMPARED["error"],
}
#: For a run that is shown beside no other, where only thresholds count.
ALONE: Mapping[str, Label] = {**COMPARED, "failing": STATUSES["fail"], "new": STATUSES["pass"]}
BASELINE = Label("solid", "★", "baseline")
DAMAGED = Label("warn", "!", "cannot be read")
BLOCKERS = {
    "rejudged": "rejudged",
    "incomplete": "incomplete",
    "errored": "error or strict failure",
    "calibration": "calibration lost",
}


def score(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def gravest_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: OUTCOMES.index(change.outcome))


def of_run(header: Header, baseline: str | None = None) -> Label:
    """How a run came out against the baseline that it met, unless its key is today's `baseline`."""
    summary = header.summary
    if header.key == baseline:
        return BASELINE
    if summary is None:
        return Label("warn", "…", "unfinished")
    if summary.exit_code == FINE:
        return Label("good", "✓", "passed")
    if summary.exit_code != GOT_WORSE:
        return Label("warn", "!", "not judged")
    return Label("bad", "▼", "worse") if "worse" in summary.counts else Label("bad", "✕", "failed")


def blockers_of(header: Header) -> list[str]:
    """What in the run itself bars its promotion."""
    kinds = header.summary.blockers if header.summary else ("incomplete",)
    return [BLOCKERS.get(kind, kind) for kind in kinds]


def headline(comparison: Comparison, other: str) -> Label:
    """The verdict in a line. `other` is what the run stands beside, as in "the baseline"."""
    counts = comparison.counts
    if "worse" in counts:
        return Label("bad", "▼", f"{counted(counts['worse'], 'case')} got worse")
    if failed := _total(counts, WORSE):
        return Label("bad", "✕", f"{counted(failed, 'case')} failed")
    if comparison.exit_code == GOT_WORSE:
        return Label("bad", "✕", "The suite failed as a whole")
    if comparison.exit_code != FINE:
        unjudged = _total(counts, UNJUDGED)
        what = counted(unjudged, "case") if unjudged else "The suite"
        return Label("warn", "!", f"{what} could not be judged")
    left_out = _total(counts, frozenset({"deselected", "skipped"}))
    scope = f", in {len(comparison.cases) - left_out:,} of {counted(len(comparison.cases), 'case')}"
    verdict = f"No worse than {other}" if comparison.baseline else "No threshold missed"
    return Label("good", "✓", verdict + scope * bool(left_out))


def _total(counts: Mapping[str, int], outcomes: frozenset[str]) -> int:
    return sum(counts.get(outcome, 0) for outcome in outcomes)
