"""Stand-ins for the names of models, where the application chooses one by the case."""

from __future__ import annotations

import re
from collections.abc import Iterable

from digline.core.basics import values
from digline.core.records.keys import keyed_digest

_HIDDEN = re.compile(r"model [0-9a-f]{8}")


def is_hidden(model: str) -> bool:
    return bool(_HIDDEN.fullmatch(model))


def hide_models(models: Iterable[str]) -> tuple[str, ...]:
    """Names that tell the models apart, and no more."""
    return tuple(sorted(name if is_hidden(name) else _stand_in(name) for name in models))


def _stand_in(model: str) -> str:
    return f"model {keyed_digest(values.digest(model))[:8]}"
