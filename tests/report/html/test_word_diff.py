import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digline.report.html.word_diff import fold_text, word_diff

texts = st.text("ab \n.東", max_size=30)


def changed(side):
    return [piece.text for piece in side.pieces if piece.changed]


def in_view(side):
    return "".join(piece.text for piece in side.pieces if not piece.folded)


def prose(words, seed=0):
    draw = random.Random(seed)
    return " ".join(f"w{draw.randrange(5000)}" for _ in range(words))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(texts, texts)
def test_a_word_diff_keeps_both_texts_and_marks_all_that_differs(before, after):
    old, new = word_diff(before, after, 100)
    kept = []
    for side, text in ((old, before), (new, after)):
        assert "".join(piece.text for piece in side.pieces) == text
        kept.append("".join(p.text for p in side.pieces if not p.changed).replace(" ", ""))
    assert kept[0] == kept[1]
    assert any(piece.changed for piece in old.pieces + new.pieces) == (before != after)


@pytest.mark.parametrize("words", [4_700, 12_000])
def test_changes_at_both_ends_of_a_long_text_are_in_view_and_none_is_invented(words):
    middle = prose(words)
    old, new = word_diff(f"Yes. {middle} paid", f"Sadly no. {middle} refused", 3_000)
    assert (changed(old), changed(new)) == (["Yes", "paid"], ["Sadly no", "refused"])
    assert in_view(new).startswith("Sadly no") and in_view(new).endswith("refused")
    assert len(in_view(new)) < 3_000 and middle in "".join(piece.text for piece in new.pieces)


def test_the_place_of_an_insertion_is_in_view_on_the_side_that_lacks_it():
    first, second = prose(2_000), prose(2_000, seed=1)
    old, _ = word_diff(f"{first} here {second}", f"{first} here now {second}", 3_000)
    assert " here " in in_view(old) and not changed(old)


def test_changes_that_do_not_fit_are_counted_where_they_are_folded():
    parts = [prose(100, seed) for seed in range(50)]
    _, new = word_diff(" old ".join(parts), " new ".join(parts), 3_000)
    assert len(in_view(new)) <= 3_000
    assert sum(each.changes for each in new.stretches if each.folded) > 30
    assert sum(each.changes for each in new.stretches) == 49


@pytest.mark.parametrize(
    ("before", "after"), [("👍🏻", "👍🏿"), ("👩‍🔬", "👩‍🚒"), ("🇮🇹", "🇮🇪"), ("cafe", "cafe\u0301")]
)
def test_a_change_inside_a_character_marks_all_of_it(before, after):
    old, new = word_diff(f"It is {before}!", f"It is {after}!", 100)
    assert (changed(old), changed(new)) == ([before], [after])


def test_texts_too_far_apart_say_that_they_were_not_compared_by_the_word():
    _, new = word_diff("same " + "a " * 600_000 + "x", "same " + "b " * 600_000 + "x", 3_000)
    assert new.rough and new.pieces[0].text == "same " and len(in_view(new)) <= 3_000


def test_a_long_text_alone_keeps_its_start_and_its_end_in_view():
    text = f"first {prose(2_000)} last"
    shown = in_view(fold_text(text, 300))
    assert shown == text[:200] + text[-100:]


def test_a_very_long_word_is_broken_into_lines_across_its_changes():
    _, new = word_diff("a " + "x/" * 2_500, "a " + "x/" * 1_000 + "y/" + "x/" * 1_500, 10_000)
    [stretch] = new.stretches
    lines = ["".join(piece.text for piece in line) for line in stretch.lines]
    assert list(map(len, lines)) == [2_002, 2_000, 1_002] and "".join(lines) == in_view(new)
