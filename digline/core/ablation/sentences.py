"""Cuts a prompt into sentences, and a change of it into edits of one sentence each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from digline.core.basics.diffing import Hunk, find_hunks, in_characters, join_hunks

_GAP = re.compile(r"\s*\n\s*|(?<=[^\d\s][.!?]) +|(?<=\d\d[.!?]) +|(?<=[。！？])(?=\S)")  # noqa: RUF001
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|Mrs?|Ms|Dr|No)\.$|^\s*\d+\.$")
_HEADING = re.compile(r"#.*|</?[^<>]*>|[^.!?]{0,40}:|[\W\d_]*")
#: A line this long that runs on in lower case was wrapped.
_WRAPPED = 60
_ALIKE = 50
_MOST_COMPARED = 10_000


def split_sentences(text: str) -> list[str]:
    """Pieces that add up to `text`: each a sentence or a line, with the white space after it."""
    cuts = [0]
    for gap in _GAP.finditer(text):
        if 0 < gap.start() <= gap.end() < len(text) and _ends_sentence(text, gap):
            cuts.append(gap.end())
    return [text[start:end] for start, end in pairwise([*cuts, len(text)]) if start < end]


def _ends_sentence(text: str, gap: re.Match[str]) -> bool:
    line = text[max(gap.start() - _WRAPPED, 0) : gap.start()].rpartition("\n")[2]
    runs_on = text[gap.end()].islower()
    if "\n" not in gap[0]:
        return not (runs_on or _ABBREVIATION.search(line))
    wrapped = len(line) >= _WRAPPED and gap[0].count("\n") == 1 and line[-1] not in ".!?"
    return not (wrapped and runs_on)


def is_instruction(sentence: str) -> bool:
    """Whether it says something, unlike a heading, a tag or a rule."""
    return not _HEADING.fullmatch(sentence.strip())


def sentence_hunks(before: str, after: str) -> list[Hunk]:
    """In characters: each sentence that was added, removed or reworded."""
    old, new = split_sentences(before), split_sentences(after)
    single = [each for hunk in find_hunks(old, new) for each in _one_by_one(hunk, old, new)]
    trimmed = [_trim(hunk, before, after) for hunk in in_characters(single, old, new)]
    hunks: list[Hunk] = []
    for hunk in _separate_ending(trimmed, before, after):
        # White space that came or went with a sentence is no edit of its own.
        if hunks and _touch(hunks[-1], hunk) and _is_blank(hunks[-1], before, after):
            hunk = join_hunks(hunks.pop(), hunk)
        hunks.append(hunk)
    return hunks


def _trim(hunk: Hunk, before: str, after: str) -> Hunk:
    """Leave out the words of a sentence in which only the white space after them changed."""
    removed, added = before[hunk.old_start : hunk.old_end], after[hunk.start : hunk.end]
    same = len(added.rstrip()) if removed.rstrip() == added.rstrip() else 0
    return hunk._replace(old_start=hunk.old_start + same, start=hunk.start + same)


def _separate_ending(hunks: Sequence[Hunk], before: str, after: str) -> list[Hunk]:
    """Give each sentence past the end of one text the white space before it, not that after it.

    A text's last sentence may have none after it. What follows would then be glued to it when only
    some of the edits are made.
    """
    bare_ends = [len(text) if text[-1:].strip() else None for text in (before, after)]
    at_end = (n for n, h in enumerate(hunks) if h.old_end == bare_ends[0] or h.end == bare_ends[1])
    first = next(at_end, len(hunks))
    done, ending = list(hunks[:first]), list(hunks[first:])
    if len(ending) > 1 and ending[0].start == ending[0].end and ending[1].start < ending[1].end:
        # The last sentence was removed, and unlike ones follow: each needs white space before it.
        if ending[0].start == 0:  # there is none, so the first of them takes its place
            ending[:2] = [join_hunks(*ending[:2])]
        while done and 0 < ending[0].start == ending[0].end and _touch(done[-1], ending[0]):
            ending.insert(0, done.pop())
        if (hunk := ending[0]).start == hunk.end:
            gap = hunk.start - len(after[: hunk.start].rstrip())
            ending[0] = hunk._replace(old_start=hunk.old_start - gap, start=hunk.start - gap)
    while len(ending) > 1:
        hunk = ending.pop(0)
        old_end = hunk.old_start + len(before[hunk.old_start : hunk.old_end].rstrip())
        end = hunk.start + len(after[hunk.start : hunk.end].rstrip())
        if (old_end, end) != (hunk.old_start, hunk.start):
            done.append(hunk._replace(old_end=old_end, end=end))
        ending[0] = ending[0]._replace(old_start=old_end, start=end)
    return done + ending


def _touch(hunk: Hunk, following: Hunk) -> bool:
    return (hunk.old_end, hunk.end) == (following.old_start, following.start)


def _is_blank(hunk: Hunk, before: str, after: str) -> bool:
    return not (before[hunk.old_start : hunk.old_end] + after[hunk.start : hunk.end]).strip()


def _one_by_one(hunk: Hunk, old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    """Split a hunk of several sentences. One that was reworded stays with its old wording."""
    old_at, at = hunk.old_start, hunk.start
    for here, there in [*_reworded(hunk, old, new), (hunk.old_end, hunk.end)]:
        if here - old_at == there - at:
            yield from (
                Hunk(old_at + n, old_at + n + 1, at + n, at + n + 1) for n in range(there - at)
            )
        else:
            yield from (Hunk(place, place + 1, at, at) for place in range(old_at, here))
            yield from (Hunk(here, here, place, place + 1) for place in range(at, there))
        if here < hunk.old_end:
            yield Hunk(here, here + 1, there, there + 1)
        old_at, at = here + 1, there + 1


def _reworded(hunk: Hunk, old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of sentences that are alike, taken from the most alike so that none cross."""
    from rapidfuzz.fuzz import ratio

    olds, news = range(hunk.old_start, hunk.old_end), range(hunk.start, hunk.end)
    if len(olds) * len(news) > _MOST_COMPARED:
        return []
    scored = sorted((-ratio(old[a].strip(), new[b].strip()), a, b) for a in olds for b in news)
    pairs: list[tuple[int, int]] = []
    for score, a, b in scored:
        if -score >= _ALIKE and all((a - here) * (b - there) > 0 for here, there in pairs):
            pairs.append((a, b))
    return sorted(pairs)
