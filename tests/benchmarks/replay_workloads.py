"""Simulated applications whose model calls are replayed.

The model and the store of recordings are simulated. Pairing, repeats, confirmation, comparison and
promotion are digline's own.
"""

import random
from dataclasses import dataclass, field, replace
from functools import cache

import digline
from digline.core.gate.case import Gate
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import CaseResult, Grade, Sample
from digline.core.records.model_calls import ModelCall
from digline.engine.sampler import Sampler
from digline.suites.suite import Suite
from tests.benchmarks.workloads import as_run


@dataclass(frozen=True)
class Version:
    """One version of an application.

    :param rates: Each case's chance of a good reply.
    :param reworded: The share of cases whose request is not the first version's.
    :param suffix: What the code after the model adds to each answer.
    :param own_code: The chance that this code does not spoil a good reply.
    """

    rates: tuple
    reworded: float = 0
    suffix: str = ""
    own_code: float = 1


@cache
def suite_of(cases):
    check = digline.check(lambda output: output.startswith("good"), name="good")
    return Suite([digline.Case(str(n)) for n in range(cases)], [check], name="noise", samples=5)


@dataclass
class PromotedCase:
    """Stands in for a case's watcher."""

    samples: dict
    replays: bool = True

    def approved_samples(self):
        return self.samples

    def hold(self, sample):
        return sample

    def change(self, case, drawn):
        return None

    def forget(self):
        pass


@dataclass
class Project:
    """A baseline, its promoted samples, and the replies that have been paid for."""

    chance: random.Random
    baseline: object = None
    promoted: dict = field(default_factory=dict)
    recordings: dict = field(default_factory=dict)
    paid: int = 0

    def copy(self, seed):
        return replace(self, chance=random.Random(seed), recordings=dict(self.recordings), paid=0)

    def sample(self, version, job):
        case = job.work.planned.case.id
        reworded = int(case) < version.reworded * len(version.rates)
        slot = case, reworded, job.confirming, job.number
        if slot not in self.recordings:
            self.paid += 1
            reply = "good" if self.chance.random() < version.rates[int(case)] else "bad"
            self.recordings[slot] = ModelCall("chat", reply=reply, duration_ms=self.chance.random())
        call = self.recordings[slot]
        text = call.reply if self.chance.random() < version.own_code else "spoilt"
        grade = Grade("good", "pass", 1.0) if text == "good" else Grade("good", "fail", 0.0)
        answer = digline.Response(text + version.suffix)
        return Sample(
            case, job.number, answer, (grade,), confirming=job.confirming, model_calls=(call,)
        )

    def run(self, version, samples, *, promote=False):
        """The comparison of a run of `version` with the baseline."""
        suite, results, planned = suite_of(len(version.rates)), {}, {}

        def emit(record):
            if isinstance(record, CaseResult):
                results[record.id] = record

        gate = Gate(suite.rules, self.baseline)
        sampler = Sampler(
            suite, gate, emit, samples, **{"enough_confirmed": None} if promote else {}
        )
        for case in suite.cases:
            work, jobs = sampler.begin(case.id, None)
            work.watcher = PromotedCase(self.promoted.get(case.id, {}))
            while jobs:
                sample = self.sample(version, job := jobs.pop(0))
                if not (job.confirming or job.repeat):
                    planned.setdefault(case.id, {})[job.number] = sample
                jobs += sampler.finish(job, sample)
        run = as_run(suite, results)
        comparison = compare(run, self.baseline, gate=gate)
        if promote:
            self.baseline = to_baseline(run, self.baseline, "now") or self.baseline
            self.promoted = planned
        return comparison


def approved(version, depth, seed):
    project = Project(random.Random(f"{version} {depth} {seed}"))
    project.run(version, depth, promote=True)
    return project


def replayed_runs(rates, depth, seed):
    """Runs of an application that is no worse: a row's name, a project, and the version to run."""
    first = Version(rates)
    project = approved(first, depth, seed)
    for share, reworded in (("none", 1), ("half", 0.5), ("all", 0)):
        for change, suffix in (("unchanged", ""), ("cosmetic", ".")):
            yield f"{change}, {share} replayed", project, Version(rates, reworded, suffix)
    for own_code in (0.95, 0.5):
        flaky = Version(rates, own_code=own_code)
        yield f"own code passes {own_code:.0%}", approved(flaky, depth, seed), flaky
    better = Version(tuple((1 + rate) / 2 for rate in rates), reworded=1)
    project = project.copy(f"{seed} gain")
    project.run(better, 5, promote=True)
    yield "after a gain, all replayed", project, better
    yield "after a gain, none replayed", replace(project, recordings={}), better
