"""How the gate's CPU grows with a suite's size. `python -m tests.benchmarks.growth [SHAPE ...]`

Each figure is the CPU of building a suite, running it and comparing it with its baseline, at ten
times the size over that at the first size. pytest's start-up is left out, as it hides growth.
"""

import random
import statistics
import sys
import time
from functools import partial

import digline
from digline.checks import Contains, PassRate
from digline.core.gate.suite import compare
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.stats import fisher, rank_sum
from digline.suites.suite import Suite
from tests.benchmarks.workloads import run_suite

REPEATS = 7


def quality(output):
    return output[0]


def samples(size):
    cases = [digline.Case(f"c{n}") for n in range(50)]
    suite = Suite(cases, [digline.check(quality, threshold=0.5)], name="s", samples=size)
    return suite, lambda chance, drop: [chance.uniform(0.7, 0.9) - drop / 10]


def groups(size):
    cases = [digline.Case(f"c{n}", group=f"g{n // 2}") for n in range(2 * size)]
    rate = PassRate("contains", threshold=0.1, by_group=True)
    return Suite(cases, [Contains("yes"), rate], name="s", samples=5), yes_or_no


def checks(size):
    cases = [digline.Case(f"c{n}") for n in range(10)]
    return Suite(cases, [Contains("yes") for _ in range(size)], name="s", samples=5), yes_or_no


def yes_or_no(chance, drop):
    return "yes" if chance.random() < 0.95 - drop else "no"


SHAPES = {"samples": (samples, 10), "groups": (groups, 100), "checks": (checks, 30)}
#: How far every case falls.
DROPS = {"nothing changed": 0, "all got worse": 0.6}


def cpu(shape, size, drop, seed):
    chance = random.Random(seed)
    suite, answer = shape(size)
    run, _ = run_suite(suite, None, suite.samples, lambda _: partial(answer, chance, 0))
    baseline = to_baseline(run, None, "then")
    for cached in (rank_sum._exact_p, fisher.widest_limits):
        cached.cache_clear()
    started = time.process_time()
    suite, answer = shape(size)
    run, _ = run_suite(suite, baseline, suite.samples, lambda _: partial(answer, chance, drop))
    compare(run, baseline)
    return time.process_time() - started


if __name__ == "__main__":
    for name in sys.argv[1:] or SHAPES:
        shape, size = SHAPES[name]
        cpu(shape, size, 0.6, 0)  # imports what is imported when first used
        for change, drop in DROPS.items():
            turns = [
                [cpu(shape, n, drop, seed) for n in (size, 10 * size)] for seed in range(REPEATS)
            ]
            small, large = map(statistics.fmean, zip(*turns, strict=True))
            print(
                f"{10 * size:,} / {size:,} {name}, {change}: "
                f"CPU {large:.3f} s / {small:.3f} s = {large / small:.1f}",
                flush=True,
            )
