import sys
from dataclasses import dataclass

import pytest

from digline import Case, RefusedError, Response, ToolCall, Usage
from digline.targets import Anthropic, OpenAI, Pricing, Prompt, Provider
from tests.support.loopback import completion

pytestmark = pytest.mark.usefixtures("server")
both = pytest.mark.parametrize("provider", [OpenAI, Anthropic])


@both
def test_tool_calls_tokens_cost_and_settings_are_recorded(server, provider):
    server.reply(lambda request: completion(request, "On it", tool=("find", {"id": 7})))
    response = provider("org/m", temperature=0, pricing=Pricing(1, 10, 0.5))("Hi")
    assert (response.input, response.output) == ("Hi", "On it")
    assert response.tool_calls == [ToolCall("find", {"id": 7})]
    assert response.usage == Usage(800, 100, cache_read_tokens=200)
    assert response.cost_usd == pytest.approx((800 + 1000 + 100) / 1e6)
    settings = {"provider": provider.name, "model": "org/m", "temperature": 0}
    assert response.config == {**settings, "resolved_model": "m-0613"}


def test_each_api_gets_the_request_in_its_own_form(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "key-from-a-file\n")
    settings = {"max_tokens": 9, "temperature": 0.5, "extra_body": {"top_k": 2}}
    OpenAI("m", api_key_env="MY_KEY", response_format="json_object", **settings)("Hi", "Be brief")
    Anthropic("m", api_key_env="MY_KEY", **settings)("Hi", "Be brief")
    OpenAI("m", max_tokens=9, token_param="max_completion_tokens")("Hi")
    openai, anthropic, newer = server.requests
    user, system = {"role": "user", "content": "Hi"}, {"role": "system", "content": "Be brief"}
    common = {"model": "m", "max_tokens": 9, "temperature": 0.5, "top_k": 2}
    json_mode = {"response_format": {"type": "json_object"}}
    assert openai.body == {**common, **json_mode, "messages": [system, user]}
    assert anthropic.body == {**common, "messages": [user], "system": "Be brief"}
    assert newer.body == {"model": "m", "messages": [user], "max_completion_tokens": 9}
    assert (openai.path, anthropic.path) == ("/v1/chat/completions", "/v1/messages")
    for request in (openai, anthropic):
        sent = request.headers.get("x-api-key") or request.headers["authorization"]
        assert sent.removeprefix("Bearer ") == "key-from-a-file"


@pytest.mark.parametrize("known", [OpenAI("gpt-4o-mini"), Anthropic("claude-haiku-4-5")])
def test_a_price_comes_from_the_list_or_is_unknown(known):
    assert known.priced
    assert 0 < known("Hi").cost_usd < 0.01
    unknown = type(known)("my-own-model")
    assert not unknown.priced
    assert unknown("Hi").cost_usd is None


@both
@pytest.mark.parametrize(
    ("text", "cut", "said"), [("Hel", True, "token limit"), (" ", False, "empty")]
)
def test_a_truncated_or_empty_reply_is_an_error(server, provider, text, cut, said):
    server.reply(lambda request: completion(request, text, cut=cut))
    with pytest.raises(RefusedError, match=said):
        provider("m")("Hi")


@both
def test_a_lone_surrogate_can_be_sent(provider):
    assert provider("m")("cut \ud83d").output == "Hello"


@both
def test_preflight_names_a_missing_key_or_sdk(provider, monkeypatch):
    with pytest.raises(RefusedError, match="NO_SUCH_KEY is not set"):
        provider("m", api_key_env="NO_SUCH_KEY").preflight()
    monkeypatch.setitem(sys.modules, provider.name, None)
    monkeypatch.setenv("NEW_KEY", "a key that no other test has")
    with pytest.raises(RefusedError, match=f"pip install {provider.name}"):
        provider("m", api_key_env="NEW_KEY").preflight()


def test_a_var_is_filled_in_once_and_other_braces_stay():
    target = Prompt("openai/m", '{a} {b} {"k": 1} {} {{b}} {context}')
    sent = target(Case("x", vars={"a": "{b}", "b": [1, "é"]}, context=["p", "q"])).input
    assert sent == '{b} [1, "é"] {"k": 1} {} [1, "é"] p\n\nq'


def test_a_missing_var_is_refused_and_nothing_is_sent(server):
    with pytest.raises(RefusedError, match="system names a var that case x lacks: tone"):
        Prompt("openai/m", "{a}", system="{tone}")(Case("x", vars={"a": 1}))
    assert server.requests == []


TURNS = [
    {"role": "user", "content": "I am Ada."},
    {"role": "assistant", "content": "Hello."},
    {"role": "user", "content": "Who am I?"},
]


@both
def test_a_conversation_is_sent_as_messages(server, provider):
    assert provider("m")(TURNS).input == TURNS
    assert server.requests[0].body["messages"] == TURNS
    with pytest.raises(RefusedError, match="a role and a content"):
        provider("m")(["Hi"])


def test_a_provider_that_only_completes_gets_a_conversation_as_one_prompt():
    @dataclass(frozen=True)
    class Echo(Provider):
        name = "echo"

        def complete(self, prompt, system, schema):
            return Response(f"<think>Hm.</think>\n{prompt}")

    response = Echo("m")(TURNS)
    assert (
        response.output == "user: I am Ada.\n\nassistant: Hello.\n\nuser: Who am I?\n\nassistant:"
    )
    assert response.metadata == {"reasoning": "Hm."}


def test_the_responses_api_gets_its_own_form_and_is_told_to_keep_nothing(server):
    said = {"type": "message", "content": [{"type": "output_text", "text": "Hello"}]}
    server.reply({"output": [said], "status": "completed"})
    model = OpenAI("m", api="responses", max_tokens=9, extra_body={"text": {"verbosity": "low"}})
    assert model("Hi", "Be brief", {"type": "object"}).output == "Hello"
    shape = {"type": "json_schema", "name": "verdict", "strict": True, "schema": {"type": "object"}}
    assert server.requests[0].path == "/v1/responses"
    assert server.requests[0].body == {
        "model": "m",
        "input": [{"role": "user", "content": "Hi"}],
        "instructions": "Be brief",
        "max_output_tokens": 9,
        "text": {"format": shape, "verbosity": "low"},
        "store": False,
    }
    assert OpenAI("m", api="chat").definition() == ["openai", {"model": "m"}]


def test_claudes_effort_does_not_delete_the_schema(server):
    Anthropic("m", extra_body={"output_config": {"effort": "low"}})("Hi", None, {"type": "object"})
    shape = {"type": "json_schema", "schema": {"type": "object"}}
    assert server.requests[0].body["output_config"] == {"format": shape, "effort": "low"}


@both
def test_a_query_in_base_url_stays_a_query(server, provider):
    provider("m", base_url=f"{server.url}/x?api-version=2024-10-21")("Hi")
    route = "/x/chat/completions" if provider is OpenAI else "/x/v1/messages"
    assert server.requests[0].path == f"{route}?api-version=2024-10-21"


@both
@pytest.mark.parametrize("text", ["<think>It is 10 days", "<think>10 days</think>\n"])
def test_reasoning_alone_is_no_answer(server, provider, text):
    server.reply(lambda request: completion(request, text))
    with pytest.raises(RefusedError, match="nothing but reasoning"):
        provider("m")("Hi")
