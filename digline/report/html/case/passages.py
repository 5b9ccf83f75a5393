"""Passages beside those of another answer: which came, which went, and which were edited."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from digline.core.basics.diffing import pair_by_kind
from digline.core.records.response import Passage
from digline.report.html.word_diff import MarkedText, fold_text, wholly_changed, word_diff


class PassageView(NamedTuple):
    """One passage as a page shows it. It is `alone` when the other side has none in its place."""

    number: int
    id: str | None
    text: MarkedText
    alone: bool = False

    @property
    def differs(self) -> bool:
        return self.alone or self.text.has_changes


def pair_passages(
    before: Sequence[Passage] | None, after: Sequence[Passage] | None, most: int
) -> tuple[list[PassageView], list[PassageView]]:
    """Both sides' passages, with about `most` characters of each in view.

    None stands for passages that are not known, beside which nothing is marked. Between those that
    are equal, passages with the same id, or with none, are compared word by word.
    """
    compared = before is not None and after is not None
    mark = wholly_changed if compared else fold_text
    old, new = (
        [PassageView(n, p.id, mark(p.text, most), compared) for n, p in enumerate(side or (), 1)]
        for side in (before, after)
    )
    was, now = ([(each.id, each.text) for each in side or ()] for side in (before, after))
    for here, there in pair_by_kind(was, now):
        texts = word_diff(was[here][1], now[there][1], most)
        old[here] = old[here]._replace(text=texts[0], alone=False)
        new[there] = new[there]._replace(text=texts[1], alone=False)
    return old, new


def plain_passages(texts: Sequence[str], most: int) -> list[PassageView]:
    """A case's context, with nothing beside it."""
    return pair_passages(None, [Passage(text) for text in texts], most)[1]
