"""The table of outcomes: how a verdict, or a case, can stand beside the baseline's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

Outcome = Literal[
    "worse", "failing", "moved", "error", "unconfirmed", "doubtful", "unreferenced", "known",
    "noise", "better", "new", "unchanged", "suspended", "skipped", "pending", "deselected",
]  # fmt: skip


class OutcomeRow(NamedTuple):
    """What an outcome does to a run, and how it is shown. No column has a default.

    :param gate: "worse" and "unjudged" make a run red.
    :param tone: Its colour on a page, as a class of the style sheet.
    :param label: What a page calls it, after its `sign`.
    :param one: What a count of one case calls it, and `many` a count of several.
    """

    gate: Literal["worse", "unjudged", "green"]
    tone: str
    sign: str
    label: str
    one: str
    many: str


_UNJUDGED = "could not be judged"
_NO_REFERENCE = "with no reference yet"

#: From the gravest.
ROWS: Mapping[Outcome, OutcomeRow] = {
    "worse": OutcomeRow("worse", "bad", "▼", "worse", "worse", "worse"),
    # Below its threshold, with no baseline to excuse it.
    "failing": OutcomeRow("worse", "bad", "✕", "new failure", "new failure", "new failures"),
    "moved": OutcomeRow("worse", "bad", "⇅", "canary moved", "canary moved", "canaries moved"),
    "error": OutcomeRow("unjudged", "warn", "!", "error", _UNJUDGED, _UNJUDGED),
    # A drop that needs more samples than were drawn.
    "unconfirmed": OutcomeRow("unjudged", "warn", "?", "unconfirmed", "unconfirmed", "unconfirmed"),
    # A large drop that the baseline is too shallow to confirm.
    "doubtful": OutcomeRow("green", "warn", "▽", "doubtful", "doubtful", "doubtful"),
    # A check needs an approved reference answer, and there is none. In CI that is a finding.
    "unreferenced": OutcomeRow(
        "green", "warn", "+", "no reference yet", _NO_REFERENCE, _NO_REFERENCE
    ),
    # Fails as it did in the baseline.
    "known": OutcomeRow("green", "known", "✕", "known failure", "known failure", "known failures"),
    # A drop that the test cleared.
    "noise": OutcomeRow(
        "green", "info", "≈", "within noise", "dip within noise", "dips within noise"
    ),
    "better": OutcomeRow("green", "good", "▲", "better", "better", "better"),
    "new": OutcomeRow("green", "info", "+", "new", "new", "new"),
    "unchanged": OutcomeRow("green", "calm", "=", "unchanged", "unchanged", "unchanged"),
    "suspended": OutcomeRow("green", "idle", "‖", "suspended", "suspended", "suspended"),
    "skipped": OutcomeRow("green", "idle", "»", "skipped", "skipped", "skipped"),
    "pending": OutcomeRow("unjudged", "warn", "…", "not finished", "not finished", "not finished"),
    "deselected": OutcomeRow("green", "idle", "–", "deselected", "deselected", "deselected"),
}

OUTCOMES = tuple(ROWS)
GRAVITY = {outcome: place for place, outcome in enumerate(ROWS)}
WORSE: frozenset[str] = frozenset(name for name, row in ROWS.items() if row.gate == "worse")
UNJUDGED: frozenset[str] = frozenset(name for name, row in ROWS.items() if row.gate == "unjudged")
RED = WORSE | UNJUDGED
