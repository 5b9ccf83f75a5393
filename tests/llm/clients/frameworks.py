"""The manual's table of clients: each is seen, replays with no call, and goes red with a diff.

`.ci/frameworks` installs them in an environment of their own, and names this file to pytest.
"""

import re
from pathlib import Path

import pytest

from digline import Usage
from tests.support.model_server import Tool

#: No framework may report, trace or look anything up.
OFFLINE = {
    "AWS_ACCESS_KEY_ID": "made-up-id",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
    "DO_NOT_TRACK": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}

#: Stops, and notes, any attempt to reach something other than loopback.
CONFTEST = """
import pathlib, sys
def stay_on_loopback(event, args):
    if event in ("socket.getaddrinfo", "socket.connect"):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        if host not in ("127.0.0.1", b"127.0.0.1"):
            pathlib.Path(__file__).with_name("strayed").write_text(repr(host))
            raise OSError("only loopback may be reached")
sys.addaudithook(stay_on_loopback)
"""

COMMON = '''
import json, os, pathlib
import digline
from digline.checks import *

URL, PROMPT = os.environ["MODEL_URL"], pathlib.Path("prompt.txt").read_text()
CASES = [digline.Case(id) for id in ("parcel", "refund", "password")]

def track(order: int) -> str:
    """When an order arrives."""
    return "in 3 days"

def messages(question):
    return [{"role": "system", "content": PROMPT}, {"role": "user", "content": question}]
'''

SUITE = """
@digline.suite(CASES, [Contains("Northwind")], replay=True, {settings})
{kind} test_{name}(case{fixtures}):
    q = case.id
    return {answer}
"""

OPENAI = """
import openai
client, later = openai.OpenAI(), openai.AsyncOpenAI()
def asking(q, **more):
    return dict(model="gpt-4o", messages=messages(q), **more)
def text(chunks):
    return "".join(c.choices[0].delta.content or "" for c in chunks if c.choices)
"""

ANTHROPIC = """
import anthropic
client, later = anthropic.Anthropic(), anthropic.AsyncAnthropic()
def asking(q):
    return dict(model="claude-haiku-4-5", max_tokens=99, system=PROMPT, messages=messages(q)[1:])
def streamed(q):
    with client.messages.stream(**asking(q)) as stream:
        return stream.get_final_text()
"""

PYDANTIC_AI = """
from pydantic_ai import Agent
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.providers.google import GoogleProvider
def agent(model):
    return Agent(model, instructions=PROMPT, tools=[track])
chat, responses = agent("openai-chat:gpt-4o"), agent("openai-responses:gpt-4o")
claude, claude_in_sync = agent("anthropic:claude-haiku-4-5"), agent("anthropic:claude-haiku-4-5")
google = GoogleProvider(api_key="a-made-up-key", base_url=URL)
gemini = agent(GoogleModel("gemini-2.5-flash", provider=google))
async def streamed(agent, q):
    async with agent.run_stream(q) as result:
        return await result.get_output()
"""

OPENAI_AGENTS = """
import agents
agents.set_tracing_disabled(True)
tools = [agents.function_tool(track)]
agent = agents.Agent("support", instructions=PROMPT, model="gpt-4o", tools=tools)
async def streamed(q):
    result = agents.Runner.run_streamed(agent, q)
    async for _ in result.stream_events():
        pass
    return result.final_output
"""

LANGCHAIN = """
from langchain.agents import create_agent
gpt = create_agent("openai:gpt-4o", tools=[track], system_prompt=PROMPT)
claude = create_agent("anthropic:claude-haiku-4-5", tools=[track], system_prompt=PROMPT)
def asking(q):
    return {"messages": messages(q)[1:]}
def streamed(q):
    pieces = claude.stream(asking(q), stream_mode="messages")
    return "".join(piece.text for piece, about in pieces if about["langgraph_node"] == "model")
"""

LITELLM = """
import litellm
litellm.telemetry = False
def gpt(q, **more):
    return dict(model="openai/gpt-4o", messages=messages(q), **more)
def claude(q, **more):
    return dict(model="anthropic/claude-haiku-4-5", messages=messages(q), api_base=URL, **more)
def text(reply):
    return reply.choices[0].message.content
async def streamed(q):
    chunks = await litellm.acompletion(**claude(q, stream=True))
    return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])
"""

DSPY = """
import dspy
def ask(q, env):
    lm = dspy.LM("openai/gpt-4o", api_base=env["OPENAI_BASE_URL"], cache=False)
    with dspy.context(lm=lm):
        return dspy.Predict(dspy.Signature("question -> answer", PROMPT))(question=q).answer
"""

BOTO3 = """
import boto3
client = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=URL)
MODEL = "anthropic.claude-3-haiku-20240307-v1:0"
def conversing(q):
    asked = [{"role": "user", "content": [{"text": q}]}]
    return dict(modelId=MODEL, system=[{"text": PROMPT}], messages=asked)
def invoking(q):
    body = {"max_tokens": 99, "system": PROMPT, "messages": messages(q)[1:]}
    return dict(modelId=MODEL, body=json.dumps(body))
def invoke_streamed(q):
    events = client.invoke_model_with_response_stream(**invoking(q))["body"]
    return [json.loads(event["chunk"]["bytes"]).get("delta") for event in events]
"""

OLLAMA = """
import ollama
client, later = ollama.Client(URL), ollama.AsyncClient(URL)
"""

GOOGLE_GENAI = """
from google import genai
client = genai.Client(api_key="a-made-up-key", http_options={"base_url": URL})
assert client._api_client._use_aiohttp()
def asking(q):
    return dict(model="gemini-2.5-flash", contents=q, config={"system_instruction": PROMPT})
async def streamed(q):
    chunks = await client.aio.models.generate_content_stream(**asking(q))
    return "".join([chunk.text async for chunk in chunks])
"""

#: By its name in the manual: a client's set-up, and each way in which it answers the question `q`.
CLIENTS = {
    "openai": (
        OPENAI,
        "client.chat.completions.create(**asking(q)).choices[0].message.content",
        "(await later.chat.completions.create(**asking(q))).choices[0].message.content",
        "text(client.chat.completions.create(**asking(q, stream=True)))",
        "client.responses.create(model='gpt-4o', instructions=PROMPT, input=q).output_text",
    ),
    "anthropic": (
        ANTHROPIC,
        "client.messages.create(**asking(q)).content[0].text",
        "(await later.messages.create(**asking(q))).content[0].text",
        "streamed(q)",
    ),
    "pydantic-ai": (
        PYDANTIC_AI,
        "claude_in_sync.run_sync(q).output",
        "(await chat.run(q)).output",
        "(await responses.run(q)).output",
        "(await gemini.run(q)).output",
        "await streamed(claude, q)",
        "await streamed(gemini, q)",
    ),
    "openai-agents": (
        OPENAI_AGENTS,
        "(await agents.Runner.run(agent, q)).final_output",
        "await streamed(q)",
    ),
    "LangChain": (
        LANGCHAIN,
        "gpt.invoke(asking(q))['messages'][-1].text",
        "claude.invoke(asking(q))['messages'][-1].text",
        "(await gpt.ainvoke(asking(q)))['messages'][-1].text",
        "streamed(q)",
    ),
    "LiteLLM": (
        LITELLM,
        "text(litellm.completion(**gpt(q)))",
        "text(litellm.completion(**claude(q)))",
        "text(await litellm.acompletion(**gpt(q)))",
        "await streamed(q)",
        "text(litellm.batch_completion('openai/gpt-4o', [messages(q)])[0])",
    ),
    "DSPy": (DSPY, "ask(q, digline_gateway.env())"),
    "boto3": (
        BOTO3,
        "client.converse(**conversing(q))['output']['message']['content'][0]['text']",
        "str(list(client.converse_stream(**conversing(q))['stream']))",
        "json.load(client.invoke_model(**invoking(q))['body'])['content'][0]['text']",
        "str(invoke_streamed(q))",
    ),
    "ollama": (
        OLLAMA,
        "client.chat('llama3.2', messages(q)).message.content",
        "(await later.generate('llama3.2', q, system=PROMPT)).response",
        "''.join(c.message.content for c in client.chat('llama3.2', messages(q), stream=True))",
    ),
    "google-genai": (
        GOOGLE_GENAI,
        "client.models.generate_content(**asking(q)).text",
        "(await client.aio.models.generate_content(**asking(q))).text",
        "await streamed(q)",
    ),
}


def answer(asked):
    if asked.body.get("tools") and not asked.has_tool_result:
        return Tool("track", {"order": 7})
    text = "Soon, says Northwind" if "sign as" in asked.text else "Soon"
    return f"<answer>{text}</answer>" if "<answer>" in asked.text else text  # as DSPy asks for it


def suite_for(number, way):
    at_the_gateway = "digline_gateway" in way
    return SUITE.format(
        name=f"way{number}",
        kind="async def" if "await " in way else "def",
        settings=f"concurrency={1 if 'run_sync' in way else 3}, gateway={at_the_gateway}",
        fixtures=", digline_gateway" if at_the_gateway else "",
        answer=way,
    )


@pytest.mark.parametrize("name", CLIENTS)
def test_a_client_is_seen_replays_and_goes_red_with_a_diff(project, model, monkeypatch, name):
    for variable, value in {**OFFLINE, "DSPY_CACHEDIR": str(project.path / "cache")}.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")  # no module is rewritten, and these are large
    setup, *ways = CLIENTS[name]
    has_a_tool = "track" in setup
    calls = 2 if has_a_tool else 1
    model.answer = answer
    project.write("conftest.py", CONFTEST)
    project.write("prompt.txt", "Be brief, and sign as Northwind.")
    suites = (suite_for(number, way) for number, way in enumerate(ways))
    project.write("test_support.py", "".join([COMMON, setup, *suites]))

    assert project.spawn("--digline-promote", timeout=600).ret == 0
    assert len(model.requests()) == 3 * calls * len(ways)
    for number, way in enumerate(ways):
        run_file = project.suite_store(f"way{number}").run_file("latest")
        for id in ("parcel", "refund", "password"):
            seen = run_file.samples(id)[0].response
            assert seen.usage == Usage(1000 * calls, 100 * calls), way
            results = [(call.tool, "in 3 days" in str(call.result)) for call in seen.tool_calls]
            assert results == [("track", True)] * has_a_tool, way

    result = project.spawn(timeout=600)
    assert (result.ret, model.requests()) == (0, [])
    assert result.stdout.str().count(f"replayed {3 * calls} of {3 * calls} ") == len(ways)

    project.write("prompt.txt", "Be brief.")
    result = project.spawn(timeout=600)
    assert result.ret == 1
    for number, way in enumerate(ways):
        cases = project.suite_store(f"way{number}").run("latest").cases.values()
        assert {case.call_change.cause for case in cases} == {"request_changed"}, way
    result.stdout.fnmatch_lines(["*- *sign as Northwind*", "*+ *Be brief.*"])
    assert not (project.path / "strayed").exists(), (project.path / "strayed").read_text()


def test_the_manual_lists_these_clients_and_the_node_service():
    pages = [page.read_text() for page in (Path(__file__).parents[3] / "docs").rglob("*.md")]
    [table] = re.findall(r"^\| Client \| Version .*\n.*\n((?:\|.*\n)+)", "\n".join(pages), re.M)
    assert {row.split("|")[1].strip() for row in table.splitlines()} == {*CLIENTS, "Node's openai"}
