"""The one way to diff: lines, words and tool calls are all aligned here."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import regex

# Texts that differ over a longer stretch, or in more items, would take seconds to align.
_MOST_CHARACTERS, _MOST_EDITS = 1_000_000, 20_000
# The best alignment needs a bit of memory for each pair of items.
_MOST_PAIRS = 400_000_000


class Hunk(NamedTuple):
    """A range of the old sequence, and the range of the new one that stands in its place."""

    old_start: int
    old_end: int
    start: int
    end: int


def find_hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """Where two sequences differ. If they are too far apart to align, all of them is one hunk."""
    found = _align(old, new)
    return [Hunk(0, len(old), 0, len(new))] if found is None else found


def _align(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk] | None:
    from rapidfuzz.distance import Indel, Levenshtein

    if len(old) * len(new) <= _MOST_PAIRS:
        blocks = Indel.opcodes(old, new)
    elif (edits := Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        blocks = Levenshtein.opcodes(old, new, score_hint=edits)
    else:
        return None
    hunks: list[Hunk] = []
    for block in blocks:
        if block.tag != "equal":
            hunk = Hunk(block.src_start, block.src_end, block.dest_start, block.dest_end)
            if hunks and (hunks[-1].old_end, hunks[-1].end) == (hunk.old_start, hunk.start):
                hunk = join_hunks(hunks.pop(), hunk)
            hunks.append(hunk)
    return hunks


def join_hunks(first: Hunk, last: Hunk) -> Hunk:
    """One hunk from the start of `first` to the end of `last`."""
    return Hunk(first.old_start, last.old_end, first.start, last.end)


def equal_pairs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The places of the items that both sequences have, in order."""
    pairs: list[tuple[int, int]] = []
    old_at = at = 0
    for hunk in [*find_hunks(old, new), Hunk(len(old), len(old), len(new), len(new))]:
        pairs += zip(range(old_at, hunk.old_start), range(at, hunk.start), strict=True)
        old_at, at = hunk.old_end, hunk.end
    return pairs


def pair_by_kind(
    old: Sequence[tuple[Hashable, Hashable]], new: Sequence[tuple[Hashable, Hashable]]
) -> list[tuple[int, int]]:
    """The places of items that are equal and, between those, of items of the same kind.

    An item is its kind and its content, such as a tool's name and its arguments.
    """
    pairs = equal_pairs(old, new)
    for hunk in find_hunks(old, new):
        kinds = equal_pairs(
            [kind for kind, _ in old[hunk.old_start : hunk.old_end]],
            [kind for kind, _ in new[hunk.start : hunk.end]],
        )
        pairs += [(hunk.old_start + here, hunk.start + there) for here, there in kinds]
    return sorted(pairs)


def diff_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Every line of both texts, after its sign: "-" for gone, "+" for new, " " for kept."""
    at = 0
    for hunk in find_hunks(old, new):
        yield from ((" ", line) for line in new[at : hunk.start])
        yield from (("-", line) for line in old[hunk.old_start : hunk.old_end])
        yield from (("+", line) for line in new[hunk.start : hunk.end])
        at = hunk.end
    yield from ((" ", line) for line in new[at:])


class WordDiff(NamedTuple):
    """Where two texts differ, in characters. A `rough` one is a single hunk around all changes."""

    hunks: list[Hunk]
    rough: bool = False


def diff_words(before: str, after: str) -> WordDiff:
    """Compare two texts word by word."""
    from rapidfuzz.distance import Postfix, Prefix

    if before == after:
        return WordDiff([])
    head = Prefix.similarity(before, after)
    tail = Postfix.similarity(before[head:], after[head:])
    rough = WordDiff([Hunk(head, len(before) - tail, head, len(after) - tail)], rough=True)
    # The shared ends are left out as far as a space, so that no word is cut.
    start = max(before.rfind(" ", 0, head), 0)
    space = before.find(" ", len(before) - tail)
    left = 0 if space < 0 else len(before) - space - 1
    if max(len(before), len(after)) - start - left > _MOST_CHARACTERS:
        return rough
    old, new = (_word().findall(text[start : len(text) - left]) for text in (before, after))
    hunks = _align(old, new)
    return rough if hunks is None else WordDiff(in_characters(hunks, old, new, start))


def in_characters(
    hunks: Sequence[Hunk], old: Sequence[str], new: Sequence[str], start: int = 0
) -> list[Hunk]:
    """Turn `hunks` over pieces of two texts into ones over their characters, from `start` on."""
    old_at, at = (list(accumulate(map(len, pieces), initial=start)) for pieces in (old, new))
    return [Hunk(old_at[a], old_at[b], at[c], at[d]) for a, b, c, d in hunks]


@cache
def _word() -> regex.Pattern[str]:
    import regex

    # \X is one character as a person sees it, such as an emoji with its skin tone. Scripts that
    # are written without spaces are compared character by character.
    return regex.compile(r"(?:(?=[^\W\u0e00-\u0eff\u3040-\u9fff])\X)+|\s+|\X")
