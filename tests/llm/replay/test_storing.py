"""Model calls are stored briefly, and come back as they were."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from digline import Response
from digline.core.formats import codec
from digline.core.formats.shared_texts import with_digests, with_each_call, with_texts
from digline.core.records.documents import Sample
from digline.core.records.model_calls import ModelCall
from digline.llm.apis import packed_events
from digline.llm.apis.framing import SERVER_SENT_EVENTS, Event

VALUES = st.recursive(
    st.sampled_from(["", "a", "é😀", "a longer piece", None, 2]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("text"), inner),
    max_leaves=3,
)
DATA = st.just("[DONE]") | st.dictionaries(st.sampled_from(["type", "delta", "response"]), VALUES)


@settings(deadline=None, database=None, max_examples=150)
@given(st.lists(st.builds(Event, st.sampled_from([None, "a"]), DATA), max_size=6))
def test_any_stream_comes_back_as_it_was(events):
    assert SERVER_SENT_EVENTS.parse(b"".join(map(SERVER_SENT_EVENTS.render, events))) == events
    assert packed_events.unpack(packed_events.pack(events)) == events


def test_a_long_stream_takes_a_byte_a_piece_beyond_its_text():
    head = {"id": "chatcmpl-" + "x" * 30, "model": "gpt-4o", "object": "chat.completion.chunk"}
    events = [
        Event(None, {**head, "created": n // 50 + 1, "obfuscation": str(n), "delta": " word"})
        for n in range(1000)
    ]
    packed = packed_events.pack(events)
    assert len(packed) < len(" word") * 1000 + 1000 + 200
    assert [event.data["delta"] for event in packed_events.unpack(packed)] == [" word"] * 1000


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


def responses_stream(number, answer):
    """The events of OpenAI's Responses API, with ids as long as its own."""
    response = {"id": f"resp_{number:050x}", "created_at": 1_700_000_000 + number}
    response |= {"instructions": PROMPT[:20_000], "status": "in_progress", "output": []}
    part = {"type": "output_text", "annotations": [], "logprobs": [], "text": answer}
    item = {"id": f"msg_{number:050x}", "type": "message", "role": "assistant", "content": [part]}
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    usage = {"input_tokens": 5000 + number, "output_tokens": len(answer)}
    steps = [
        ("created", {"response": response}),
        ("in_progress", {"response": response}),
        ("output_item.added", {"output_index": 0, "item": {**item, "content": []}}),
        ("content_part.added", {**at, "part": {**part, "text": ""}}),
        *(("output_text.delta", {**at, "delta": p}) for p in re.findall(r" ?\S+", answer)),
        ("output_text.done", {**at, "text": answer}),
        ("content_part.done", {**at, "part": part}),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": {**response, "output": [item], "usage": usage}}),
    ]
    return [
        Event(f"response.{kind}", {"type": f"response.{kind}", "sequence_number": place, **data})
        for place, (kind, data) in enumerate(steps)
    ]


def test_the_framing_of_a_responses_stream_is_stored_once():
    texts, sizes = {}, []
    for number in range(10):
        answer = prose(number, 300)
        reply = packed_events.pack(responses_stream(number, answer))
        call = ModelCall("responses", reply=reply, streamed=True)
        sample = Sample("a", 0, Response(answer), model_calls=(call,))
        stored = with_digests(sample, texts.__setitem__)
        assert with_texts(stored, texts.__getitem__) == sample
        assert len(codec.encode(stored)) - len(answer) < 1500
        sizes.append(len(texts))
    assert sizes[0] == sizes[-1]


def test_a_reply_whose_own_values_were_edited_away_is_no_crash():
    reply = packed_events.pack(responses_stream(1, "Hello there"))
    sample = Sample("a", 0, Response("Hi"), model_calls=(ModelCall("responses", reply=reply),))
    texts = {}
    stored = with_digests(sample, texts.__setitem__)
    edited = with_each_call(stored, lambda call: replace(call, reply_values=call.reply_values[:1]))
    assert with_texts(edited, texts.__getitem__) != sample
