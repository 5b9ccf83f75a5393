"""What a page calls an outcome. Each has a word and a sign, so colour is never the only signal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from digline.core.basics.words import counted
from digline.core.gate.case import Change
from digline.core.gate.outcomes import OUTCOMES, ROWS, UNJUDGED, WORSE
from digline.core.lifecycle.headline import headline_of
from digline.core.lifecycle.results import SuiteResult, recorded_conclusion
from digline.core.records.documents import Header


class Label(NamedTuple):
    """An outcome as a page shows it. `tone` is a class in the style sheet."""

    tone: str
    sign: str
    word: str


COMPARED: Mapping[str, Label] = {
    outcome: Label(row.tone, row.sign, row.label) for outcome, row in ROWS.items()
}
STATUSES: Mapping[str, Label] = {
    "pass": Label("good", "✓", "pass"),
    "fail": Label("bad", "✕", "fail"),
    "error": COMPARED["error"],
}
#: For a run that is shown beside no other, where only thresholds count.
ALONE: Mapping[str, Label] = {
    **COMPARED,
    "failing": STATUSES["fail"],
    "new": STATUSES["pass"],
    "unreferenced": Label("idle", "–", "no threshold"),
}
#: For a run in which dips add up to a drift.
DRIFTING: Mapping[str, Label] = {**COMPARED, "noise": Label("info", "≈", "dip")}
IN_A_DRIFT = Label("bad", "▽", "fell in a drift")
CONCLUDED: Mapping[str, Label] = {
    word: Label(tone, sign, word)
    for tone, sign, words in (
        ("good", "✓", ("no worse", "no baseline", "promoted")),
        ("idle", "–", ("nothing judged",)),
        ("known", "▼", ("worse, approved", "guards less, approved")),
        ("bad", "▼", ("worse",)),
        ("warn", "!", ("not judged", "refused", "digline failed")),
        ("warn", "…", ("running", "unfinished")),
    )
    for word in words
}
CHANGED = Label("info", "±", "changed")
EDITED = Label("info", "±", "case edited")
BASELINE = Label("solid", "★", "baseline")
DAMAGED = Label("warn", "!", "cannot be read")
BLOCKERS = {
    "rejudged": "rejudged",
    "incomplete": "incomplete",
    "errored": "error",
    "aggregate": "undefined aggregate",
    "strict": "strict failure",
    "calibration": "calibration lost",
}


def score(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def gravest_first(changes: Iterable[Change]) -> list[Change]:
    return sorted(changes, key=lambda change: OUTCOMES.index(change.outcome))


def of_run(header: Header, baseline: str | None = None) -> Label:
    """How a run came out against the baseline that it met, unless its key is today's `baseline`."""
    return BASELINE if header.key == baseline else CONCLUDED[recorded_conclusion(header)]


def key_in_addresses(header: Header) -> str:
    """A baseline is not the run whose key it has: its entries may come from many."""
    return "baseline" if header.promoted_at else header.key


def blockers_of(header: Header) -> list[str]:
    """What in the run itself bars its promotion."""
    kinds = header.summary.blockers if header.summary else ("incomplete",)
    return [BLOCKERS.get(kind, kind) for kind in kinds]


def headline(result: SuiteResult) -> Label:
    """The conclusion in a line."""
    label, model = _conclusion_label(result), result.comparison.other_model
    return label._replace(word=f"{label.word}, and {model.phrase}") if model else label


def headline_alone(result: SuiteResult) -> Label:
    """For a run beside no other. Where its gate concluded otherwise, that is said too."""
    label, header = headline(result), result.run.header
    recorded = CONCLUDED[recorded_conclusion(header)]
    if header.summary is None or header.promoted_at or header.summary.exit_code == result.exit_code:
        return label
    word = f"{label.word}, and the gate said: {recorded.word}"
    return recorded._replace(word=word) if header.summary.exit_code else label._replace(word=word)


def _conclusion_label(result: SuiteResult) -> Label:
    comparison, conclusion = result.comparison, result.conclusion
    counts, label = comparison.counts, CONCLUDED[conclusion]
    if conclusion == "worse":
        if sentence := headline_of(comparison).sentence:
            return label._replace(word=sentence)
        failed = _total(counts, WORSE)
        what = f"{counted(failed, 'case')} failed" if failed else "The suite failed as a whole"
        return Label("bad", "✕", what)
    if conclusion == "not judged":
        unjudged = _total(counts, UNJUDGED)
        what = counted(unjudged, "case") if unjudged else "The suite"
        return label._replace(word=f"{what} could not be judged")
    if conclusion == "nothing judged":
        return label._replace(word="Nothing was judged")
    if conclusion not in ("no worse", "no baseline"):
        return label._replace(word=conclusion.capitalize())
    left_out = _total(counts, frozenset({"deselected", "skipped"}))
    scope = f", in {len(comparison.cases) - left_out:,} of {counted(len(comparison.cases), 'case')}"
    words = "No worse than the baseline" if comparison.baseline else "No threshold missed"
    if left_out:
        words += scope
    if doubtful := counts.get("doubtful"):
        words += f", with {counted(doubtful, 'doubtful case')}"
    if unreferenced := counts.get("unreferenced") if comparison.baseline else None:
        return Label("warn", label.sign, f"{words}, but {unreferenced:,} with no reference yet")
    return label._replace(word=words)


def _total(counts: Mapping[str, int], outcomes: frozenset[str]) -> int:
    return sum(counts.get(outcome, 0) for outcome in outcomes)
