"""Calls that name an earlier reply by its id are replayed together with it, or not at all."""

import pytest

from tests.support.model_server import Raw

CHAIN = """
last = {}

def say(case, text, **more):
    if case.conversation_id in last:
        more["previous_response_id"] = last[case.conversation_id]
    text += " " + pathlib.Path("ending.txt").read_text() * ("Who" in text)
    asked = {"model": "gpt-4o", "input": text, "instructions": f"Session {case.conversation_id}"}
    reply = app.CLIENT.with_options(max_retries=2).responses.create(**asked, **more)
    last[case.conversation_id] = reply.id
    return reply.output_text
"""
TALK = "[Case('a', turns=['Hello', 'Thanks', 'Who are you?'])]"


@pytest.fixture
def forgetful(model):
    """The model refuses an id from before the last call of this, which gives what it was asked."""
    kept_from = 0

    def answer(asked):
        named = asked.body.get("previous_response_id")
        return Raw(400) if named and int(named[5:]) < kept_from else "Northwind"

    def forget():
        nonlocal kept_from
        kept_from = next(model.ids)
        return [asked.body["input"].split()[0] for asked in model.requests()]

    model.answer = answer
    return forget


def test_a_chain_is_replayed_whole_and_drawn_anew_when_its_end_changes(project, app, forgetful):
    app.suite("replay=True", body="return say(case, case.message)", cases=TALK, more=CHAIN)
    project.write("ending.txt", "")
    assert project.pytest("--digline-promote").ret == 0
    assert forgetful() == ["Hello", "Thanks", "Who"]
    assert project.pytest().ret == 0 and forgetful() == []

    project.write("ending.txt", "Be brief.")
    assert project.pytest().ret == 0 and forgetful() == ["Hello", "Thanks", "Who"]
    totals = app.run().header.totals
    assert (totals.model_calls.live, totals.model_calls.replayed, totals.redrawn) == (3, 0, 0)
    assert project.pytest().ret == 0 and forgetful() == []


def test_a_reply_is_not_replayed_to_a_call_that_never_can_be(project, app, forgetful):
    body = """say(case, "Hello")
    try:
        return say(case, "Search", tools=[{"type": "web_search"}])
    except BaseException:
        return "Sorry" """
    app.suite("replay=True", body=body, cases="[Case('a', turns=['Hi'])]", more=CHAIN)
    project.write("ending.txt", "")
    project.pytest("--digline-promote")
    forgetful()
    assert project.pytest().ret == 0 and forgetful() == ["Hello", "Search"]


def test_a_checks_own_chain_is_drawn_anew_too(project, app, forgetful):
    more = (
        CHAIN
        + """
def asks_twice(response, case):
    last.clear()
    return say(case, "Hello") == say(case, "Who") == "Northwind"
"""
    )
    app.suite("replay=True", "[asks_twice]", "return 'Hi'", "[Case('a')]", more)
    project.write("ending.txt", "")
    assert project.pytest("--digline-promote").ret == 0 and forgetful() == ["Hello", "Who"]
    project.write("ending.txt", "Be brief.")
    assert project.pytest().ret == 0 and forgetful() == ["Hello", "Who"]


def test_a_call_that_goes_on_from_outside_its_draw_is_never_replayed(project, app, model):
    body = "return say(case, 'Hello', previous_response_id='resp_of_last_week')"
    app.suite("replay=True", body=body, cases="[Case('a')]", more=CHAIN)
    project.write("ending.txt", "")
    project.pytest("--digline-promote")
    assert project.pytest().ret == 0 and len(model.requests()) == 2


def test_a_reply_that_repeats_the_conversations_id_is_never_replayed(project, app, model):
    model.answer = lambda asked: f"Northwind: {asked.body['instructions']}"
    body = "return str(case.conversation_id in say(case, 'Hi')) + ' Northwind'"
    app.suite("replay=True", '[Contains("True")]', body, "[Case('a', turns=['Hi'])]", CHAIN)
    project.write("ending.txt", "")
    project.pytest("--digline-promote")
    assert project.pytest().ret == 0 and len(model.requests()) == 2


def test_a_volatile_pattern_does_not_hide_which_reply_a_call_goes_on_from(project, app, model):
    def answer(asked):
        return "Sorry" if "rude" in model.asked[0].text else "Northwind"

    model.answer = answer
    body = "say(case, 'Who are you?')\n    return say(case, 'Go on')"
    settings = "replay=True, volatile=[r'[0-9a-f]{24}']"
    app.suite(settings, body=body, cases="[Case('a', turns=['Hi'])]", more=CHAIN)
    project.write("ending.txt", "")
    assert project.pytest("--digline-promote").ret == 0 and len(model.requests()) == 2
    assert project.pytest().ret == 0 and model.requests() == []

    project.write("ending.txt", "Be rude.")
    assert project.pytest().ret == 1 and len(model.requests()) == 2
