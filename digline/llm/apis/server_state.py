"""Signs that a request's meaning lies on the server. An equal one may deserve another reply."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from digline.llm.apis.parts import Body

#: Top-level fields that name a stored prompt or conversation, or that turn on search. Gateways
#: take one vendor's fields in another's API, so all APIs share the list.
_HANDLES = frozenset(
    {
        *("prompt", "prompt_id", "preset", "conversation", "background"),
        *("conversation_id", "thread_id", "chat_id", "container", "mcp_servers", "data_sources"),
        *("web_search_options", "search_parameters", "enable_search", "plugins"),
        *("cachedContent", "cached_content", "continuationToken", "modelArmorConfig"),
    }
)
#: Fields of a message's part that point at a file which the server keeps or fetches.
_REFERENCES = frozenset(
    {"file_id", "file_ids", "container_id", "fileUri", "file_uri", "s3Location"}
)
_LINKS = frozenset({"url", "image_url", "file_url", "video_url", "audio_url", "file_data"})
#: Fields that hold the application's own data, in which any name may occur.
_OWN_DATA = frozenset({"args", "input", "response", "json"})
#: Models that search the web unasked, and a gateway's stored settings.
_SEARCHING_MODEL = re.compile(
    r"(^|[-/])(search|sonar|deep-research|compound)($|-)|:online|@preset/"
)


def names_held_state(body: Body) -> bool:
    """Whether a top-level field names what the server holds, or the model searches by itself."""
    for name in _HANDLES.intersection(body):
        if body[name] not in (None, False, []):
            return True
    return searches_unasked(body.get("model"))


def searches_unasked(model: object) -> bool:
    return _searches(str(model))


@lru_cache(maxsize=64)
def _searches(model: str) -> bool:
    return bool(_SEARCHING_MODEL.search(model))


def has_hosted_tool(tools: Any, runs_at_home: Callable[[Body], bool]) -> bool:
    """Whether any of `tools` is not known to be one that the application runs."""
    if not tools:
        return False
    if not isinstance(tools, list):
        return True
    return not all(isinstance(tool, dict) and runs_at_home(tool) for tool in tools)


def is_own_function(tool: Body) -> bool:
    """Whether `tool` declares a function that the application itself runs."""
    if "type" in tool:
        return tool["type"] in ("function", "custom")
    return "input_schema" in tool or set(tool) <= {"functionDeclarations", "function_declarations"}


def points_outside(*contents: Any) -> bool:
    """Whether messages name a file or a link in place of holding it."""
    waiting = list(contents)
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            for name, item in value.items():
                if name in _REFERENCES and item:
                    return True
                if name in _LINKS and isinstance(item, str) and "://" in item[:12]:
                    return True
                if name not in _OWN_DATA and not isinstance(item, str):
                    waiting.append(item)
    return False
