"""The suite that wrote `store/`. Neither may change: users' stores look like this one."""

import os

import digline
from digline import Calibration, Case, Response, Score, ToolCall, Usage
from digline.checks import Contains, CostBudget, Length, PassRate, Recall, ToolsCalled


def tone(output):
    return Score(0.9 if "thanks" in output else 0.5, reason="politeness", metadata={"words": 2})


CASES = [
    Case("refund", vars={"text": "Où est mon remboursement?"}, label="positive", group="billing"),
    Case("spam", vars={"text": "Win!"}, label="negative", group="junk", metadata={"source": "x"}),
    Case("long", label="positive", group="billing", context=["A"], checks=[Length(maximum=5)]),
    Case("later", label="positive", suspended="waits for a new model"),
    Case("bird", canary=True, expected={"a": [1]}),
    Case("anchor", calibration=Calibration("thanks", "tone", 0.8, 1)),
]
CHECKS = [
    Contains("ok"),
    digline.check(tone, threshold=0.7, tolerance=0.05, version=2),
    CostBudget(max_usd=0.01),
    ToolsCalled(["search"]),
]


@digline.suite(
    CASES,
    CHECKS,
    tenant="acme",
    samples=3,
    aggregates=[Recall("contains", threshold=0.5), PassRate("tone", threshold=0.5, by_group=True)],
    pinned="policy.txt",
)
def test_triage(case):
    fault = os.environ.get(f"FAULT_{case.id.upper()}")
    if fault == "raise":
        raise ConnectionError("the application is down")
    if fault == "crash":
        os._exit(9)
    return Response(
        "no" if fault else "ok, thanks",
        input=case.vars.get("text"),
        tool_calls=[ToolCall("search", {"query": case.id}, "found", "ok")],
        usage=Usage(input_tokens=12, output_tokens=3),
        cost_usd=0.001,
        config={"model": "small", "temperature": 0.5},
    )
