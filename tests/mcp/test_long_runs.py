"""A run that takes longer than a client waits."""

from digline.driver.channel import Progress
from digline_mcp.progress import ProgressTeller


def test_progress_comes_every_few_seconds_and_always_rises():
    seen = [None] * 10 + [Progress(0, 2)] * 70 + [Progress(1, 2)] * 10 + [Progress(2, 2)] * 10
    teller = ProgressTeller(0)
    told = {now: teller.due(progress, now, over=False) for now, progress in enumerate(seen)}
    told[100] = teller.due(Progress(2, 2), 100, over=True)
    times = [now for now in told if told[now]]
    assert max(later - now for now, later in zip([0, *times], times, strict=False)) == 3
    numbers = [told[now].progress for now in times]
    assert numbers == sorted(set(numbers))
    assert told[3][1:] == (None, "loading the suite")
    assert told[100] == (2, 2, "2 of 2 cases")
