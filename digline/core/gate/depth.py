"""What a baseline can see at the depth that it has, and what a deeper one would cost."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from digline.core.basics.refusal import UsageError
from digline.core.gate.case import Gate
from digline.core.records.documents import CaseResult, Rules, Verdict
from digline.core.stats import noise
from digline.core.stats.alarm_budget import even_part
from digline.core.stats.fisher import Limit

#: How often a case that always passed may come to fail, from the mildest, and that in words.
_FAILURES = (
    (1 / 5, "one time in five"),
    (1 / 3, "one time in three"),
    (1 / 2, "half of the time"),
    (2 / 3, "two times in three"),
    (4 / 5, "four times in five"),
    (9 / 10, "nine times in ten"),
    (1, "every time"),
)
#: A failure counts as seen when this share of runs is red.
_SEEN = 0.9


class DetectionLimit(NamedTuple):
    """The mildest failure of one steady case that is seen, among the `cases` of one `depth`.

    `failing` is None where not even a case that breaks outright can be told from chance.
    """

    depth: int
    cases: int
    failing: str | None


def depth_of(case: CaseResult) -> int:
    """How many samples the shallowest verdict of a case has. It is 0 when there is none."""
    return min((len(verdict.scores) + verdict.errors for verdict in case.verdicts), default=0)


def deeper_than(depth: int) -> int:
    """The depth to advise in place of this one."""
    return min(max(noise.DEEP, 2 * depth), noise.MOST_SAMPLES)


def detection_limits(gate: Gate, approved: Iterable[CaseResult]) -> list[DetectionLimit]:
    """What `gate` sees in its `approved` cases, by depth from the shallowest."""
    cases: Counter[int] = Counter()
    # One verdict stands for each check at each depth. The check that sees least decides.
    checks: dict[int, dict[str, CaseResult]] = {}
    for case in approved:
        if (depth := depth_of(case)) and not case.band:
            cases[depth] += 1
            for verdict in case.verdicts if depth > 1 and not case.canary else ():
                checks.setdefault(depth, {})[verdict.check] = case
    return [
        DetectionLimit(depth, cases[depth], _mildest_seen(gate, depth, checks.get(depth, {})))
        for depth in sorted(cases)
    ]


def _mildest_seen(gate: Gate, depth: int, checks: dict[str, CaseResult]) -> str | None:
    steady, samples = (1.0,) * depth, gate.rules.samples
    limits = {
        noise.limit_of(steady, gate.allowance(case, Verdict(check, "pass", 1.0, steady)), samples)
        for check, case in checks.items()
    }
    for failing, words in _FAILURES if limits else ():
        suspected = 1 - (1 - failing) ** samples
        if all(each and suspected * _within(each, failing) >= _SEEN for each in limits):
            return words
    return None


def _within(limit: Limit, failing: float) -> float:
    return math.fsum(
        math.comb(limit.samples, n) * (1 - failing) ** n * failing ** (limit.samples - n)
        for n in range(limit.passes + 1)
    )


def check_depth(depth: int, rules: Rules, cases: Collection[CaseResult]) -> None:
    """Refuse a depth at which a drop that one sample would show could never be confirmed."""
    active = [case for case in cases if case.state != "suspended" and not case.band]
    verdicts = sum(len(rules.checks) + len(case.checks) for case in active)
    level = even_part(rules.false_alarm, verdicts)
    needed = noise.samples_needed(level / 2 if any(case.canary for case in active) else level)
    if depth < needed:
        raise UsageError(
            f"with {depth} samples, no drop in one of {verdicts:,} verdicts could ever be "
            f"confirmed: use --digline-samples={needed} or more"
        )
