"""Compares two sequences of model calls, to say where a change is. Everything here is pure."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from digline.core.basics.diffing import Hunk, find_hunks, in_characters, join_hunks
from digline.core.records.model_calls import (
    CallChange,
    ModelCall,
    RequestDifference,
    RequestPlace,
    in_doubt,
)
from digline.llm.replay.call_replies import reply_text
from digline.llm.replay.request_parts import PartText, request_parts
from digline.llm.replay.request_places import place_of

MOST_DIFFERENCES = 8

_WORD = re.compile(r"\s+|\S+")
_LONGEST_CHANGE = 240
_CONTEXT = 40
#: In words and the spaces between them.
_NEAR = 5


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
    if in_doubt((*old, *new)):
        return None
    old, new = answered_calls(old), answered_calls(new)
    if not old or not new:
        return None
    differences: list[RequestDifference] = []
    places: dict[object, RequestPlace] = {}
    other_replies: list[str] = []
    other_ids = False
    for before, after in align_calls(old, new):
        if before is None or after is None:
            if not other_replies and not differences:
                differences.append(_unpaired(before, after))
                places["calls"] = place_of("calls", _part_names(before, after))
            continue
        if before.identity != after.identity:
            found = _differences(before, after, other_replies, ids=not other_ids)
            differences += found
            for part in dict.fromkeys(each.part for each in found if each.part not in places):
                places[part] = place_of(part, _part_names(before, after))
        if before.reply != after.reply:
            other_ids = True
            if reply_text(before) != (said := reply_text(after)):
                other_replies.append(said)
    if differences:
        distinct = tuple(dict.fromkeys(differences))  # a loop sends its prompt many times
        shown = distinct[:MOST_DIFFERENCES]
        where = tuple(dict.fromkeys(places.values()))
        return CallChange("request_changed", shown, len(distinct) - len(shown), where)
    if not all(call.reply for call in (*old, *new)):
        return None
    return CallChange("another_reply" if other_replies else "same_replies")


def _part_names(before: ModelCall | None, after: ModelCall | None) -> list[str]:
    return list({name: None for call in (after, before) if call for name in request_parts(call)})


def answered_calls(calls: Sequence[ModelCall]) -> list[ModelCall]:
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
        was, now = old.get(name, PartText("")), new.get(name, PartText(""))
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
    """The places at which two texts differ, word by word.

    The words around each stop short of the next, so they are ones that both texts have there.
    """
    hunks = _word_hunks(before, after)
    found = []
    for number, hunk in enumerate(hunks):
        first, last = number == 0, number == len(hunks) - 1
        lead = after[0 if first else hunks[number - 1].end : hunk.start]
        tail = after[hunk.end : None if last else hunks[number + 1].start]
        found.append(
            RequestDifference(
                part,
                _clipped(before[hunk.old_start : hunk.old_end]),
                _clipped(after[hunk.start : hunk.end]),
                lead=lead if first and len(lead) <= _CONTEXT else "..." + lead[-_CONTEXT:],
                tail=tail if last and len(tail) <= _CONTEXT else tail[:_CONTEXT] + "...",
            )
        )
    return tuple(found)


def _word_hunks(before: str, after: str) -> list[Hunk]:
    """In characters. Changed lines are found first, and changes a word or two apart are one."""
    old_lines, lines = before.splitlines(keepends=True), after.splitlines(keepends=True)
    found: list[Hunk] = []
    for block in in_characters(find_hunks(old_lines, lines), old_lines, lines):
        old = _WORD.findall(before[block.old_start : block.old_end])
        new = _WORD.findall(after[block.start : block.end])
        near: list[Hunk] = []
        for hunk in find_hunks(old, new):
            is_near = near and hunk.start - near[-1].end <= _NEAR
            near.append(join_hunks(near.pop(), hunk) if is_near else hunk)
        found += (
            Hunk(block.old_start + a, block.old_start + b, block.start + c, block.start + d)
            for a, b, c, d in in_characters(near, old, new)
        )
    return found


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST_CHANGE:
        return text
    return f"{text[:_LONGEST_CHANGE]}... ({len(text) - _LONGEST_CHANGE:,} more characters)"
