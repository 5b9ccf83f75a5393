"""A cost is right or unknown, whatever a reply is charged for beside its text."""

import json

import pytest

from digline import Response, Usage
from digline.engine.watcher import StepResult
from digline.llm.apis.catalogue import api_at
from digline.llm.replay.live_call import LiveCall
from digline.llm.replay.requests import model_request

CHAT = "https://api.openai.com/v1/chat/completions"
RESPONSES = "https://api.openai.com/v1/responses"
MESSAGES = "https://api.anthropic.com/v1/messages"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
TOKENS = {"input_tokens": 1000, "output_tokens": 1000}
AUDIO = {"audio_tokens": 1000}
SEARCH = {"type": "web_search_call", "action": {"type": "search"}}
GPT_4O, OPUS, FLASH = 0.0125, 0.03, 0.0028


def seen(url, reply):
    """No address is connected to: the call is fed its reply."""
    body = {"model": reply.get("model", "m"), "messages": [], "input": [], "contents": []}
    call = LiveCall(model_request(api_at(url), url, [], json.dumps(body).encode()), 0.0)
    call.answered(200, "application/json")
    call.received(json.dumps(reply).encode())
    call.ended()
    return call.record()


def chat(model, tier=None, **details):
    usage = {"prompt_tokens": 1000, "completion_tokens": 1000, **details}
    choices = [{"message": {"content": "Hi"}}]
    return CHAT, {"model": model, "choices": choices, "usage": usage, "service_tier": tier}


def responses(*output, **more):
    return RESPONSES, {"model": "gpt-4o", "output": output, "usage": TOKENS, **more}


def messages(*content, **usage):
    return MESSAGES, {"model": "claude-opus-5", "content": content, "usage": {**TOKENS, **usage}}


def gemini(model, grounding=None, **usage):
    candidate = {"finishReason": "STOP", "groundingMetadata": grounding}
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 1000, **usage}
    return GEMINI, {"modelVersion": model, "candidates": [candidate], "usageMetadata": usage}


def cache_writes(**kept):
    details = {"cache_write_tokens": 500, "cache_write_tokens_details": kept}
    return {**TOKENS, "input_tokens_details": details}


IMAGE_OUT = {"candidatesTokensDetails": [{"modality": "IMAGE", "tokenCount": 1000}]}
CHARGES = {
    "audio": (
        chat("gpt-audio", prompt_tokens_details=AUDIO, completion_tokens_details=AUDIO),
        0.096,
    ),
    "audio with no price": (chat("gpt-4o", prompt_tokens_details=AUDIO), None),
    "an image that is sent": (chat("gpt-4o", prompt_tokens_details={"image_tokens": 900}), GPT_4O),
    "a model that searches": (chat("gpt-4o-search-preview"), None),
    "a tier with no price": (chat("gpt-3.5-turbo", "priority"), None),
    "Gemini's priority": (gemini("gemini-2.5-flash", serviceTier="priority"), None),
    "Vertex's priority": (gemini("gemini-2.5-flash", trafficType="ON_DEMAND_PRIORITY"), None),
    "Gemini's standard": (gemini("gemini-2.5-flash", serviceTier="standard"), FLASH),
    "a cache of 12 hours": (responses(usage=cache_writes(ttl_12h_tokens=500)), None),
    "a cache of 30 minutes": (responses(usage=cache_writes(ttl_12h_tokens=0)), GPT_4O),
    "searches": (
        responses(SEARCH, SEARCH, {**SEARCH, "action": {"type": "open_page"}}),
        GPT_4O + 0.02,
    ),
    "searches that are counted": (
        responses(SEARCH, tool_usage={"web_search": {"num_requests": 3}}),
        GPT_4O + 0.03,
    ),
    "the preview of search": (responses(SEARCH, tools=[{"type": "web_search_preview"}]), None),
    "a search in files": (responses({"type": "file_search_call"}), GPT_4O + 0.0025),
    "an image that a tool made": (responses({"type": "image_generation_call"}), None),
    "a container": (responses({"type": "code_interpreter_call"}), None),
    "a hosted shell": (
        responses({"type": "shell_call", "environment": {"type": "container_reference"}}),
        None,
    ),
    "a tool of next year": (responses({"type": "hologram_call"}), None),
    "a function": (responses({"type": "function_call", "name": "find"}), GPT_4O),
    "a compaction": (
        messages(iterations=[{"type": "compaction", **TOKENS}, {"type": "message", **TOKENS}]),
        2 * OPUS,
    ),
    "an advisor": (
        messages(iterations=[{"type": "advisor_message", "model": "claude-haiku-4-5", **TOKENS}]),
        OPUS + 0.006,
    ),
    "a fallback": (messages(iterations=[{"type": "fallback_message", **TOKENS}]), None),
    "code that is run": (
        messages({"type": "server_tool_use", "name": "bash_code_execution"}),
        None,
    ),
    "an image": (gemini("gemini-2.5-flash-image", **IMAGE_OUT), 0.0303),
    "an image with no price": (gemini("gemini-2.5-flash", **IMAGE_OUT), None),
    "grounding": (gemini("gemini-2.5-flash", {"webSearchQueries": ["a", "b"]}), FLASH + 0.035),
    "maps": (gemini("gemini-2.5-flash", {"groundingChunks": [{"maps": {}}]}), None),
}


@pytest.mark.parametrize(("exchange", "dollars"), CHARGES.values(), ids=CHARGES)
def test_an_answers_cost_is_right_or_unknown(exchange, dollars):
    answer = StepResult(None, 1.0, (seen(*exchange),)).completed(Response("Hi"))
    assert answer.usage and answer.cost_usd == (dollars and pytest.approx(dollars))


def test_tokens_that_a_target_states_are_priced_only_when_they_are_all_it_pays_for():
    stated = Response("Hi", usage=Usage(1000, 1000), config={"model": "gpt-4o"})

    def cost(exchange):
        return StepResult(None, 1.0, (seen(*exchange),)).completed(stated).cost_usd

    assert cost(chat("my-deployment")) == GPT_4O
    assert cost(chat("my-deployment", "priority")) is None
    assert cost(responses({"type": "image_generation_call"})) is None
