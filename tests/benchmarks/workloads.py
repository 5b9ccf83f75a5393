"""Simulated applications, run through digline's own engine, promotion and comparison."""

import random
from dataclasses import dataclass, field
from functools import cache, partial

from msgspec.structs import replace

import digline
from digline.checks import F1, PassRate
from digline.core.gate.case import Gate
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import FORMAT, CaseResult, Grade, Header, Run
from digline.core.records.verdicts import fold
from digline.engine.execution.alarm import Alarm
from digline.engine.inline import Inline
from digline.engine.sampler import Sampler
from digline.suites.suite import Suite

RATES, SHARES = (1, 0.95, 0.8, 0.5), (0.80, 0.15, 0.04, 0.01)
CANARIES = 5


@dataclass(frozen=True)
class Workload:
    """A kind of application, and the suite that gates it.

    :param scores: "binary" has three checks that pass or fail apart, and "together" three that do
        so as one. "graded" has one check with normal scores, and "tenths" one on a judge's grid.
        "given" has one check that passes at the `rates`.
    :param depth: The samples a case in the baseline, where that is not `samples`.
    :param extras: Adds two aggregates and five canaries.
    :param raises: The share of calls that raise, which `min_agreement` then forgives.
    """

    scores: str = "binary"
    cases: int = 100
    samples: int = 5
    depth: int | None = None
    rates: tuple = ()
    extras: bool = False
    raises: float = 0

    @cache  # noqa: B019
    def suite(self):
        cases = [
            digline.Case(
                str(n), label=("positive", "negative")[n % 2], canary=self.extras and n < CANARIES
            )
            for n in range(self.cases)
        ]
        checks = [
            digline.check(
                partial(pick, place=place),
                name=f"check{place}",
                threshold=0.5 if self.scores in ("graded", "tenths") else 1,
            )
            for place in range(3 if self.scores in ("binary", "together") else 1)
        ]
        aggregates = [F1("check0", threshold=0.5), PassRate("check1", threshold=0.5)]
        return Suite(
            cases,
            checks,
            name="noise",
            samples=self.samples,
            aggregates=aggregates if self.extras else [],
            min_agreement=0.2 if self.raises else None,
        )

    def truth(self, chance):
        """Each verdict's chance to pass, or its mean score, by case and check."""
        if self.scores == "given":
            return [[rate] for rate in self.rates]
        of_one_case = {
            "binary": lambda: chance.choices(RATES, SHARES, k=3),
            "together": lambda: chance.choices(RATES, SHARES) * 3,
            "graded": lambda: [0.8],
            "tenths": lambda: [chance.choice((1.1, 1, 0.9, 0.8, 0.6))],
        }[self.scores]
        return [of_one_case() for _ in range(self.cases)]

    def answer(self, chance, truth, raises):
        """The scores that the checks will give."""
        if raises and chance.random() < raises:
            raise KeyError("a bug of the application")
        if self.scores == "graded":
            return [min(max(chance.gauss(truth[0], 0.05), 0), 1)]
        if self.scores == "tenths":
            return [min(max(round(chance.gauss(truth[0], 0.1), 1), 0), 1)]
        if self.scores == "together":
            return [chance.random() < truth[0]] * 3
        return [chance.random() < rate for rate in truth]


def pick(output, place):
    return output[place]


def run_suite(suite, baseline, samples, target, shortcut=None):
    """The run, and the calls that it made. `target` gives the function for the case at a place.

    `shortcut` gives a case's result without the engine, which is skipped unless that is red.
    """
    cases, calls = {}, []

    def emit(record):
        if isinstance(record, CaseResult):
            cases[record.id] = record

    def call(answer, case):
        calls.append(1)
        return answer()

    gate = Gate(suite.rules, baseline)
    sampler = Sampler(suite, gate, emit, samples)
    engine = Inline(sampler, Alarm(), suite.timeout)
    for place, case in enumerate(suite.cases):
        if shortcut and not (compared := gate.compare_case(shortcut(place))).red:
            emit(compared.result)
            calls += [1] * samples
            continue
        _, jobs = sampler.begin(case.id, partial(call, target(place)))
        while jobs:
            jobs += engine.run_one(jobs.pop(0), None)
    return as_run(suite, cases), len(calls)


def as_run(suite, cases):
    names = "key", "default", "noise", "local", "now"
    return Run(Header(FORMAT, *names, suite.config_hash, len(cases), suite.rules), cases)


@dataclass
class Application:
    """What a change may alter: the workload's `truth`, and the share of calls that raise."""

    truth: list
    raises: float


@dataclass
class Trial:
    """An application and its baseline. Each run has its own seed, so no cell depends on another."""

    workload: Workload
    seed: int
    truth: list = field(init=False)

    def __post_init__(self):
        workload = self.workload
        self.random = random.Random(f"{workload} {self.seed}")
        self.truth = workload.truth(self.random)
        self.baseline = to_baseline(self.first_run(), None, "then")

    def first_run(self):
        """The run that the engine makes where there is no baseline."""
        workload, application = self.workload, Application(self.truth, self.workload.raises)
        samples = workload.depth or workload.samples
        results = [self.folded(application, place, samples) for place in range(len(self.truth))]
        return as_run(workload.suite(), {result.id: result for result in results})

    def folded(self, application, place, samples):
        """The result that the engine gives a case's planned samples, at a tenth of its CPU."""
        suite, rates = self.workload.suite(), application.truth[place]

        def grades():
            try:
                scores = self.workload.answer(self.random, rates, application.raises)
            except KeyError:
                return [None] * len(rates)
            return [Grade("", "pass", round(float(score), 6)) for score in scores]

        by_check = zip(*(grades() for _ in range(samples)), strict=True)
        verdicts = tuple(
            fold(rule, each, suite.min_agreement)
            for rule, each in zip(suite.rules.checks, by_check, strict=True)
        )
        return replace(suite.planned[str(place)].blank, state="judged", verdicts=verdicts)

    def run(self, application, samples, *, shortcut=True):
        """With `shortcut`, only suspects go through the engine, which draws the same answers."""
        before = None

        def folded(place):
            nonlocal before
            before = self.random.getstate()
            return self.folded(application, place, samples)

        def target(place):
            if shortcut:
                self.random.setstate(before)
            rates = application.truth[place]
            return partial(self.workload.answer, self.random, rates, application.raises)

        suite = self.workload.suite()
        return run_suite(suite, self.baseline, samples, target, folded if shortcut else None)

    def gate(self, name, change, quick=False, *, shortcut=True):
        """The comparison after `change`, and its calls a case. None if that cannot apply."""
        self.random = random.Random(f"{self.workload} {self.seed} {name} {quick}")
        application = Application([list(rates) for rates in self.truth], self.workload.raises)
        if change(self, application) is False:
            return None
        samples = 1 if quick else self.workload.samples
        run, calls = self.run(application, samples, shortcut=shortcut)
        return compare(run, self.baseline), calls / len(self.truth)


def nothing(trial, application):
    pass


def one_verdict(to, *, was=1, passes=None, canary=False):
    """Change one verdict, chosen among those with this rate or this many passes in the baseline."""

    def change(trial, application):
        truth = application.truth
        candidates = [
            (int(case.id), place)
            for case in trial.baseline.cases.values()
            for place, verdict in enumerate(case.verdicts)
            if case.canary == canary
            and (
                truth[int(case.id)][place] == was
                if passes is None
                else sum(verdict.samples) == passes
            )
        ]
        if not candidates:
            return False
        case, place = trial.random.choice(candidates)
        truth[case][place] = to

    return change


def one_check(times=1.0, minus=0.0):
    def change(trial, application):
        for rates in application.truth:
            rates[0] = rates[0] * times - minus

    return change


def raising(share):
    def change(trial, application):
        application.raises = share

    return change
