"""The id of a recording: the slot that it can fill, and a digest of its reply."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

from digline.core.records.documents import Sample
from digline.core.records.draws import Draw
from digline.core.records.keys import keyed_digest
from digline.core.records.model_calls import ModelCall

_SLOT, _REPLY = 12, 6


def request_digest(identity: tuple[object, ...]) -> str:
    return _digest("\0".join(map(str, identity)))


def slot_for(draw: Draw, identity: tuple[object, ...], place: int) -> str:
    """A slot is a draw, a request's `identity`, and its `place` among the draw's equal ones."""
    return keyed_digest(_digest(f"{tuple(draw)}{request_digest(identity)}{place}"))[:_SLOT]


def recording_id(slot: str, call: ModelCall) -> str:
    return slot + keyed_digest(_digest(f"{call.made_at} {call.duration_ms} {call.reply}"))[:_REPLY]


def slot_of(recording: str) -> str:
    return recording[:_SLOT]


def calls_in(sample: Sample) -> Iterator[ModelCall]:
    """The model calls of a sample's target, of its simulated user and of its checks."""
    yield from sample.model_calls
    if sample.user:
        yield from sample.user.model_calls
    for grade in sample.grades:
        yield from grade.model_calls


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()
