"""Puts the tools on the SDK's server, with every reply and every failure going through wire."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any, get_args

import anyio.to_thread
import msgspec
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.tools import Tool
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from digline import wire
from digline.core.basics.refusal import describe
from digline.core.gate.suite import BUG, REFUSED
from digline.driver.root import Root
from digline.wire import ablation, comparisons, diffs, history, rankings, runs, sessions
from digline.wire.advice import commands
from digline.wire.failures import Refused
from digline_mcp.tools import Tools

INSTRUCTIONS = """\
digline tells whether an LLM application got worse than its baseline, the version that a person \
last approved.

How to work: call list_suites, edit the application, then call run. Read `verdict` first, then \
`findings` and `changed`; `next_offset` leads to more, through compare. While you iterate, pass \
`cases` or `quick` to spend less, and end with a whole run: a partial one says nothing of the \
cases it left out. Calls cost money, so raise max_calls only as far as the person would. An \
outcome of "noise" is chance, and "known" failed in the baseline too: chase neither. "drift" is a \
dip that is real together with others. "doubtful" is a large drop that is green only because the \
baseline is shallow: tell the person. Do not run again until it passes. When a case's `cause` is \
"request_changed", blame finds the line. Use diff to choose between two attempts, and \
case_history to find when a case changed.

You get names, statuses, scores and counts, and never inputs, answers, reasons or the text of an \
exception: they may be a customer's data. An error has its type and location. Its `reproduce` \
command, and a comparison's `review`, print that data, so hand them to the person unless they \
have allowed you to see it. The files under .digline hold it too.

Promotion, which makes a run the baseline, is a person's act. No tool does it; do not do it from \
a shell or edit a baseline, and do not loosen, suspend or remove checks or cases to get a pass. \
If a change for the worse is intended, give the person the `review` command."""

_READS = ToolAnnotations(read_only_hint=True, idempotent_hint=True, open_world_hint=False)
# Importing a project runs its code, which digline cannot vouch for.
_IMPORTS = ToolAnnotations(read_only_hint=False, destructive_hint=False, idempotent_hint=True)
_CALLS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=False, open_world_hint=True
)

#: Each tool's annotations, its reply, and the command with which a person asks the same.
_TOOLS: dict[str, tuple[ToolAnnotations, Any, tuple[str, ...]]] = {
    "list_suites": (_IMPORTS, sessions.SuiteList, ("run", "--collect-only")),
    "run": (_CALLS, sessions.SessionFacts, ("run", "--collect-only")),
    "blame": (_CALLS, ablation.BlameFacts, ("blame",)),
    "list_runs": (_READS, history.RunList, ("list",)),
    "get_run": (_READS, runs.RunFacts, ("show",)),
    "get_baseline": (_READS, runs.RunFacts, ("show", "--baseline")),
    "compare": (_READS, comparisons.ComparisonFacts, ("compare",)),
    "diff": (_READS, diffs.DiffFacts | rankings.RankingFacts, ("diff",)),
    "case_history": (_READS, history.History, ("history",)),
}


def build(root: Root, patience: float) -> MCPServer[Any]:
    tools = Tools(root, patience)
    return MCPServer(
        "digline",
        instructions=INSTRUCTIONS,
        version=version("digline-harness"),
        tools=[_tool(root, name, getattr(tools, name)) for name in _TOOLS],
        log_level="WARNING",
    )


def _tool(root: Root, name: str, method: Callable[..., Any]) -> Tool:
    annotations, shape, command = _TOOLS[name]
    drives = inspect.iscoroutinefunction(method)

    @functools.wraps(method)
    async def reply(**arguments: Any) -> CallToolResult:
        """Nothing may escape: the SDK would log its text to stderr, which the client reads."""
        try:
            if drives:
                return _result(await method(**arguments))
            facts = await anyio.to_thread.run_sync(functools.partial(method, **arguments))
            return _result(wire.plain(facts))
        except (Exception, SystemExit) as exc:
            again = _as_a_person(root, command, {} if drives else arguments)
            return _result(wire.plain(wire.refusal_reply(describe(exc), again)))

    tool = Tool.from_function(
        reply,
        description=inspect.getdoc(method),
        annotations=annotations,
        structured_output=False,
    )
    tool.fn_metadata.output_schema = _schema(shape)
    # The SDK would drop a misspelt max_calls or cases in silence.
    model = tool.fn_metadata.arg_model
    tool.fn_metadata.arg_model = type(
        model.__name__, (model,), {"model_config": {"extra": "forbid"}}
    )
    tool.parameters["additionalProperties"] = False
    return tool


def _as_a_person(root: Root, command: tuple[str, ...], arguments: dict[str, Any]) -> str:
    """A reading tool's parameters are its command's flags, which take no file for a suite."""
    folder, flags = root.path, []
    for name, value in arguments.items():
        if value is not None and name.endswith("suite"):
            with contextlib.suppress(Exception):  # which may be the very failure that is told
                suite_store = root.suite(value)
                folder, value = (
                    suite_store.store.project,
                    f"{suite_store.tenant}/{suite_store.suite}",
                )
        if value is not None and name != "runs":
            flags.append(f"--{name.replace('_', '-')}={value}")
    names = ["--", *arguments["runs"]] if arguments.get("runs") else []
    return commands.command(folder, *command, *flags, *names)


def _schema(shape: Any) -> dict[str, Any]:
    """One object, as MCP requires, for a reply's class or a union of them.

    It admits a refusal too, since some clients check those.
    """
    shapes = [*(get_args(shape) or [shape]), Refused]
    _, definitions = msgspec.json.schema_components(shapes)
    either = [definitions.pop(each.__name__) for each in shapes]
    forms: dict[str, list[Any]] = {}
    for each in either:
        for name, form in each["properties"].items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    return {
        **either[0],
        "properties": {
            name: one[0] if len(one) == 1 else {"anyOf": one} for name, one in forms.items()
        },
        "required": [],
        "anyOf": [{"required": each["required"]} for each in either],
        "$defs": definitions,
    }


def _result(reply: dict[str, Any]) -> CallToolResult:
    """A run that got worse is an answer. A refusal, a bug or a crash is an error."""
    text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
    code = reply.get("exit_code")
    failed = code in (REFUSED, BUG) or bool(code and "errors" in reply and not reply.get("suites"))
    return CallToolResult(
        content=[TextContent(type="text", text=text)], structured_content=reply, is_error=failed
    )
