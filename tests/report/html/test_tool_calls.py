from digline import ToolCall
from digline.report.html.case.brevity import in_view
from digline.report.html.case.tool_calls import steps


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
    shown = in_view(steps(before, after, 400)[1], whole=False)
    assert [each.item.number for each in shown] == [1, 2, 10, 29, 30]
    assert [each.skipped for each in shown] == [0, 0, 7, 18, 0]


def test_a_result_that_is_json_text_is_read_without_its_escapes():
    [step] = steps(None, [ToolCall("find", result='{"city": "M\\u00fcnchen"}')], 400)[1]
    assert [piece.text for piece in step.result.pieces] == ['{"city": "München"}']
