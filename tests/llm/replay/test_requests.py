"""Which requests are model calls, when two are the same, and which are never replayed."""

import json
import uuid

import pytest
from msgspec.structs import replace

from digline.core.records.model_calls import ModelCall
from digline.llm.matching.drawn_ids import draw_id
from digline.llm.replay.live_call import LiveCall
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
        {"conversation": "conv_1"},
        {"container": "c_1"},
        {"cachedContent": "cachedContents/1"},
        {"continuationToken": "b3BhcXVl"},
        {"modelArmorConfig": {"promptTemplateName": "projects/1/locations/eu/templates/t"}},
        {"web_search_options": {}},
        {"model": "gpt-4o-search-preview"},
        {"model": "openai/gpt-4o:online"},
        {"tools": [{"type": "file_search", "vector_store_ids": ["vs_1"]}]},
        {"tools": [{"type": "web_search_20250305", "name": "web_search"}]},
        {"tools": [{"googleSearch": {}}]},
        {"tools": [{"type": "a_tool_of_next_year"}]},
        {"input": [{"type": "code_interpreter_call", "container_id": "c_1"}]},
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


@pytest.mark.parametrize(
    ("path", "more"),
    [
        ("responses", {"input": "Hi", "previous_response_id": "an id"}),
        ("responses", {"input": [{"type": "item_reference", "id": "an id"}]}),
        ("responses", {"input": [{"id": "an id"}, {"id": "b", "role": "user", "content": "Hi"}]}),
        ("responses", {"input": [{"type": "reasoning", "id": "an id", "summary": []}]}),
        ("chat/completions", {"messages": [{"role": "assistant", "audio": {"id": "an id"}}]}),
        ("messages", {"thread": {"type": "continue", "previous_message_id": "an id"}}),
        ("messages", {"resumption": {"type": "enabled", "token": "an id"}}),
        ("messages", {"fallback_credit_token": "an id"}),
    ],
    ids=lambda value: str(value)[:50],
)
def test_the_id_of_an_earlier_reply_is_known_wherever_an_api_takes_it(path, more):
    assert request({**HELLO, **more}, CHAT.replace("chat/completions", path)).handles == ["an id"]


def recorded(request, **fields):
    call = LiveCall(request, 0.0).record()
    return replace(call, **fields)


def test_a_header_that_chooses_the_provider_counts_and_is_not_kept():
    one, other = (request(headers={"x-portkey-virtual-key": f"vk-{n}-98765"}) for n in (1, 2))
    assert one.matches(recorded(one)) and "98765" not in str(recorded(one))
    assert not other.matches(recorded(one)) and not one.matches(recorded(request()))


def test_a_placeholder_key_is_an_ordinary_word():
    body = {**HELLO, **saying("anything else?")}
    word, key = (request(body, headers={"x-api-key": key}) for key in ("anything", "sk-1-98765"))
    assert word.identity == key.identity and "anything" in word.text
    assert request(headers={"x-api-key": "qZrTxWpLmN"}).secrets == ("qZrTxWpLmN",)


def test_a_recording_of_format_2_matches_by_the_rule_that_it_was_made_under():
    body = {**HELLO, **saying("anything"), "user": "u1"}
    headers = {"x-api-key": "anything", "x-portkey-virtual-key": "vk-1", "amz-sdk-request": "1"}
    text = json.dumps(body, separators=(",", ":")).replace("anything", "[secret]")
    old = ModelCall(
        "chat", "c81bb758235f1da5", "e265a252c7a259d2", request=text
    )  # as 0.1.0 stored it
    assert request(body, headers=headers).matches(old)
    assert not request({**body, "user": "u2"}, headers=headers).matches(old)


def test_an_id_that_digline_draws_does_not_count_and_any_other_does():
    def identity(id):
        body = {**HELLO, **saying(f"Session {id}, or {uuid.UUID(id)}")}
        return request(body, f"{CHAT}?session={id}", {"x-session": id}).identity

    assert identity(draw_id()) == identity(draw_id())
    assert identity(uuid.uuid4().hex) != identity(uuid.uuid4().hex)


def test_gemini_names_its_model_in_the_url():
    assert request({"contents": []}, GEMINI).model == "gemini-2.5-flash"


def test_an_id_that_pydantic_ai_draws_for_geminis_tool_call_only_pairs_its_result():
    def identity(call, result):
        ids = {"functionCall": call, "functionResponse": result}
        parts = [{kind: {"id": f"pyd_ai_{digit * 32}"}} for kind, digit in ids.items()]
        return request({"contents": [{"parts": parts}]}, GEMINI).identity

    assert identity("a", "a") == identity("b", "b") != identity("a", "b")
