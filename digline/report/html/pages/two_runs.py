"""A run beside another that is not the baseline, which is a question and not a gate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from digline.core.analysis.diff import Answer, diff
from digline.core.analysis.two_way import as_comparison
from digline.core.basics.words import counted
from digline.core.gate.case import CaseComparison
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Run
from digline.queries.page_data import PageData
from digline.report.html import labels
from digline.report.html.labels import Label
from digline.report.html.pages.comparison import ComparisonPage

_LABELS = {
    **labels.COMPARED,
    "noise": Label("info", "≈", "could be chance"),
    "new": Label("idle", "–", "not compared"),
    "moved": Label("warn", "⇅", "better and worse"),
    "error": Label("warn", "!", "erred in either run"),
}
_HEADLINES = {
    "better": Label("good", "▲", "Better than the other run"),
    "worse": Label("bad", "▼", "Worse than the other run"),
    "mixed": Label("warn", "⇅", "Better than the other run in some ways, and worse in others"),
    "same": Label("calm", "=", "The same scores as the other run"),
    "cannot tell": Label("info", "≈", "Cannot be told apart from the other run"),
    "nothing to compare": Label("warn", "!", "No scored verdict is shared with the other run"),
}


@dataclass(frozen=True)
class TwoRunPage(ComparisonPage):
    """A comparison whose heading is the `answer` of the test that `digline diff` makes."""

    answer: Answer = "same"
    #: On how many cases this run erred, and the other.
    errors: tuple[int, ...] = (0, 0)

    @classmethod
    def of(cls, data: PageData, run: Run, other: Run) -> TwoRunPage:
        found = diff(run, other)
        result = SuiteResult(run, as_comparison(found, run, other), baseline=other)
        errors = tuple(map(len, found.gaps.erred))
        return cls(data, result, against=other.header.key, answer=found.answer, errors=errors)

    @cached_property
    def labels(self) -> Mapping[str, Label]:
        return _LABELS

    def needs_a_look(self, case: CaseComparison) -> bool:
        return case.outcome in ("worse", "moved", "error", "better")

    @property
    def headline(self) -> Label:
        label = _HEADLINES[self.answer]
        if cases := self.counts.get(self.answer):
            label = label._replace(word=f"{label.word}, on {counted(cases, 'case')}")
        sides = zip(("this run", "the other"), self.errors, strict=True)
        erred = [f"{name} erred on {counted(count, 'case')}" for name, count in sides if count]
        if not erred:
            return label
        tone = label.tone if self.answer == "worse" else "warn"
        return Label(tone, label.sign, f"{label.word}; {' and '.join(erred)}")

    @property
    def counts_phrase(self) -> str:
        return ", ".join(f"{count:,} {_LABELS[each].word}" for each, count in self.counts.items())
