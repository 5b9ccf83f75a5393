"""The two steps of every search: bisecting edits on noisy samples, and confirming what was found.

A search is a generator. It yields the probes that it wants next, and is sent whether each passed.
So it calls nothing itself, and the same outcomes always lead to the same probes.
"""

from __future__ import annotations

import math
from collections.abc import Generator, Iterator, Sequence
from itertools import accumulate, cycle
from typing import NamedTuple, TypeVar

T = TypeVar("T")

#: How likely a place must be for a bisection to end there.
_SURE = 0.99
#: A confirmation is given up when its evidence has fallen to this.
_HOPELESS = 1 / 30
#: No step draws more than this many times the samples that it needs on average.
_PATIENCE = 5
#: How many samples of a case the first estimate of its pass rate counts for.
_FIRST_WEIGHT = 10


class Probe(NamedTuple):
    """One sample of a case, with just these edits made to its requests."""

    case: str
    edits: frozenset[str]


#: Whether a probe passed. None when the provider rejected its requests, or a judge failed.
Passed = bool | None
Search = Generator[list[Probe], list[Passed], T]


class Subject:
    """What a search is about: one case, or several that fell together and take turns.

    :param edits: The keys of the edits that may break it.
    :param intact: About how often a sample passes with none of them, and `broken` with those that
        break it. The two only steer the search: a confirmation holds whatever they are.
    """

    def __init__(
        self, cases: Sequence[str], edits: Sequence[str], intact: float, broken: float
    ) -> None:
        self.cases = tuple(cases)
        self.edits = tuple(edits)
        self.turns: Iterator[str] = cycle(self.cases)
        self._broken = broken
        #: The samples that `intact` rests on, and how many of them passed.
        self._samples = _FIRST_WEIGHT * len(self.cases)
        self._passed = intact * self._samples

    @property
    def intact(self) -> float:
        return min(max(self._passed / self._samples, 0.2), 0.97)

    @property
    def broken(self) -> float:
        return max(min(self._broken, self.intact - 0.12), 0.08 * self.intact)

    def learn(self, probes: Sequence[Probe], outcomes: Sequence[Passed]) -> None:
        """The approved samples may have flattered a flaky case. Those with no edit tell."""
        for probe, passed in zip(probes, outcomes, strict=True):
            if not probe.edits and passed is not None:
                self._samples += 1
                self._passed += passed

    def chance(self, passed: bool, *, broken: bool) -> float:
        rate = self.broken if broken else self.intact
        return rate if passed else 1 - rate

    @property
    def information(self) -> float:
        """What one sample says about whether it is broken, in nats."""
        middle = _entropy((self.intact + self.broken) / 2)
        return middle - (_entropy(self.intact) + _entropy(self.broken)) / 2

    @property
    def batch(self) -> int:
        """Where one sample says little, several are drawn at once."""
        return max(1, round(0.2 / self.information))

    def expected_samples(self, edits: int, evidence: float) -> int:
        """About what it takes to find one of so many `edits`, and to confirm it."""
        return math.ceil((math.log(edits + 2) + 4 + math.log(evidence)) / self.information)


def _entropy(rate: float) -> float:
    return -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)


class Prior(NamedTuple):
    """How likely it is that a subject is broken with no edit at all, or not even with all."""

    always: float
    never: float


def find_breaking_edits(
    subject: Subject, edits: Sequence[str], prior: Prior
) -> Search[tuple[str, ...] | None]:
    """The fewest of `edits` that break the subject together. None if even all of them do not.

    The first edit with which a growing prefix breaks it is needed. It is kept, and the search goes
    on among those before it, until the kept ones are enough.
    """
    needed: tuple[str, ...] = ()
    while True:
        place = yield from _bisect(subject, needed, edits, prior)
        if place == 0:
            return needed
        if place > len(edits):
            return None
        needed, edits = (edits[place - 1], *needed), edits[: place - 1]
        if not edits:
            return needed
        prior = Prior(always=0.6, never=0.01)


def _bisect(
    subject: Subject, kept: Sequence[str], edits: Sequence[str], prior: Prior
) -> Search[int]:
    """How many of `edits`, beside the `kept` ones, it takes to break the subject.

    One more than there are means that none do. This is probabilistic bisection: each sample is
    drawn at the median of the belief, and reweighs it, so one unlucky sample misleads nothing.
    """
    each = (1 - prior.always - prior.never) / len(edits)
    belief = [prior.always, *[each] * len(edits), prior.never]
    most = _PATIENCE * (math.log(len(belief)) - math.log(1 - _SURE)) / subject.information
    for _ in range(math.ceil(most / subject.batch)):
        if max(belief) >= _SURE:
            break
        below = list(accumulate(belief))
        cut = min(range(len(edits) + 1), key=lambda place: abs(below[place] - 0.5))
        made = frozenset([*kept, *edits[:cut]])
        for passed in (yield [Probe(next(subject.turns), made) for _ in range(subject.batch)]):
            belief = [
                weight * subject.chance(passed is not False, broken=place <= cut)
                for place, weight in enumerate(belief)
            ]
            total = sum(belief)
            belief = [weight / total for weight in belief]
    return belief.index(max(belief))


class Confirmation(NamedTuple):
    """How many of so many `samples` passed without an edit, and how many with it."""

    passed_without: int
    passed_with: int
    samples: int


def confirm(
    subject: Subject, edit: str, others: Sequence[str], evidence: float
) -> Search[Confirmation | None]:
    """Test on fresh pairs of samples that `edit`, beside the `others`, lowers the pass rate.

    Each pair multiplies a likelihood ratio whose expectation is at most 1 when the edit makes no
    difference, at whatever rate the case passes. So by Ville's inequality an innocent edit reaches
    `evidence` with a chance of at most 1/evidence, however long the test goes on.
    """
    sides = frozenset(others), frozenset([*others, edit])
    ratio, tally = 1.0, Confirmation(0, 0, 0)
    while _HOPELESS < ratio < evidence:
        if tally.samples > _PATIENCE * math.log(evidence) / (2 * subject.information):
            break
        cases = [next(subject.turns) for _ in range(subject.batch)]
        probes = [Probe(case, side) for case in cases for side in sides]
        outcomes = yield probes
        if None in outcomes:
            return None
        passed = list(map(bool, outcomes))
        middle = (subject.intact + subject.broken) / 2
        for place, each in enumerate(passed):
            ratio *= subject.chance(each, broken=place % 2 == 1) / (middle if each else 1 - middle)
        subject.learn(probes, outcomes)  # only now: a pair is scored by rates fixed before it
        tally = Confirmation(
            tally.passed_without + sum(passed[::2]),
            tally.passed_with + sum(passed[1::2]),
            tally.samples + len(cases),
        )
    return tally if ratio >= evidence else None


def run_together(searches: Sequence[Search[T]]) -> Search[list[T]]:
    """Run several searches in step, so that their probes can be drawn at once."""
    results: dict[int, T] = {}
    outcomes: dict[int, list[Passed] | None] = dict.fromkeys(range(len(searches)))
    while True:
        wanted: dict[int, list[Probe]] = {}
        for number, passed in outcomes.items():
            try:
                search = searches[number]
                wanted[number] = next(search) if passed is None else search.send(passed)
            except StopIteration as end:
                results[number] = end.value
        if not wanted:
            return [results[number] for number in range(len(searches))]
        drawn = iter((yield [probe for probes in wanted.values() for probe in probes]))
        outcomes = {number: [next(drawn) for _ in probes] for number, probes in wanted.items()}
