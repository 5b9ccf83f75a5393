"""A provider target that runs tools, in each API."""

import json
from dataclasses import dataclass

import pytest

from digline import Case, RefusedError, ToolCall
from digline.targets import Anthropic, OpenAI, Pricing, Prompt
from digline.transport.faults import Lost
from tests.support.loopback import Reply

PRICED = {"pricing": Pricing(1000, 0)}
CASE = Case("a", vars={"q": "Where is it?"}, metadata={"order": {"state": "sent"}})


def asks(*calls, text=""):
    """A model's reply with these calls, each a name and its arguments."""

    def reply(request):
        usage = {"input_tokens": 1000, "output_tokens": 1}
        named = [(f"c{at}", *call) for at, call in enumerate(calls)]
        if request.path.endswith("/messages"):
            blocks = [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in named]
            thought = {"type": "thinking", "thinking": "Hm", "signature": "signed"}
            return {"content": [thought, {"type": "text", "text": text}, *blocks], "usage": usage}
        functions = [(id, {"name": n, "arguments": json.dumps(a)}) for id, n, a in named]
        if request.path.endswith("/responses"):
            said = {"type": "message", "content": [{"type": "output_text", "text": text}]}
            items = [{"type": "function_call", "call_id": id, **f} for id, f in functions]
            return {"output": [said, *items], "usage": usage}
        message = {
            "content": text,
            "tool_calls": [{"id": id, "function": f} for id, f in functions],
        }
        return {"choices": [{"message": message}], "usage": usage}

    return reply


def find_order(order: int, case, full: bool = False):
    """Look an order up."""
    return {"order": order, "of": case.id}


SCHEMA = {
    "type": "object",
    "properties": {"order": {"type": "integer"}, "full": {"type": "boolean"}},
    "required": ["order"],
}
ABOUT = {"name": "find_order", "description": "Look an order up."}
FOUND = '{"of": "a", "order": 7}'
RESULT = {"type": "tool_result", "tool_use_id": "c0", "content": FOUND, "is_error": False}


@pytest.mark.parametrize(
    ("model", "offered", "told"),
    [
        (
            OpenAI("m", **PRICED),
            {"type": "function", "function": {**ABOUT, "parameters": SCHEMA}},
            {"role": "tool", "tool_call_id": "c0", "content": FOUND},
        ),
        (
            OpenAI("m", api="responses", **PRICED),
            {"type": "function", "strict": False, **ABOUT, "parameters": SCHEMA},
            {"type": "function_call_output", "call_id": "c0", "output": FOUND},
        ),
        (
            Anthropic("m", **PRICED),
            {**ABOUT, "input_schema": SCHEMA},
            {"role": "user", "content": [RESULT]},
        ),
    ],
    ids=["chat", "responses", "anthropic"],
)
def test_a_function_is_offered_and_run_and_every_reply_is_billed(server, model, offered, told):
    server.reply(asks(("find_order", {"order": "7"})), asks(text="On its way."))
    response = Prompt(model, "{q}", tools=[find_order])(CASE)
    assert (response.input, response.output) == ("Where is it?", "On its way.")
    assert response.tool_calls == [
        ToolCall("find_order", {"order": "7"}, json.loads(FOUND), "success")
    ]
    assert (response.cost_usd, response.usage.input_tokens) == (2, 2000)
    first, second = (request.body for request in server.requests)
    assert first["tools"] == second["tools"] == [offered]
    sent = second.get("messages") or second["input"]
    assert sent[-1] == told
    assert "c0" in str(sent[-2])
    assert ("signed" in str(sent)) == isinstance(model, Anthropic)


def test_a_wrong_call_is_the_models_to_hear_of(server):
    wrong = [("rm", {}), ("find_order", {}), ("find_order", {"order": "x"}), ("find_order", [])]
    server.reply(asks(*wrong), asks(text="Sorry."))
    response = Prompt("openai/m", "{q}", tools=[find_order])(CASE)
    assert [call.status for call in response.tool_calls] == ["error"] * 4
    assert server.requests[1].body["messages"][2]["content"] == "error: there is no such tool"


def test_an_async_tool_gets_the_types_that_it_names(server):
    @dataclass
    class Address:
        town: str

    async def ship(to: Address):
        return to.town

    server.reply(asks(("ship", {"to": {"town": "Pisa"}})), asks(text="Done."))
    assert Prompt("openai/m", "{q}", tools=[ship])(CASE).tool_calls[0].result == "Pisa"


def test_a_model_that_never_answers_is_stopped_and_no_step_over_the_limit_runs(server):
    ran = []
    server.reply(asks(("ping", {})))
    tools = [{"name": "ping", "function": lambda: ran.append(1)}]
    response = Prompt("openai/m", "{q}", tools=tools, max_steps=2)(CASE)
    assert (response.output, response.refused) == ("[stopped: more than 2 steps]", True)
    assert [call.status for call in response.tool_calls] == ["success", "success", "not run"]
    assert (len(ran), len(server.requests)) == (2, 3)


@pytest.mark.parametrize(
    ("tool", "then", "said"),
    [
        (lambda: 1 / 0, None, "tool ping failed: ZeroDivisionError"),
        (lambda: 1, Reply(500), "HTTP 500"),
        (lambda: 1, Reply(400), "failed after 1 step"),
    ],
)
def test_steps_before_a_failure_are_billed(server, tool, then, said):
    server.reply(asks(("ping", {})), then)
    with pytest.raises(RefusedError, match=said) as refusal:
        Prompt(OpenAI("m", **PRICED), "{q}", tools=[{"name": "ping", "function": tool}])(CASE)
    assert refusal.value.cost_usd == 1
    assert isinstance(refusal.value, Lost) == (then == Reply(500))


@pytest.mark.parametrize(
    ("tools", "said"),
    [
        ([{"name": "a"}], "either a function or a result"),
        ([lambda: 1], "name must be"),
        ([{"name": "a", "reslt": 1}], "keys are"),
        ([{"name": "a", "result": 1, "parameters": {"order": "int"}}], "JSON Schema"),
        ([find_order, find_order], "same name"),
        ([{"name": "a", "result": "case.metadata.other"}], "case a lacks"),
    ],
)
def test_a_wrong_tool_is_refused_before_any_call(tools, said):
    with pytest.raises(RefusedError, match=said):
        Prompt("openai/m", "{q}", tools=tools).require_fields(CASE)


SUITE = """
[suite]
cases = "cases.csv"
[target]
type = "provider"
provider = "openai/m"
prompt = "Refund order {order}."
[[target.tools]]
name = "find_order"
result = "case.vars.state"
[[target.tools]]
function = "refunding:refund"
[[assertions]]
type = "tools_called"
[[assertions]]
type = "tool_called_with"
tool = "refund"
arguments = { order = "case.vars.order" }
"""


def test_a_toml_agent_that_refunds_twice_fails_with_a_diff_of_its_steps(project, server):
    project.write("agent.digline.toml", SUITE)
    project.write("refunding.py", "def refund(order: int):\n    return 'paid'\n")
    project.write("cases.csv", "id,order,state,expected\nlate,7,sent,find_order;refund\n")
    steps = [("find_order", {}), ("refund", {"order": 7})]
    server.reply(asks(*steps), asks(text="It is refunded."))
    project.promote()
    assert [m["content"] for m in server.requests[1].body["messages"][2:]] == ["sent", "paid"]
    server.reply(asks(*steps, steps[1]), asks(text="I have refunded it."))
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(
        [
            "*tools_called*pass → fail*step 3 is not expected: refund(order=7)",
            "  steps*  1 find_order()",
            "*  2 refund(order=7)",
            "*+ 3 refund(order=7)",
        ]
    )
    assert "- It is refunded." not in result.stdout.str()
