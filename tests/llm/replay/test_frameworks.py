"""Unmodified agents on other frameworks. Each test is skipped unless its framework is installed.

To run them all, install these beside digline: pydantic-ai-slim[openai,anthropic,google]
openai-agents langchain langchain-openai langchain-anthropic
"""

import importlib.util

import pytest

from digline import ToolCall, Usage
from tests.support.model_server import Tool

TRACK = '''
def track(order: int) -> str:
    """When an order arrives."""
    return "in 3 days"
'''

PYDANTIC_AI = """
import os
from pydantic_ai import Agent
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
def gemini():
    provider = GoogleProvider(api_key="a-made-up-key", base_url=os.environ["MODEL_URL"])
    return GoogleModel("gemini-2.5-flash", provider=provider)
agent = Agent({model}, instructions="Be brief.", tools=[track])
async def streamed(question):
    async with agent.run_stream(question) as result:
        return await result.get_output()
"""

OPENAI_AGENTS = """
import agents
agents.set_tracing_disabled(True)
tools = [agents.function_tool(track)]
agent = agents.Agent("support", instructions="Be brief.", model="gpt-4o", tools=tools)
async def streamed(question):
    result = agents.Runner.run_streamed(agent, question)
    async for _ in result.stream_events():
        pass
    return result.final_output
"""

LANGCHAIN = """
from langchain.agents import create_agent
agent = create_agent({model}, tools=[track], system_prompt="Be brief.")
def asking(question):
    return {{"messages": [{{"role": "user", "content": question}}]}}
def streamed(question):
    pieces = agent.stream(asking(question), stream_mode="messages")
    return "".join(piece.text for piece, about in pieces if about["langgraph_node"] == "model")
"""

RUN = "return (await agent.run(case.id)).output"
INVOKE = "return agent.invoke(asking(case.id))['messages'][-1].text"
CLAUDE = "'anthropic:claude-haiku-4-5'"

AGENTS = {
    "pydantic_ai chat": (PYDANTIC_AI, "'openai-chat:gpt-4o'", RUN),
    "pydantic_ai responses": (PYDANTIC_AI, "'openai-responses:gpt-4o'", RUN),
    "pydantic_ai sync": (PYDANTIC_AI, CLAUDE, "return agent.run_sync(case.id).output"),
    "pydantic_ai streamed": (PYDANTIC_AI, CLAUDE, "return await streamed(case.id)"),
    "pydantic_ai gemini": (PYDANTIC_AI, "gemini()", RUN),
    "pydantic_ai gemini streamed": (PYDANTIC_AI, "gemini()", "return await streamed(case.id)"),
    "agents": (OPENAI_AGENTS, "", "return (await agents.Runner.run(agent, case.id)).final_output"),
    "agents streamed": (OPENAI_AGENTS, "", "return await streamed(case.id)"),
    "langchain openai": (LANGCHAIN, "'openai:gpt-4o'", INVOKE),
    "langchain anthropic": (LANGCHAIN, CLAUDE, INVOKE),
    "langchain async": (
        LANGCHAIN,
        "'openai:gpt-4o'",
        "return (await agent.ainvoke(asking(case.id)))['messages'][-1].text",
    ),
    "langchain streamed": (LANGCHAIN, CLAUDE, "return streamed(case.id)"),
}


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_is_seen_and_replayed(project, app, model, monkeypatch, name):
    if not importlib.util.find_spec(name.split()[0]):
        pytest.skip("this framework is not installed")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OTEL_SDK_DISABLED", "true")
    setup, chosen, body = AGENTS[name]
    model.answer = lambda asked: (
        "Soon, says Northwind" if asked.has_tool_result else Tool("track", {"order": 7})
    )
    checks = '[Contains("Northwind"), CostBudget(0.1), ToolsCalled(["track"])]'
    concurrency = 1 if name.endswith(" sync") else 3
    more = TRACK + setup.format(model=chosen)
    app.suite(f"replay=True, concurrency={concurrency}", checks, body, more=more)

    assert project.spawn("--digline-promote", timeout=180).ret == 0
    assert len(model.requests()) == 6
    answer = app.samples("refund")[0].response
    [called] = answer.tool_calls
    assert called == ToolCall("track", {"order": 7}, called.result)
    assert "in 3 days" in str(called.result)
    assert answer.usage == Usage(2000, 200)

    model.stop()
    result = project.spawn(timeout=180)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["support: 3 unchanged*", "  replayed 6 of 6 model calls*"])
