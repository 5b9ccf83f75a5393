"""From an empty folder to a reviewed pull request, the viewer and MCP. `.ci/wheel` runs it."""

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
    run("git init --initial-branch=main", 0)
    assert "requirements.txt" in run("digline init --ci", 0)
    run("digline init --toml --name other", 0)
    run("pytest --digline-promote", 0)
    run("git add --all", 0)
    run("git -c user.name=test -c user.email=test@example.com commit --message=Gate", 0)
    run("git switch --create change", 0)
    job = "pytest --digline-ci --digline-base=main --digline-markdown=summary.md"
    run(job, 0)
    suite = Path("test_support.py")
    suite.write_text(suite.read_text().replace("within 10 days", "soon"))
    assert "support[refund] got worse" in run(f"{job} --digline-html=report.html", 1)
    summary = Path("summary.md").read_text("utf-8").partition("## digline: worse")[2]
    assert summary.index("| `refund` |") < summary.index(
        "this change approves", summary.index("`support`")
    )
    assert "soon" in Path("report.html").read_text("utf-8")
    run("digline compare --suite support", 1)
    assert "worse" in browse()
    reply = asyncio.run(ask_as_an_agent())
    assert reply["verdict"] == "worse" and "soon" not in str(reply), reply
    run("pytest test_support.py --digline-promote --digline-run=latest", 0)
    assert "worse, approved" in run(job, 0)
    print("the installed digline catches a regression, shows it, serves it and has it approved")
