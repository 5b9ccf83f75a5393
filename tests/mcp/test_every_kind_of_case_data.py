"""One suite has a marker in every kind of case data. Nothing that leaves home may hold one."""

import re

from tests.support.model_server import ModelServer
from tests.support.repositories import git

SUITE = """
import os, pathlib
import digline, httpx2
from digline import Case, Response, ToolCall, Turn
from digline.checks import Contains, RecallAtK, ToolCalledWith

def user(messages):
    return None if messages else "MARKER_USER"

CASES = [
    Case("plain", vars={"q": "MARKER_VAR"}, metadata={"pages": ["MARKER_WANTED"]}),
    Case("turns", turns=["MARKER_TURN", Turn("Bye", checks=[Contains("MARKER_NEEDLE")])],
         metadata={"pages": ["MARKER_WANTED"]}),
    Case("goal", goal="MARKER_GOAL", user=user, metadata={"pages": ["MARKER_WANTED"]}),
]
CHECKS = [
    Contains("ready"),
    RecallAtK(3, "case.metadata.pages"),
    ToolCalledWith("find", {"order": "MARKER_EXPECTED"}),
]

@digline.suite(CASES, CHECKS, replay=True, answers="repository")
def test_support(case):
    prompt = pathlib.Path("prompt").read_text()
    body = {"model": "gpt-4o", "messages": [{"role": "system", "content": prompt}]}
    body["tools"] = [{"type": "function", "function": {"description": "MARKER_TOOL"}}]
    with httpx2.Client(trust_env=False) as client:
        reply = client.post("URL/v1/chat/completions", json=body).json()
    return Response(
        reply["choices"][0]["message"]["content"],
        context=[{"id": "MARKER_ID", "text": "MARKER_PASSAGE"}],
        tool_calls=[ToolCall("find", {"order": "MARKER_ARGUMENT"}, "MARKER_RESULT")],
    )
"""


def markers(text):
    return set(re.findall(r"MARKER_[A-Z]+", text))


def test_no_marker_reaches_an_agent_a_program_a_summary_or_a_projection(agent, project, digline):
    model = ModelServer()
    model.answer = lambda asked: "MARKER_READY, ready" if "OLD" in asked.text else "MARKER_REPLY"
    project.write("test_support.py", SUITE.replace("URL", model.url))
    project.write("prompt", "MARKER_OLD")
    project.promote("--digline-note=MARKER_LABEL")
    git(project.path, "init", "-q")
    git(project.path, "add", "-A")
    git(project.path, "commit", "-qm", "Approve")
    project.write("prompt", "MARKER_NEW")
    assert agent("run", suite="support")["verdict"] == "worse"
    model.stop()
    project.write("marks.csv", "case,check,mark\nplain,contains,wrong\n")
    assert digline("mark", "marks.csv")[0] == 0

    agent("list_suites")
    for tool in ("get_run", "get_baseline", "compare", "diff", "list_runs"):
        agent(tool, suite="support")
    for case in ("plain", "turns", "goal"):
        for tool in ("get_run", "get_baseline", "case_history"):
            agent(tool, suite="support", case=case)
    project.pytest("--digline-run=latest", "--digline-markdown=summary.md")
    project.promote("--digline-run=latest", "-k", "plain or turns")
    project.pytest("--digline-run=latest", "--digline-base=HEAD", "--digline-markdown=summary.md")
    assert digline("report", "--projected", "--output", "projected.html")[0] != 64
    commands = [
        "list --json",
        "diff --json",
        "show --json",
        "show --baseline --json",
        "show --case turns --json",
        "compare --json --base HEAD",
        "history --case turns --json",
        "export",
        "export --run latest",
    ]
    abroad = {command: digline(*command.split())[1] for command in commands}
    assert all("support" in str(text) for text in abroad.values())
    abroad["mcp"] = agent.heard
    for file in ("summary.md", "projected.html", ".digline/default/baselines/support.jsonl"):
        abroad[file] = (project.path / file).read_text("utf-8")
    assert {where: found for where, text in abroad.items() if (found := markers(str(text)))} == {}

    at_home = "".join(path.read_text("utf-8") for path in project.path.glob(".digline/**/*.jsonl"))
    assert markers(at_home) >= markers(SUITE) | {
        "MARKER_LABEL",
        "MARKER_OLD",
        "MARKER_NEW",
        "MARKER_REPLY",
    }
