"""The short form in which the events of a streamed reply are stored.

A stream wraps each few characters in some 200 bytes that hardly change. So events that differ in
one piece of text alone are stored as one, with the pieces joined and their lengths beside them.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from digline.llm.apis.framing import Event
from digline.llm.apis.parts import Path

_LENGTH = re.compile(r"\(([0-9]+)\)|([0-9])")
#: OpenAI's random padding, which only hides the length of a piece from an eavesdropper.
_PADDING = "obfuscation"
_NUMBER = "sequence_number"
_TIMES = ("created", "created_at")


class _Packed(msgspec.Struct, omit_defaults=True):
    """One event, or several that differ only in the text at `path`.

    :param lengths: Those of the pieces of that text, as in "3(12)4".
    :param updates: Its `response` holds only what differs from the last one before it.
    :param times: How often it came in a row.
    :param named: Its name is the `type` in its data.
    """

    data: dict[str, Any] | str
    name: str | None = None
    named: bool = False
    path: Path = ()
    lengths: str = ""
    updates: bool = False
    times: int = 1


def pack(events: Iterable[Event]) -> str:
    """The JSON text that `unpack` reads."""
    runs: list[tuple[_Packed, list[str]]] = []
    for event in _without_noise(events):
        if not (runs and _extend_run(*runs[-1], event)):
            runs.append((_Packed(event.data, event.name), []))
    response: dict[str, Any] = {}
    for packed, pieces in runs:
        if isinstance(packed.data, str):
            continue
        data = packed.data
        if pieces:
            data = _with(data, packed.path, "".join(pieces))
            packed.lengths = "".join(str(n) if n < 10 else f"({n})" for n in map(len, pieces))
        elif isinstance(new := data.get("response"), dict):
            if list(new) == list(response):
                changed = {key: item for key, item in new.items() if item != response[key]}
                data, packed.updates = {**data, "response": changed}, True
            response = new
        if packed.name and packed.name == data.get("type"):
            packed.name, packed.named = None, True
        packed.data = data
    return msgspec.json.encode([packed for packed, _ in runs]).decode()


def unpack(text: str) -> list[Event]:
    events: list[Event] = []
    response: dict[str, Any] = {}
    for packed in msgspec.json.decode(text, type=list[_Packed]):
        data = packed.data
        if isinstance(data, str):
            events.append(Event(packed.name, data))
            continue
        name = data["type"] if packed.named else packed.name
        if not packed.path and isinstance(data.get("response"), dict):
            response = {**response, **data["response"]} if packed.updates else data["response"]
            data = {**data, "response": response}
        for each in _spread(data, packed):
            events.append(Event(name, {**each, _NUMBER: len(events)} if _NUMBER in each else each))
    return events


def _without_noise(events: Iterable[Event]) -> Iterator[Event]:
    """The events without what changes from one to the next and means nothing."""
    created = None
    for name, data in events:
        if isinstance(data, dict):
            data = data.copy()
            data.pop(_PADDING, None)
            if _NUMBER in data:
                data[_NUMBER] = 0
            for key in _TIMES:
                if key in data:
                    data[key] = created = created or data[key]
        yield Event(name, data)


def _extend_run(packed: _Packed, pieces: list[str], event: Event) -> bool:
    """Add `event` to the run, if it differs from the run's first in the run's one text alone."""
    if packed.name != event.name or isinstance(packed.data, str):
        return False
    if pieces:
        try:
            piece = _at(event.data, packed.path)
            fits = (
                isinstance(piece, str) and _with(event.data, packed.path, pieces[0]) == packed.data
            )
        except (LookupError, TypeError, AttributeError):
            return False
        if fits:
            pieces.append(piece)
        return fits
    paths = list(_differing_paths(packed.data, event.data, ()))
    if not paths:
        packed.times += 1
        return True
    if len(paths) > 1 or not paths[0]:
        return False
    packed.path = paths[0]
    pieces += [*[_at(packed.data, packed.path)] * packed.times, _at(event.data, packed.path)]
    packed.times = 1
    return True


def _differing_paths(old: Any, new: Any, path: Path) -> Iterator[Path | None]:
    """The path of each text that differs, and None for a difference of any other kind."""
    if old == new:
        return
    if isinstance(old, str) and isinstance(new, str):
        yield path
    elif isinstance(old, dict) and isinstance(new, dict) and list(old) == list(new):
        for key in old:
            if old[key] != new[key]:
                yield from _differing_paths(old[key], new[key], (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, pair in enumerate(zip(old, new, strict=True)):
            yield from _differing_paths(*pair, (*path, place))
    else:
        yield None


def _spread(data: dict[str, Any], packed: _Packed) -> Iterator[dict[str, Any]]:
    path = packed.path
    if not path:
        yield from itertools.repeat(data, packed.times)
        return
    joined, start = _at(data, path), 0
    for long, short in _LENGTH.findall(packed.lengths):
        end = start + int(long or short)
        yield _with(data, path, joined[start:end])
        start = end


def _at(value: Any, path: Path) -> Any:
    for key in path:
        value = value[key]
    return value


def _with(value: Any, path: Path, text: str) -> Any:
    """A copy of `value` that has `text` at `path`."""
    if not path:
        return text
    copy = value.copy()
    copy[path[0]] = _with(value[path[0]], path[1:], text)
    return copy
