"""Where two sequences of model calls part."""

import json

import pytest

from digline.core.records.model_calls import Bill, ModelCall, paid_share, waited_ms
from digline.core.records.response import Usage
from digline.llm.replay.changes import align_calls, call_change


def call(user="Where is it?", system="Be brief.", said="Soon", id="1", more=(), **fields):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}, *more]
    options = {key: fields.pop(key) for key in ("url_digest", "headers_digest") if key in fields}
    request = json.dumps({"messages": messages, **fields}, separators=(",", ":"))
    reply = json.dumps({"id": id, "choices": [{"message": {"content": said}}]})
    return ModelCall("chat", model=fields.get("model"), request=request, reply=reply, **options)


def tool(description):
    return {"type": "function", "function": {"name": "track", "description": description}}


def differences(old, new):
    change = call_change(old, new)
    assert change.cause == "request_changed"
    return [each.identity for each in change.differences]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"system": "Be kind."}, ("system prompt", "brief.", "kind.")),
        ({"user": "In 10 days. Q"}, {"user": "In 30 days. Q"}, ("user message", "10", "30")),
        ({}, {"temperature": 1}, ("temperature", "", "1")),
        ({"model": "a"}, {"model": "b"}, ("model", "a", "b")),
        ({"tools": [tool("a b c")]}, {"tools": [tool("a x c")]}, ("tool track", "b", "x")),
        ({}, {"url_digest": "other"}, ("URL", "", "")),
        ({}, {"headers_digest": "other"}, ("headers", "", "")),
    ],
)
def test_a_changed_request_names_the_part_and_the_words(before, after, expected):
    assert differences([call(**before)], [call(**after, said="Other")]) == [expected]


def test_the_order_of_keys_is_a_change():
    [(part, removed, added)] = differences([call(top_p=1, seed=2)], [call(seed=2, top_p=1)])
    assert part == "JSON" and removed.index("top_p") < removed.index("seed")
    assert added.index("top_p") > added.index("seed")


def test_a_change_inside_a_template_is_the_same_whatever_stands_around_it():
    found = [
        differences([call(f"Today is Monday. {q}")], [call(f"Today is Tuesday. {q}")])
        for q in ("Where is it?", "When is my refund paid?")
    ]
    assert found[0] == found[1] == [("user message", "Monday.", "Tuesday.")]


def test_far_changes_in_a_long_prompt_are_short_and_apart():
    old = " ".join(f"word{n}" for n in range(600))
    new = old.replace("word20 ", "one ").replace("word500 ", "two ")
    change = call_change([call(system=old)], [call(system=new)])
    assert [(d.removed, d.added) for d in change.differences] == [
        ("word20", "one"),
        ("word500", "two"),
    ]
    assert all(len(d.lead + d.tail) < 100 for d in change.differences)


def test_replies_are_compared_by_what_they_say_and_not_by_their_ids():
    assert call_change([call()], [call(id="2")]).cause == "same_replies"
    assert call_change([call()], [call(said="Never")]).cause == "another_reply"


def test_a_tool_calls_new_id_is_no_change_of_the_next_request():
    def steps(id):
        result = {"role": "tool", "tool_call_id": f"call_{id}", "content": "3 days"}
        return [call(id=id), call(id=id, more=[result])]

    assert call_change(steps("a"), steps("b")).cause == "same_replies"


def test_what_follows_from_another_reply_is_not_blamed_on_the_request():
    old = [call(said="Plan A"), call("Do Plan A", system="Follow Plan A")]
    new = [call(said="Plan B"), call("Do Plan B", system="Follow Plan B"), call("More")]
    assert call_change(old, new).cause == "another_reply"


def test_another_reply_does_not_hide_a_later_calls_own_change():
    old = [call(said="Plan A"), call("Do Plan A", system="Cite sources.")]
    new = [call(said="Plan B"), call("Do Plan B", system="Cite nothing.")]
    assert differences(old, new) == [("system prompt", "sources.", "nothing.")]


def test_calls_that_overlap_may_begin_in_any_order():
    one, two = call("one"), call("two", said="Later")
    assert call_change([one, two], [two, one]).cause == "same_replies"


def test_a_dropped_call_is_a_change_and_keeps_its_place():
    guard, answer = call(system="Is it safe?", model="small"), call()
    assert differences([guard, answer], [answer]) == [("calls", "a call to small", "")]
    assert align_calls([guard, answer], [answer]) == [(guard, None), (answer, answer)]


def test_an_attempt_that_was_made_again_is_no_change():
    failed = ModelCall("chat", request=call().request, status=429)
    assert call_change([call()], [failed, call()]).cause == "same_replies"


def test_no_cause_is_given_where_a_call_is_unknown():
    assert call_change([], [call()]) is None
    assert call_change([call()], [call(), ModelCall("chat", unattributed=True)]) is None
    assert call_change([call()], [ModelCall("chat", request=call().request, status=500)]) is None


def test_only_the_live_share_of_a_stated_cost_was_paid():
    live = ModelCall("chat", usage=Usage(100))
    replayed = ModelCall("chat", usage=Usage(300), replayed="local")
    assert paid_share(Bill(8.0), [live]) == Bill(8.0)
    assert paid_share(Bill(8.0), [live, replayed]) == Bill(2.0, Usage(100))
    assert paid_share(Bill(8.0), [replayed]) == paid_share(Bill(), [replayed]) == Bill(0.0)
    assert paid_share(Bill(), [live, replayed]) == Bill(None, Usage(100))


def test_calls_that_overlapped_are_waited_for_once():
    spans = [(0, 500), (10, 500), (20, 100), (600, 200)]
    assert waited_ms(ModelCall("chat", start_ms=s, duration_ms=d) for s, d in spans) == 710


def test_the_words_around_a_difference_are_in_both_requests():
    old, new = (f"Refunds take {d} days and cost {e} euros." for d, e in ((10, 5), (30, 9)))
    found = call_change([call(system=old)], [call(system=new)]).differences
    assert len(found) == 2
    assert all((d.lead + d.removed + d.tail).strip(".") in old for d in found)
    assert all((d.lead + d.added + d.tail).strip(".") in new for d in found)


def test_edits_that_are_left_out_are_counted_and_have_their_place():
    old, new = ("".join(f"Rule {n}.\n{word}\n" for n in range(11)) for word in ("Yes", "No"))
    change = call_change([call(system=old)], [call("Other", system=new, tools=[tool("a")])])
    assert (len(change.differences), change.left_out) == (8, 5)
    assert [(place.part, place.turn) for place in change.places] == [
        ("system prompt", 1),
        ("user message", 1),
        ("tools", 1),
    ]
