"""Stores a long text once, however many requests hold it.

A request is cut into chunks at places that depend only on the text around them. So the chunks of
a prompt are the same in every request, wherever in it the prompt stands, and a sample keeps only
their digests. This is content-defined chunking, as in rsync and restic.
"""

from __future__ import annotations

import hashlib
import re
import zlib
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter

import msgspec
from msgspec.structs import replace

from digline.core.records.documents import Sample
from digline.core.records.model_calls import ModelCall

#: A stored request or reply is JSON, unless it starts with this and lists its chunks' digests.
_MARK = "@"
_SHORTEST = 400
_LONGEST = 2400
#: JSON text never holds this character as it is. In a stored reply it stands for the answer.
_ANSWER = "\x1a"
_SHORTEST_ANSWER = 40
#: What differs between two replies of the Responses API, but for their text. In a stored reply
#: each such value is its place among the `reply_values`, between two characters that JSON lacks.
_OWN_VALUE = re.compile(r'("(?:\w*id|lengths|\w+_at|\w+_tokens)":)("[^"\\]+"|[0-9]+)')
_PLACE = re.compile("\x1b([0-9]+)\x1b")
#: Where to cut: around a long string, after a message, and else after a line or a sentence.
_LONG_STRING = re.compile(r'"[^"]{800}')
_HARD_BREAK = re.compile(r'"\}[,\]]')
_SOFT_BREAK = re.compile(r"\\n|\n|\. |\},")

_calls_of = attrgetter("model_calls")

#: Each chunk's digest and text.
Chunks = tuple[tuple[str, str], ...]
Keep = Callable[[str, str], None]
Find = Callable[[str], str]
#: The indexes of the samples whose requests are wanted, and None for all. An agent sends its whole
#: history with each call, so its requests are many times larger than all else in a sample.
Requests = Container[int] | None


def with_digests(sample: Sample, keep: Keep) -> Sample:
    """`sample` without its long texts. `keep` is given the digest and the text of each chunk."""
    if not has_calls(sample):
        return sample
    answer = _answer_as_json(sample)
    sample = with_each_call(sample, lambda call: call_with_digests(call, keep, answer))
    sent = sample.response.input if sample.response and sample.model_calls else None
    if sample.response and isinstance(sent, str) and len(sent) >= _SHORTEST:
        response = replace(sample.response, input=None)
        return replace(sample, response=response, input_digests=shorten_text(sent, keep))
    return sample


def call_with_digests(call: ModelCall, keep: Keep, answer: str | None = None) -> ModelCall:
    """`call` without its long texts, and without the `answer` that its sample has."""
    if call.request is None and call.reply is None:
        return call
    reply = call.reply.replace(answer, _ANSWER) if call.reply and answer else call.reply
    own: tuple[str, ...] = ()
    # This API repeats the request's instructions and tools in its reply, in much framing.
    if reply and call.api == "responses":
        reply, own = _without_own_values(reply)
        reply = shorten_text(reply, keep)
    elif reply and len(reply) > _LONGEST:  # such as a vector that every sample fetches
        reply = shorten_text(reply, keep)
    return replace(call, request=shorten_text(call.request, keep), reply=reply, reply_values=own)


def with_texts(sample: Sample, find: Find, requests: Requests = None) -> Sample:
    """Undo `with_digests`. `find` gives the chunk that has a digest."""
    answer, wanted = _answer_as_json(sample), requests is None or sample.index in requests

    def restore(call: ModelCall) -> ModelCall:
        return call_with_texts(call if wanted else without_request(call), find, answer)

    sample = with_each_call(sample, restore)
    if sample.response and sample.input_digests:
        response = replace(sample.response, input=restore_text(sample.input_digests, find))
        return replace(sample, response=response, input_digests=None)
    return sample


def call_with_texts(call: ModelCall, find: Find, answer: str | None = None) -> ModelCall:
    """Undo `call_with_digests`."""
    reply = restore_text(call.reply, find)
    reply = _with_own_values(reply, call.reply_values) if reply and call.reply_values else reply
    reply = reply.replace(_ANSWER, answer) if reply and answer else reply
    return replace(call, request=restore_text(call.request, find), reply=reply, reply_values=())


def without_request(call: ModelCall) -> ModelCall:
    """A call of format 2 keeps its request, by which it is matched."""
    return replace(call, request=None) if call.body_digest else call


def shorten_text(text: str | None, keep: Keep) -> str | None:
    if text is None or len(text) < _SHORTEST:
        return text
    digests = []
    for chunks in _chunks(text):
        for digest, chunk in chunks:
            keep(digest, chunk)
            digests.append(digest)
    return _MARK + " ".join(digests)


def restore_text(text: str | None, find: Find) -> str | None:
    if text is None or not text.startswith(_MARK):
        return text
    return "".join(map(find, text.removeprefix(_MARK).split()))


def _without_own_values(reply: str) -> tuple[str, tuple[str, ...]]:
    places: dict[str, int] = {}

    def taken_out(found: re.Match[str]) -> str:
        return f"{found[1]}\x1b{places.setdefault(found[2], len(places))}\x1b"

    return _OWN_VALUE.sub(taken_out, reply), tuple(places)


def _with_own_values(rest: str, values: Sequence[str]) -> str:
    by_place = {str(place): value for place, value in enumerate(values)}
    return _PLACE.sub(lambda place: by_place.get(place[1], place[0]), rest)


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
    if not has_calls(sample):
        return sample
    if user := sample.user:
        sample = replace(
            sample, user=replace(user, model_calls=tuple(map(change, user.model_calls)))
        )
    calls, grades = tuple(map(change, sample.model_calls)), sample.grades
    if any(map(_calls_of, grades)):
        grades = tuple(replace(g, model_calls=tuple(map(change, g.model_calls))) for g in grades)
    return replace(sample, model_calls=calls, grades=grades)


def has_calls(sample: Sample) -> bool:
    return bool(sample.model_calls or sample.user) or any(map(_calls_of, sample.grades))


def _chunks(text: str) -> Iterator[Chunks]:
    """The chunks of each stretch of the text."""
    start = 0
    while found := _LONG_STRING.search(text, start):
        inside, end = found.start() + 1, text.find('"', found.end())  # quicker than a pattern
        yield from _gathered(text[start:inside])
        start = len(text) if end < 0 else end
        yield _cut(text[inside:start])
    yield from _gathered(text[start:])


def _gathered(text: str) -> Iterator[Chunks]:
    """The chunks of a text that has no long string: a few messages or tools each."""
    start = 0
    while found := _HARD_BREAK.search(text, start + _SHORTEST):
        yield _cut(text[start : found.end()])
        start = found.end()
    yield _cut(text[start:])


@lru_cache(maxsize=32)  # the same prompt comes with each call
def _cut(text: str) -> Chunks:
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
