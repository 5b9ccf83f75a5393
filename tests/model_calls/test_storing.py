"""Model calls are stored briefly, and come back as they were."""

import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digline import Response
from digline.core.documents import Sample
from digline.core.model_calls import ModelCall
from digline.core.shared_texts import with_digests, with_texts
from digline.model_calls import streams
from digline.model_calls.streams import Event

VALUES = st.recursive(
    st.sampled_from(["", "a", "é😀", "a longer piece", None, 2]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)
DATA = st.just("[DONE]") | st.dictionaries(st.sampled_from(["type", "delta", "response"]), VALUES)


@settings(deadline=None, database=None, max_examples=150)
@given(st.lists(st.builds(Event, st.sampled_from([None, "a"]), DATA), max_size=6))
def test_any_stream_comes_back_as_it_was(events):
    assert streams.parse(b"".join(map(streams.render, events)).decode()) == events
    assert streams.unpack(streams.pack(events)) == events


def test_a_long_stream_takes_a_byte_a_piece_beyond_its_text():
    head = {"id": "chatcmpl-" + "x" * 30, "model": "gpt-4o", "object": "chat.completion.chunk"}
    events = [
        Event(None, {**head, "created": n // 50 + 1, "obfuscation": str(n), "delta": " word"})
        for n in range(1000)
    ]
    packed = streams.pack(events)
    assert len(packed) < len(" word") * 1000 + 1000 + 200
    assert [event.data["delta"] for event in streams.unpack(packed)] == [" word"] * 1000


def prose(seed, words):
    draw = random.Random(seed)
    return " ".join(f"w{draw.randrange(999)}{draw.choice(['', '', '', '.'])}" for _ in range(words))


PROMPT = prose("prompt", 8000)


@pytest.mark.parametrize(
    "messages",
    [
        lambda question: [PROMPT, question],
        lambda question: [f"{PROMPT} {question}"],
        lambda question: [f"{question} {PROMPT}"],
        lambda question: [f"{'x' * 40_000}{question}"],
    ],
    ids=["a message of its own", "before the question", "after it", "with no break in it"],
)
def test_a_shared_prompt_is_stored_once_wherever_it_stands(messages):
    texts, sizes = {}, []
    for number in range(30):
        sent = messages(prose(number, 5 + number))
        request = json.dumps({"messages": [{"content": m} for m in sent]}, separators=(",", ":"))
        answer = Response("Hello", input=sent[-1])
        sample = Sample("a", 0, answer, model_calls=(ModelCall("chat", request=request),))
        stored = with_digests(sample, texts.__setitem__)
        assert with_texts(stored, texts.__getitem__) == sample
        sizes.append(sum(map(len, texts.values())))
        assert len(repr(stored)) < 2500
    assert (sizes[-1] - sizes[0]) / 29 < 3000


def test_an_answer_is_not_stored_again_in_its_reply():
    answer = f'"Quoted" é\n{prose("answer", 1000)}'
    reply = json.dumps({"text": answer, "again": [answer]}, ensure_ascii=False)
    sample = Sample("a", 0, Response(answer), model_calls=(ModelCall("chat", reply=reply),))
    stored = with_digests(sample, {}.__setitem__)
    assert len(stored.model_calls[0].reply) < 50
    assert with_texts(stored, {}.__getitem__) == sample
