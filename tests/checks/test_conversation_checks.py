"""What each check is shown of a conversation, and what defines a case with turns."""

import pytest

import digline
from digline import Case, Response, ToolCall, Turn, UsageError
from digline.checks import (
    Contains,
    CostBudget,
    Equals,
    IsJson,
    LlmRubric,
    NotContains,
    PiiAbsent,
    RecallAtK,
    Repeated,
    ToolsCalled,
)
from digline.checks.at_turn import AtTurn
from digline.core.records.conversation import join_turns, make_message
from digline.core.records.response import Passage
from digline.suites.suite import Suite
from tests.suites.case_files.test_case_files import read

REPLIES = [
    Response("Write to bo@example.com", tool_calls=[ToolCall("find")], context=[Passage("x", "a")]),
    Response("Thanks", cost_usd=1),
    Response({"done": True}, tool_calls=[ToolCall("refund")], context=[Passage("y", "b")]),
]
MESSAGES = [
    message
    for text, reply in zip(["Hi", "4111 1111 1111 1111", "Go"], REPLIES, strict=True)
    for message in (make_message("user", text), make_message("assistant", reply.output))
]


def passes(check, turns=3):
    scored = check.attempt(join_turns(MESSAGES[: 2 * turns], REPLIES[:turns]), Case("a"))
    return getattr(scored, "value", scored) == 1


def test_text_checks_and_functions_judge_the_last_reply():
    assert passes(Contains("Thanks"), 2) and passes(NotContains("Write"), 2)
    assert passes(Repeated(Contains("Thanks"), 2), 2)
    assert passes(IsJson("object")) and not passes(IsJson("object"), 2)
    assert passes(digline.check(lambda output: output == {"done": True}))
    assert passes(digline.check(lambda case: case.messages == MESSAGES))
    assert passes(digline.check(lambda output: output == MESSAGES, accepts="conversation"))


def test_judges_and_the_checks_of_steps_see_all_of_it():
    assert passes(LlmRubric("r", lambda prompt: "Hi" in prompt and "done" in prompt, threshold=1))
    assert passes(ToolsCalled(["find", "refund"]))
    assert passes(RecallAtK(1, ["a", "b"]))
    found = PiiAbsent().attempt(join_turns(MESSAGES, REPLIES), Case("a"))
    assert found.reason == "found: email in turn 1"
    with pytest.raises(UsageError, match="cost is unknown"):
        passes(CostBudget(5))


def test_a_turn_s_check_sees_its_own_reply_and_what_led_to_it():
    assert passes(AtTurn(Contains("Write"), 1)) and not passes(AtTurn(Contains("Write"), 2))
    assert passes(AtTurn(ToolsCalled(["refund"]), 3)) and not passes(AtTurn(RecallAtK(1, ["a"]), 3))
    judge = lambda prompt: "Hi" in prompt and "done" not in prompt  # noqa: E731
    assert passes(AtTurn(LlmRubric("r", judge, threshold=1), 2))
    assert AtTurn(CostBudget(1), 2).rule().unit == "usd"


def test_of_a_returned_transcript_text_checks_judge_the_last_reply():
    parts = {"role": "assistant", "content": [{"type": "text", "text": "Thanks"}]}
    for transcript in (MESSAGES[:4], [*MESSAGES[:3], parts]):
        assert Contains("Thanks")(transcript) and NotContains("Write")(transcript)
        assert Equals()(transcript, expected="Thanks") and Equals()(transcript, expected=transcript)
        assert digline.check(lambda output: len(output) == 4)(transcript)
        assert PiiAbsent()(transcript).reason == "found: email, card"
    assert NotContains("Sorry")(MESSAGES[:3]).status == "error"


def blank(**fields):
    return Suite([Case("a", **fields)], [IsJson()], name="s").planned["a"].blank


def test_the_turns_define_the_case_and_their_checks_are_rules_of_its_own():
    checked = blank(turns=["a", Turn("b", [Contains("x"), Contains("y")])])
    assert checked.digest == blank(turns=["a", "b"]).digest
    assert [rule.name for rule in checked.checks] == ["turn 2 contains", "turn 2 contains_2"]
    assert (
        blank(turns=[Turn("a", [Contains("x")]), "b"]).checks[0].digest != checked.checks[0].digest
    )
    different = [
        {},
        {"turns": ["a", "b"]},
        {"turns": ["b", "a"]},
        {"goal": "g", "user": "openai/m"},
        {"goal": "h", "user": "openai/m"},
        {"goal": "g", "user": "openai/n"},
        {"goal": "g", "user": "openai/m", "max_turns": 2},
        {"goal": "g", "user": lambda: "Hi"},
    ]
    assert len({blank(**fields).digest for fields in different}) == len(different)
    assert Case(turns=["a"]).id != Case(turns=["b"]).id


@pytest.mark.parametrize(
    "fields",
    [
        {"turns": "one"},
        {"turns": [""]},
        {"turns": [{"role": "user"}]},
        {"turns": ["a"] * 101},
        {"goal": "g"},
        {"user": "openai/m"},
        {"max_turns": 2},
        {"goal": "g", "user": "openai/m", "turns": ["a"]},
        {"goal": "g", "user": "openai/m", "max_turns": 0},
        {"goal": "g", "user": "nobody"},
        {"goal": "g", "user": lambda a, b, c: "Hi"},
    ],
    ids=lambda fields: str(fields)[:40],
)
def test_a_conversation_that_makes_no_sense_is_refused(fields):
    with pytest.raises(UsageError):
        blank(**fields)


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.jsonl", '{"id": "a", "turns": ["one", {"text": "two"}]}', None),
        ("flat.jsonl", '{"question_id": "a", "turns": ["one", "two"]}', {"id": "question_id"}),
        ("a.yaml", "- id: a\n  turns: [one, two]", None),
        ("json.csv", 'id,turns\na,"[""one"", ""two""]"', {"turns": "turns"}),
        ("lines.csv", 'id,script\na,"one\ntwo"', {"turns": "script"}),
    ],
)
def test_case_files_have_turns(tmp_path, name, content, columns):
    assert read(tmp_path, name, content, columns=columns) == [Case("a", turns=["one", "two"])]


def test_case_files_have_simulated_users(tmp_path):
    columns = {"goal": "goal", "user": "user", "max_turns": "most"}
    [row] = read(tmp_path, "a.csv", "goal,user,most\nRefund,openai/m,3", columns=columns)
    entry = '{"goal": "Refund", "max_turns": 3, "user": {"provider": "openai/m"}}'
    assert read(tmp_path, "a.jsonl", entry) == [row]
    assert (row.goal, row.user.model, row.max_turns) == ("Refund", "m", 3)


def test_columns_of_the_same_names_that_are_no_conversation_stay_vars(tmp_path):
    [row] = read(tmp_path, "a.csv", "turns,goal,user\n3,win,ada")
    assert (dict(row.vars), row.most_turns) == ({"turns": "3", "goal": "win", "user": "ada"}, 0)
    [row] = read(tmp_path, "a.jsonl", '{"user": "Hi", "expected": "Hello"}')
    assert dict(row.vars) == {"user": "Hi"}
