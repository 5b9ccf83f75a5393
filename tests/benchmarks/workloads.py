"""Simulated applications, run through digline's own engine, promotion and comparison."""

import random
from dataclasses import dataclass, field
from functools import cache, partial

import digline
from digline.checks import F1, PassRate
from digline.core.comparison import compare
from digline.core.documents import FORMAT, CaseResult, Header, Run
from digline.core.gate import Gate
from digline.core.promotion import to_baseline
from digline.engine.alarm import Alarm
from digline.engine.inline import Inline
from digline.engine.sampler import Sampler
from digline.suites.suite import Suite

RATES, SHARES = (1, 0.95, 0.8, 0.5), (0.80, 0.15, 0.04, 0.01)
CANARIES = 5


@dataclass(frozen=True)
class Workload:
    """Binary has three checks, and graded one. `extras` adds two aggregates and five canaries."""

    cases: int = 100
    samples: int = 5
    graded: bool = False
    extras: bool = False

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
                threshold=0.5 if self.graded else 1,
            )
            for place in range(1 if self.graded else 3)
        ]
        aggregates = [F1("check0", threshold=0.5), PassRate("check1", threshold=0.5)] * self.extras
        return Suite(cases, checks, name="noise", samples=self.samples, aggregates=aggregates)


def pick(output, place):
    return output[place]


@dataclass
class Trial:
    """`truth` has each verdict's chance to pass, or its mean score, by case and check."""

    workload: Workload
    seed: int
    truth: list = field(init=False)

    def __post_init__(self):
        self.random = random.Random(f"{self.workload} {self.seed}")
        self.truth = [
            [0.8] if self.workload.graded else self.random.choices(RATES, SHARES, k=3)
            for _ in range(self.workload.cases)
        ]
        self.baseline = None
        self.baseline = to_baseline(self.run(self.truth)[0], None, "then")

    def answer(self, truth):
        if self.workload.graded:
            return [min(max(self.random.gauss(truth[0], 0.05), 0), 1)]
        return [self.random.random() < rate for rate in truth]

    def run(self, truth, quick=False):
        """The run, and the number of calls that it made."""
        suite, cases, calls = self.workload.suite(), {}, []

        def emit(record):
            if isinstance(record, CaseResult):
                cases[record.id] = record
            else:
                calls.append(1)

        sampler = Sampler(
            suite, Gate(suite.rules, self.baseline), emit, 1 if quick else suite.samples
        )
        engine = Inline(sampler, Alarm(), suite.timeout)
        for case, rates in zip(suite.cases, truth, strict=True):
            engine.run(sampler.begin(case.id, partial(self.answer, rates))[1], None)
        header = Header(
            FORMAT,
            "key",
            "default",
            "noise",
            "local",
            "now",
            suite.config_hash,
            len(cases),
            suite.rules,
        )
        return Run(header, cases), len(calls)

    def gate(self, change, quick=False):
        """Whether a run fails after `change`, and its calls a case. None if it cannot apply."""
        truth = [list(rates) for rates in self.truth]
        if change(self, truth) is False:
            return None
        run, calls = self.run(truth, quick)
        return compare(run, self.baseline).exit_code != 0, calls / len(truth)


def nothing(trial, truth):
    pass


def one_verdict(to, *, was=1, passes=None, canary=False):
    """Change one verdict, chosen among those with this rate or this many passes in the baseline."""

    def change(trial, truth):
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
    def change(trial, truth):
        for rates in truth:
            rates[0] = rates[0] * times - minus

    return change
