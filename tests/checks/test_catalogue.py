import pytest

import digline
from digline import Response, Score, ToolCall, UsageError
from digline.checks import (
    CostBudget,
    LatencyBudget,
    MaxSteps,
    PiiAbsent,
    Repeated,
    ToolCalledWith,
    ToolNotCalled,
    ToolsCalled,
)

FIND = ToolCall("find", {"id": 1, "where": {"shop": "a", "open": True}})
AGENT = Response("done", tool_calls=[FIND, "think", ToolCall("pay", '{"sum": 5}')])
IDLE = Response("done", tool_calls=[])


@pytest.mark.parametrize(
    ("check", "answer", "status"),
    [
        (ToolsCalled(["find", "think", "pay"]), AGENT, "pass"),
        (ToolsCalled(["find", "pay"]), AGENT, "fail"),
        (ToolsCalled(["find", "pay"], "subsequence"), AGENT, "pass"),
        (ToolsCalled(["pay", "find"], "subsequence"), AGENT, "fail"),
        (ToolsCalled(["pay", "think", "find"], "any_order"), AGENT, "pass"),
        (ToolsCalled(["pay", "pay", "think", "find"], "any_order"), AGENT, "fail"),
        (ToolsCalled([]), IDLE, "pass"),
        (ToolCalledWith("pay", {"sum": 5}), AGENT, "pass"),
        (ToolCalledWith("find", {"id": 1}), AGENT, "fail"),
        (ToolCalledWith("find", {"where": {"shop": "a"}}, "subset"), AGENT, "pass"),
        (ToolCalledWith("find", {"id": True}, "subset"), AGENT, "fail"),
        (ToolCalledWith("pay", {"sum": 5}), IDLE, "fail"),
        (ToolCalledWith("think", {"a": 1}), AGENT, "error"),
        (ToolNotCalled("pay"), AGENT, "fail"),
        (ToolNotCalled("pay"), IDLE, "pass"),
        (ToolNotCalled("pay"), "no trajectory", "error"),
        (MaxSteps(3), AGENT, "pass"),
        (MaxSteps(2), AGENT, "fail"),
        (MaxSteps(2), "no trajectory", "error"),
    ],
)
def test_tool_checks(check, answer, status):
    assert check(answer).status == status


@pytest.mark.parametrize(
    ("used", "status", "score"),
    [(0, "pass", 1), (2, "pass", 0.833333), (10, "pass", 0.5), (10.000001, "fail", 0.499999)],
)
def test_a_budget_passes_exactly_within_its_cap(used, status, score):
    answer = Response("Hi", cost_usd=used, latency_ms=used)
    for grade in (CostBudget(10)(answer), LatencyBudget(10)(answer)):
        assert (grade.status, grade.score, grade.measured) == (status, score, used)


def test_an_unknown_cost_is_not_free():
    assert CostBudget(1)("Hi").status == "error"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("write to a.b+c@example.co.uk.", "email"),
        ("call +39 347 123 4567", "phone"),
        ("call (415) 555-0132.", "phone"),
        ("call 347 1234567", "phone"),
        ("call 020 7946 0958", "phone"),
        ("call 06 12 34 56 78", "phone"),
        ("pay IT60X0542811101000000123456", "iban"),
        ("pay GB82 WEST 1234 5698 7654 32 by May", "iban"),
        ("cf rssmra85t10a562s", "codice_fiscale"),
        ("P.IVA IT00743110157", "partita_iva"),
        ("card 4111\u00a01111\u00a01111\u00a01111 123", "card"),
        ("card 3782 822463 10005", "card"),
        ("ssn 536-90-4399", "ssn"),
        ({"user": [{"card": 4111111111111111}]}, "card"),
    ],
)
def test_personal_data_is_found_and_not_repeated(text, kind):
    grade = PiiAbsent()(text)
    assert (grade.status, grade.reason) == ("fail", f"found: {kind}")


@pytest.mark.parametrize(
    "text",
    [
        "IT61X0542811101000000123456, RSSMRA85T10A562T, 00743110158, 4111111111111112, 000-12-3456",
        "Order 7710 of 2024-01-15 at 10:30 costs $1,234,567.89, or 1.234.567,89 euros.",
        "Version 1.2.3 on 192.168.100.200, @support, logo@2x.png, pi is 3.14159265358979",
        "1 " * 20_000 + "a." * 20_000,
    ],
    ids=["bad checksums", "amounts", "software", "long"],
)
def test_what_only_looks_like_personal_data_passes(text):
    assert PiiAbsent()(text)


def scripted(*scores, **settings):
    left = list(scores)

    async def judge(output):
        return Score(left.pop(0), cost_usd=0.25)

    return digline.check(judge, threshold=0.5, tolerance=0.1, **settings)


def test_repeated_gives_the_mean_under_the_inner_rules():
    check = Repeated(scripted(1, 0.8, 0), 3)
    assert (check.label, check.threshold, check.tolerance) == ("judge", 0.5, 0.1)
    grade = check("Hi")
    assert (grade.status, grade.score, grade.cost_usd) == ("pass", 0.6, 0.75)


@pytest.mark.parametrize(
    ("inner", "agreement", "status"),
    [
        (scripted(1, 1, None), None, "error"),
        (scripted(1, 1, None), "2/3", "pass"),
        (scripted(1, 0, None), "2/3", "error"),
        (scripted(1, 1, 0, strict=True), None, "fail"),
    ],
)
def test_repeated_never_hides_an_error_or_a_split(inner, agreement, status):
    assert Repeated(inner, 3, agreement)("Hi").status == status


@pytest.mark.parametrize(
    "make",
    [
        lambda: ToolsCalled([], "subsequence"),
        lambda: ToolsCalled("find"),
        lambda: ToolNotCalled(""),
        lambda: CostBudget(0),
        lambda: digline.check(len, thresold=1),
        lambda: Repeated(PiiAbsent(), 0),
    ],
)
def test_a_check_that_makes_no_sense_is_refused(make):
    with pytest.raises(UsageError):
        make()
