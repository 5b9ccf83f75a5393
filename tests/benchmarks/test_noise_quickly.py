"""The noise benchmark at a few seeded trials a cell, with limits that allow for so few."""

from scipy import stats

from tests.benchmarks.noise import TABLES, measure

TRIALS = 25

#: The required share of runs that fail, in full and quick runs. 0.05 is a ceiling.
REQUIRED = {
    "binary": {
        "nothing changed": (0.05, 0.05),
        "one verdict, 1 → 0": (0.99, 0.99),
        "one verdict, 1 → 0.1": (0.40, None),
        "one verdict, 4/5 in the baseline → 0": (0.99, None),
        "one check × 0.95": (0.90, None),
        "one check × 0.90": (0.99, 0.90),
    },
    "graded": {
        "nothing changed": (0.05, 0.05),
        "one case falls to 0.4": (0.99, None),
        "all fall by 0.02": (0.90, None),
    },
    "extras": {"nothing changed": (0.05, 0.05), "one canary, 1 → 0": (0.99, None)},
}
MOST_CALLS = {"binary": (5.3, 1.3), "graded": (5.5, None)}


def test_the_gate_is_quiet_on_noise_and_catches_regressions():
    for table, rows in REQUIRED.items():
        wanted = [(row, q) for row in rows for q in (False, True) if rows[row][q]]
        cells = measure(*TABLES[table], TRIALS, wanted)
        for (row, quick), (share, calls) in cells.items():
            required = rows[row][quick]
            low, high = stats.binom.interval(0.99, TRIALS, required)
            red = round(share * TRIALS)
            assert red <= high if required == 0.05 else red >= low, (table, row, quick, share)
            if required == 0.05 and (most := MOST_CALLS.get(table, (None, None))[quick]):
                assert calls <= most, (table, quick, calls)
