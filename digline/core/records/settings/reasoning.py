"""How hard a model was asked to think, and how much to say, however its API spells that."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

#: For each recorded setting, the places in a request that may hold it. The first one counts.
_PLACES = {
    "reasoning_effort": (
        "reasoning_effort",
        "reasoning.effort",
        "output_config.effort",
        "thinkingConfig.thinkingLevel",
    ),
    "thinking": (
        "thinking",
        "thinking.budget_tokens",
        "thinking.type",
        "think",
        "thinkingConfig.thinkingBudget",
    ),
    "verbosity": ("verbosity", "text.verbosity"),
}
REASONING_NAMES = tuple(_PLACES)
_FIELDS = frozenset(place.partition(".")[0] for places in _PLACES.values() for place in places)
# Settings are shown to agents, so no other text is taken from a request.
_WORDS = frozenset(
    {"none", "minimal", "low", "medium", "high", "xhigh", "max", "enabled", "disabled", "adaptive"}
)


def reasoning_settings(request: Mapping[str, Any]) -> dict[str, str | int]:
    settings: dict[str, str | int] = {}
    if _FIELDS.isdisjoint(request):  # as in most requests, and this is asked at every call
        return settings
    for name, places in _PLACES.items():
        for place in places:
            outer, _, inner = place.partition(".")
            value = request.get(outer)
            if inner:
                value = value.get(inner) if isinstance(value, Mapping) else None
            if isinstance(value, int):
                settings.setdefault(name, value)
            elif isinstance(value, str) and value.lower() in _WORDS:
                settings.setdefault(name, value.lower())
    return settings
