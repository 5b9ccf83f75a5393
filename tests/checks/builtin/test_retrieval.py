"""Passages that an application found at run time."""

import sys

import pytest

from digline import Case, RefusedError, Response
from digline.checks import Faithfulness, LlmRubric, RecallAtK
from digline.core.records.response import Passage, as_response
from digline.targets import Command

FOUND = [
    {"id": "hours", "text": "We open\nat nine."},
    {"id": 7, "page_content": "Refunds take 110 days."},
    {"id": "gifts", "content": "Gifts can’t be refunded.", "score": 0.2},
]
ANSWER = Response("At nine.", context=FOUND)


@pytest.mark.parametrize(
    ("check", "case", "score"),
    [
        (RecallAtK(), {"context": ["open at nine", "Gifts can't be refunded."]}, 1),
        (RecallAtK(2), {"context": ["open at nine", "Gifts can't be refunded."]}, 0.5),
        (RecallAtK(), {"context": "10 days"}, 0),
        (RecallAtK(2, "case.expected"), {"expected": "hours; 7, gifts"}, 0.666667),
        (RecallAtK(2, "case.vars.ids"), {"vars": {"ids": '[7, "7", "hours"]'}}, 1),
        (RecallAtK(3, ["nine"]), {}, 0),
        (RecallAtK(3, ["nine"], by="text"), {}, 1),
        (RecallAtK(3, "case.expected"), {"expected": []}, None),
        (RecallAtK(), {}, None),
    ],
)
def test_recall_is_the_share_of_the_expected_among_the_first_k(check, case, score):
    assert check(ANSWER, **case).score == score


def test_no_passage_is_a_failure_and_unknown_passages_or_ids_are_an_error():
    check = RecallAtK(3, ["hours"])
    assert check(Response("Hi", context=[])).reason.endswith('"hours"; retrieved: nothing')
    assert check("Hi").status == check(Response("Hi", context=["hours"])).status == "error"


@pytest.mark.parametrize("settings", [{"k": 0}, {"expected": []}, {"expected": "a"}, {"by": "x"}])
def test_wrong_settings_are_refused(settings):
    with pytest.raises(RefusedError):
        RecallAtK(**settings)


@pytest.mark.parametrize("context", [{"text": "a"}, [{"id": "a"}], [7], [{"text": "a", "id": []}]])
def test_what_is_no_list_of_passages_is_refused(context):
    with pytest.raises(RefusedError, match="a response's context"):
        as_response(Response("Hi", context=context))


def test_judges_see_what_was_retrieved():
    prompts = []

    def judge(prompt):
        prompts.append(prompt)
        return {"score": 1, "claims": [{"claim": "nine", "supported": True}]}

    for answer in (ANSWER, Response("At nine.", context=[])):
        assert Faithfulness(judge, threshold=1)(answer, context="The ideal passage.")
    assert LlmRubric("Cites it.", judge, threshold=1)(ANSWER, context="The ideal passage.")
    assert ["[hours] We open" in prompt for prompt in prompts] == [True, False, True]
    assert ["The ideal passage." in prompt for prompt in prompts] == [False, False, True]


def test_a_command_reports_passages_at_its_path():
    code = """print('{"a": "Hi", "found": ["one", {"id": 2, "text": "two"}]}')"""
    target = Command([sys.executable, "-S", "-c", code], output_path="a", context_path="found")
    assert target(Case("a")).context == (Passage("one"), Passage("two", "2"))


@pytest.mark.parametrize("recorded", [True, False])
def test_a_wrong_passage_is_named_to_the_operator_alone(project, recorded, digline):
    def retrieves(id):
        project.suite(
            ids=("refund",),
            checks='[RecallAtK(1, ["zq-policy"])]',
            settings=f"record_responses={recorded}",
            body=f"return Response('Hi', context=[{{'id': '{id}', 'text': 'zq-text of {id}'}}])",
        )

    retrieves("zq-policy")
    project.promote()
    retrieves("zq-menu")
    result = project.pytest("--digline-markdown=summary.md")
    result.stdout.fnmatch_lines(
        ['*not retrieved in the first 1: "zq-policy"; retrieved: "zq-menu"']
    )
    assert "1 [zq-menu] zq-text of zq-menu" in result.stdout.str()
    stored = "".join(path.read_text() for path in project.path.glob(".digline/**/*.jsonl"))
    assert ("zq-" in stored) == recorded
    assert ("zq-text" in digline("show", "--case=refund")[1]) == recorded
    assert "zq-" not in (project.path / "summary.md").read_text()
    for command in (
        ["compare", "--json"],
        ["show", "--case=refund", "--json"],
        ["export", "--run=latest"],
    ):
        printed = str(digline(*command)[1])
        assert "recall_at_k" in printed or "projection" in printed
        assert "zq-" not in printed
