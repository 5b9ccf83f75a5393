"""Changes to a request's body that can be made to any request of a sample, on its way out."""

from __future__ import annotations

import copy
import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from digline.llm.apis.base import Api
from digline.llm.apis.parts import Body, Path
from digline.llm.replay.request_places import part_kind

#: Stands for a field or an item that a request does not have.
ABSENT: Any = object()

_CONTEXT, _SHORTEST_MATCH = 40, 12
_LONGEST_COMPARED = 4000
#: Some providers reject a text that is empty.
_FILLER = "-"


class TextSwap(NamedTuple):
    """Puts `replacement` in place of `text[start:end]`, in a part of this `kind`."""

    key: str
    kind: str
    text: str
    start: int
    end: int
    replacement: str

    def find_in(self, other: str) -> int | None:
        """Where the swap starts in a text that is not quite its own, by the words around it."""
        text, other, start, end = f"\0{self.text}\0", f"\0{other}\0", self.start + 1, self.end + 1
        lead, tail = min(start, _CONTEXT), _CONTEXT
        for before, after in ((lead, tail), (lead, 0), (0, tail), (0, 0)):
            wanted = text[start - before : end + after]
            if len(wanted.strip()) >= _SHORTEST_MATCH and other.count(wanted) == 1:
                return other.index(wanted) + before - 1
        return None


class ValueSwap(NamedTuple):
    """Puts `replacement` in place of `value` at `path`. Either may be `ABSENT`.

    In a list, a value is found wherever it is, and the path says where to insert one.
    """

    key: str
    path: Path
    value: Any
    replacement: Any


Swap = TextSwap | ValueSwap


def purpose_of(api: Api, body: Body) -> str:
    """What tells one kind of call in a sample from another: its prompt, tools and settings."""
    parts = (part for part in api.parts(api.without_labels(body)) if not part.in_conversation)
    return json.dumps([api.name, *((part.name, part.text()) for part in parts)], ensure_ascii=False)


class Swaps:
    """One case's swaps, by the purpose of the call that they were found in.

    `made` has the keys of those that have been made to some request.
    """

    def __init__(self) -> None:
        self._by_purpose: dict[str, list[Swap]] = {}
        self.made: set[str] = set()

    def add(self, purpose: str, swaps: Iterable[Swap]) -> None:
        known = self._by_purpose.setdefault(purpose, [])
        known += (swap for swap in swaps if swap not in known)

    def rename(self, old_key: str, key: str) -> None:
        for swaps in self._by_purpose.values():
            swaps[:] = (swap._replace(key=key) if swap.key == old_key else swap for swap in swaps)

    def apply(self, keys: Collection[str], api: Api, body: Body) -> Body | None:
        """A copy of `body` with the swaps of these `keys` made, or None if none applies to it."""
        swaps = [swap for swap in self._nearest(purpose_of(api, body)) if swap.key in keys]
        if not swaps:
            return None
        edited = copy.deepcopy(body)
        values = [_find_value(body, swap) for swap in swaps if isinstance(swap, ValueSwap)]
        made = _swap_texts(api, edited, [swap for swap in swaps if isinstance(swap, TextSwap)])
        # From the last, so that no path is moved by an item that comes or goes before it.
        for swap in sorted(filter(None, values), key=_order)[::-1]:
            if _swap_value(edited, swap):
                made.add(swap.key)
        self.made |= made
        return edited if made else None

    def _nearest(self, purpose: str) -> Sequence[Swap]:
        """A date in a prompt makes its purpose another each time."""
        if purpose in self._by_purpose or not self._by_purpose:
            return self._by_purpose.get(purpose, ())
        from rapidfuzz.fuzz import ratio

        start = purpose[:_LONGEST_COMPARED]
        nearest = max(self._by_purpose, key=lambda known: ratio(known[:_LONGEST_COMPARED], start))
        return self._by_purpose[nearest]


def texts_in(value: Any, path: Path = ()) -> Iterator[tuple[Path, str]]:
    """Every string in a part that is neither a role nor a type, with its path."""
    if isinstance(value, str):
        if not path or path[-1] not in ("role", "type"):
            yield path, value
    elif isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, (*path, step))


def _swap_texts(api: Api, body: Body, swaps: Sequence[TextSwap]) -> set[str]:
    texts: dict[str, list[tuple[Path, str]]] = defaultdict(list)
    for part in api.parts(body) if swaps else ():
        texts[part_kind(part.name)] += texts_in(part.value, part.path)
    found: dict[tuple[Path, str], dict[tuple[int, int, str], str]] = defaultdict(dict)
    known = {swap.text for swap in swaps}
    for swap in swaps:
        for path, text in texts[swap.kind]:
            start = (
                swap.start if text == swap.text else None if text in known else swap.find_in(text)
            )
            if start is not None:
                end = start + swap.end - swap.start
                found[path, text].setdefault((start, end, swap.key), swap.replacement)
    made: set[str] = set()
    for (path, text), spans in found.items():
        pieces, at = [], 0
        for (start, end, key), replacement in sorted(spans.items(), key=lambda item: item[0][:2]):
            if start >= at:
                pieces += [text[at:start], replacement]
                made.add(key)
                at = end
        edited = "".join([*pieces, text[at:]])
        _value_at(body, path[:-1])[path[-1]] = edited if edited.strip() else _FILLER
    return made


def _value_at(value: Any, path: Path) -> Any:
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return ABSENT
    return value


def _find_value(body: Body, swap: ValueSwap) -> ValueSwap | None:
    """The swap with the path that it has in `body`, if what it replaces is there."""
    is_item = isinstance(swap.path[-1], int)
    if (is_item and swap.value is ABSENT) or _value_at(body, swap.path) == swap.value:
        return swap
    items = _value_at(body, swap.path[:-1])
    if is_item and isinstance(items, list) and swap.value in items:
        return swap._replace(path=(*swap.path[:-1], items.index(swap.value)))
    return None


def _order(swap: ValueSwap) -> tuple[object, ...]:
    steps = [(step, "") if isinstance(step, int) else (-1, step) for step in swap.path]
    return steps, swap.value is not ABSENT


def _swap_value(body: Body, swap: ValueSwap) -> bool:
    parent: Any = body
    for step, following in zip(swap.path, swap.path[1:], strict=False):
        if isinstance(parent, dict):
            parent.setdefault(step, [] if isinstance(following, int) else {})
        elif isinstance(parent, list) and step == len(parent):
            parent.append([] if isinstance(following, int) else {})
        parent = _value_at(parent, (step,))
    last = swap.path[-1]
    if not isinstance(parent, list if isinstance(last, int) else dict):
        return False
    if swap.replacement is ABSENT:
        _remove(body, swap.path)
    elif swap.value is ABSENT and isinstance(parent, list) and isinstance(last, int):
        parent.insert(last, swap.replacement)
    else:
        parent[last] = swap.replacement  # type: ignore[index]
    return True


def _remove(body: Body, path: Path) -> None:
    """Also what is left empty by it, as a list of no tools is rejected."""
    parent = _value_at(body, path[:-1])
    del parent[path[-1]]
    if not parent and path[:-1]:
        _remove(body, path[:-1])
