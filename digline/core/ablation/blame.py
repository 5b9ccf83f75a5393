"""The search for the edits that broke a run's cases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from digline.core.ablation.search import (
    Confirmation,
    Prior,
    Search,
    Subject,
    confirm,
    find_breaking_edits,
    run_together,
)

#: The evidence that names an edit, and that which adds a case to an edit that is named already.
NAMING, JOINING = 200.0, 20.0
_TRIES = 2
#: Below this information a sample, looking for a second culprit would cost as much as the first.
_CLEAR = 0.2
_STEADY = 0.7
_MOST_AT_ONCE = 16

#: Why no edit is named: it fails without any, it passes with all, or none was confirmed.
NoCulprit = Literal["fails_without_edits", "passes_now", "unconfirmed"]


@dataclass
class Culprit:
    """Edits that break `cases` when all are made, each with its test on the first of them."""

    edits: dict[str, Confirmation]
    cases: list[str] = field(default_factory=list)


class Blame:
    """Finds the culprits of some subjects. What it has found is there if it is stopped early."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = list(subjects)
        self._explained: set[Subject] = set()
        self.culprits: list[Culprit] = []
        self.unexplained: dict[str, NoCulprit] = {}

    @property
    def expected_samples(self) -> int:
        """About what the search draws if one edit broke every case."""
        if not self._subjects:
            return 0
        first, *others = self._subjects
        joining = sum(each.expected_samples(0, JOINING) for each in others) // 2
        return first.expected_samples(len(first.edits), NAMING) + joining

    def search(self) -> Search[None]:
        """Search one subject, and try its culprit on the others before searching any of them.

        When culprits turn out not to be shared, more and more subjects are searched at once.
        """
        waiting, at_once = self._subjects, 1
        while waiting:
            searched, waiting, known = waiting[:at_once], waiting[at_once:], len(self.culprits)
            yield from run_together([self._explain(subject) for subject in searched])
            found = self.culprits[known:]
            yield from run_together([self._try_known(subject, found) for subject in waiting])
            left = [subject for subject in waiting if subject not in self._explained]
            at_once = 1 if len(left) < len(waiting) else min(2 * at_once, _MOST_AT_ONCE)
            waiting = left

    def _explain(self, subject: Subject) -> Search[None]:
        """Name what breaks the subject, and then look whether the other edits break it too."""
        edits, tries = list(subject.edits), _TRIES
        blameless = "fails_without_edits" in self.unexplained.values()
        prior = Prior(always=0.6 if blameless else 0.1, never=0.05)
        why: NoCulprit = "unconfirmed"
        while edits and tries:
            needed = yield from find_breaking_edits(subject, edits, prior)
            if not needed:
                if needed is None:
                    why = "passes_now"
                elif subject.intact >= _STEADY:  # a flaky case often fails without any edit
                    why = "fails_without_edits"
                break
            if tests := (yield from _confirm_each(subject, needed, NAMING)):
                self._add(subject, tests)
                if subject.information < _CLEAR:
                    break
                edits = [edit for edit in edits if edit not in tests]
                prior = Prior(always=0.01, never=0.7)
            else:
                tries -= 1
        if subject not in self._explained:
            self.unexplained |= dict.fromkeys(subject.cases, why)

    def _try_known(self, subject: Subject, culprits: Sequence[Culprit]) -> Search[None]:
        for culprit in culprits:
            if culprit.edits.keys() <= set(subject.edits) and (
                tests := (yield from _confirm_each(subject, list(culprit.edits), JOINING))
            ):
                self._add(subject, tests)
                return

    def _add(self, subject: Subject, tests: dict[str, Confirmation]) -> None:
        self._explained.add(subject)
        culprit = next((each for each in self.culprits if each.edits.keys() == tests.keys()), None)
        if culprit is None:
            self.culprits.append(culprit := Culprit(tests))
        culprit.cases += subject.cases


def _confirm_each(
    subject: Subject, edits: Sequence[str], evidence: float
) -> Search[dict[str, Confirmation]]:
    """Each edit's test beside the others. One that fails is left out, and the rest tested anew."""
    tests = {}
    for edit in edits:
        others = [other for other in edits if other != edit]
        if (test := (yield from confirm(subject, edit, others, evidence))) is None:
            return (yield from _confirm_each(subject, others, evidence))
        tests[edit] = test
    return tests
