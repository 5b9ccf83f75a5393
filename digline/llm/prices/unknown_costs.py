"""What follows when the cost of a sample's model calls is unknown."""

from __future__ import annotations

from collections.abc import Sequence

from digline.core.records.model_calls import ModelCall
from digline.core.records.response import Response


def may_list_price(stated: Response, calls: Sequence[ModelCall]) -> bool:
    """Whether an answer's tokens, at the list price of its model, may stand for its cost.

    Each call has been priced with all that is known of it. Only the target can know better.
    """
    if not calls:
        return True
    knows_more = stated.usage is not None or "model" in stated.config
    return knows_more and not any(call.has_extras for call in calls)
