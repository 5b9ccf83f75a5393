"""Finds the one conversation that each trace of a log stands for."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.messages import Message
from digline.importing.conventions import LoggedCall, calls_in
from digline.importing.json_stream import read_records
from digline.importing.otel import WRAPPERS, is_empty_wrapper, normal_id, read_span
from digline.importing.scratch import Scratch
from digline.importing.stand_ins import replace_pii
from digline.suites.case_files.chats import (
    SplitChat,
    is_chat,
    is_message,
    last_exchange,
    only_text,
    read_chat,
    require_known_roles,
    without_system,
)

#: Beside the conventions whose content was not captured, the reasons why a trace makes no case.
CHAT, CUT, NO_CALL = "chat", "cut", "no call"

_CHAT_KEYS = ("messages", "conversations", "conversation")
_MESSAGE_KEYS = ("role", "content", "name", "tool_calls", "tool_call_id", "function_call")
_CONVERSATION_IDS = ("conversation_id", "session_id", "thread_id", "trace_id")


class Trace(NamedTuple):
    """A trace with a conversation, or a logged chat.

    :param case_id: The same whenever it is imported.
    :param id: What the log calls it, if anything.
    """

    case_id: str
    id: str | None
    place: str
    exchange: SplitChat


class SkippedTrace(NamedTuple):
    """A trace that makes no case, and why."""

    reason: str
    place: str | None


class _Record(NamedTuple):
    """A `LoggedCall`'s fields as plain values, with where and when it was logged."""

    place: str
    span: str
    time: int
    call: dict[str, Any]


def case_id_of(trace_id: str) -> str:
    return f"log-{values.digest(trace_id)}"


def gather(path: Path, scratch: Scratch, only: Collection[str]) -> set[str]:
    """Put a log's model calls in `scratch`, and give those of the ids in `only` that it has."""
    found = set()
    for number, (place, record) in enumerate(read_records(path, WRAPPERS), 1):
        try:
            trace, id, records = _read(record, place, str(path), number)
        except RefusedError as exc:
            raise UsageError(place, cause=exc) from None
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise UsageError(f"{place}: a record is not in the form of its convention") from None
        if trace and (not only or id in only):
            if only:
                found.add(id)
            scratch.add(trace)
            for each in records:
                scratch.add(trace, each)
    return found


def _read(record: Any, place: str, file: str, number: int) -> tuple[str, str, list[_Record]]:
    """The name under which a record is grouped, the log's own id for that, and its calls."""
    fields = record if isinstance(record, dict) else {"messages": record}
    if is_empty_wrapper(fields):
        return "", "", []
    if is_message(fields):  # a log with a message on each line
        id = _id_in(fields, _CONVERSATION_IDS)
        call = LoggedCall(CHAT, _logged_messages([fields]), is_part=True)
        return f"{file} {id}", id, [_Record(place, id, 0, vars(call))]
    if (chat := _chat_in(fields)) is not None:
        id = _id_in(fields, ("id", *_CONVERSATION_IDS))
        call = LoggedCall(CHAT, _logged_messages(chat))
        return f"{file} #{number}", id, [_Record(place, id, 0, vars(call))]
    if any(isinstance(each, list) and any(map(is_message, each)) for each in fields.values()):
        raise UsageError("a message has no role, or there are several lists of messages")
    if (span := read_span(fields)) is None:
        raise UsageError(
            "this is neither OpenTelemetry's JSON nor a list of chat messages, each with "
            "a role and a content"
        )
    calls = [_Record(place, span.id, span.time, vars(call)) for call in calls_in(span)]
    if calls and not span.trace_id:
        raise UsageError("a model call has no trace id, so it belongs to no trace")
    return span.trace_id, span.trace_id, calls


def _logged_messages(entries: list[Any]) -> list[Message]:
    """Without what a log adds to a message, such as its time, which a model's API would refuse."""
    messages = read_chat(entries)
    require_known_roles(messages)
    return [
        {key: each[key] for key in _MESSAGE_KEYS if key in each} if "role" in each else each
        for each in messages
    ]


def _id_in(fields: dict[str, Any], keys: Iterable[str]) -> str:
    given = next((fields[key] for key in keys if fields.get(key) is not None), "")
    return normal_id(given) or str(given)


def _chat_in(fields: dict[str, Any]) -> list[Any] | None:
    """The messages under one of the usual keys, or else the only list of messages."""
    usual = [fields[key] for key in _CHAT_KEYS if is_chat(fields.get(key)) or fields.get(key) == []]
    chats = usual[:1] or list(filter(is_chat, fields.values()))
    return chats[0] if len(chats) == 1 else None


def read_trace(name: str, scratch: Scratch) -> Trace | SkippedTrace:
    """Of several calls, the one with the longest conversation counts, and of those the last.

    A router, a guard or a title's call has less of the conversation than the one that answers.
    """
    best: tuple[tuple[int, int], _Record, SplitChat] | None = None
    unusable = SkippedTrace(NO_CALL, None)
    for record, call in _whole_calls(_Record(*each) for each in scratch.records(name)):
        if call.is_cut:
            return SkippedTrace(CUT, record.place)
        exchange = last_exchange([*call.inputs, *call.outputs])
        if exchange is None or _is_blank(exchange.question):
            unusable = SkippedTrace(call.convention, unusable.place or record.place)
            continue
        rank = len(without_system(call.inputs)), record.time
        if best is None or rank >= best[0]:
            best = rank, record, exchange
    if best is None:
        return unusable
    _, record, exchange = best
    if record.call["convention"] != CHAT:
        return Trace(case_id_of(name), name, record.place, exchange)
    return Trace(_case_id_of_chat(exchange, scratch), record.span or None, record.place, exchange)


def _case_id_of_chat(exchange: SplitChat, scratch: Scratch) -> str:
    """A chat is known by what it says, since its own id may be a row's number.

    Personal data is left out of the digest, or trying every phone number would find it. Chats that
    differ in nothing else are numbered.
    """
    said = list(exchange)
    blanked = replace_pii(said, lambda kind, found: kind)
    digest = values.digest(blanked)
    number = 0 if blanked == said else scratch.number(digest, values.digest(said))[0]
    return f"log-{values.digest([digest, number])}"


def _whole_calls(records: Iterable[_Record]) -> Iterator[tuple[_Record, LoggedCall]]:
    """Each call, with the messages that were logged one by one put together."""
    in_parts: dict[str, tuple[_Record, LoggedCall]] = {}
    seen = set()
    for record in records:
        call = LoggedCall(**record.call)
        if not call.is_part:
            yield record, call
            continue
        key = values.digest(tuple(record[1:]))
        if record.time and key in seen:  # two exports overlap
            continue
        seen.add(key)
        _, whole = in_parts.setdefault(record.span, (record, LoggedCall(call.convention)))
        whole.inputs += call.inputs
        whole.outputs += call.outputs
    yield from in_parts.values()


def _is_blank(message: Message) -> bool:
    text = only_text(message["content"])
    return text is not None and not text.strip()
