from digline import ToolCall
from digline.report.html.tool_calls import in_brief, steps


def marks(side):
    return [
        (step.call.tool, step.alone, [p.text for p in step.arguments.pieces if p.changed])
        for step in side
    ]


def test_steps_are_paired_across_an_added_one_and_their_arguments_diffed():
    before = [ToolCall("find", {"id": 1}), ToolCall("refund", {"usd": 10})]
    after = [
        ToolCall("find", {"id": 7}),
        ToolCall("find", '{"id": 1}'),
        ToolCall("refund", {"usd": 100}),
    ]
    old, new = steps(before, after, 400)
    assert marks(old) == [("find", False, []), ("refund", False, ["10"])]
    assert marks(new) == [("find", True, []), ("find", False, []), ("refund", False, ["100"])]


def test_nothing_is_marked_beside_calls_that_are_not_known():
    assert not steps(None, [ToolCall("find", {})], 400)[1][0].differs
    assert steps([], [ToolCall("find", {})], 400)[1][0].differs


def test_a_brief_list_has_both_ends_and_what_differs():
    before = [ToolCall("find", {"id": number}) for number in range(30)]
    after = [*before[:9], ToolCall("find", {"id": "x"}), *before[10:]]
    assert [step.number for step in in_brief(steps(before, after, 400)[1])] == [1, 2, 10, 29, 30]
