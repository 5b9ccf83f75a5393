"""Two texts with the words that differ marked."""

from __future__ import annotations

import re
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from rapidfuzz.distance import Indel, Prefix

# Scripts that are written without spaces are compared character by character.
_WORD = re.compile(r"[^\W\u0e00-\u0eff\u3040-\u9fff]+|\s+|.", re.DOTALL)
_LEAD_IN = 200


class Piece(NamedTuple):
    text: str
    changed: bool


class Marked(NamedTuple):
    """A stretch of a text, and how many characters are left out before and after it."""

    pieces: list[Piece]
    skipped: int = 0
    left: int = 0


def unmarked(text: str, most: int) -> Marked:
    return Marked([Piece(text[:most], False)], 0, max(len(text) - most, 0))


def word_diff(before: str, after: str, most: int) -> tuple[Marked, Marked]:
    """At most `most` characters of each text, from near where they first differ."""
    same = Prefix.similarity(before, after)
    start = max(same - _LEAD_IN, 0) if before != after and same > most // 2 else 0
    old, new = (_WORD.findall(text[start : start + most]) for text in (before, after))
    edits = Indel.editops(old, new)
    removed = {edit.src_pos for edit in edits if edit.tag == "delete"}
    added = {edit.dest_pos for edit in edits if edit.tag == "insert"}
    return (
        Marked(_pieces(old, removed), start, max(len(before) - start - most, 0)),
        Marked(_pieces(new, added), start, max(len(after) - start - most, 0)),
    )


def _pieces(words: list[str], changed: set[int]) -> list[Piece]:
    """A space is marked inside a changed phrase and not at its ends, or when it alone changed."""

    def is_marked(at: int) -> bool:
        neighbours = (at - 1 in changed) + (at + 1 in changed)
        return neighbours == 2 if words[at] == " " and neighbours else at in changed

    marked = (Piece(word, is_marked(at)) for at, word in enumerate(words))
    return [
        Piece("".join(piece.text for piece in run), flag)
        for flag, run in groupby(marked, attrgetter("changed"))
    ]
