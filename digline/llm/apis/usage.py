"""What a reply says that it used, and the reading of OpenAI's and Anthropic's `usage` object."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from digline.core.records.response import Usage

Count = Annotated[int, Meta(ge=0, le=10**15)]
_TICKS_IN_A_DOLLAR = 10**10
DEARER_TIERS = frozenset({"priority", "fast", "ultrafast"})


class ReportedUsage(Struct, frozen=True):
    """What a reply says that it used.

    :param usage: Its `output_tokens` include the thinking, and its `input_tokens` no cached ones.
    :param cost_usd: The cost, when the server reports one.
    :param tier: The `service_tier` and the `speed` that it was served at.
    :param units: What else has a list price, under the names that genai-prices uses.
    :param unpriced: It has a charge that no list price covers, so only `cost_usd` can tell.
    :param shares: The calls that it stands for, each with its model, where the server made several.
    """

    usage: Usage | None = None
    cost_usd: float | None = None
    tier: dict[str, str] = {}
    units: dict[str, int] = {}
    unpriced: bool = False
    shares: tuple[tuple[str | None, ReportedUsage], ...] = ()

    @property
    def is_plain(self) -> bool:
        """Its tokens at the price of text are all that it costs."""
        return not (self.units or self.unpriced or self.shares)

    @property
    def has_extras(self) -> bool:
        """It may cost more than its tokens do at the standard price of text."""
        return not (self.is_plain and DEARER_TIERS.isdisjoint(self.tier.values()))


class _Details(Struct):
    """Any of the objects that break a count down."""

    cached_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    thinking_tokens: Count | None = None
    ephemeral_1h_input_tokens: Count | None = None
    web_search_requests: Count | None = None
    audio_tokens: Count | None = None
    image_tokens: Count | None = None
    cache_write_tokens_details: _Details | None = None
    ttl_12h_tokens: Count | None = None


_NO_DETAILS = _Details()


class _Usage(Struct):
    """A `usage` object, with the fields of every API."""

    # Chat completions.
    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    total_tokens: Count | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    prompt_cache_hit_tokens: Count | None = None  # DeepSeek
    # Responses and Anthropic's messages.
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    input_tokens_details: _Details | None = None
    output_tokens_details: _Details | None = None
    # Anthropic's messages.
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _Details | None = None
    server_tool_use: _Details | None = None
    iterations: list[dict[str, Any]] | None = None
    service_tier: str | None = None
    speed: str | None = None
    # Servers that report a cost, each in a way of its own.
    cost: Any = None
    cost_details: Any = None
    is_byok: bool | None = None
    cost_in_usd_ticks: Any = None


def read_usage(reported: object, service_tier: str | None = None) -> ReportedUsage:
    """Raises `msgspec.ValidationError` for a count that is not one."""
    used = msgspec.convert(reported or {}, _Usage)
    tier = {"service_tier": service_tier or used.service_tier, "speed": used.speed}
    metered = ReportedUsage(
        usage=_tokens(used),
        cost_usd=_reported_cost(used),
        tier={name: value for name, value in tier.items() if value},
        units=_units(used),
        unpriced=_has_long_cache_write(used),
    )
    return _with_iterations(metered, used.iterations) if used.iterations else metered


def _units(used: _Usage) -> dict[str, int]:
    sent = used.prompt_tokens_details or used.input_tokens_details or _NO_DETAILS
    written = used.completion_tokens_details or used.output_tokens_details or _NO_DETAILS
    units = {
        "cache_write_1h_tokens": (used.cache_creation or _NO_DETAILS).ephemeral_1h_input_tokens,
        "web_searches": (used.server_tool_use or _NO_DETAILS).web_search_requests,
        "input_audio_tokens": sent.audio_tokens,
        "input_image_tokens": sent.image_tokens,
        "output_audio_tokens": written.audio_tokens,
        "output_image_tokens": written.image_tokens,
    }
    return {name: count for name, count in units.items() if count}


def _has_long_cache_write(used: _Usage) -> bool:
    """The list's price for a write to OpenAI's cache is that for 30 minutes."""
    kept = (used.input_tokens_details or _NO_DETAILS).cache_write_tokens_details
    return bool(kept and kept.ttl_12h_tokens)


def _with_iterations(metered: ReportedUsage, iterations: list[dict[str, Any]]) -> ReportedUsage:
    """Anthropic leaves a compaction and an advisor's turn out of the top-level counts."""
    others = [each for each in iterations if each.get("type") != "message"]
    if not others or metered.usage is None:
        return metered
    shares: list[tuple[str | None, ReportedUsage]] = [(None, metered)]
    total = metered.usage
    for each in others:
        share = read_usage(each)
        if share.usage is None or each.get("type") not in ("compaction", "advisor_message"):
            return replace(metered, unpriced=True)
        shares.append((each.get("model"), replace(share, tier=metered.tier)))
        total += share.usage
    return replace(metered, usage=total, shares=tuple(shares))


def _tokens(used: _Usage) -> Usage | None:
    chat = used.prompt_tokens is not None
    sent = used.prompt_tokens if chat else used.input_tokens
    written = used.completion_tokens if chat else used.output_tokens
    if sent is None or (written is None and used.total_tokens is None):
        return None
    written = written or 0
    details = used.completion_tokens_details or used.output_tokens_details or _NO_DETAILS
    thinking = details.reasoning_tokens or details.thinking_tokens or 0
    cache = used.prompt_tokens_details or used.input_tokens_details or _NO_DETAILS
    cache_read = (
        cache.cached_tokens or used.prompt_cache_hit_tokens or used.cache_read_input_tokens or 0
    )
    cache_write = cache.cache_write_tokens or used.cache_creation_input_tokens or 0
    if not (chat or used.input_tokens_details):  # only Anthropic counts cached tokens apart
        sent += cache_read + cache_write
    # Gemini and xAI leave thinking out of the output's count. Gemini has it in the total only.
    left_out = max(0, (used.total_tokens or 0) - sent - written)
    if not left_out and thinking > written and used.total_tokens is None:
        left_out = thinking
    return Usage(
        input_tokens=max(0, sent - cache_read - cache_write),
        output_tokens=written + left_out,
        cache_read_tokens=cache_read,
        cache_write_tokens=cache_write,
        thinking_tokens=thinking or left_out,
    )


def _reported_cost(used: _Usage) -> float | None:
    if (ticks := _amount(used.cost_in_usd_ticks)) is not None:  # xAI
        return ticks / _TICKS_IN_A_DOLLAR
    if isinstance(used.cost, dict):  # Perplexity
        return _amount(used.cost.get("total_cost"))
    cost = _amount(used.cost)
    if cost is not None and used.is_byok:  # OpenRouter's fee, beside the vendor's own bill
        details = used.cost_details if isinstance(used.cost_details, dict) else {}
        upstream = _amount(details.get("upstream_inference_cost"))
        return None if upstream is None else cost + upstream
    return cost


def _amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1e18:
        return None
    return float(value)
