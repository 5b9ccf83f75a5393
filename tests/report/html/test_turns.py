"""Conversations in each API's form, taken apart into turns."""

import pytest

from digline import Response, ToolCall
from digline.report.html.case.brevity import in_view
from digline.report.html.case.transcripts import TranscriptTurn, turns_of
from digline.report.html.case.turns import pair_responses


def says(role, content):
    return {"role": role, "content": content}


LOOK = {"name": "look", "arguments": {"order": 7}}
STEPS = {
    "chat": [
        {"role": "assistant", "tool_calls": [{"id": "a", "function": LOOK}]},
        {"role": "tool", "tool_call_id": "a", "content": "Found"},
    ],
    "messages": [
        says("assistant", [{"type": "tool_use", "id": "a", "name": "look", "input": {"order": 7}}]),
        says("user", [{"type": "tool_result", "tool_use_id": "a", "content": "Found"}]),
    ],
    "responses": [
        {"type": "function_call", "id": "b", "call_id": "a", **LOOK},
        {"type": "function_call_output", "call_id": "a", "output": "Found"},
    ],
}


@pytest.mark.parametrize("api", STEPS)
def test_a_tool_s_result_begins_no_turn_and_stands_under_its_call(api):
    asked = says("user", [{"type": "text", "text": "Where?"}, {"type": "image"}])
    transcript = [asked, *STEPS[api], says("assistant", "Here"), says("user", "Thanks")]
    reply = Response("Here", tool_calls=[ToolCall("look", {"order": 7}, "Found")])
    assert turns_of(Response(transcript)) == [
        TranscriptTurn("Where?\n[image]", reply),
        TranscriptTurn("Thanks", None),
    ]


def test_a_list_that_only_looks_like_messages_stays_data():
    for output in ([{"role": "admin", "name": "Ada"}], [{"type": "book"}], [], "text"):
        assert not turns_of(Response(output))


def test_a_change_deep_in_a_long_conversation_is_in_view_under_its_own_turn():
    def conversation(late):
        replies = ("Late" if number == late else "Fine" for number in range(1, 31))
        return Response([m for each in replies for m in (says("user", "?"), says("ai", each))])

    turns = pair_responses(conversation(None), conversation(17), 3_000).turns
    shown = [(each.item.number, each.item.differs) for each in in_view(turns, whole=False)]
    assert shown == [(1, False), (2, False), (17, True), (29, False), (30, False)]
