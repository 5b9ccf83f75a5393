"""Which requests are model calls, when two are the same, and which are never replayed."""

import json

import pytest

from digline.llm.replay.requests import api_at, model_request

CHAT = "https://example.test/v1/chat/completions"
GEMINI = "https://example.test/v1beta/models/gemini-2.5-flash:generateContent"
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello"}]}


def request(body=HELLO, url=CHAT, headers=None):
    api = api_at(url.partition("?")[0])
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    raw = [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
    return api and model_request(api, url, raw, content)


@pytest.mark.parametrize(
    ("path", "body", "api"),
    [
        ("/openai/deployments/mine/chat/completions", {"messages": []}, "chat"),
        ("/v1/responses", {"model": "m", "input": "Hello"}, "responses"),
        ("/v1/responses", {"prompt": {"id": "pmpt_1"}}, "responses"),
        ("/v1/embeddings", {"model": "m", "input": ["Hello"]}, "embeddings"),
        ("/gateway/anthropic/v1/messages", HELLO, "messages"),
        ("/v1/models/g:streamGenerateContent", {"contents": []}, "gemini"),
        ("/v1/messages/count_tokens", HELLO, None),
        ("/channels/7/messages", {"content": "Hello"}, None),
        ("/bulk/messages", {"messages": ["Hello"]}, None),
        ("/surveys/7/responses", {"input": "yes"}, None),
        ("/v1/chat/completions", b"not JSON", None),
        ("/v1/chat/completions", b"[" * 100_000, None),
        ("/search", HELLO, None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_call_is_known_by_its_path_and_its_body(path, body, api):
    found = request(body, f"https://any.test{path}")
    assert (found and found.api.name) == api


@pytest.mark.parametrize(
    "other",
    [
        {"url": CHAT.replace("example", "another")},
        {"url": f"{CHAT}?api-version=2"},
        {"body": dict(reversed(HELLO.items()))},
        {"body": {**HELLO, "temperature": 0}},
        {"headers": {"anthropic-beta": "context-1m"}},
        {"headers": {"x-portkey-config": "cheap"}},
        {"headers": {"x-never-heard-of": "1"}},
    ],
    ids=str,
)
def test_what_may_change_the_reply_makes_another_request(other):
    assert request(**other).identity != request().identity


@pytest.mark.parametrize(
    "other",
    [
        {"url": f"{CHAT}?key=a-long-secret"},
        {"url": CHAT.replace("//", "//me:a-long-secret@")},
        {"body": json.dumps(HELLO, indent=2).encode()},
        {"headers": {"Authorization": "Bearer a-long-secret", "X-Goog-Api-Key": "a-long-secret"}},
        {"headers": {"User-Agent": "v2", "X-Stainless-Retry-Count": "1", "Content-Length": "9"}},
        {"headers": {"traceparent": "00-1", "Idempotency-Key": "7", "X-Client-Request-Id": "7"}},
    ],
    ids=lambda other: str(other)[:40],
)
def test_who_asks_and_with_which_library_makes_no_difference(other):
    assert request(**other).identity == request().identity


@pytest.mark.parametrize(
    "more",
    [
        {"api_key": "a-long-secret"},
        {"mcp_servers": [{"url": "u", "authorization_token": "a-long-secret"}]},
        {"tools": [{"type": "mcp", "headers": {"X-Anything": "a-long-secret"}}]},
        {"data_sources": [{"parameters": {"authentication": {"key": "a-long-secret"}}}]},
    ],
    ids=lambda more: next(iter(more)),
)
def test_a_credential_in_the_body_is_not_kept(more):
    text = request({**HELLO, **more}).text
    assert "a-long-secret" not in text and "Hello" in text


def depends_on_server(more):
    """What the API that has such fields says of a request with them."""
    said = json.dumps(more)
    url = CHAT
    if "input" in more:
        url = CHAT.replace("chat/completions", "responses")
    elif "contents" in more or "functionDeclarations" in said:
        url, more = GEMINI, {"contents": [], **more}
    elif "input_schema" in said:
        url = CHAT.replace("chat/completions", "messages")
    asked = request({**HELLO, **more}, url)
    return asked.api.depends_on_server(asked.body)


def saying(*parts):
    return {"messages": [{"role": "user", "content": list(parts)}]}


@pytest.mark.parametrize(
    "more",
    [
        {"prompt": {"id": "pmpt_1"}},
        {"previous_response_id": "resp_1"},
        {"conversation": "conv_1"},
        {"container": "c_1"},
        {"cachedContent": "cachedContents/1"},
        {"web_search_options": {}},
        {"model": "gpt-4o-search-preview"},
        {"model": "openai/gpt-4o:online"},
        {"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]},
        {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {"tools": [{"googleSearch": {}}]},
        {"tools": [{"type": "a_tool_of_next_year"}]},
        {"input": [{"type": "item_reference", "id": "msg_1"}]},
        saying({"type": "file", "file": {"file_id": "file-1"}}),
        saying({"type": "image_url", "image_url": {"url": "https://example.test/a.png"}}),
        saying({"type": "document", "source": {"type": "url", "url": "https://example.test/a"}}),
        {"contents": [{"parts": [{"fileData": {"fileUri": "gs://bucket/a.pdf"}}]}]},
    ],
    ids=lambda more: str(more)[:60],
)
def test_a_request_whose_meaning_lies_on_the_server_is_known(more):
    assert depends_on_server(more)


@pytest.mark.parametrize(
    "more",
    [
        {"previous_response_id": None, "store": True},
        {"tools": [{"type": "function", "function": {"parameters": {"file_id": "a schema"}}}]},
        {"tools": [{"name": "find", "input_schema": {}}, {"type": "bash_20250124"}]},
        {"tools": [{"functionDeclarations": [{"name": "find"}]}]},
        saying({"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}),
        saying({"type": "tool_use", "input": {"url": "https://example.test", "file_id": "7"}}),
        saying({"type": "text", "text": "https://example.test"}),
    ],
    ids=lambda more: str(more)[:60],
)
def test_a_request_that_holds_all_that_it_means_may_be_replayed(more):
    assert not depends_on_server(more)


def test_gemini_names_its_model_in_the_url():
    assert request({"contents": []}, GEMINI).model == "gemini-2.5-flash"


def test_an_id_that_pydantic_ai_draws_for_geminis_tool_call_only_pairs_its_result():
    def identity(call, result):
        ids = {"functionCall": call, "functionResponse": result}
        parts = [{kind: {"id": f"pyd_ai_{digit * 32}"}} for kind, digit in ids.items()]
        return request({"contents": [{"parts": parts}]}, GEMINI).identity

    assert identity("a", "a") == identity("b", "b") != identity("a", "b")
