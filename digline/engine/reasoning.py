"""Sets aside the `<think>` text of an answer, whatever kind of target gave it."""

from __future__ import annotations

from typing import Any

from msgspec.structs import replace

from digline.core.basics.refusal import Failure
from digline.core.records.messages import ASSISTANT_ROLES
from digline.core.records.response import Response
from digline.engine.execution.steps import NoAnswer
from digline.llm.apis.inline_reasoning import split_reasoning


def without_reasoning(answer: Response) -> Response | NoAnswer:
    """The answer with its reasoning moved to `metadata`. Reasoning alone is no answer."""
    output: Any
    if isinstance(answer.output, str):
        if "think>" not in answer.output or "reasoning" in answer.metadata:
            return answer
        output, reasoning = split_reasoning(answer.output)
    elif answer.kind == "conversation":
        output, thoughts = [], []
        for message in answer.output:
            if message["role"] in ASSISTANT_ROLES and isinstance(message["content"], str):
                text, thought = split_reasoning(message["content"])
                message = {**message, "content": text}
                thoughts.append(thought)
            output.append(message)
        reasoning = "\n\n".join(filter(None, thoughts))
    else:
        return answer
    if not reasoning:
        return replace(answer, output=output)
    if not (output or answer.tool_calls):
        failure = Failure("the target gave no usable answer: it has nothing but reasoning")
        return NoAnswer(failure, answer.cost_usd, answer.usage)
    return replace(answer, output=output, metadata={"reasoning": reasoning, **answer.metadata})
