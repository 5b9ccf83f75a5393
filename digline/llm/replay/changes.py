"""Compares two sequences of model calls, to say where a change is. Everything here is pure."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from digline.core.records.model_calls import CallChange, ModelCall, RequestDifference
from digline.llm.replay.call_replies import reply_text
from digline.llm.replay.request_parts import RequestPart, request_parts

MOST_DIFFERENCES = 4

_WORD = re.compile(r"\s+|\S+")
_LONGEST_CHANGE = 240
_CONTEXT = 40
#: Matching takes quadratic time, so a change across more words than this is one difference.
_MOST_MATCHED = 4000


class CallPair(NamedTuple):
    """An approved call and the new one in its place. One is None if it has no counterpart."""

    old: ModelCall | None
    new: ModelCall | None


def align_calls(old: Sequence[ModelCall], new: Sequence[ModelCall]) -> list[CallPair]:
    """Each new call with its counterpart, and the dropped ones where they were.

    Calls that overlap may begin in any order, so equal requests pair first, then those with the
    same prompt and tools, and then any of one API.
    """
    partners: dict[int, int] = {}
    for likeness in (_identity, _purpose, _api):
        left = {n: likeness(call) for n, call in enumerate(old) if n not in partners.values()}
        for place, call in enumerate(new):
            if left and place not in partners:
                wanted = likeness(call)
                match = next((n for n, found in left.items() if found == wanted), None)
                if match is not None:
                    partners[place] = match
                    del left[match]
    dropped = [n for n in range(len(old)) if n not in partners.values()]
    pairs = []
    for place, call in enumerate(new):
        partner = partners.get(place)
        while dropped and partner is not None and dropped[0] < partner:
            pairs.append(CallPair(old[dropped.pop(0)], None))
        pairs.append(CallPair(None if partner is None else old[partner], call))
    return pairs + [CallPair(old[n], None) for n in dropped]


def _identity(call: ModelCall) -> object:
    return call.identity


def _purpose(call: ModelCall) -> object:
    parts = request_parts(call).items()
    return call.api, {name: part for name, part in parts if not part.in_conversation}


def _api(call: ModelCall) -> object:
    return call.api


def call_change(old: Sequence[ModelCall], new: Sequence[ModelCall]) -> CallChange | None:
    """Where the `new` calls of a sample part from the `old`. None when that cannot be told.

    After the model has given another reply, later requests differ of course. Only what cannot
    follow from that reply still counts as a change: a system prompt, a tool or a setting.
    """
    if any(call.unattributed for call in (*old, *new)):
        return None
    old, new = _answered(old), _answered(new)
    if not old or not new:
        return None
    differences: list[RequestDifference] = []
    other_replies: list[str] = []
    other_ids = False
    for before, after in align_calls(old, new):
        if before is None or after is None:
            if not other_replies and not differences:
                differences.append(_unpaired(before, after))
            continue
        if before.identity != after.identity:
            differences += _differences(before, after, other_replies, ids=not other_ids)
        if before.reply != after.reply:
            other_ids = True
            if reply_text(before) != (said := reply_text(after)):
                other_replies.append(said)
    if differences:
        distinct = {difference.identity: difference for difference in differences}
        return CallChange("request_changed", tuple(distinct.values())[:MOST_DIFFERENCES])
    if not all(call.reply for call in (*old, *new)):
        return None
    return CallChange("another_reply" if other_replies else "same_replies")


def _answered(calls: Sequence[ModelCall]) -> list[ModelCall]:
    """Without the attempts that failed and were made again."""
    return [
        call
        for place, call in enumerate(calls)
        if call.request
        and (call.billed or all(call.identity != later.identity for later in calls[place + 1 :]))
    ]


def _unpaired(before: ModelCall | None, after: ModelCall | None) -> RequestDifference:
    removed, added = (f"a call to {c.model or 'a model'}" if c else "" for c in (before, after))
    return RequestDifference("calls", removed, added)


def _differences(
    before: ModelCall, after: ModelCall, other_replies: Sequence[str], *, ids: bool
) -> list[RequestDifference]:
    old, new = request_parts(before, ids=ids), request_parts(after, ids=ids)
    found: list[RequestDifference] = []
    for name in {**new, **old}:
        was, now = old.get(name, RequestPart("")), new.get(name, RequestPart(""))
        follows = was.in_conversation or now.in_conversation
        follows = follows or any(reply and reply in now.text for reply in other_replies)
        if was.text != now.text and not (other_replies and follows):
            found += text_differences(name, was.text, now.text)
    if before.url_digest != after.url_digest and before.model == after.model:
        found.append(RequestDifference("URL"))
    if before.headers_digest != after.headers_digest:
        found.append(RequestDifference("headers"))
    if not found and ids and not other_replies:
        # The parts read the same, so it is their order or their wrapping.
        as_sent = (call.request or "" for call in (before, after))
        found += text_differences("JSON", *(text.replace(',"', ', "') for text in as_sent))
    return found


@lru_cache(maxsize=16)  # most cases share their system prompt, and so its change
def text_differences(part: str, before: str, after: str) -> tuple[RequestDifference, ...]:
    """The first few places at which two texts differ, word by word."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    return tuple(
        RequestDifference(
            part,
            _clipped("".join(old[old_start:old_end])),
            _clipped("".join(new[start:end])),
            lead=_clipped_start("".join(new[max(0, start - _CONTEXT) : start])),
            tail=_clipped("".join(new[end : end + _CONTEXT]), _CONTEXT),
        )
        for old_start, old_end, start, end in itertools.islice(_spans(old, new), MOST_DIFFERENCES)
    )


def _spans(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """The ranges of `old` and of `new` that differ. Those only a word or two apart are one."""
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    blocks = []
    if len(old) + len(new) <= _MOST_MATCHED:
        matcher = SequenceMatcher(None, old, new)
        blocks = [tuple(block) for block in matcher.get_matching_blocks() if block.size > 5]
    old_start = start = 0
    for old_end, end, size in [*blocks, (len(old), len(new), 0)]:
        if old_end > old_start or end > start:
            yield head + old_start, head + old_end, head + start, head + end
        old_start, start = old_end + size, end + size


def _common(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(old), len(new)))


def _clipped(text: str, most: int = _LONGEST_CHANGE) -> str:
    return text if len(text) <= most else text[:most] + "..."


def _clipped_start(text: str) -> str:
    return text if len(text) <= _CONTEXT else "..." + text[-_CONTEXT:]
