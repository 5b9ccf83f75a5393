"""Splits what changed between a case's approved requests and its new ones into edits."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from digline.ablation.swaps import ABSENT, Swap, Swaps, TextSwap, ValueSwap, purpose_of, texts_in
from digline.core.ablation.sentences import sentence_hunks
from digline.core.basics.diffing import diff_words, pair_by_kind
from digline.core.records.model_calls import ModelCall, PartKind, RequestPlace
from digline.core.records.settings.volatile import Patterns, mask_text
from digline.llm.apis.base import Api
from digline.llm.apis.catalogue import api_named
from digline.llm.apis.parts import Body, Path, RequestPart
from digline.llm.replay.call_replies import reply_text
from digline.llm.replay.changes import align_calls, answered_calls
from digline.llm.replay.request_places import part_kind, place_of

#: Undoing one of these would give the application a reply that it cannot read, or another's state.
_LEFT_ALONE = frozenset({"stream", "stream_options", "previous_response_id", "conversation"})
#: What a setting may depend on comes before it, so that few mixes of old and new are rejected.
_FIRST = ("model", "tools", "settings")


class Edit(NamedTuple):
    """One change of a request. All but its `place` is payload.

    :param key: Is equal for the same edit in two cases.
    :param part: As in "system prompt", "tool refund" or "temperature".
    :param around: The text that follows it, and that which comes before it.
    :param may_follow: It may be no edit, and only follow from another reply of the model.
    """

    key: str
    part: str
    place: RequestPlace
    removed: str
    added: str
    around: tuple[str, str] = ("", "")
    may_follow: bool = False


class CaseEdits(NamedTuple):
    """A case's edits by key, the swaps that undo them, and what changed and cannot be undone."""

    edits: dict[str, Edit]
    swaps: Swaps
    fixed: set[PartKind]


def decode_request(call: ModelCall) -> tuple[Api, Body] | None:
    try:
        api, body = api_named(call.api), json.loads(call.request or "")
    except (ValueError, RecursionError):
        return None
    return (api, api.without_labels(body)) if api and isinstance(body, dict) else None


def digest_of(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def find_edits(
    approved: Sequence[ModelCall], new: Sequence[ModelCall], volatile: Patterns = ()
) -> CaseEdits:
    """The edits between the calls of an approved sample and a new one. Volatile text is none."""
    found = CaseEdits({}, Swaps(), set())
    replies: list[tuple[str, str]] = []
    for before, after in align_calls(answered_calls(approved), answered_calls(new)):
        old, now = (decode_request(call) if call else None for call in (before, after))
        if now:
            found.swaps.add(purpose_of(*now), ())
        if not (before and after and old and now and old[0] is now[0]):
            if not replies:
                found.fixed.add("calls")
            continue
        found.fixed.update(_outside_the_body(before, after, now[1]))
        purpose = purpose_of(*now)
        for edit, swap in _RequestDiff(now[0], old[1], now[1], replies).edits():
            if mask_text(volatile, edit.removed) != mask_text(volatile, edit.added):
                found.edits.setdefault(edit.key, edit)
                found.swaps.add(purpose, [swap])
        if before.reply != after.reply:
            replies.append((reply_text(before), reply_text(after)))
    ordered = sorted(
        found.edits.values(), key=lambda e: (*_FIRST, e.place.part).index(e.place.part)
    )
    return found._replace(edits={edit.key: edit for edit in ordered})


def _outside_the_body(before: ModelCall, after: ModelCall, body: Body) -> Iterator[PartKind]:
    if before.model != after.model and "model" not in body:
        yield "model"
    # Format 2 took its digests by another rule.
    elif bool(before.body_digest) == bool(after.body_digest):
        if before.url_digest != after.url_digest:
            yield "URL"
        if before.headers_digest != after.headers_digest:
            yield "headers"


Found = Iterator[tuple[Edit, Swap]]


class _RequestDiff:
    """Compares two requests part by part.

    :param replies: The old and the new reply of each earlier call that had another one.
    """

    def __init__(self, api: Api, old: Body, new: Body, replies: Sequence[tuple[str, str]]) -> None:
        self._old, self._new = (
            [part for part in api.parts(body) if part.path[0] not in _LEFT_ALONE]
            for body in (old, new)
        )
        self._has_replies = bool(replies)
        self._other_replies = [(was, now) for was, now in replies if was != now]
        self._seen: Counter[object] = Counter()

    def edits(self) -> Found:
        for was, now, path in self._pair_parts():
            part = now or was
            assert part
            if was and now and was.text(ids=False) == now.text(ids=False):
                continue
            if part.in_conversation and self._follows_from_a_reply(was, now):
                continue
            old, new = (each.value if each else ABSENT for each in (was, now))
            if part.is_prose or part.in_conversation:
                yield from self._compare(part, path, old, new)
            else:
                yield self._whole(part, path, old, new)

    def _pair_parts(self) -> Iterator[tuple[RequestPart | None, RequestPart | None, Path]]:
        """Each part with its counterpart, and where it is or would be in the new request."""
        groups: dict[Path, tuple[list[RequestPart], list[RequestPart]]] = {}
        for side, parts in ((1, self._new), (0, self._old)):
            for part in parts:
                is_item = isinstance(part.path[-1], int)
                groups.setdefault(part.path[:-1] if is_item else part.path, ([], []))[side].append(
                    part
                )
        for group, (old, new) in groups.items():
            in_list = [any(part.path != group for part in side) for side in (old, new)]
            if old and new and in_list[0] != in_list[1]:  # a text has become a list of messages
                yield self._as_one(group, old), self._as_one(group, new), group
                continue
            keyed = ([(part.name, part.text(ids=False)) for part in side] for side in (old, new))
            for here, there, place in _align(*keyed):
                was = None if here is None else old[here]
                now = None if there is None else new[there]
                yield was, now, now.path if now else (*group, place) if in_list[0] else group

    @staticmethod
    def _as_one(path: Path, parts: Sequence[RequestPart]) -> RequestPart:
        if parts[0].path == path:
            return parts[0]
        return parts[0]._replace(path=path, value=[part.value for part in parts])

    def _follows_from_a_reply(self, was: RequestPart | None, now: RequestPart | None) -> bool:
        """After another reply, only a user's message may hold an edit, in the words around it."""
        if not self._has_replies:
            return False
        if was is None or now is None:
            return bool(self._other_replies)
        return part_kind(now.name) not in (
            ("user message", "input")
            if self._other_replies
            else ("user message", "input", "tool result")
        )

    def _compare(self, part: RequestPart, path: Path, old: Any, new: Any) -> Found:
        """Go down to the sentences of a message or a prompt."""
        if old == new or (part.in_conversation and _is_drawn(path)):
            return
        if isinstance(old, str) and isinstance(new, str) and not new.startswith("data:"):
            yield from self._sentences(part, old, new)
        elif isinstance(old, dict) and isinstance(new, dict):
            for field in {**new, **old}:
                was, now = old.get(field, ABSENT), new.get(field, ABSENT)
                yield from self._compare(part, (*path, field), was, now)
        elif isinstance(old, list) and isinstance(new, list):
            keyed = ([(_type_of(item), _as_text(item)) for item in side] for side in (old, new))
            for here, there, place in _align(*keyed):
                was, now = (ABSENT if n is None else s[n] for n, s in ((here, old), (there, new)))
                yield from self._compare(part, (*path, place), was, now)
        else:
            yield self._whole(part, path, old, new)

    def _sentences(self, part: RequestPart, old: str, new: str) -> Found:
        for was, now in self._other_replies:
            if was.strip() and now in new:
                old = old.replace(was, now)
        kind = part_kind(part.name)
        for hunk in sentence_hunks(old, new):
            removed, added = old[hunk.old_start : hunk.old_end], new[hunk.start : hunk.end]
            # The words that changed name the edit, since its sentence may hold a case's vars.
            words = [(removed[a:b], added[c:d]) for a, b, c, d in diff_words(removed, added).hunks]
            self._seen[kind, *words] += 1
            key = digest_of(kind, words, self._seen[kind, *words])
            edit = self._edit(key, part, removed, added)
            around = new[hunk.end :][:200], new[: hunk.start][-200:]
            swap = TextSwap(key, kind, new, hunk.start, hunk.end, removed)
            yield edit._replace(around=around), swap

    def _whole(self, part: RequestPart, path: Path, old: Any, new: Any) -> tuple[Edit, Swap]:
        removed, added = (_as_text(value, words=part.is_prose) for value in (old, new))
        key = digest_of(part.name, _as_text(old), _as_text(new))
        return self._edit(key, part, removed, added), ValueSwap(key, path, new, old)

    def _edit(self, key: str, part: RequestPart, removed: str, added: str) -> Edit:
        parts = self._new if any(each is part for each in self._new) else self._old
        place = next((n for n, each in enumerate(parts) if each is part), len(parts))
        so_far = parts[: place + 1] if part.in_conversation else parts
        turn = place_of("settings", [each.name for each in so_far]).turn
        may_follow = part.in_conversation and bool(self._other_replies)
        where = RequestPlace(part_kind(part.name), turn)
        return Edit(key, part.name, where, removed, added, may_follow=may_follow)


def _align(
    old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]
) -> Iterator[tuple[int | None, int | None, int]]:
    """Each item's place in both lists or in one, and where it is or would be in the new one."""
    old_at = at = 0
    for here, there in [*pair_by_kind(old, new), (len(old), len(new))]:
        yield from ((place, None, at) for place in range(old_at, here))
        yield from ((None, place, place) for place in range(at, there))
        if here < len(old):
            yield here, there, there
        old_at, at = here + 1, there + 1


def _is_drawn(path: Path) -> bool:
    """Whether it is an id that a model drew, and the application only hands back."""
    return str(path[-1]) == "id" or str(path[-1]).endswith(("_id", "Id"))


def _type_of(item: Any) -> str:
    return str(item.get("type")) if isinstance(item, dict) else type(item).__name__


def _as_text(value: Any, *, words: bool = False) -> str:
    if value is ABSENT:
        return ""
    if words and (texts := [text for _, text in texts_in(value)]):
        return "\n".join(texts)
    return json.dumps(value, ensure_ascii=False, indent=1)
