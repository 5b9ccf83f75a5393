"""How often the gate fails, with and without a regression.

`python -m tests.benchmarks.noise [TRIALS] [TABLE ...]`. Each trial draws a new application and a
new baseline from its seed, and then one run for each row.
"""

import sys
from statistics import fmean
from typing import NamedTuple

from tests.benchmarks.replay_workloads import replayed_runs
from tests.benchmarks.workloads import Trial, Workload, nothing, one_check, one_verdict, raising

UNCHANGED = "nothing changed"
CHANGES = {
    UNCHANGED: nothing,
    **{f"one verdict, 1 → {rate}": one_verdict(rate) for rate in (0, 0.1, 0.2, 0.3, 0.5)},
    "one verdict, 4/5 in the baseline → 0": one_verdict(0, passes=4),
    "one check × 0.95": one_check(times=0.95),
    "one check × 0.90": one_check(times=0.90),
    "one case falls to 0.4": one_verdict(0.4, was=0.8),
    "all fall by 0.02": one_check(minus=0.02),
    "one canary, 1 → 0": one_verdict(0, canary=True),
    "10% of calls raise": raising(0.1),
}
POWER = (UNCHANGED, *(f"one verdict, 1 → {rate}" for rate in (0.1, 0.2, 0.3, 0.5)))
POWER += ("one check × 0.95",)
COLLAPSE = ("one verdict, 1 → 0", "one verdict, 4/5 in the baseline → 0", "one check × 0.90")
GRADED = (UNCHANGED, "one case falls to 0.4", "all fall by 0.02")
EXTRAS = (UNCHANGED, "one canary, 1 → 0", "one check × 0.95")

#: SmolLM2-135M-Instruct at temperature 0.7 on 50 questions, in percent.
REAL_MODEL = (
    *(100, 100, 100, 100, 100, 100, 100, 100, 100, 100, 99, 99, 99, 98, 97, 97, 97, 97, 97, 97),
    *(96, 96, 95, 94, 94, 92, 91, 89, 89, 89, 88, 88, 88, 83, 82, 79, 79, 76, 74, 73, 71, 65),
    *(64, 63, 61, 60, 42, 25, 19, 5),
)
#: Applications that are hard on the promise.
HARD = {
    **{f"all-{rate}": {"scores": "given", "rates": (rate,) * 100} for rate in (0.2, 0.5, 0.8)},
    "three-flaky": {"scores": "given", "rates": (1,) * 97 + (0.4,) * 3},
    "together": {"scores": "together"},
    "tenths": {"scores": "tenths"},
    "real": {"scores": "given", "cases": 50, "rates": tuple(n / 100 for n in REAL_MODEL)},
}


class Table(NamedTuple):
    """A workload, with the rows to measure in full runs and in quick ones."""

    workload: Workload
    full: tuple = (UNCHANGED,)
    quick: tuple = ()

    @property
    def cells(self):
        return [(row, False) for row in self.full] + [(row, True) for row in self.quick]


class Cell(NamedTuple):
    """The shares of runs that fail and that are green with a doubtful case, and calls a case."""

    red: float
    doubtful: float
    calls: float


SIZES = (UNCHANGED, "one verdict, 1 → 0", "one verdict, 1 → 0.2", "one check × 0.95")
TABLES = {
    "binary": Table(Workload(), POWER),
    "binary-deep20": Table(Workload(depth=20), POWER),
    **{
        f"{name}-deep{depth}": Table(Workload(depth=depth, **settings))
        for depth in (5, 10, 20)
        for name, settings in HARD.items()
    },
    "binary-more": Table(Workload(), COLLAPSE, (*POWER[:3], POWER[-1], *COLLAPSE)),
    "graded": Table(Workload("graded"), GRADED, GRADED),
    "extras": Table(Workload(extras=True), EXTRAS, EXTRAS),
    "binary-deep10": Table(Workload(depth=10), POWER),
    "binary-100x3": Table(Workload(samples=3), SIZES, (UNCHANGED,)),
    "binary-100x10": Table(Workload(samples=10), SIZES, (UNCHANGED,)),
    "binary-100x3-deep20": Table(Workload(samples=3, depth=20), SIZES),
    "errors": Table(Workload(raises=0.02), (UNCHANGED, "10% of calls raise")),
    **{
        f"{scores}-{cases}x{samples}": Table(Workload(scores, cases, samples), quick=(UNCHANGED,))
        for scores, cases, samples in (
            *(("binary", 10, 5), ("graded", 10, 5), ("graded", 100, 3), ("graded", 100, 10)),
            *(("binary", 1000, 5), ("graded", 1000, 5)),
        )
    },
}

#: The tables of a suite that replays, with their baselines' depth.
REPLAYED = {"replay-deep5": 5, "replay-deep20": 20}


def measure(workload, cells, trials):
    """A `Cell` for each row and whether it is quick."""
    results = {cell: [] for cell in cells}
    seed = 0
    while any(len(each) < trials for each in results.values()):
        trial = Trial(workload, seed := seed + 1)
        for (row, quick), each in results.items():
            if len(each) < trials and (result := trial.gate(row, CHANGES[row], quick)):
                each.append(one_run(*result))
    return averages(results)


def measure_replayed(depth, trials):
    """The same for a suite that replays, with the real model's rates. Only paid calls count."""
    rates, results = HARD["real"]["rates"], {}
    for seed in range(1, trials + 1):
        for row, start, version in replayed_runs(rates, depth, seed):
            for quick in (False, True):
                project = start.copy(f"{depth} {seed} {row} {quick}")
                comparison = project.run(version, 1 if quick else 5)
                cell = one_run(comparison, project.paid / len(rates))
                results.setdefault((row, quick), []).append(cell)
    return averages(results)


def one_run(comparison, calls):
    red = comparison.exit_code != 0
    return Cell(red, not red and "doubtful" in comparison.counts, calls)


def averages(results):
    return {cell: Cell(*map(fmean, zip(*each, strict=True))) for cell, each in results.items()}


def measure_table(name, trials):
    if name in REPLAYED:
        return measure_replayed(REPLAYED[name], trials)
    return measure(TABLES[name].workload, TABLES[name].cells, trials)


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    for name in sys.argv[2:] or [*TABLES, *REPLAYED]:
        for (row, quick), cell in measure_table(name, trials).items():
            print(
                f"{name:20} {row:38} {'quick' if quick else 'full ':5} {cell.red:6.1%} fail, "
                f"{cell.doubtful:6.1%} doubtful, {cell.calls:5.2f} calls a case",
                flush=True,
            )
