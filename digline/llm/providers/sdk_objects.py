"""Reads the reply object of a model's SDK, when a target returns one as its answer."""

from __future__ import annotations

from typing import Any

from digline.core.basics.refusal import UsageError
from digline.core.records.response import Response
from digline.llm.prices.unknown_costs import price_extras

_SDKS = ("openai", "anthropic", "litellm", "groq", "mistralai")


def unpack_sdk_reply(returned: Any, *, calls_were_seen: bool = False) -> Any:
    """A `Response` for an SDK's reply, and anything else as it is.

    :param calls_were_seen: They give the usage and the tool calls of all the target's calls,
        where the reply has only those of the last.
    """
    if type(returned).__module__.partition(".")[0] not in _SDKS:
        return returned
    if not hasattr(returned, "model_dump"):
        return returned
    from digline.llm.apis.catalogue import read_any

    dumped = returned.model_dump(exclude_none=True, warnings=False)
    if hasattr(returned, "tool_calls"):  # it is one choice's message
        dumped = {"choices": [{"message": dumped}]}
    if (reply := read_any(dumped)) is None:
        return returned
    if reply.finish in ("cut", "broken"):
        raise UsageError("the model's reply stopped before its end", private=reply.reason)
    answer = Response(
        reply.text,
        tool_calls=None if calls_were_seen else reply.tool_calls,
        usage=None if calls_were_seen else reply.metered.usage,
        cost_usd=None if calls_were_seen else reply.metered.cost_usd,
        config={} if calls_were_seen else {"resolved_model": reply.model},
        refused=reply.finish == "refused",
    )
    return price_extras(answer, reply.metered)
