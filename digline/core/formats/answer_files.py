"""Reads the file in which format 2 shared one case's approved answers.

An answer's text stands before its sample, a line to a line. The long texts of model calls come
first, but for those that cases share: each of these is a file.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from digline.core.basics import values
from digline.core.formats import codec
from digline.core.formats.shared_texts import Find, with_texts
from digline.core.records.documents import Record, Sample, Text
from digline.core.records.keys import keyed_digest
from digline.core.records.response import Response


class _Heading(Record, frozen=True, tag="answers"):
    """The first line."""

    format: int
    case: str


_decode = msgspec.json.Decoder(_Heading | Sample | Text | str).decode


def answers_digest(samples: Sequence[Sample]) -> str:
    """Ties the answers to their entry. It leaves out what differs between two equal answers."""
    return keyed_digest(values.digest(msgspec.to_builtins(list(map(essence, samples)))))


def essence(sample: Sample) -> object:
    """What a sample was given, what it answered, and what it asked and heard of a model."""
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


def digests_in(data: bytes) -> set[str]:
    """All in a case's file that may be the digest of a shared text."""
    return {found.decode() for found in re.findall(rb"(?<=[@ ])[0-9a-f]{16}", data)}


def load_text(data: bytes, file: object) -> str:
    record = codec.decode_as(_decode, data.removeprefix(b"\xef\xbb\xbf"), file, 1)
    if not isinstance(record, Text):
        raise codec.damage_refusal(file, 1, "it is not a text")
    return record.text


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
