"""Checks on the tools that an agent called."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from digline.checks.base import Check, Scored
from digline.checks.builtin.text import same_json
from digline.checks.expectations import is_reference, own_list, own_value, parse_cell
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import counted, listed
from digline.core.records.case import Case
from digline.core.records.response import Response, Score, ToolCall, tool_arguments
from digline.core.records.tool_steps import CALLED, WANTED, step_text


def _calls(response: Response) -> list[ToolCall]:
    if response.tool_calls is None:
        raise UsageError(
            "the answer reports no tool calls: set tool_calls_path or tool_calls, or read the "
            "model's stream to its end"
        )
    return [ToolCall(call.tool, tool_arguments(call.arguments)) for call in response.tool_calls]


def _called(calls: Sequence[ToolCall]) -> str:
    return f"it called {listed((call.tool for call in calls), 20) or 'no tool'}"


def _failed(reason: str, calls: Sequence[ToolCall], **more: Any) -> Score:
    """By its metadata a report knows that the steps, and not the words, are what to show."""
    return Score(0, reason, {CALLED: [call.tool for call in calls], **more})


def _needs_arguments(calls: Sequence[ToolCall], tool: str) -> None:
    if any(call.tool == tool and call.arguments is None for call in calls):
        raise UsageError("the answer names the tool, and does not report its arguments")


@dataclass(frozen=True)
class ToolsCalled(Check):
    """The tools called are the `expected` ones.

    :param expected: Names, or dicts with `tool` and `arguments`, or one of each case's own values.
    :param match: "exact"; "subsequence", which allows other calls among them; or "any_order",
        the same calls in whatever order.
    """

    type = "tools_called"

    expected: Sequence[Any] | str = "case.expected"
    match: str = "exact"

    def validate(self) -> None:
        values.choice(self.match, self.about("match"), "exact", "subsequence", "any_order")
        if is_reference(self.expected):
            return
        if not isinstance(self.expected, list | tuple) or _expected_calls(self.expected) is None:
            raise UsageError(
                f"{self.about('expected')} must be a list of tool names or calls, or name a "
                "case's value, such as case.vars.tools",
                key="expected",
            )
        if not self.expected and self.match == "subsequence":
            raise UsageError(
                f"{self.about('expected')} is empty, so the check cannot fail", key="expected"
            )

    def lacks(self, case: Case) -> str | None:
        expected = _expected_calls(own_list(self.expected, case))
        if expected is None:
            return "list of expected tool calls (write [] for none)"
        return "expected tool call" if not expected and self.match == "subsequence" else None

    def score(self, response: Response, case: Case) -> Scored:
        calls, expected = _calls(response), _expected_calls(own_list(self.expected, case)) or []
        for each in expected:
            if each.arguments is not None:
                _needs_arguments(calls, each.tool)
        places = _places(expected, calls, in_order=self.match != "any_order")
        missing = [each for at, each in enumerate(expected) if at not in places]
        extra = [at for at in range(len(calls)) if at not in places.values()]
        if self.match == "subsequence":
            extra = []
        if not (missing or extra):
            return True
        faults = [f"step {at + 1} is not expected: {step_text(calls[at])}" for at in extra]
        faults += [f"{step_text(each)} is missing" for each in missing]
        names = listed((each.tool for each in expected), 20) or "none"
        wanted = [
            step_text(calls[places[at]] if at in places else each)
            for at, each in enumerate(expected)
        ]
        reason = f"{_called(calls)}; expected {names}; {listed(faults, 3, '; ')}"
        return _failed(reason, calls, **{WANTED: wanted})


def _expected_calls(entries: Sequence[Any] | None) -> list[ToolCall] | None:
    """None when an entry is neither a name nor a call."""
    calls = []
    for entry in entries or ():
        given = dict(entry) if isinstance(entry, Mapping) else {"tool": entry}
        if isinstance(entry, ToolCall):
            given = {"tool": entry.tool, "arguments": entry.arguments}
        tool = given.pop("tool", None) or given.pop("name", None)
        arguments = values.plain(parse_cell(given.pop("arguments", None)), "a tool's arguments")
        if given or not (tool and isinstance(tool, str) and isinstance(arguments, dict | None)):
            return None
        calls.append(ToolCall(tool, arguments))
    return None if entries is None else calls


def _places(
    expected: Sequence[ToolCall], calls: Sequence[ToolCall], in_order: bool
) -> dict[int, int]:
    """For each expected call that was made, by its index, the index of the step that made it."""
    order = list(range(len(expected)))
    if not in_order:  # a bare name fits any call of its tool, so it chooses last
        order.sort(key=lambda at: expected[at].arguments is None)
    places: dict[int, int] = {}
    start = 0
    for at in order:
        free = (step for step in range(start, len(calls)) if step not in places.values())
        if (step := next((s for s in free if _fits(calls[s], expected[at])), None)) is not None:
            places[at] = step
            start = step + 1 if in_order else 0
    return places


def _fits(call: ToolCall, wanted: ToolCall) -> bool:
    return call.tool == wanted.tool and (
        wanted.arguments is None or same_json(call.arguments, wanted.arguments)
    )


@dataclass(frozen=True)
class ToolCalledWith(Check):
    """Some call of `tool` has these `arguments`: an "exact" `match`, or a "subset" of its own.

    `tool`, `arguments` and each value in them may name a case's own, as `case.vars.order` does.
    """

    type = "tool_called_with"

    tool: str
    arguments: Mapping[str, Any] | str
    match: str = "exact"

    def validate(self) -> None:
        values.text(self.tool, self.about("tool"))
        values.choice(self.match, self.about("match"), "exact", "subset")
        if is_reference(self.arguments):
            return
        if not isinstance(self.arguments, Mapping):
            raise UsageError(f"{self.about('arguments')} must map names to values", key="arguments")
        plain = values.plain(dict(self.arguments), self.about("arguments"))
        object.__setattr__(self, "arguments", plain)

    def _arguments(self, case: Case) -> Any:
        return parse_cell(own_value(self.arguments, case))

    def lacks(self, case: Case) -> str | None:
        tool, arguments = own_value(self.tool, case), self._arguments(case)
        if not (isinstance(tool, str) and tool.strip()):
            return "expected tool"
        named = [own_value(each, case) for each in _references(self.arguments)]
        if not isinstance(arguments, dict) or None in named or "" in named:
            return "expected arguments"
        return None

    def score(self, response: Response, case: Case) -> Scored:
        calls, tool = _calls(response), own_value(self.tool, case).strip()
        given = [call.arguments for call in calls if call.tool == tool]
        wanted = self._arguments(case)
        if any(self._matches(each, wanted, case) for each in given):
            return True
        _needs_arguments(calls, tool)
        reason = f"its arguments were {listed(map(str, given))}" if given else _called(calls)
        return _failed(f"{reason}; expected {step_text(ToolCall(tool, _own(wanted, case)))}", calls)

    def _matches(self, given: object, wanted: object, case: Case, subset: bool = True) -> bool:
        if is_reference(wanted):  # a cell is text, and stands for the number that it spells too
            own = own_value(wanted, case)
            return same_json(given, own) or same_json(given, parse_cell(own))
        subset = subset and self.match == "subset"
        if isinstance(given, dict) and isinstance(wanted, dict):
            fit = wanted.keys() <= given.keys() if subset else wanted.keys() == given.keys()
            return fit and all(self._matches(given[k], v, case, subset) for k, v in wanted.items())
        if isinstance(given, list | tuple) and isinstance(wanted, list | tuple):
            return len(given) == len(wanted) and all(
                self._matches(one, other, case, False)
                for one, other in zip(given, wanted, strict=True)
            )
        return same_json(given, wanted)


def _references(node: object) -> list[object]:
    if isinstance(node, dict | list | tuple):
        items = node.values() if isinstance(node, dict) else node
        return [found for item in items for found in _references(item)]
    return [node] if is_reference(node) else []


def _own(node: object, case: Case) -> object:
    if isinstance(node, dict):
        return {key: _own(item, case) for key, item in node.items()}
    if isinstance(node, list | tuple):
        return [_own(item, case) for item in node]
    return own_value(node, case)


@dataclass(frozen=True)
class ToolNotCalled(Check):
    """`tool` was never called. It may name a case's own value, which lists one tool or several."""

    type = "tool_not_called"

    tool: str

    def validate(self) -> None:
        values.text(self.tool, self.about("tool"))

    def _forbidden(self, case: Case) -> list[Any] | None:
        return own_list(self.tool, case) if is_reference(self.tool) else [self.tool]

    def lacks(self, case: Case) -> str | None:
        names = self._forbidden(case)
        if names is None or not all(isinstance(name, str) for name in names):
            return "list of forbidden tools (write [] for none)"
        return None

    def score(self, response: Response, case: Case) -> Scored:
        calls, forbidden = _calls(response), self._forbidden(case) or []
        return all(call.tool not in forbidden for call in calls) or _failed(_called(calls), calls)


@dataclass(frozen=True)
class MaxSteps(Check):
    """There were at most `maximum` tool calls."""

    type = "max_steps"

    maximum: int

    def validate(self) -> None:
        values.count(self.maximum, self.about("maximum"), least=0)

    def score(self, response: Response, case: Case) -> Scored:
        calls = _calls(response)
        if len(calls) <= self.maximum:
            return Score(1, None, {"steps": len(calls)})
        reason = f"{counted(len(calls), 'step')}, over {self.maximum}"
        return _failed(reason, calls, steps=len(calls))
