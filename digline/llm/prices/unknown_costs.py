"""Keeps an unknown cost from being guessed, and says what would make it known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from digline.core.records.documents import Grade
from digline.core.records.model_calls import ModelCall
from digline.core.records.response import Response

if TYPE_CHECKING:
    from digline.llm.apis.usage import ReportedUsage

STATE_THE_COST = "set cost_path, pricing or cost_usd"
_ASK_FOR_USAGE = (
    'a stream reported no tokens, so send stream_options={"include_usage": True}, which is '
    "stream_usage=True in LangChain and goes under additional_kwargs in LlamaIndex"
)
_READ_TO_THE_END = (
    "a stream ended, or was left, before its tokens came; if the application leaves it, "
    "read it to its end"
)


def may_list_price(stated: Response, calls: Sequence[ModelCall]) -> bool:
    """Whether an answer's tokens, at the list price of its model, may stand for its cost.

    Each call has been priced with all that is known of it. Only the target can know better.
    """
    if not calls:
        return True
    knows_more = stated.usage is not None or "model" in stated.config
    return knows_more and not any(call.has_extras for call in calls)


def price_extras(answer: Response, metered: ReportedUsage) -> Response:
    """`answer`, whose tokens are `metered`'s, at the price of all that they stand for.

    Where that is unknown it loses its tokens, or they would be priced as text.
    """
    models = [
        str(answer.config[key]) for key in ("resolved_model", "model") if key in answer.config
    ]
    if not (metered.has_extras and models) or answer.cost_usd is not None or answer.usage is None:
        return answer
    from digline.llm.prices.pricing import reply_cost

    host = answer.config.get("base_url")
    cost = reply_cost(metered, f"https://{host}" if host else None, *models)
    return replace(answer, cost_usd=cost, usage=None if cost is None else answer.usage)


def way_to_a_cost(calls: Sequence[ModelCall]) -> str | None:
    """What would make the cost of `calls` known, if the calls show that."""
    unmetered = [call for call in calls if call.streamed and call.billed and call.usage is None]
    if not unmetered:
        return None
    from digline.llm.apis.vendors import openai_chat

    if any(call.reply and call.api == openai_chat.API.name for call in unmetered):
        return _ASK_FOR_USAGE
    is_cut_short = any(not (call.reply or call.unattributed) for call in unmetered)
    return _READ_TO_THE_END if is_cut_short else None


def name_the_setting(grade: Grade, calls: Sequence[ModelCall]) -> Grade:
    """`grade`, whose error over an unknown cost says what mends it for these `calls`."""
    failure = grade.failure
    if failure and STATE_THE_COST in (failure.public or "") and (way := way_to_a_cost(calls)):
        said = str(failure.public).replace(STATE_THE_COST, way)
        return replace(grade, failure=replace(failure, public=said, message=said))
    return grade
