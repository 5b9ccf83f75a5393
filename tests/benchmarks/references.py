"""How often a suite that is gated by NoWorse alone fails, with and without a regression.

`python -m tests.benchmarks.references [TRIALS]`. An answer has each of six facts by chance. The
judge prefers the first of two when its lead in facts, plus 0.4, plus noise is above zero.
"""

import random
import sys
from functools import cache
from statistics import fmean

import digline
from digline.checks import NoWorse
from digline.core.gate.case import Gate
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import CaseResult, Sample
from digline.engine.execution.alarm import Alarm
from digline.engine.inline import Inline
from digline.engine.reference_sampler import ReferenceSampler
from digline.suites.suite import Suite
from tests.benchmarks.workloads import as_run

CASES, SAMPLES, FACTS, USUAL = 30, 5, 6, 0.9
#: The chance of each fact, in each case.
CHANGES = {
    "nothing changed": [USUAL] * CASES,
    "one case's chance falls to 0.2": [0.2] + [USUAL] * (CASES - 1),
    "every case's falls to 0.8": [0.8] * CASES,
}
CHANCE = random.Random()


def judge(prompt):
    first, second = prompt.split("<second-")
    lead = first.count("fact:") - second.count("fact:")
    return {"better": "first" if lead + 0.4 + CHANCE.gauss(0, 0.7) > 0 else "second"}


def answer(chance):
    """No two answers have the same words, so the judge is asked about each."""
    facts = (f"fact:{n}" for n in range(FACTS) if CHANCE.random() < chance)
    return " ".join([*facts, str(CHANCE.random())])


@cache
def suite():
    cases = [digline.Case(str(n)) for n in range(CASES)]
    return Suite(cases, [NoWorse(judge)], name="noise", samples=SAMPLES, see_model_calls=False)


class References(dict):
    """Keeps the references of the first run, by case."""

    key, promotes = "20260101-000000-0000", False

    def approved_reference(self, case_id):
        return self.get(case_id)

    def result_to_renew(self, case_id):
        return None


def run(baseline, references, samples, chances):
    results = {}

    def emit(record):
        if isinstance(record, CaseResult):
            results[record.id] = record
        elif isinstance(record, Sample) and record.reference:
            references[record.case] = record

    gate = Gate(suite().rules, baseline)
    sampler = ReferenceSampler(suite(), gate, emit, samples, references=references)
    engine = Inline(sampler, Alarm(), suite().timeout)
    for case, chance in zip(suite().cases, chances, strict=True):
        _, jobs = sampler.begin(case.id, lambda case, chance=chance: answer(chance))
        while jobs:
            jobs += engine.run_one(jobs.pop(0), None)
    return as_run(suite(), results)


def measure(depth, trials):
    """The share of runs that fail, for each change."""
    red = {name: [] for name in CHANGES}
    for seed in range(trials):
        CHANCE.seed(f"{depth} {seed}")
        references = References()
        baseline = to_baseline(run(None, references, depth, [USUAL] * CASES), None, "then")
        for name, chances in CHANGES.items():
            comparison = compare(run(baseline, references, SAMPLES, chances), baseline)
            red[name].append(comparison.exit_code != 0)
    return {name: fmean(each) for name, each in red.items()}


if __name__ == "__main__":
    for depth in (5, 20):
        for name, share in measure(depth, int(sys.argv[1]) if sys.argv[1:] else 1000).items():
            print(f"depth {depth:2}  {name:32} {share:6.1%} fail", flush=True)
