"""The file in which one case's approved answers are shared.

An answer's text stands before its sample, a line to a line, so that git shows what changed in it.
The long texts of model calls come first, but for those that cases share: each of these is a file.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from digline.core.basics import values
from digline.core.formats import codec
from digline.core.formats.shared_texts import Find, with_digests, with_each_call, with_texts
from digline.core.records.documents import FORMAT, Record, Sample, Text
from digline.core.records.keys import keyed_digest
from digline.core.records.response import Response


class _Heading(Record, frozen=True, tag="answers"):
    """The first line."""

    format: int
    case: str


_decode = msgspec.json.Decoder(_Heading | Sample | Text | str).decode


def shareable(samples: Iterable[Sample]) -> list[Sample]:
    """The planned samples, without any traceback, which would hold the paths of one machine."""
    return [_shareable(sample) for sample in samples if not sample.confirming]


def _shareable(sample: Sample) -> Sample:
    sample = with_each_call(sample, lambda call: replace(call, replayed=None, age=0))
    grades = tuple(replace(grade, failure=None) for grade in sample.grades)
    return replace(sample, failure=None, grades=grades)


def answers_digest(samples: Sequence[Sample]) -> str:
    """Ties the answers to their entry. It leaves out what differs between two equal answers."""
    return keyed_digest(
        values.digest(msgspec.to_builtins([_essence(sample) for sample in samples]))
    )


def _essence(sample: Sample) -> object:
    response = sample.response and replace(
        sample.response,
        usage=None,
        cost_usd=None,
        latency_ms=None,
        config={},
        metadata={},
        turns=(),
    )
    calls = (*sample.model_calls, *(call for grade in sample.grades for call in grade.model_calls))
    return sample.index, sample.given, response, [(*call.identity, call.reply) for call in calls]


def long_texts(samples: Iterable[Sample]) -> dict[str, str]:
    """The chunks of the samples' long texts, by digest."""
    texts: dict[str, str] = {}
    for sample in samples:
        with_digests(sample, texts.__setitem__)
    return texts


def digests_in(data: bytes) -> set[str]:
    """All in a case's file that may be the digest of a shared text."""
    return {found.decode() for found in re.findall(rb"(?<=[@ ])[0-9a-f]{16}", data)}


def dump_text(digest: str, text: str) -> bytes:
    return codec.encode(Text(digest, text))


def load_text(data: bytes, file: object) -> str:
    record = codec.decode_as(_decode, data.removeprefix(b"\xef\xbb\xbf"), file, 1)
    if not isinstance(record, Text):
        raise codec.damage_refusal(file, 1, "it is not a text")
    return record.text


def dump(case_id: str, samples: Sequence[Sample], shared: Container[str] = ()) -> bytes:
    """`shared` are the digests of the texts that have files of their own."""
    texts: dict[str, str] = {}
    short = [with_digests(sample, texts.__setitem__) for sample in samples]
    own = (Text(digest, text) for digest, text in texts.items() if digest not in shared)
    return b"".join(map(codec.encode, [_Heading(FORMAT, case_id), *own, *_records(short)]))


def _records(samples: Sequence[Sample]) -> Iterator[Sample | str]:
    for sample in samples:
        response = sample.response
        if response and response.output and isinstance(response.output, str):
            yield from response.output.split("\n")
            sample = replace(sample, response=replace(response, output=None))
        yield sample


def load(data: bytes, file: object, find_shared: Find) -> list[Sample]:
    samples: list[Sample] = []
    own: dict[str, str] = {}
    text: list[str] = []
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        record = codec.decode_as(_decode, line, file, number)
        if isinstance(record, _Heading):
            codec.check_format(record.format, file, number)
        elif isinstance(record, Text):
            own[record.digest] = record.text
        elif isinstance(record, str):
            text.append(record)
        elif text:
            response = replace(record.response or Response(None), output="\n".join(text))
            samples.append(replace(record, response=response))
            text = []
        else:
            samples.append(record)

    def find(digest: str) -> str:
        return own[digest] if digest in own else find_shared(digest)

    return [with_texts(sample, find) for sample in samples]
