"""The file in which one case's approved answers are shared.

An answer's text stands before its sample, a line to a line, so that git shows what changed in it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import msgspec
from msgspec.structs import replace

from digline.core import codec, values
from digline.core.documents import FORMAT, Record, Sample
from digline.core.keys import keyed
from digline.core.response import Response


class _Heading(Record, frozen=True, tag="answers"):
    """The first line."""

    format: int
    case: str


_decode = msgspec.json.Decoder(_Heading | Sample | str).decode


def shareable(samples: Iterable[Sample]) -> list[Sample]:
    """The planned samples, without any traceback, which would hold the paths of one machine."""
    return [
        replace(sample, failure=None, grades=tuple(replace(g, failure=None) for g in sample.grades))
        for sample in samples
        if not sample.confirming
    ]


def answers_digest(samples: Sequence[Sample]) -> str:
    """Ties the answers to their entry. It leaves out what differs between two equal answers."""
    return keyed(values.digest(msgspec.to_builtins([_essence(sample) for sample in samples])))


def _essence(sample: Sample) -> object:
    response = sample.response and replace(
        sample.response, usage=None, cost_usd=None, latency_ms=None, config={}, metadata={}
    )
    calls = (*sample.model_calls, *(call for grade in sample.grades for call in grade.model_calls))
    return sample.index, sample.given, response, [(*call.identity, call.reply) for call in calls]


def dump(case_id: str, samples: Sequence[Sample]) -> bytes:
    return b"".join(map(codec.encode, [_Heading(FORMAT, case_id), *_records(samples)]))


def _records(samples: Sequence[Sample]) -> Iterator[Sample | str]:
    for sample in samples:
        response = sample.response
        if response and response.output and isinstance(response.output, str):
            yield from response.output.split("\n")
            sample = replace(sample, response=replace(response, output=None))
        yield sample


def load(data: bytes, file: object) -> list[Sample]:
    samples: list[Sample] = []
    text: list[str] = []
    for number, line in enumerate(data.removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        record = codec.decode_as(_decode, line, file, number)
        if isinstance(record, _Heading):
            codec.check_format(record.format, file, number)
        elif isinstance(record, str):
            text.append(record)
        elif text:
            response = replace(record.response or Response(None), output="\n".join(text))
            samples.append(replace(record, response=response))
            text = []
        else:
            samples.append(record)
    return samples
