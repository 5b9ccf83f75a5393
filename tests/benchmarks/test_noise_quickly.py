"""The noise benchmark at a few seeded trials a cell, with limits that allow for so few."""

import pytest
from scipy import stats

from tests.benchmarks.noise import (
    CHANGES,
    HARD,
    REPLAYED,
    TABLES,
    UNCHANGED,
    measure,
    measure_replayed,
)
from tests.benchmarks.workloads import Application, Trial

TRIALS = 20
PROMISE = 0.05

#: The share of full and of quick runs that must fail. With nothing changed it is a ceiling.
REQUIRED = {
    "binary": {
        UNCHANGED: (PROMISE, PROMISE),
        "one verdict, 1 → 0": (None, 0.99),
        "one verdict, 1 → 0.1": (0.95, None),
        "one verdict, 1 → 0.2": (0.65, None),
        "one verdict, 4/5 in the baseline → 0": (0.99, None),
        "one check × 0.95": (0.90, None),
        "one check × 0.90": (None, 0.90),
    },
    "binary-deep20": {
        UNCHANGED: (PROMISE, None),
        "one verdict, 1 → 0.3": (0.98, None),
        "one verdict, 1 → 0.5": (0.90, None),
        "one check × 0.95": (0.99, None),
    },
    "graded": {
        UNCHANGED: (PROMISE, PROMISE),
        "one case falls to 0.4": (0.99, None),
        "all fall by 0.02": (0.90, None),
    },
    "extras": {UNCHANGED: (PROMISE, PROMISE), "one canary, 1 → 0": (0.99, None)},
    "errors": {UNCHANGED: (PROMISE, None), "10% of calls raise": (0.90, None)},
    **{f"{name}-deep5": {UNCHANGED: (PROMISE, None)} for name in HARD},
}
#: Calls a case with nothing changed, in full and in quick runs.
MOST_CALLS = {"binary": (5.3, 1.5), "binary-deep20": (6.6, None), "graded": (5.5, None)}


@pytest.mark.parametrize("table", REQUIRED)
def test_the_gate_is_quiet_on_noise_and_catches_regressions(table):
    rows = REQUIRED[table]
    wanted = [(row, quick) for row in rows for quick in (False, True) if rows[row][quick]]
    for (row, quick), cell in measure(TABLES[table].workload, wanted, TRIALS).items():
        low, high = stats.binom.interval(0.99, TRIALS, rows[row][quick])
        red = round(cell.red * TRIALS)
        assert red <= high if row == UNCHANGED else red >= low, (row, quick, cell)
        if row == UNCHANGED and (most := MOST_CALLS.get(table, (None, None))[quick]):
            assert cell.calls <= most, (quick, cell)


@pytest.mark.parametrize("depth", REPLAYED.values())
def test_replay_raises_no_false_alarms(depth):
    cells, trials = measure_replayed(depth, 2), 2
    red = sum(cell.red * trials for cell in cells.values())
    assert red <= stats.binom.ppf(0.99, len(cells) * trials, PROMISE)
    for (row, quick), cell in cells.items():
        if row in ("unchanged, all replayed", "cosmetic, all replayed"):
            assert cell == (0, 0, 0), (row, quick)


@pytest.mark.parametrize("table", ["binary-deep10", "graded", "errors"])
def test_a_trials_baseline_is_the_one_that_the_engine_makes(table):
    workload = TABLES[table].workload
    trial = Trial(workload, 1)
    trial.baseline = None
    trial.random.seed(1)
    folded = trial.first_run()
    trial.random.seed(1)
    application = Application(trial.truth, workload.raises)
    drawn, _ = trial.run(application, workload.depth or 5, shortcut=False)
    assert [c.verdicts for c in folded.cases.values()] == [c.verdicts for c in drawn.cases.values()]


@pytest.mark.parametrize("table", ["binary-more", "binary-deep20", "graded", "extras", "errors"])
def test_the_shortcut_gives_what_the_engine_gives(table):
    trial = Trial(TABLES[table].workload, 1)
    for row, quick in TABLES[table].cells:
        seen = []
        for shortcut in (True, False):
            comparison, calls = trial.gate(row, CHANGES[row], quick, shortcut=shortcut)
            verdicts = [case.result.verdicts for case in comparison.cases]
            seen.append((comparison.exit_code, comparison.counts, verdicts, calls))
        assert seen[0] == seen[1], (row, quick)
