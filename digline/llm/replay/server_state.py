"""Finds the requests whose meaning lies on the server. An equal one may deserve another reply."""

from __future__ import annotations

import re
from typing import Any

from digline.llm.replay.requests import ModelRequest, is_own_function

#: Top-level fields that name a stored prompt or conversation, or that turn on search.
_FIELDS = frozenset(
    {
        *("prompt", "prompt_id", "preset", "previous_response_id", "conversation", "background"),
        *("conversation_id", "thread_id", "chat_id", "container", "mcp_servers", "data_sources"),
        *("web_search_options", "search_parameters", "enable_search", "plugins"),
        *("cachedContent", "cached_content"),
    }
)
#: Fields of a message's part that point at a file which the server keeps or fetches.
_REFERENCES = frozenset({"file_id", "fileUri", "file_uri"})
_LINKS = frozenset({"url", "image_url", "file_url", "video_url", "audio_url", "file_data"})
#: Fields that hold the application's own data, in which any name may occur.
_OWN_DATA = frozenset({"args", "input", "response"})
#: Tools that the API defines, and that the application runs.
_RUN_AT_HOME = re.compile(r"(bash|text_editor|computer|memory)_[0-9]{8}|local_shell|apply_patch")
#: Models that search the web unasked, and a gateway's stored settings.
_SEARCHING_MODEL = re.compile(
    r"(^|[-/])(search|sonar|deep-research|compound)($|-)|:online|@preset/"
)


def depends_on_server(request: ModelRequest) -> bool:
    """Whether it uses a stored prompt, a hosted tool, a file or a conversation kept there."""
    body = request.body
    if any(body[name] not in (None, False, []) for name in _FIELDS.intersection(body)):
        return True
    if _SEARCHING_MODEL.search(request.model or ""):
        return True
    tools = body.get("tools") or []
    if not isinstance(tools, list) or not all(map(_runs_at_home, tools)):
        return True
    return _points_outside([body.get(name) for name in ("messages", "input", "contents", "system")])


def _runs_at_home(tool: Any) -> bool:
    if not isinstance(tool, dict):
        return False
    return is_own_function(tool) or bool(_RUN_AT_HOME.fullmatch(str(tool.get("type"))))


def _points_outside(waiting: list[Any]) -> bool:
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            # The type of a reference to an earlier item may be left out.
            if value.get("type") == "item_reference" or set(value) == {"id"}:
                return True
            for name, item in value.items():
                if name in _REFERENCES and item:
                    return True
                if name in _LINKS and isinstance(item, str) and "://" in item[:12]:
                    return True
                if name not in _OWN_DATA and not isinstance(item, str):
                    waiting.append(item)
    return False
