"""Keeps the requests of a case's samples small, while the case waits for its result."""

from __future__ import annotations

from msgspec.structs import replace

from digline.core.formats.shared_texts import (
    restore_text,
    shorten_text,
    with_each_call,
    without_request,
)
from digline.core.records.documents import Sample
from digline.core.records.model_calls import ModelCall

#: The characters of a sample's requests above which sharing their text is worth its time.
_LONG = 200_000


class HeldRequests:
    """An agent repeats its history in each request. This holds each piece of that once."""

    __slots__ = ("_texts",)

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def shrink(self, sample: Sample) -> Sample:
        """A confirmation is never shown, and so needs no request at all."""
        if sample.confirming:
            return with_each_call(sample, without_request)
        if sum(len(call.request or "") for call in sample.model_calls) < _LONG:
            return sample
        return replace(sample, model_calls=tuple(map(self._shrink, sample.model_calls)))

    def _shrink(self, call: ModelCall) -> ModelCall:
        return replace(call, request=shorten_text(call.request, self._texts.__setitem__))

    def clear(self) -> None:
        self._texts.clear()

    def restore(self, sample: Sample) -> Sample:
        if not self._texts:
            return sample
        find = self._texts.__getitem__
        calls = (replace(c, request=restore_text(c.request, find)) for c in sample.model_calls)
        return replace(sample, model_calls=tuple(calls))
