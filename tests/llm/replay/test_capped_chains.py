"""A sample that is run again for a chain of calls counts against a cap only as far as it pays."""

import pytest

from digline.engine.budget import Budget
from tests.llm.replay.test_linked_replies import CHAIN


@pytest.fixture
def cap(monkeypatch):
    """Sets the `max_calls` that an agent's run has."""
    start = Budget.__init__

    def set_cap(calls):
        monkeypatch.setattr(Budget, "__init__", lambda self, *_: start(self, max_calls=calls))

    return set_cap


def test_a_chain_that_replays_at_the_second_try_is_free(project, app, model, cap):
    body = "say(case, 'Hello')\n    return say(case, 'Who')"
    cases = "[Case(id, turns=['Hi']) for id in 'abc']"
    app.suite("replay=True", body=body, cases=cases, more=CHAIN)
    project.write("ending.txt", "")
    project.pytest("--digline-promote")
    project.write("ending.txt", "Be brief.")
    project.pytest()
    model.requests()
    cap(1)
    assert (project.pytest().ret, model.requests()) == (0, [])


def test_a_second_try_is_not_free_because_the_simulated_user_replayed(project, app, model, cap):
    model.answer = lambda asked: "Who are you?" if "You play" in asked.text else "Northwind"
    body = "say(case, 'Hello')\n    return say(case, 'Who')"
    cases = "[Case(id, goal='Ask', max_turns=1, user='openai/gpt-4o') for id in 'abc']"
    app.suite("replay=True", body=body, cases=cases, more=CHAIN)
    project.write("ending.txt", "")
    assert project.pytest("--digline-promote").ret == 0
    project.write("ending.txt", "Be brief.")
    model.requests()
    cap(2)
    project.pytest()
    assert len(model.requests()) == 2
