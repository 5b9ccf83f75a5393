"""Lets a model call tools until it answers."""

from __future__ import annotations

import time
from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError, StopSuite
from digline.core.basics.words import counted
from digline.core.records.case import Case
from digline.core.records.response import Response, ToolCall
from digline.llm.providers.provider import Messages
from digline.llm.providers.sdk import CompletionRequest, SdkProvider
from digline.llm.providers.tools import Tool, failed_tool_call
from digline.transport.costs import CallCosts
from digline.transport.faults import Billed, Unusable


class ToolLoop:
    """One answer of a model that has `tools`, of which it may make `max_steps` calls."""

    def __init__(self, model: SdkProvider, tools: Sequence[Tool], max_steps: int) -> None:
        self._model, self._max_steps = model, max_steps
        self._tools = {tool.name: tool for tool in tools}
        self._steps: list[ToolCall] = []
        self._costs = CallCosts()

    def answer(self, prompt: str | Messages, system: str | None, case: Case) -> Response:
        """The last reply, with every step, and with what all the replies cost."""
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        try:
            last = self._converse(list(messages), system, case)
        except Billed as exc:  # the earlier steps were paid for, whatever became of this one
            self._costs.add(exc)
            self._costs.on_refusal(exc)
            raise
        except RefusedError as exc:
            if isinstance(exc, StopSuite) or not self._steps:
                raise
            sentence = f"the model failed after {counted(len(self._steps), 'step')}"
            raise self._costs.on_refusal(Unusable(sentence, cause=exc)) from None
        return replace(
            last,
            input=prompt,
            tool_calls=self._steps,
            usage=self._costs.usage,
            cost_usd=self._costs.cost,
            config={**self._model.settings, **last.config},
        )

    def _converse(self, messages: list[object], system: str | None, case: Case) -> Response:
        latency_ms = 0.0
        while True:
            request = CompletionRequest(messages, system, tools=tuple(self._tools.values()))
            response, reply = self._model.exchange(request)
            self._costs.add(response, billed=True)
            latency_ms += response.latency_ms or 0
            self._steps += [each.call for each in reply.asked if each.kind == "server"]
            asked = [each for each in reply.asked if each.kind != "server"]
            if not asked:
                return replace(response, latency_ms=round(latency_ms, 3))
            if len(self._steps) + len(asked) > self._max_steps:
                self._steps += [replace(each.call, status="not run") for each in asked]
                stopped = f"[stopped: more than {counted(self._max_steps, 'step')}]"
                return replace(response, output=stopped, latency_ms=latency_ms, refused=True)
            started = time.monotonic()
            done = [replace(each, call=self._run(each.call, case)) for each in asked]
            latency_ms += (time.monotonic() - started) * 1000
            self._steps += [each.call for each in done]
            messages = [*messages, *reply.messages, *self._model.results(done)]

    def _run(self, call: ToolCall, case: Case) -> ToolCall:
        if call.tool not in self._tools:
            return failed_tool_call(call, "there is no such tool")
        try:
            return self._tools[call.tool].run(call, case)
        except Exception as exc:
            raise Unusable(f"tool {call.tool} failed", cause=exc) from None
