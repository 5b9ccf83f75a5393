"""Two texts with the words that differ marked, and what is far from any change folded away."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

# \X is one character as a person sees it, such as an emoji with its skin tone. Scripts that are
# written without spaces are compared character by character.
_WORD = regex.compile(r"(?:(?=[^\W\u0e00-\u0eff\u3040-\u9fff])\X)+|\s+|\X")
#: The characters that stay in view on each side of a change, and the fewest worth folding.
_CONTEXT, _SHORTEST_FOLD = 200, 80
# Texts that differ over a longer stretch, or in more words, would take seconds to align.
_MOST_CHARACTERS, _MOST_EDITS = 1_000_000, 20_000
# The best alignment needs a bit of memory for each pair of words.
_MOST_PAIRS = 400_000_000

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
    def has_changes(self) -> bool:
        return any(piece.changed for piece in self.pieces)


def fold_text(text: str, most: int) -> MarkedText:
    """One text, with about `most` characters of its start and its end in view."""
    return MarkedText(_pieces(text, [], most))


def word_diff(before: str, after: str, most: int) -> tuple[MarkedText, MarkedText]:
    """Both texts, with about `most` characters of each in view, around its changes."""
    if before == after:
        return fold_text(before, most), fold_text(after, most)
    head = Prefix.similarity(before, after)
    tail = Postfix.similarity(before[head:], after[head:])
    spans = _changed_words(before, after, head, tail)
    old, new = spans or ([(head, len(before) - tail)], [(head, len(after) - tail)])
    rough = spans is None
    return MarkedText(_pieces(before, old, most), rough), MarkedText(
        _pieces(after, new, most), rough
    )


def _changed_words(
    before: str, after: str, head: int, tail: int
) -> tuple[list[Span], list[Span]] | None:
    """The changes in each text, given the lengths of their shared ends. None for too many."""
    # The shared ends are left out as far as a space, so that no word is cut.
    start = max(before.rfind(" ", 0, head), 0)
    space = before.find(" ", len(before) - tail)
    left = 0 if space < 0 else len(before) - space - 1
    if max(len(before), len(after)) - start - left > _MOST_CHARACTERS:
        return None
    old, new = (_WORD.findall(text[start : len(text) - left]) for text in (before, after))
    if len(old) * len(new) <= _MOST_PAIRS:
        blocks = Indel.opcodes(old, new)
    elif (edits := Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        blocks = Levenshtein.opcodes(old, new, score_hint=edits)
    else:
        return None
    changed = [block for block in blocks if block.tag != "equal"]
    old_at, new_at = (list(accumulate(map(len, words), initial=start)) for words in (old, new))
    return (
        _phrases(before, [(old_at[each.src_start], old_at[each.src_end]) for each in changed]),
        _phrases(after, [(new_at[each.dest_start], new_at[each.dest_end]) for each in changed]),
    )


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
