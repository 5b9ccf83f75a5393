"""The suite that wrote `store/`. Neither may change: users' stores look like this one."""

import json
import os

import httpx2

import digline
from digline import Case, Response, Score, Turn
from digline.checks import Contains, CostBudget, RecallAtK, ToolsCalled

PROMPT = "Answer from the handbook alone. " * 40
PASSAGE = {"id": "refunds", "text": "Refunds take ten days."}


def model(request):
    assert not os.environ.get("MODEL_IS_DOWN")
    body = json.loads(request.content)
    text = "no" if "Be curt" in body["messages"][0]["content"] else "ok, ten days"
    call = {"id": "1", "function": {"name": "search", "arguments": '{"for": "refunds"}'}}
    choice = {"message": {"content": text, "tool_calls": [call]}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 300, "completion_tokens": 4}
    return httpx2.Response(200, json={"model": "gpt-4o", "choices": [choice], "usage": usage})


def ask(prompt, messages):
    body = {"model": "gpt-4o", "messages": [{"role": "system", "content": prompt}, *messages]}
    with httpx2.Client(transport=httpx2.MockTransport(model)) as client:
        reply = client.post("http://model.invalid/v1/chat/completions", json=body)
    return reply.json()["choices"][0]["message"]["content"]


def tone(output):
    ask("Is it polite?", [{"role": "user", "content": output}])
    return Score(0.9 if "ok" in output else 0.2)


CASES = [
    Case("refund", turns=["Où est mon remboursement?"], checks=[ToolsCalled(["search"])]),
    Case("chat", turns=["Hello", Turn("How long?", checks=[RecallAtK(1, ["refunds"])])]),
    Case("later", turns=["Soon?"], suspended="waits for a new model"),
]
CHECKS = [Contains("ok"), digline.check(tone, threshold=0.7), CostBudget(max_usd=0.01)]


@digline.suite(CASES, CHECKS, samples=5, replay=True, answers="repository")
def test_desk(case):
    fault = os.environ.get(f"FAULT_{case.id.upper()}")
    if fault == "crash":
        os._exit(9)
    return Response(ask(PROMPT + ("Be curt" if fault else ""), case.messages), context=[PASSAGE])
