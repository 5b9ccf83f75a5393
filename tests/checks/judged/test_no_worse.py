import json
import re

import pytest

import digline
from digline import Case, Response, ToolCall
from digline.checks import NoWorse, Repeated
from digline.core.records.case import with_reference
from digline.core.records.conversation import join_turns
from digline.suites.suite import Suite

CASE = with_reference(Case("a", vars={"text": "the ticket"}), Response("one two three"))


def shown(prompt):
    return [re.search(rf"<{tag}-\w+>\n(.*?)\n</", prompt, re.S)[1] for tag in ("first", "second")]


def longer(prompt):
    first, second = map(len, shown(prompt))
    better = "first" if first > second else "second" if second > first else "neither"
    return {"better": better, "reason": "it has more"}


def test_a_sample_fails_when_both_orders_prefer_the_reference():
    prompts = []
    grade = NoWorse(lambda prompt: prompts.append(prompt) or longer(prompt))("one", CASE)
    assert (grade.status, grade.score) == ("fail", 0)
    assert "it has more" in grade.reason
    assert list(map(shown, prompts)) == [["one", "one two three"], ["one two three", "one"]]
    assert not any(re.search("reference|approved", prompt) for prompt in prompts)


@pytest.mark.parametrize("always", ["first", "second", "neither"])
def test_a_judge_that_goes_by_the_order_fails_nothing(always):
    assert NoWorse(lambda prompt: json.dumps({"better": always}))("one", CASE)


def test_an_answer_equal_to_the_reference_costs_no_call():
    assert NoWorse(lambda prompt: 1 / 0)("one two three", CASE)


@pytest.mark.parametrize("ruling", [{"better": "both"}, {"reason": "x"}, "first", 1.0])
def test_a_ruling_that_cannot_be_read_is_an_error(ruling):
    assert NoWorse(lambda prompt: ruling)("one", CASE).status == "error"


def test_the_judge_sees_criteria_json_and_tool_calls():
    prompts = []
    case = with_reference(
        Case("a"), Response({"sum": 1}, tool_calls=[ToolCall("refund", {"id": 7})])
    )
    check = NoWorse(lambda prompt: prompts.append(prompt) or longer(prompt), "Money is paid.")
    assert check(Response({"sum": 1}, tool_calls=[]), case).status == "fail"
    assert "Money is paid." in prompts[0] and "refund" in shown(prompts[0])[1]


def test_a_tool_call_that_moves_to_another_turn_is_judged():
    def talk(refunds_in):
        said = [{"role": role, "content": "Yes."} for role in ["user", "assistant"] * 2]
        calls = [[ToolCall("refund", {"id": 7})] if n == refunds_in else [] for n in (1, 2)]
        return join_turns(said, [Response("Yes.", tool_calls=each) for each in calls])

    prompts = []
    check = NoWorse(lambda prompt: prompts.append(prompt) or {"better": "neither", "reason": ""})
    case = with_reference(Case("a"), talk(2))
    assert check.attempt(talk(2), case) is True and not prompts
    check.attempt(talk(1), case)
    assert [re.findall(r'"turn": (\d)', each) for each in shown(prompts[0])] == [["1"], ["2"]]


def test_a_function_asks_for_the_reference_where_that_name_had_no_meaning():
    def kept(output, *, reference):
        return output == reference

    assert digline.check(kept)("one two three", CASE)
    assert Repeated(kept, 2).rule().needs_reference
    assert digline.check(lambda output, reference: reference.id == "a")("one", CASE)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: NoWorse(longer, threshold=0.5), "takes no threshold"),
        (lambda: NoWorse(longer, strict=True), "takes no strict"),
        (lambda: Suite([Case("a")], [NoWorse(longer)], name="s"), "more than one sample"),
    ],
)
def test_what_a_lucky_reference_would_break_is_refused(make, said):
    with pytest.raises(digline.UsageError, match=said):
        make()
