"""A conversation as one answer, and the parts of it that a check is shown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.money import sum_known
from digline.core.basics.refusal import UsageError
from digline.core.records.messages import ASSISTANT_ROLES, USER_ROLES, Message, text_of
from digline.core.records.response import Response, Usage

Item = TypeVar("Item")


def make_message(role: str, content: object) -> Message:
    return {"role": role, "content": values.as_text(content)}


def last_words(transcript: Sequence[Message]) -> str:
    """The text of the last reply. It is empty when the user spoke last."""
    for message in reversed(transcript):
        if message["role"] in USER_ROLES:
            break
        if message["role"] in ASSISTANT_ROLES and (text := text_of(message["content"])):
            return text
    return ""


def reply_in(answer: Response) -> Response:
    """One turn's reply, also from a target that returns the whole conversation so far."""
    if answer.kind != "conversation":
        return answer
    return replace(answer, output=last_words(answer.output))


def join_turns(messages: Sequence[Message], replies: Sequence[Response]) -> Response:
    """The answer of a whole conversation. One unknown cost makes its cost unknown."""
    usages = [reply.usage for reply in replies if reply.usage]
    return Response(
        list(messages),
        tool_calls=_together(reply.tool_calls for reply in replies),
        usage=sum(usages, Usage()) if usages else None,
        cost_usd=sum_known([reply.cost_usd for reply in replies]),
        latency_ms=sum_known([reply.latency_ms for reply in replies]),
        config={key: value for reply in replies for key, value in reply.config.items()},
        metadata={key: value for reply in replies for key, value in reply.metadata.items()},
        refused=any(reply.refused for reply in replies),
        context=_together(reply.context for reply in replies),
        # What was sent in each turn would hold the conversation over and over.
        turns=tuple(replace(reply, input=None) for reply in replies),
    )


def _together(reports: Iterable[Sequence[Item] | None]) -> tuple[Item, ...] | None:
    """A target that reports its steps in some turns took none in the others."""
    known = [report for report in reports if report is not None]
    return tuple(item for report in known for item in report) if known else None


def with_last_reply(answer: Response) -> Response:
    """The last reply as the output, with the tool calls, the passages and the cost of all."""
    if answer.turns:
        return replace(answer, output=answer.turns[-1].output)
    if not (text := last_words(answer.output)):
        raise UsageError("it judges the last reply, and this conversation ends in none")
    return replace(answer, output=text)


def until_turn(answer: Response, number: int) -> tuple[Response, list[Message]]:
    """The reply of one turn, counted from 1, and the conversation up to and with it."""
    messages = list(answer.output[: 2 * number])
    return replace(answer.turns[number - 1], input=messages[:-1]), messages


def transcript_lines(value: object) -> list[str]:
    """Each message after its turn and its role. Empty for all but a list of plain messages."""
    messages = value if isinstance(value, list | tuple) else ()
    lines, turn = [], 0
    for message in messages:
        if not isinstance(message, dict) or message.keys() != {"role", "content"}:
            return []
        if not all(isinstance(part, str) for part in message.values()):
            return []
        turn += message["role"] == "user"
        speaker = f"turn {turn} {message['role']}" if turn else message["role"]
        lines.append(f"{speaker}: {message['content']}")
    return lines
