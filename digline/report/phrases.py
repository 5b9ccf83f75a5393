"""Scores, money and counts in words, for every rendering that a person reads."""

from __future__ import annotations

import json
from collections.abc import Sequence

from digline.core.basics.money import dollars
from digline.core.gate.case import Change
from digline.core.lifecycle.headline import counts_phrase as counts_phrase
from digline.core.records.conversation import transcript_lines
from digline.core.records.documents import CheckRule, Totals, Verdict


def suite_phrase(tenant: str, suite: str) -> str:
    return suite if tenant == "default" else f"{tenant}/{suite}"


def cost_phrase(totals: Totals | None) -> str | None:
    if totals is None or totals.cost_usd is None:
        return None
    return dollars(totals.cost_usd) + (f" and {totals.unpriced:,} unpriced" * bool(totals.unpriced))


def verdict_phrase(rule: CheckRule, verdict: Verdict, *, sampled: bool = False) -> str:
    """A verdict in its own units: "pass", "0.75", "3/5", "$0.0020" or "120 ms"."""
    if verdict.score is None:
        return "error"
    if rule.unit and verdict.measured is not None:
        return dollars(verdict.measured) if rule.unit == "usd" else f"{verdict.measured:,.0f} ms"
    return _scores_phrase(verdict.scores + verdict.confirmation, sampled) or verdict.status


def _scores_phrase(scores: Sequence[float], sampled: bool) -> str | None:
    if not set(scores) <= {0, 1}:
        average = f"{sum(scores) / len(scores):.6g}"
        return average if len(scores) == 1 else f"{float(average):.3g} (mean of {len(scores)})"
    return f"{sum(scores):.0f}/{len(scores)}" if sampled or len(scores) > 1 else None


def change_phrase(change: Change) -> str:
    """As in "pass → fail", "0.9 → 0.75" or "5/5 → 0/40"."""
    sides = [verdict for verdict in (change.before, change.after) if verdict]
    sampled = any(verdict.samples for verdict in sides)
    phrases = [verdict_phrase(change.rule, verdict, sampled=sampled) for verdict in sides]
    graded = any(not set(verdict.scores) <= {0, 1} for verdict in sides)
    if graded:
        phrases = [
            f"{verdict.score:g}" if phrase in ("pass", "fail") else phrase
            for phrase, verdict in zip(phrases, sides, strict=True)
        ]
    below = graded and not change.rule.unit and (change.after.score or 0) < change.rule.threshold
    limit = f", threshold {change.rule.threshold:g}" if below and change.after.scores else ""
    return " → ".join(phrases) + limit + (", as it now declines to answer" if change.stored else "")


def as_text(value: object) -> str:
    """An answer or an input as lines to read."""
    if lines := transcript_lines(value):
        return "\n".join(lines)
    return (
        value
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False, indent=1, default=repr)
    )
