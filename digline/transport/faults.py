"""The ways in which a call fails, and what a server's error says about the calls to come."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from digline.core.basics.refusal import RefusedError, StopSuite
from digline.core.records.response import Usage

_SPENT = (
    rb"insufficient_quota|billing_(hard_limit|error|not_active)|credit balance is"
    rb"|spend(ing)?[ _]limit|specified (workspace )?API usage limits"
)
_FLAGGED = (
    rb'"flagged_input"|requires moderation|ResponsibleAIPolicyViolation|content_policy_violation'
    rb'|"code":\s*"(content_filter|bio_policy|cyber_policy)"|violating our usage policy'
    rb"|blocked by content filtering policy"
)
_UNKNOWN_MODEL = (
    r"(?i)model_not_found|unknown[ _]model|invalid[ _]model|not a valid model"
    r"|model not (found|exist)|model identifier is invalid|model \S+ does not exist"
)
#: These name a setting, and are about one case all the same.
_ABOUT_THE_INPUT = (
    r"(?i)context[ _](length|window|limit|size)|too long|input tokens|`inputs` tokens"
    r"|max_model_len|^(messages|input|system)\b"
)
_STATUS_OF = {
    **dict.fromkeys(("rate_limit_exceeded", "rate_limit_error"), 429),
    **dict.fromkeys(("server_error", "api_error"), 500),
    "overloaded_error": 529,
    "server_is_overloaded": 503,
}


class ServerReply(NamedTuple):
    """What a server answered to one attempt."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class Rejected(RefusedError):
    """The server understood the request, and will not serve it in this form."""


class Flagged(RefusedError):
    """A content filter turned this one request away."""


class Billed(RefusedError):
    """A failure that may have cost money all the same."""

    cost_usd: float | None = None
    usage: Usage | None = None


class Lost(Billed):
    """The server was busy, failed or hung up in every attempt. That says nothing of the answer."""


class Unusable(Billed):
    """A model replied, and the reply cannot be used."""


class CutOff(Unusable):
    """The reply reached a limit of tokens, as it would again."""


def refuse_if_final(reply: ServerReply, problem: str, said: str | None, has_key: bool) -> None:
    """Raise, unless another attempt may fare better."""
    status, advice = reply.status, reply.headers.get("x-should-retry")
    if status in (400, 403) and re.search(_FLAGGED, reply.body):
        raise Flagged(f"{problem}, as a content filter flagged the input", private=said)
    if status == 402 or (status in (400, 403, 429) and re.search(_SPENT, reply.body)):
        raise StopSuite(f"{problem}, so its quota is spent", private=said)
    if advice == "true":
        return
    if status == 401 or (status == 403 and has_key):  # with no key, a 403 is about this case
        raise StopSuite(f"{problem}, so it refuses the key", private=said)
    if status in (400, 422):
        raise Rejected(problem, private=said)
    if status not in (408, 429) and status < 500:
        moved = ", and redirects are not followed" if status < 400 else ""
        raise RefusedError(problem + moved, private=said)
    if advice == "false":
        raise Lost(f"{problem}, and asks not to be tried again", private=said)


def status_inside(reply: ServerReply) -> int:
    """A reply's real status. OpenRouter gives it inside a 200 once the model has begun."""
    if reply.status != 200 or b'"error"' not in reply.body:
        return reply.status
    error = _error_in(reply.body)
    code = str(error.get("code") or error.get("type"))
    if re.fullmatch("[45][0-9][0-9]", code):
        return int(code)
    if error and re.search(_FLAGGED, json.dumps(error).encode()):
        return 400
    return _STATUS_OF.get(code, reply.status)


def is_passing_error(body: object) -> bool:
    """Whether a decoded error says what a 429 or a 5xx says: the same request may work later."""
    text = json.dumps(body).encode()
    error = _error_in(text)
    if isinstance(body, dict) and "code" in body and "error" not in body:  # the Responses API
        error = body
    said = [str(error.get(key)) for key in ("code", "type", "status")]
    if "insufficient_quota" in said:
        return False
    statuses = [int(word) if word.isdecimal() else _STATUS_OF.get(word, 0) for word in said]
    return any(status == 429 or 500 <= status < 600 for status in statuses)


def lasting_fault(reply: ServerReply, settings: Collection[str]) -> str | None:
    """Why a model's server will turn every case away as it did this one, if it says so.

    :param settings: The fields of the request that are the same for every case.
    """
    if reply.status not in (400, 404, 422) or re.search(_FLAGGED, reply.body):
        return None
    error = _error_in(reply.body)
    message, code = str(error.get("message") or ""), str(error.get("code") or "")
    if re.search(_UNKNOWN_MODEL, f"{code} {message}") or (
        reply.status == 404 and re.search("model|deployment|no endpoints found for", message, re.I)
    ):
        return "it does not know the model"
    param = re.split(r"[.\[]", str(error.get("param") or ""))[0]
    if any(re.search(_ABOUT_THE_INPUT, text) for text in (message, code, param)):
        return None
    for name in settings:
        if name == param or _names(message, name):
            return f"it refuses the parameter {name}"
    return None


def _names(message: str, setting: str) -> bool:
    name = re.escape(setting)
    if "_" in setting or setting == "temperature":
        return bool(re.search(rf"\b{name}\b", message))
    # A name such as "text" or "stop" is also a word, so it has to be marked as a name.
    return bool(re.search(rf"""[`'"]{name}[`'".]|^{name}[:.]|: {name}$""", message))


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(found, list) and found:  # Gemini
        found = found[0]
    if not isinstance(found, dict):
        return {}
    choices = found.get("choices")
    first = choices[0] if isinstance(choices, list) and choices else None
    error = found.get("error") or (first.get("error") if isinstance(first, dict) else None)
    if isinstance(error, str):  # Ollama
        return {"message": error}
    if isinstance(error, dict):
        return error
    return found if isinstance(found.get("message"), str) else {}  # vLLM and Bedrock
