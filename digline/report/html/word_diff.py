"""Two texts with the words that differ marked, and what is far from any change folded away."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from digline.core.basics.diffing import diff_words

#: The characters that stay in view on each side of a change, and the fewest worth folding.
_CONTEXT, _SHORTEST_FOLD = 200, 80
_LONGEST_WORD = 2_000
_UNBROKEN = re.compile(rf"(?<![!-~])[!-~]{{{_LONGEST_WORD},}}")

#: A start and an end in a text. An empty one is the place where only the other text has words.
Span = tuple[int, int]


class Piece(NamedTuple):
    """A part of a text. One that is `folded` is out of view until it is asked for."""

    text: str
    changed: bool
    folded: bool = False


class Stretch(NamedTuple):
    """Neighbouring pieces that are all folded, or all in view."""

    pieces: list[Piece]
    folded: bool

    @property
    def size(self) -> int:
        return sum(len(piece.text) for piece in self.pieces)

    @property
    def changes(self) -> int:
        return sum(piece.changed for piece in self.pieces)

    @property
    def lines(self) -> list[list[Piece]]:
        """The pieces, broken inside words so long that wrapping them would freeze a browser."""
        whole = "".join(piece.text for piece in self.pieces)
        words = (found.span() for found in _UNBROKEN.finditer(whole))
        breaks = [at for start, end in words for at in range(start, end, _LONGEST_WORD)[1:]][::-1]
        lines: list[list[Piece]] = [[]]
        offset = 0
        for piece in self.pieces:
            start, end = offset, offset + len(piece.text)
            while breaks and breaks[-1] < end:
                if (cut := breaks.pop()) > start:
                    lines[-1].append(piece._replace(text=whole[start:cut]))
                lines.append([])
                start = cut
            lines[-1].append(piece._replace(text=whole[start:end]))
            offset = end
        return lines


class MarkedText(NamedTuple):
    """A whole text in pieces. In a `rough` one, all from the first change to the last is marked."""

    pieces: list[Piece]
    rough: bool = False

    @property
    def stretches(self) -> list[Stretch]:
        groups = groupby(self.pieces, attrgetter("folded"))
        return [Stretch(list(pieces), folded) for folded, pieces in groups]

    @property
    def folded_size(self) -> int:
        return sum(len(piece.text) for piece in self.pieces if piece.folded)

    @property
    def is_blank(self) -> bool:
        return all(piece.text.isspace() for piece in self.pieces)

    @property
    def has_changes(self) -> bool:
        return any(piece.changed for piece in self.pieces)


def fold_text(text: str, most: int) -> MarkedText:
    """One text, with about `most` characters of its start and its end in view."""
    return MarkedText(_pieces(text, [], most))


def wholly_changed(text: str, most: int) -> MarkedText:
    """A text that the other side lacks."""
    return MarkedText(_pieces(text, [(0, len(text))], most))


def word_diff(before: str, after: str, most: int) -> tuple[MarkedText, MarkedText]:
    """Both texts, with about `most` characters of each in view, around its changes."""
    hunks, rough = diff_words(before, after)
    old = _phrases(before, [(hunk.old_start, hunk.old_end) for hunk in hunks])
    new = _phrases(after, [(hunk.start, hunk.end) for hunk in hunks])
    return MarkedText(_pieces(before, old, most), rough), MarkedText(
        _pieces(after, new, most), rough
    )


def mark_pair(
    before: str | None, after: str | None, *, most: int
) -> tuple[MarkedText | None, MarkedText | None]:
    """`word_diff`, where a text may not be known. Beside such a one, nothing is marked."""
    if before is not None and after is not None:
        return word_diff(before, after, most)
    old, new = (None if text is None else fold_text(text, most) for text in (before, after))
    return old, new


def _phrases(text: str, spans: Sequence[Span]) -> list[Span]:
    """A space is marked inside a changed phrase and not at its ends, or when it alone changed."""
    phrases: list[Span] = []
    for start, end in spans:
        if phrases and text[phrases[-1][1] : start] in ("", " "):
            start = phrases.pop()[0]
        phrases.append((start, end))
    return [_without_end_spaces(text, start, end) for start, end in phrases]


def _without_end_spaces(text: str, start: int, end: int) -> Span:
    if not text[start:end].strip(" "):
        return start, end
    if text[start] == " " and text[start + 1] != " ":
        start += 1
    if text[end - 1] == " " and text[end - 2] != " ":
        end -= 1
    return start, end


def _pieces(text: str, changes: Sequence[Span], most: int) -> list[Piece]:
    """Cut the text wherever a change or a fold begins or ends."""
    folds = _folds(len(text), changes, most)
    cuts = sorted({0, len(text), *(edge for span in (*changes, *folds) for edge in span)})
    spans = list(pairwise(cuts))
    flags = zip(spans, _inside(spans, changes), _inside(spans, folds), strict=True)
    return [Piece(text[start:end], changed, folded) for (start, end), changed, folded in flags]


def _inside(spans: Iterable[Span], others: Sequence[Span]) -> Iterator[bool]:
    """Whether each of `spans` lies in one of the `others`. Both are in order."""
    at = 0
    for start, _ in spans:
        while at < len(others) and others[at][1] <= start:
            at += 1
        yield at < len(others) and others[at][0] <= start


def _folds(length: int, changes: Sequence[Span], most: int) -> list[Span]:
    """What is out of view. Where the changes do not fit, the first and the last stay."""
    if length <= most:
        return []
    context = min(_CONTEXT, most // 6)
    near = [(0, context if changes else length)]
    for start, end in changes:
        start = max(start - context, 0)
        if start <= near[-1][1]:
            start = near.pop()[0]
        near.append((start, min(end + context, length)))
    last = [(-end, -start) for start, end in reversed(near)]
    last = [(-end, -start) for start, end in _first(last, most // 3)]
    folds, seen = [], 0
    for start, end in [*sorted([*_first(near, most - most // 3), *last]), (length, length)]:
        if start - seen >= _SHORTEST_FOLD:
            folds.append((seen, start))
        seen = max(seen, end)
    return folds


def _first(spans: Iterable[Span], most: int) -> Iterator[Span]:
    """The first `most` characters of these spans."""
    for start, end in spans:
        if most <= 0:
            return
        yield start, min(end, start + most)
        most -= end - start
