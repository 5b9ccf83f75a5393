"""Stores a long text once, however many requests hold it.

A request is cut into chunks at places that depend only on the text around them. So the chunks of
a prompt are the same in every request, wherever in it the prompt stands, and a sample keeps only
their digests. This is content-defined chunking, as in rsync and restic.
"""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from digline.core.documents import Sample
from digline.core.model_calls import ModelCall

#: A stored request or reply is JSON, unless it starts with this and lists its chunks' digests.
_MARK = "@"
_SHORTEST = 400
_LONGEST = 2400
#: JSON text never holds this character as it is. In a stored reply it stands for the answer.
_ANSWER = "\x1a"
_SHORTEST_ANSWER = 40
#: Where to cut: around a long string, after a message, and else after a line or a sentence.
_LONG_STRING = re.compile(r'"([^"]{800,})')
_HARD_BREAK = re.compile(r'"\}[,\]]')
_SOFT_BREAK = re.compile(r"\\n|\n|\. |\},")

Keep = Callable[[str, str], None]
Find = Callable[[str], str]


def with_digests(sample: Sample, keep: Keep) -> Sample:
    """`sample` without its long texts. `keep` is given the digest and the text of each chunk."""

    def shortened(text: str | None) -> str | None:
        if text is None or len(text) < _SHORTEST:
            return text
        chunks = list(_chunks(text))
        for digest, chunk in chunks:
            keep(digest, chunk)
        return _MARK + " ".join(digest for digest, _ in chunks)

    def call(each: ModelCall) -> ModelCall:
        reply = each.reply.replace(answer, _ANSWER) if each.reply and answer else each.reply
        # The responses API repeats the request's instructions and tools in its reply.
        reply = shortened(reply) if each.api == "responses" else reply
        return replace(each, request=shortened(each.request), reply=reply)

    answer = _answer_as_json(sample)
    sample = with_each_call(sample, call)
    sent = sample.response.input if sample.response and sample.model_calls else None
    if sample.response and isinstance(sent, str) and len(sent) >= _SHORTEST:
        response = replace(sample.response, input=None)
        return replace(sample, response=response, input_digests=shortened(sent))
    return sample


def with_texts(sample: Sample, find: Find) -> Sample:
    """Undo `with_digests`. `find` gives the chunk that has a digest."""

    def restored(text: str | None) -> str | None:
        if text is None or not text.startswith(_MARK):
            return text
        return "".join(map(find, text.removeprefix(_MARK).split()))

    def call(each: ModelCall) -> ModelCall:
        reply = restored(each.reply)
        reply = reply.replace(_ANSWER, answer) if reply and answer else reply
        return replace(each, request=restored(each.request), reply=reply)

    answer = _answer_as_json(sample)
    sample = with_each_call(sample, call)
    if sample.response and sample.input_digests:
        response = replace(sample.response, input=restored(sample.input_digests))
        return replace(sample, response=response, input_digests=None)
    return sample


def _answer_as_json(sample: Sample) -> str | None:
    """The answer as it is spelt inside a reply, which holds it once or, in a stream, five times."""
    output = sample.response.output if sample.response and sample.model_calls else None
    if not isinstance(output, str) or len(output) < _SHORTEST_ANSWER:
        return None
    return msgspec.json.encode(output.encode("utf-8", "replace").decode())[1:-1].decode()


def text_digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=8).hexdigest()


def with_each_call(sample: Sample, change: Callable[[ModelCall], ModelCall]) -> Sample:
    """`sample` with `change` made to the model calls of its target, its user and its checks."""
    if user := sample.user:
        sample = replace(
            sample, user=replace(user, model_calls=tuple(map(change, user.model_calls)))
        )
    if not (sample.model_calls or any(grade.model_calls for grade in sample.grades)):
        return sample
    grades = (replace(g, model_calls=tuple(map(change, g.model_calls))) for g in sample.grades)
    return replace(sample, model_calls=tuple(map(change, sample.model_calls)), grades=tuple(grades))


def _chunks(text: str) -> Iterator[tuple[str, str]]:
    """Each chunk's digest and text."""
    start = 0
    for found in _LONG_STRING.finditer(text):
        yield from _gathered(text[start : found.start(1)])
        yield from _cut(found[1])
        start = found.end()
    yield from _gathered(text[start:])


def _gathered(text: str) -> Iterator[tuple[str, str]]:
    """The chunks of a text that has no long string: a few messages or tools each."""
    start = 0
    while found := _HARD_BREAK.search(text, start + _SHORTEST):
        yield from _cut(text[start : found.end()])
        start = found.end()
    yield from _cut(text[start:])


@lru_cache(maxsize=32)  # the same prompt comes with each call
def _cut(text: str) -> tuple[tuple[str, str], ...]:
    chunks, start = [], 0
    while start < len(text):
        end = _next_break(text, start)
        chunks.append(text[start:end])
        start = end
    return tuple((text_digest(chunk), chunk) for chunk in chunks)


def _next_break(text: str, start: int) -> int:
    """Of the breaks in reach, the one whose last few characters have the lowest checksum."""
    if len(text) - start <= _LONGEST:  # a question often ends it, so keep that chunk short
        return start + _SHORTEST if len(text) - start > 2 * _SHORTEST else len(text)
    ends = [m.end() for m in _SOFT_BREAK.finditer(text, start + _SHORTEST, start + _LONGEST)]
    return min(
        reversed(ends),
        key=lambda end: zlib.crc32(text[end - 24 : end].encode("utf-8", "replace")),
        default=start + _LONGEST,
    )
