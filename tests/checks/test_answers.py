"""What counts as an answer, and as a cost."""

import dataclasses
import enum
from decimal import Decimal

import anthropic
import openai
import pydantic
import pytest

from digline import Response
from digline.checks import Contains, CostBudget, Equals, ToolsCalled
from digline.core.basics.refusal import UsageError
from digline.core.records import response
from tests.support.loopback import completion

ASKED = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}


class Size(enum.Enum):
    LARGE = "L"


@dataclasses.dataclass
class Order:
    size: Size


class Parsed(pydantic.BaseModel):
    size: Size


@pytest.mark.parametrize("answer", [Order(Size.LARGE), Parsed(size="L")], ids=type)
def test_a_dataclass_or_a_model_is_an_answer(answer):
    assert Equals()(answer, expected={"size": "L"})
    assert Equals()(Response(answer), expected=answer)
    assert Equals()(answer, expected={"size": "M"}).status == "fail"


@pytest.mark.parametrize("answer", [Order, object(), b"bytes", Decimal("NaN")], ids=type)
def test_what_is_no_value_is_an_error(answer):
    assert Equals()(answer, expected="x").status == "error"


def test_a_decimal_is_a_cost_and_a_number():
    assert CostBudget(1)(Response("Hi", cost_usd=Decimal("0.25"))).measured == 0.25
    assert CostBudget(1)(Response("Hi", cost_usd=Decimal("NaN"))).status == "error"
    assert Equals()(Decimal("19.90"), expected=19.9)


def test_an_sdk_s_reply_is_read_for_its_text_and_its_tool_calls(server):
    server.reply(lambda request: completion(request, tool=("find", {})))
    chat = openai.OpenAI(api_key="-").chat.completions.create(**ASKED)
    message = anthropic.Anthropic(api_key="-").messages.create(**ASKED)
    for reply in (chat, chat.choices[0].message, message):
        assert Equals()(reply, expected="Hello")
        assert ToolsCalled(["find"])(reply)
    server.reply(lambda request: completion(request, cut=True))
    cut = openai.OpenAI(api_key="-").chat.completions.create(**ASKED)
    assert Contains("Hello")(cut).status == "error"


def test_a_target_can_return_an_sdk_s_reply(project, server):
    ask = f"openai.OpenAI(api_key='-').chat.completions.create(**{ASKED})"
    body = f"{ask}; return {ask}"
    project.suite(ids=["a"], marks="import openai", checks="[Contains('Hello')]", body=body)
    project.promote()
    assert project.suite_store().baseline().run.header.totals.usage.output_tokens == 200


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: {"a": [1, {"b": x}]}], ids=["bare", "in"])
@pytest.mark.parametrize(
    ("part", "said"),
    [
        (float("nan"), "NaN or infinite"),
        (float("-inf"), "NaN or infinite"),
        (10**5000, "4,300 digits or more"),
        (-(10**5000), "4,300 digits or more"),
        ("x" * 101, "longer than 100 characters"),
        (["x" * 60, "y" * 60], "longer than 100 characters"),
        ({"k" * 101: 1}, "longer than 100 characters"),
        ([0] * 101, "longer than 100 characters"),
    ],
    ids=["nan", "infinite", "huge", "negative", "text", "texts", "key", "numbers"],
)
def test_what_holds_for_an_answer_holds_inside_one(monkeypatch, wrap, part, said):
    monkeypatch.setattr(response, "LONGEST_ANSWER", 100)
    assert response.as_response(wrap([1.5, 10**4298, "x" * 50])).output
    with pytest.raises(UsageError, match=said):
        response.as_response(wrap(part))


@pytest.mark.parametrize(
    "huge",
    [
        "{'n': 10**5000}",
        "digline.Response('1', metadata={'n': 10**5000})",
        "digline.Response('1', tool_calls=[digline.ToolCall('add', {'n': 10**5000})])",
        "digline.Response('1', usage={'input_tokens': 10**5000})",
        "digline.Response('1', config={'seed': 10**5000})",
    ],
)
def test_an_integer_of_5000_digits_errors_its_own_case(project, huge):
    body = f"return {huge} if case.id == 'b' else '1'"
    project.suite(ids=["a", "b", "c"], checks="[lambda output: True]", body=body)
    result = project.pytest()
    result.assert_outcomes(passed=3, errors=1)
    assert "4,300 digits or more" in result.stdout.str()
