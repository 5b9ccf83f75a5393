"""The one retry policy, through the HTTP client and both SDKs."""

import email.utils
import time

import pytest

from digline import Case, RefusedError
from digline.core.basics.refusal import StopSuite, describe
from digline.targets import Anthropic, Http, OpenAI, Prompt
from digline.transport.retry import Lost
from tests.support.facts import failure_facts
from tests.support.loopback import CUT, DRIP, DROP, HANG, Reply, completion


def error(message, **more):
    return {"error": {"message": message, **more}}


def good(request):
    return {"answer": "Hello"} if request.path == "/ask" else completion(request)


@pytest.fixture(params=["http", "openai", "anthropic"])
def ask(request, server):
    def ask(timeout=20):
        key = {"Authorization": "Bearer a-long-key"}
        target = {
            "http": Http(f"{server.url}/ask", output_path="answer", headers=key, timeout=timeout),
            "openai": Prompt(OpenAI("m", base_url=f"{server.url}/v1", timeout=timeout), "{q}"),
            "anthropic": Prompt(Anthropic("m", base_url=server.url, timeout=timeout), "{q}"),
        }[request.param]
        target.preflight()
        return target(Case("a", vars={"q": "zq-marker"})).output

    return ask


@pytest.mark.parametrize(
    "fault", [Reply(408), Reply(429), Reply(500), Reply(529), DROP, CUT], ids=str
)
def test_a_passing_fault_is_tried_again(server, ask, fault):
    server.reply(fault, fault, good)
    assert ask() == "Hello"
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("fault", "attempts", "said"),
    [
        (Reply(500), 4, "HTTP 500 after 4 attempts"),
        (Reply(503, headers={"x-should-retry": "false"}), 1, "asks not to be tried again"),
        (Reply(409, headers={"x-should-retry": "true"}), 4, "HTTP 409 after 4 attempts"),
        (CUT, 4, "connection to .* failed"),
        (Reply(404), 1, "HTTP 404"),
        (Reply(400), 1, "HTTP 400"),
        (Reply(307, headers={"Location": "/elsewhere"}), 1, "redirects are not followed"),
        (Reply(200, "<html>Sign in</html>"), 1, "the reply"),
        (Reply(200, '{"answer": "Hel'), 1, "the reply"),
        (Reply(200, {}), 1, "the reply"),
        (Reply(200, None), 1, "the reply"),
        (Reply(200, {"answer": None, "choices": [], "content": []}), 1, "the reply"),
        (Reply(200, "[" * 100_000), 1, "the reply"),
        (Reply(429, headers={"Retry-After": "3600"}), 1, "would pass the time-out"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_lasting_fault_is_an_error(server, ask, fault, attempts, said):
    server.reply(fault)
    with pytest.raises(RefusedError, match=said) as refusal:
        ask()
    assert not isinstance(refusal.value, StopSuite)
    assert len(server.requests) == attempts


def test_retry_after_is_waited_out(server, ask):
    server.reply(Reply(429, headers={"Retry-After": "0.3"}), good)
    assert ask() == "Hello"
    assert server.requests[1].at - server.requests[0].at >= 0.3


def test_retry_after_may_be_a_date(server, ask):
    tomorrow = email.utils.formatdate(time.time() + 86_400, usegmt=True)
    server.reply(Reply(503, headers={"Retry-After": tomorrow}))
    with pytest.raises(RefusedError, match="would pass the time-out"):
        ask()


@pytest.mark.parametrize("fault", [HANG, DRIP])
def test_a_hang_times_out_and_is_not_paid_for_twice(server, ask, fault):
    server.reply(fault)
    with pytest.raises(RefusedError, match=r"timed out after 0\.4 s"):
        ask(timeout=0.4)
    assert len(server.requests) <= 1


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(401), "refuses the key"),
        (Reply(403), "refuses the key"),
        (Reply(402), "quota is spent"),
        (Reply(429, {"error": {"code": "insufficient_quota"}}), "quota is spent"),
        (Reply(400, {"error": {"message": "Your credit balance is too low"}}), "quota is spent"),
        (Reply(400, error("You have reached your specified API usage limits.")), "quota is spent"),
        (Reply(429, error("This would exceed your monthly spend limit.")), "quota is spent"),
        (Reply(429, error("", error_code="enforced_spend_limit_reached")), "quota is spent"),
    ],
)
def test_a_refused_key_or_a_spent_quota_stops_at_once(server, ask, reply, said):
    server.reply(reply)
    with pytest.raises(StopSuite, match=said):
        ask()
    assert len(server.requests) == 1


def test_a_403_with_no_key_is_about_one_case(server):
    server.reply(Reply(403))
    with pytest.raises(RefusedError) as refusal:
        Http(server.url, output_path="answer")(Case("a"))
    assert not isinstance(refusal.value, StopSuite)


@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_an_error_that_echoes_the_request_reaches_only_the_person(server, ask, status):
    server.reply(lambda request: Reply(status, {"error": request.body}))
    with pytest.raises(RefusedError, match="zq-marker") as refusal:
        ask()
    assert "zq-marker" not in str(failure_facts(describe(refusal.value, "the target failed")))


@pytest.mark.parametrize("status", [429, 529])
def test_a_busy_server_is_tried_until_the_deadline(server, status):
    target = Http(f"{server.url}/ask", output_path="answer", timeout=20)
    server.reply(*[Reply(status)] * 9, good)
    assert target(Case("a")).output == "Hello"
    server.reply(Reply(status))
    with pytest.raises(Lost, match="would pass the time-out"):
        Http(server.url, output_path="answer", timeout=0.5)(Case("a"))


@pytest.mark.parametrize(
    ("fault", "lost"), [(Reply(500), True), (DROP, True), (Reply(404), False), (HANG, False)]
)
def test_only_a_call_that_the_server_failed_is_lost(server, fault, lost):
    server.reply(fault)
    with pytest.raises(RefusedError) as refusal:
        Http(server.url, output_path="answer", timeout=0.2 if fault == HANG else 20)(Case("a"))
    assert isinstance(refusal.value, Lost) == lost


def test_an_error_inside_a_200_counts_as_its_status(server):
    half = {"message": {"content": "Hel"}, "finish_reason": "error", **error("down", code=502)}
    server.reply(error("slow down", code=429), {"choices": [half]}, good)
    assert OpenAI("m")("Hi").output == "Hello"
    server.reply(error("no credits", code=402))
    with pytest.raises(StopSuite, match="quota is spent"):
        OpenAI("m")("Hi")


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (404, error("The model `m` does not exist", code="model_not_found"), "know the model"),
        (404, error("model: m", type="not_found_error"), "know the model"),
        (404, error("The API deployment for this resource does not exist."), "know the model"),
        (404, {"error": "model 'm' not found"}, "know the model"),
        (404, [error("models/m is not found for API version v1beta")], "know the model"),
        (400, error("m is not a valid model ID", code=400), "know the model"),
        (400, error("Unsupported value", param="temperature"), "parameter temperature"),
        (400, error("`temperature` is deprecated for this model."), "parameter temperature"),
        (400, error("max_tokens: 9 > 8, which is the maximum allowed"), "parameter max_tokens"),
        (400, error("thinking.type: Input should be 'adaptive'"), "parameter thinking"),
        (400, error("maximum context length is 8 tokens; lower max_tokens"), None),
        (400, error("input length and `max_tokens` exceed context limit"), None),
        (400, error("messages.0: 'thinking' blocks must not be empty"), None),
        (400, error("No thinking was found"), None),
    ],
)
def test_a_fault_that_every_case_would_meet_stops_the_suite(server, status, body, said):
    server.reply(Reply(status, body))
    with pytest.raises(RefusedError, match=said) as refusal:
        OpenAI("m", temperature=0, max_tokens=9, extra_body={"thinking": {}})("Hi")
    assert isinstance(refusal.value, StopSuite) == bool(said)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(403, error("flagged", metadata={"reasons": ["violence"], "flagged_input": "Hi"})),
        Reply(400, error("The response was filtered", code="content_filter", param="prompt")),
        Reply(400, error("Output blocked by content filtering policy")),
    ],
    ids=["openrouter", "azure", "anthropic"],
)
def test_one_flagged_input_is_a_refused_answer(server, reply):
    server.reply(reply)
    response = OpenAI("m")("Hi")
    assert (response.output, response.refused, response.cost_usd) == ("[refused]", True, 0)
