import socket

import pytest

from digline import Case, RefusedError, ToolCall, Usage
from digline.targets import Http
from tests.support.loopback import Reply

CASE = Case("a", vars={"n": 3, "user.name": "case.id"}, context=["p"], metadata={"tags": [1]})


def test_references_in_the_body_keep_their_types(server):
    server.reply({"answer": "Hi"})
    body = {
        "turns": [{"n": "case.vars.n"}, "case.vars.user.name"],
        "rest": ["case.id", "case.context", "case.expected", "case.metadata.tags", "a case.id", 1],
    }
    Http(server.url, output_path="answer", body=body)(CASE)
    Http(server.url, output_path="answer")(CASE)
    assert [request.body for request in server.requests] == [
        {"turns": [{"n": 3}, "case.id"], "rest": ["a", ["p"], None, [1], "a case.id", 1]},
        CASE.vars,
    ]


REPLY = {
    "choices": [{"text": {"ok": True}}],
    "usd": 0.5,
    "ms": 7,
    "used": {"input_tokens": 4, "output_tokens": 2, "thinking_tokens": 1, "total": 6},
    "names": ["find"],
    "steps": [{"tool": "find", "arguments": '{"id": 1}', "status": "success", "result": "x"}],
    "config": {"model": "m", "base_url": "https://u:pw@host:1/v1?k=2", "api_key": "k"},
}


def test_each_path_fills_its_part_of_the_response(server):
    server.reply(REPLY)
    response = Http(
        server.url,
        output_path="choices.0.text",
        cost_path="usd",
        latency_from_response="ms",
        usage_path="used",
        tool_calls_path="steps",
        config_path="config",
        expect_config={"model": "m"},
    )(CASE)
    assert (response.output, response.cost_usd, response.latency_ms) == ({"ok": True}, 0.5, 7)
    assert response.usage == Usage(4, 2, thinking_tokens=1)
    assert response.tool_calls == [ToolCall("find", {"id": 1}, "x", "success")]
    assert response.config == {"model": "m", "base_url": "host:1"}
    whole = Http(server.url, output_path=".", tools_path="names")(CASE)
    assert (whole.output, whole.tool_calls, whole.cost_usd) == (REPLY, [ToolCall("find")], None)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"output_path": "choices.1.text"}, "nothing at output_path"),
        ({"cost_path": "dollars"}, "nothing at cost_path"),
        ({"cost_path": "names"}, "cost_path must be a number"),
        ({"usage_path": "config"}, "input_tokens at usage_path"),
        ({"tools_path": "usd"}, "tools_path must be a list"),
        ({"tool_calls_path": "choices"}, "each tool at tool_calls_path"),
        ({"config_path": "config", "expect_config": {"model": "n"}}, "model is not the one"),
        ({"config_path": "config", "expect_config": {"seed": 1}}, "seed is not the one"),
    ],
)
def test_a_reply_that_does_not_fit_is_an_error(server, settings, said):
    server.reply(REPLY)
    with pytest.raises(RefusedError, match=said):
        Http(server.url, **{"output_path": "usd", **settings})(CASE)


def test_no_case_inherits_the_cookies_of_another(server):
    server.reply(Reply(200, {"answer": "Hi"}, {"Set-Cookie": "session=1"}))
    target = Http(server.url, output_path="answer")
    target(CASE), target(CASE)
    assert "cookie" not in server.requests[1].headers


def test_preflight_says_when_nothing_listens():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        target = Http(f"http://127.0.0.1:{reserved.getsockname()[1]}", output_path="answer")
        with pytest.raises(RefusedError, match="is it running"):
            target.preflight()


def test_a_value_from_the_environment_does_not_hide_a_key_of_the_reply(server, monkeypatch):
    monkeypatch.setenv("ROUTE", "completion")
    server.reply({"completion": "Hi", "config": {"model": "completion"}})
    target = Http(
        "${APP_URL}/${ROUTE}",
        output_path="completion",
        config_path="config",
        expect_config={"model": "completion"},
    )
    assert target(CASE).output == "Hi"
