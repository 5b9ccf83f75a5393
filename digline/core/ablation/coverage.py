"""The search for a case that notices the loss of each instruction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from digline.core.ablation.search import (
    Confirmation,
    Prior,
    Search,
    Subject,
    confirm,
    find_breaking_edits,
    run_together,
)

#: How often a case that has lost its instruction is taken to pass.
BROKEN = 0.15
_EVIDENCE = 100.0
_MOST_AT_ONCE = 16
_MOST_FAILED_TESTS = 2


class Guard(NamedTuple):
    """A case that falls without an instruction. In the `test`, the edit is to drop it."""

    case: str
    test: Confirmation


class Coverage:
    """Drops instructions from each case. What it has found is there if it is stopped early.

    A subject is one case, and its edits drop one instruction each.
    """

    def __init__(self, subjects: Sequence[Subject]) -> None:
        self._subjects = list(subjects)
        self.guards: dict[str, Guard] = {}
        #: The cases that fail with every instruction in place, and so can notice nothing.
        self.failing: list[str] = []
        self.finished: set[str] = set()

    @property
    def expected_samples(self) -> int:
        """About what the search draws if half of the instructions have a guard."""
        edits = {edit for subject in self._subjects for edit in subject.edits}
        if not edits:
            return 0
        each = self._subjects[0].expected_samples(len(edits), _EVIDENCE)
        return 3 * len(self._subjects) + each * len(edits) // 2

    def search(self) -> Search[None]:
        """Begin with few cases at once: they find what most cases notice, which saves the rest."""
        waiting, at_once = self._subjects, 1
        while waiting:
            searched, waiting = waiting[:at_once], waiting[at_once:]
            yield from run_together([self._search_case(subject) for subject in searched])
            at_once = min(2 * at_once, _MOST_AT_ONCE)

    def _search_case(self, subject: Subject) -> Search[None]:
        """Drop all that have no guard yet. A case that still passes has cleared them at once."""
        [case], failed_tests = subject.cases, 0
        edits: Sequence[str] = subject.edits
        while failed_tests < _MOST_FAILED_TESTS:
            if not (edits := [edit for edit in edits if edit not in self.guards]):
                break
            needed = yield from find_breaking_edits(subject, edits, Prior(always=0.02, never=0.6))
            if needed is None:
                break
            if not needed:
                self.failing.append(case)
                break
            if len(needed) > 1:  # they hide each other, so this case guards none of them
                edits = [edit for edit in edits if edit not in needed]
            elif needed[0] not in self.guards:
                if test := (yield from confirm(subject, needed[0], (), _EVIDENCE)):
                    self.guards.setdefault(needed[0], Guard(case, test))
                failed_tests += test is None
        self.finished.add(case)
