import random
from itertools import pairwise

from digline.core.basics.diffing import diff_lines, diff_words, find_hunks
from digline.core.records.response import ToolCall
from digline.core.records.tool_steps import numbered_diff, pair_steps, step_text


def test_hunks_turn_the_old_sequence_into_the_new_and_never_touch():
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices(["ab", "cd", "ef"], k=chance.randrange(9)) for _ in "12")
        hunks, rebuilt = find_hunks(old, new), list(old)
        for hunk in reversed(hunks):
            rebuilt[hunk.old_start : hunk.old_end] = new[hunk.start : hunk.end]
        assert rebuilt == new
        assert all(a.old_end < b.old_start for a, b in pairwise(hunks))
        assert [line for sign, line in diff_lines(old, new) if sign != "+"] == old


def test_words_are_compared_whole():
    before, after = "Refunds take 10 days.", "Refunds take 14 days."
    [hunk] = diff_words(before, after).hunks
    assert (before[hunk.old_start : hunk.old_end], after[hunk.start : hunk.end]) == ("10", "14")


def test_a_step_with_other_arguments_stands_under_its_pair():
    before = [ToolCall("find", {"id": 1}), ToolCall("pay", {"sum": 1})]
    after = [ToolCall("ask", {}), ToolCall("find", {"id": 2}), ToolCall("pay", {"sum": 2})]
    assert pair_steps(before, after) == [(0, 1), (1, 2)]
    assert list(numbered_diff(*([step_text(c) for c in side] for side in (before, after)))) == [
        "+ 1 ask()",
        "-   find(id=1)",
        "+ 2 find(id=2)",
        "-   pay(sum=1)",
        "+ 3 pay(sum=2)",
    ]
