"""A pack: some of one case's recordings, in a compressed file that needs no other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.formats.compression import decompress
from digline.core.formats.shared_texts import Requests, call_with_texts, with_digests, with_texts
from digline.core.records.documents import FORMAT, Document, Sample
from digline.core.records.model_calls import ModelCall
from digline.core.records.samples.recording_ids import calls_in


class Pack(Document, frozen=True):
    """Its calls and samples name their long `texts` by digest, so that each is there once.

    :param run: The key of the run that made it.
    :param calls: Replies as they arrived. A promoted pack has `samples` instead.
    :param others: Confirmations and older samples, which are there only for their replies.
    """

    run: str
    format: int
    calls: tuple[ModelCall, ...] = ()
    samples: tuple[Sample, ...] = ()
    others: tuple[Sample, ...] = ()
    texts: dict[str, str] = {}

    def whole_call(self, call: ModelCall) -> ModelCall:
        return call_with_texts(call, self._text)

    def whole_samples(self, samples: Iterable[Sample], requests: Requests = None) -> list[Sample]:
        return [with_texts(sample, self._text, requests) for sample in samples]

    def recordings(self) -> Iterator[str]:
        """The id of each call in it."""
        in_samples = (call for each in (*self.samples, *self.others) for call in calls_in(each))
        return filter(None, map(attrgetter("recording"), (*self.calls, *in_samples)))

    def _text(self, digest: str) -> str:
        if digest not in self.texts:
            raise RefusedError(f"a pack of run {self.run} is damaged: it lacks one of its texts")
        return self.texts[digest]


def pack_samples(run: str, samples: Iterable[Sample], others: Iterable[Sample] = ()) -> Pack:
    texts: dict[str, str] = {}
    now, then = (
        tuple(with_digests(sample, texts.__setitem__) for sample in each)
        for each in (samples, others)
    )
    return Pack(run, FORMAT, samples=now, others=then, texts=texts)


_decode = msgspec.json.Decoder(Pack).decode


def load_pack(data: bytes, file: object) -> Pack:
    pack: Pack = decompress(data, _decode, file)
    return pack


def as_pointer(call: ModelCall) -> ModelCall:
    """A replayed call as a run stores it: without all that its recording has."""
    if not (call.replayed and call.recording):
        return call
    return ModelCall(
        call.api,
        start_ms=call.start_ms,
        usage=call.usage if call.cost_usd is None else None,  # a run's totals need one of the two
        cost_usd=call.cost_usd,
        replayed=call.replayed,
        age=call.age,
        masked=call.masked,
        recording=call.recording,
    )


def is_pointer(call: ModelCall) -> bool:
    return bool(call.replayed and call.recording and call.reply is None)


def follow_pointer(reference: ModelCall, recorded: ModelCall) -> ModelCall:
    """Undo `as_pointer`, given the call that is `recorded` under its id."""
    return replace(
        recorded,
        start_ms=reference.start_ms,
        replayed=reference.replayed,
        age=reference.age,
        masked=reference.masked,
    )
