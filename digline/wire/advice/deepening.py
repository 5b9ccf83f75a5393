"""What is said of a baseline's depth, with the commands that make it deeper."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from digline.core.basics.words import counted, listed
from digline.core.gate.case import Gate
from digline.core.gate.depth import DetectionLimit, deeper_than, depth_of, detection_limits
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Run, Totals
from digline.core.records.model_calls import CallCounts
from digline.core.stats import noise
from digline.store.suite_store import Store
from digline.system.shell import quoted
from digline.wire.advice.pytest_commands import cases_command, suite_file

#: Stands before the command of `settling_command`. Run on a regression, it would approve that.
TO_SETTLE = (
    "to settle a doubt next time, deepen the baseline where the approved code is checked out"
)

_MOST_NAMED = 10


def settling_command(result: SuiteResult, here: Path | None = None) -> str | None:
    """The command that deepens the doubtful cases, as typed `here` or in the project's folder."""
    doubtful = [case for case in result.comparison.cases if case.outcome == "doubtful"]
    depths = [len(c.before.scores) for case in doubtful for c in case.changes if c.before]
    if not depths or min(depths) >= noise.MOST_SAMPLES or result.promoted:
        return None
    ids = [case.result.id for case in doubtful]
    return _command(result, ids if len(ids) <= _MOST_NAMED else (), deeper_than(max(depths)), here)


def _command(result: SuiteResult, ids: Sequence[str], depth: int, here: Path | None) -> str:
    """With no `ids` it is for the whole suite. A projection knows no file and no case's name."""
    flags = f"--digline-promote --digline-samples={depth}"
    if not result.store or result.run.header.projection:
        return f"pytest {flags}"
    here = here or Store(result.store).project
    if ids:
        return f"{cases_command(result, ids, here)} {flags}"
    # The whole file would promote the other suites in it too.
    node_id = "::".join(filter(None, [suite_file(result, here), result.run.header.function]))
    return f"pytest {quoted(node_id)} {flags}"


def detection_limit_lines(
    result: SuiteResult, baseline: Run, here: Path | None = None, *, offering: bool = False
) -> Iterator[str]:
    """What the newly promoted `baseline` can and cannot see.

    :param offering: Also what seeing more would cost, with the command.
    """
    seen = detection_limits(Gate(baseline.header.rules, baseline), baseline.cases.values())
    for sight in seen:
        yield _sight_sentence(sight, of_all=len(seen) == 1)
    shallow = [sight for sight in seen if 1 < sight.depth < noise.DEEP]
    if offering and shallow and baseline.header.rules.samples > 1:
        calls = noise.DEEP * sum(sight.cases for sight in seen)
        command = _command(result, (), noise.DEEP, here)
        yield f"to see milder failures, deepen it for {_price(result, calls)}: {command}"
    yield from _lost_depth(result, baseline, here)


def _sight_sentence(sight: DetectionLimit, *, of_all: bool) -> str:
    samples = counted(sight.depth, "sample")
    start = f"in the {counted(sight.cases, 'case')} with {samples}, this baseline"
    if of_all:
        start = f"with {samples} a case, this baseline"
    if sight.depth == 1:
        return f"{start} sees every change, and cannot tell a regression from chance"
    if sight.failing is None:
        return f"{start} sees a slip across many cases, and can miss one case that breaks"
    return (
        f"{start} sees a steady case start to fail {sight.failing}, "
        "and can miss one that fails less often"
    )


def _price(result: SuiteResult, calls: int) -> str:
    """At what this run's calls once cost, the replayed ones too."""
    totals = result.run.header.totals or Totals()
    seen = totals.model_calls or CallCounts()
    cost = (totals.cost_usd or 0.0) + (seen.saved_usd or 0.0)
    if not (totals.calls and cost) or totals.unpriced or (seen.replayed and not seen.saved_usd):
        return counted(calls, "call")
    return f"{counted(calls, 'call')}, about ${max(cost / totals.calls * calls, 0.01):,.2f}"


def _lost_depth(result: SuiteResult, baseline: Run, here: Path | None) -> Iterator[str]:
    before = result.baseline.cases if result.baseline else {}
    samples = baseline.header.rules.samples
    if result.baseline and result.baseline.header.rules.samples > samples:
        return  # fewer samples were asked for
    lost = {
        id: depth_of(before[id])
        for id, case in baseline.cases.items()
        if id in before and 0 < depth_of(case) < depth_of(before[id])
    }
    if lost:
        [(depth, _)] = Counter(lost.values()).most_common(1)
        command = _command(result, list(lost) if len(lost) <= _MOST_NAMED else (), depth, here)
        yield f"{listed(lost)} changed, and lost depth; to restore it: {command}"
