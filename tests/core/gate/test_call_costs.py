"""Which moves in the cost and the latency of a call are more than noise."""

import pytest
from msgspec.structs import replace

from digline.core.gate.cost_changes import call_moves
from digline.core.records.documents import PerCall
from tests.support.documents import sampled_run


def run_taking(latencies):
    run = sampled_run(["1"] * len(latencies))
    calls = (PerCall(latency_ms=each) for each in latencies)
    return replace(run, cases={id: replace(c, per_call=next(calls)) for id, c in run.cases.items()})


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        ([100, 900, 400], [520, 4400, 2080], "rose 5.0-fold: 467 ms → 2,333 ms"),
        ([800] * 5, [200, 210, 190, 200, 200], "fell 4.0-fold: 800 ms → 200 ms"),
        ([0] * 3, [500] * 3, "rose: 0 ms → 500 ms"),
        ([200], [1000], "rose 5.0-fold: 200 ms → 1,000 ms"),
        ([200], [400], None),
        ([200] * 10, [200] * 9 + [9000], None),
        ([200] * 10, [260] * 10, None),
        ([0] * 10, [30] * 10, None),
        ([100, 5000], [100], None),
    ],
)
def test_only_a_large_move_that_the_cases_share_is_said(before, after, said):
    moves = call_moves(run_taking(after), run_taking(before))
    assert [move.sentence for move in moves] == ([f"latency a call {said}"] if said else [])
