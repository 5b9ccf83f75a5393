"""From an empty folder to a caught regression, the viewer and an MCP call. `.ci/wheel` runs it."""

import asyncio
import re
import subprocess
from pathlib import Path

import httpx2
from mcp import ClientSession, StdioServerParameters, stdio_client


def run(command, status):
    done = subprocess.run(command.split(), capture_output=True, text=True)
    assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def browse():
    command = ["digline", "view", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            link = next(
                found[0] for line in viewer.stdout if (found := re.search(r"http\S+", line))
            )
            page = httpx2.Client(follow_redirects=True, trust_env=False).get(link)
            return page.raise_for_status().text
        finally:
            viewer.terminate()


async def ask_as_an_agent():
    server = StdioServerParameters(command="digline-mcp", args=["--root", "."])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        return (await session.call_tool("run", {"suite": "support"})).structured_content


if __name__ == "__main__":
    run("digline init", 0)
    run("digline init --toml --name other", 0)
    run("pytest --digline-promote", 0)
    run("pytest --digline-ci", 0)
    suite = Path("test_support.py")
    suite.write_text(suite.read_text().replace("within 10 days", "soon"))
    assert "support[refund] got worse" in run("pytest --digline-html=report.html", 1)
    assert "soon" in Path("report.html").read_text("utf-8")
    run("digline compare --suite support", 1)
    assert "worse" in browse()
    reply = asyncio.run(ask_as_an_agent())
    assert reply["verdict"] == "worse" and "soon" not in str(reply), reply
    print("the installed digline catches a regression, shows it and serves it")
