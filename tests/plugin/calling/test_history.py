"""Cases that begin with earlier messages."""

import json

import pytest

from digline import Case, UsageError
from digline.checks import LlmRubric
from digline.core.records.case import own_copy
from digline.suites.suite import Suite
from digline.targets import Http, Prompt

CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
HISTORY = [
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "late"},
    {"role": "assistant", "content": "Sorry, write to ada@example.com."},
]


def user(text):
    return {"role": "user", "content": text}


def test_history_is_sent_first_is_not_judged_and_is_part_of_the_case(project):
    cases = f"[Case('chat', history={HISTORY}, turns=['one', digline.Turn('2', [Contains('7')])])]"
    body = (
        "print(json.dumps(case.messages), file=open('seen.log', 'a')); "
        "case.messages[1]['tool_calls'].clear(); return f'{len(case.messages)} messages'"
    )
    checks = "[PiiAbsent(), NotContains('Sorry')]"
    project.suite(cases=cases, checks=checks, body=body)
    project.promote().assert_outcomes(passed=2)
    seen = list(map(json.loads, (project.path / "seen.log").read_text().splitlines()))
    reply = {"role": "assistant", "content": "5 messages"}
    assert seen == [[*HISTORY, user("one")], [*HISTORY, user("one"), reply, user("2")]]
    project.suite(cases=cases.replace("late", "lost"), checks=checks, body=body)
    edited = project.pytest()
    assert edited.ret == 1
    edited.stdout.fnmatch_lines(["*edited*"])


def test_a_case_with_no_history_keeps_its_id_and_digest():
    cases = [Case(turns=["Hi"], history=history) for history in ([], HISTORY, HISTORY[:1])]
    assert len({case.id for case in cases}) == 3
    [was, now] = (
        Suite([case], [lambda output: True], name="s").config_hash
        for case in (Case(turns=["Hi"]), cases[0])
    )
    assert was == now


@pytest.mark.parametrize(
    ("case", "sent", "message"),
    [
        (Case(history=HISTORY, vars={"q": "Why?"}), [*HISTORY, user("Q: Why?")], None),
        (Case(history=HISTORY[:3]), HISTORY[:3], "Where is order 7?"),
    ],
)
def test_with_no_turns_a_provider_is_sent_the_history_and_what_follows(server, case, sent, message):
    Prompt("openai/m", "Q: {q}")(own_copy(case))
    assert (server.requests[0].body["messages"], case.message) == (sent, message)


def test_a_body_that_would_not_send_the_history_is_refused(server):
    case = Case("a", history=HISTORY, vars={"q": "Why?"})
    with pytest.raises(UsageError, match="has history, and body names no"):
        Http(server.url, body={"q": "case.vars.q"}, output_path="text").require_fields(case)
    server.reply({"text": "Hello"})
    Http(server.url, body={"past": "case.history"}, output_path="text")(case)
    assert server.requests[0].body == {"past": HISTORY}


def test_a_judge_reads_the_history_apart_from_the_answer():
    prompts = []
    LlmRubric("Polite", lambda p: prompts.append(p) or 1, threshold=1)("Hi", history=HISTORY)
    before, _, answer = prompts[0].partition("<answer")
    assert "<history" in before
    assert ("order 7" in before, "order 7" in answer) == (True, False)


@pytest.mark.parametrize("history", ["Hi", ["Hi"], [{"role": "user"}], [{"content": "Hi"}]])
def test_history_that_is_no_list_of_messages_is_refused(history):
    with pytest.raises(UsageError, match="list of messages"):
        Case(history=history)
