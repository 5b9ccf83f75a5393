"""Checks on the tools that an agent called."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from digline.checks.base import Check, Scored
from digline.checks.text import same_json
from digline.core import values
from digline.core.case import Case
from digline.core.refusal import UsageError
from digline.core.response import Response, Score, ToolCall, tool_arguments
from digline.core.words import counted, listed


def _calls(response: Response) -> Sequence[ToolCall]:
    if response.tool_calls is None:
        raise UsageError("the answer reports no tool calls: set tool_calls_path or tool_calls")
    return response.tool_calls


def _called(calls: Sequence[ToolCall]) -> str:
    return f"it called {listed((call.tool for call in calls), 20) or 'no tool'}"


@dataclass(frozen=True)
class ToolsCalled(Check):
    """The tools called are the `expected` ones.

    :param match: "exact"; "subsequence", which allows other calls among them; or "any_order",
        the same calls in whatever order.
    """

    type = "tools_called"

    expected: Sequence[str]
    match: str = "exact"

    def validate(self) -> None:
        values.choice(self.match, self.about("match"), "exact", "subsequence", "any_order")
        names = self.expected
        if not isinstance(names, list | tuple) or not all(n and isinstance(n, str) for n in names):
            raise UsageError(
                f"{self.about('expected')} must be a list of tool names", key="expected"
            )
        if not names and self.match == "subsequence":
            raise UsageError(
                f"{self.about('expected')} is empty, so the check cannot fail", key="expected"
            )

    def score(self, response: Response, case: Case) -> Scored:
        calls = _calls(response)
        names, expected = [call.tool for call in calls], list(self.expected)
        if self.match == "subsequence":
            rest = iter(names)
            found = all(name in rest for name in expected)
        else:
            found = (
                names == expected if self.match == "exact" else sorted(names) == sorted(expected)
            )
        return found or Score(0, f"{_called(calls)}; expected {listed(expected, 20) or 'none'}")


@dataclass(frozen=True)
class ToolCalledWith(Check):
    """Some call of `tool` has these `arguments`: an "exact" `match`, or a "subset" of its own."""

    type = "tool_called_with"

    tool: str
    arguments: Mapping[str, Any]
    match: str = "exact"

    def validate(self) -> None:
        values.text(self.tool, self.about("tool"))
        values.choice(self.match, self.about("match"), "exact", "subset")
        if not isinstance(self.arguments, Mapping):
            raise UsageError(f"{self.about('arguments')} must map names to values", key="arguments")
        plain = values.plain(dict(self.arguments), self.about("arguments"))
        object.__setattr__(self, "arguments", plain)

    def score(self, response: Response, case: Case) -> Scored:
        calls = _calls(response)
        given = [tool_arguments(call.arguments) for call in calls if call.tool == self.tool]
        matches = same_json if self.match == "exact" else _holds
        if any(matches(each, self.arguments) for each in given):
            return True
        if None in given:
            raise UsageError("the answer names the tool, and does not report its arguments")
        return Score(
            0, f"its arguments were {listed(map(str, given))}" if given else _called(calls)
        )


def _holds(whole: object, part: object) -> bool:
    if isinstance(whole, dict) and isinstance(part, dict):
        return all(key in whole and _holds(whole[key], value) for key, value in part.items())
    return same_json(whole, part)


@dataclass(frozen=True)
class ToolNotCalled(Check):
    """`tool` was never called."""

    type = "tool_not_called"

    tool: str

    def validate(self) -> None:
        values.text(self.tool, self.about("tool"))

    def score(self, response: Response, case: Case) -> Scored:
        calls = _calls(response)
        return all(call.tool != self.tool for call in calls) or Score(0, _called(calls))


@dataclass(frozen=True)
class MaxSteps(Check):
    """There were at most `maximum` tool calls."""

    type = "max_steps"

    maximum: int

    def validate(self) -> None:
        values.count(self.maximum, self.about("maximum"), least=0)

    def score(self, response: Response, case: Case) -> Scored:
        steps = len(_calls(response))
        over = f"{counted(steps, 'step')}, over {self.maximum}" if steps > self.maximum else None
        return Score(float(over is None), over, {"steps": steps})
