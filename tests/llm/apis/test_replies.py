"""Replies as the vendors send them."""

import pytest

from digline import ToolCall, Usage
from digline.llm.apis.catalogue import read_any
from digline.llm.apis.inline_reasoning import split_reasoning
from digline.llm.apis.usage import read_usage


def chat(reason="stop", **message):
    return {"choices": [{"finish_reason": reason, "message": message}]}


def messages(reason, *blocks):
    return {"type": "message", "stop_reason": reason, "content": list(blocks)}


def responses(*items, status="completed", reason=None):
    details = {"incomplete_details": {"reason": reason}}
    return {"object": "response", "status": status, "output": list(items), **details}


def text(words, kind="text"):
    return {"type": kind, "text": words}


def said(*parts):
    return {"type": "message", "content": list(parts)}


@pytest.mark.parametrize(
    ("reply", "finish", "answer"),
    [
        (chat(content="Hi"), "whole", "Hi"),
        (chat(None, content="Hi"), "whole", "Hi"),
        (chat("eos", content="Hi"), "whole", "Hi"),
        (chat("length", content="H"), "cut", "H"),
        (chat("abort", content="H"), "broken", "H"),
        (chat("insufficient_system_resource", content="H"), "broken", "H"),
        (chat("content_filter: RECITATION", content="It was the"), "refused", "[refused]"),
        (chat("SAFETY"), "refused", "[refused]"),
        (chat(refusal="I cannot."), "refused", "I cannot."),
        (chat(content=[{"type": "thinking", "thinking": [text("Hm")]}, text("Hi")]), "whole", "Hi"),
        (chat(content="<think>Hm</think>\n\nHi"), "whole", "Hi"),
        (messages("end_turn", {"type": "thinking", "thinking": "Hm"}, text("Hi")), "whole", "Hi"),
        (messages("refusal"), "refused", "[refused]"),
        (messages("refusal", text("I cannot.")), "refused", "I cannot."),
        (messages("pause_turn", text("H")), "broken", "H"),
        (responses({"type": "reasoning"}, said(text("Hi", "output_text"))), "whole", "Hi"),
        (responses(said({"type": "refusal", "refusal": "No."})), "refused", "No."),
        (responses(status="incomplete", reason="content_filter"), "refused", "[refused]"),
        (responses(status="incomplete", reason="max_output_tokens"), "cut", ""),
        (responses(status="cancelled"), "broken", ""),
    ],
)
def test_a_reply_has_an_answer_and_a_finish(reply, finish, answer):
    read = read_any(reply)
    assert (read.finish, read.text) == (finish, answer)


@pytest.mark.parametrize("reply", ["Hi", {}, {"choices": []}, {"choices": [{"text": "Hi"}]}])
def test_anything_else_is_no_models_reply(reply):
    assert read_any(reply) is None


def test_function_and_custom_tool_calls_are_read_in_each_api():
    find, sql = ToolCall("find", {"id": 7}), ToolCall("sql", "SELECT 1")
    function, custom = (
        {"name": "find", "arguments": '{"id": 7}'},
        {"name": "sql", "input": "SELECT 1"},
    )
    calls = [{"type": "function", "function": function}, {"type": "custom", "custom": custom}]
    assert read_any(chat("tool_calls", tool_calls=calls)).tool_calls == [find, sql]
    assert read_any(chat("function_call", function_call=function)).tool_calls == [find]
    items = {"type": "function_call", **function}, {"type": "custom_tool_call", **custom}
    assert read_any(responses(*items)).tool_calls == [find, sql]
    block = {"type": "tool_use", "name": "find", "input": {"id": 7}}
    assert read_any(messages("tool_use", block)).tool_calls == [find]


@pytest.mark.parametrize(
    ("written", "model", "answer", "reasoning"),
    [
        ("<think>\n\n</think>\n\nHi", "m", "Hi", ""),
        ("Is it? No.\n</think>\n\nHi", "m", "Hi", "Is it? No."),
        ("<think>Is it", "m", "", "Is it"),
        ("<reasoning>Hm</reasoning>Hi", "openai.gpt-oss-20b-1:0", "Hi", "Hm"),
        ("<thought>Hm</thought>Hi", "gemini-2.5-pro", "Hi", "Hm"),
        ("<reasoning>Asked for</reasoning>", "m", "<reasoning>Asked for</reasoning>", ""),
        ("Write <think>so</think>.", "m", "Write <think>so</think>.", ""),
        ("The `</think>` tag ends it.", "m", "The `</think>` tag ends it.", ""),
    ],
)
def test_reasoning_is_only_what_stands_before_the_answer(written, model, answer, reasoning):
    assert split_reasoning(written, model) == (answer, reasoning)


CHAT = {"prompt_tokens": 10, "completion_tokens": 20}
THINKING = {"completion_tokens_details": {"reasoning_tokens": 15}}
PLAIN = {"input_tokens": 10, "output_tokens": 20}


@pytest.mark.parametrize(
    ("reported", "usage"),
    [
        ({**CHAT, **THINKING, "total_tokens": 30}, Usage(10, 20, thinking_tokens=15)),
        ({**CHAT, **THINKING, "total_tokens": 45}, Usage(10, 35, thinking_tokens=15)),
        ({**CHAT, "total_tokens": 790}, Usage(10, 780, thinking_tokens=760)),
        ({**CHAT, **THINKING, "completion_tokens": 2}, Usage(10, 17, thinking_tokens=15)),
        ({**CHAT, "prompt_cache_hit_tokens": 4}, Usage(6, 20, 4)),
        ({**PLAIN, "input_tokens_details": {"cached_tokens": 4}}, Usage(6, 20, 4)),
        ({**PLAIN, "cache_read_input_tokens": 4, "total_tokens": 34}, Usage(10, 20, 4)),
        ({}, None),
    ],
    ids=["openai", "xai", "gemini", "no total", "deepseek", "responses", "anthropic", "none"],
)
def test_output_tokens_include_thinking_and_input_tokens_no_cache(reported, usage):
    assert read_usage(reported).usage == usage
