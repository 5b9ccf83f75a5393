import sys

import pytest

from digline import Case, RefusedError, ToolCall, Usage
from digline.targets import Anthropic, OpenAI, Pricing, Prompt
from tests.loopback import completion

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
    assert sent == '{b} [1, "é"] {"k": 1} {} {[1, "é"]} p\n\nq'


def test_a_missing_var_is_refused_and_nothing_is_sent(server):
    with pytest.raises(RefusedError, match="system names a var that case x lacks: tone"):
        Prompt("openai/m", "{a}", system="{tone}")(Case("x", vars={"a": 1}))
    assert server.requests == []
