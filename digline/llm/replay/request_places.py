"""Says where in a request a part is, in words that any reader may see."""

from __future__ import annotations

from collections.abc import Sequence
from typing import get_args

from digline.core.records.model_calls import PartKind, RequestPlace

_KINDS: dict[str, PartKind] = {kind: kind for kind in get_args(PartKind)}
_IN_A_TURN = ("user message", "assistant message", "tool call", "tool result", "message")


def part_kind(name: str) -> PartKind:
    """As in "user message" for "user message 2", and "tools" for "tool refund"."""
    kind = _KINDS.get(name.rstrip("0123456789").rstrip())
    return kind or ("tools" if name.startswith("tool ") else "settings")


def place_of(name: str, names: Sequence[str]) -> RequestPlace:
    """The place of the part `name` in a request that has the parts `names`.

    Each user message begins a turn. What is no message belongs to the request's last turn.
    """
    kind = part_kind(name)
    if kind in _IN_A_TURN and name in names:
        names = names[: names.index(name) + 1]
    return RequestPlace(kind, max(1, sum(part_kind(each) == "user message" for each in names)))
