"""How often the gate fails, with and without a regression.

`python -m tests.benchmarks.noise [TRIALS] [TABLE ...]`. Each trial draws a new application and a
new baseline from its seed, and then one run for each row.
"""

import itertools
import sys
from statistics import fmean

from tests.benchmarks.workloads import Trial, Workload, nothing, one_check, one_verdict

BINARY = {
    "nothing changed": nothing,
    "one verdict, 1 → 0": one_verdict(0),
    "one verdict, 1 → 0.1": one_verdict(0.1),
    "one verdict, 4/5 in the baseline → 0": one_verdict(0, passes=4),
    "one check × 0.95": one_check(times=0.95),
    "one check × 0.90": one_check(times=0.90),
}
GRADED = {
    "nothing changed": nothing,
    "one case falls to 0.4": one_verdict(0.4, was=0.8),
    "all fall by 0.02": one_check(minus=0.02),
}
EXTRAS = {
    "nothing changed": nothing,
    "one canary, 1 → 0": one_verdict(0, canary=True),
    "one check × 0.95": one_check(times=0.95),
}
UNCHANGED = {"nothing changed": nothing}
TABLES = {
    "binary": (Workload(), BINARY),
    "graded": (Workload(graded=True), GRADED),
    "extras": (Workload(extras=True), EXTRAS),
    **{
        f"{'graded' if graded else 'binary'}-{cases}x{samples}": (
            Workload(cases, samples, graded),
            UNCHANGED,
        )
        for cases, samples in ((10, 5), (100, 3), (100, 10), (1000, 5))
        for graded in (False, True)
    },
}
POWER = {row: BINARY[row] for row in ("nothing changed", "one verdict, 1 → 0", "one check × 0.95")}
TABLES |= {name: (TABLES[name][0], POWER) for name in ("binary-100x3", "binary-100x10")}


def measure(workload, rows, trials, cells):
    """The share of runs that fail and the calls a case, for each row and whether it is quick."""
    results = {cell: [] for cell in cells}
    seed = 0
    while any(len(each) < trials for each in results.values()):
        trial = Trial(workload, seed := seed + 1)
        for (row, quick), each in results.items():
            if len(each) < trials and (result := trial.gate(rows[row], quick)):
                each.append(result)
    return {
        cell: [fmean(column) for column in zip(*each, strict=True)]
        for cell, each in results.items()
    }


if __name__ == "__main__":
    for name in sys.argv[2:] or TABLES:
        workload, rows = TABLES[name]
        trials = int(sys.argv[1]) if sys.argv[1:] else 1000
        cells = measure(workload, rows, trials, itertools.product(rows, (False, True)))
        for row in rows:
            full, quick = (
                "{:6.1%} fail, {:5.2f} calls a case".format(*cells[row, q]) for q in (False, True)
            )
            print(f"{name:14} {row:38} {full} | quick: {quick}", flush=True)
