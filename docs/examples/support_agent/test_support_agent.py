import pytest
from support_agent import Shop, reply

import digline
from digline import Case, Turn
from digline.checks import Contains, PiiAbsent, RecallAtK, ToolCalledWith, ToolsCalled

CASES = [
    Case(
        "broken-kettle",
        turns=[
            Turn("My order 7710 arrived broken.", checks=[Contains("kettle")]),
            Turn("How long does a refund take?", checks=[RecallAtK(1, ["refunds"])]),
            Turn(
                "Then please refund it.",
                checks=[Contains("7710: refunded"), ToolCalledWith("refund", {"order": 7710})],
            ),
        ],
        checks=[ToolsCalled(["find_order", "refund"])],
    ),
    Case("delivery", turns=["When do parcels leave?"], checks=[Contains("Mondays")]),
]


@pytest.fixture
def shop():
    """Each sample gets a shop of its own, which lasts through its conversation."""
    return Shop()


@digline.suite(CASES, [PiiAbsent()], samples=3)
def test_support_agent(case, client, shop):
    # digline sees the SDK's calls, and takes the tool calls, the tokens and the cost from them.
    text, passages = reply(client, shop, case.messages)
    return digline.Response(text, context=passages)
