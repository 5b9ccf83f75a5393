"""Which items of a long list a list of cases shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

_AT_EACH_END, _MOST_DIFFERING = 2, 4


class _Compared(Protocol):
    @property
    def differs(self) -> bool: ...


Item = TypeVar("Item", bound=_Compared)


class Shown(NamedTuple, Generic[Item]):
    """An item in view, and those before it that are not, with how many of them are `differing`."""

    item: Item
    skipped: int
    differing: int


def in_view(every: Sequence[Item], *, whole: bool) -> list[Shown[Item]]:
    """In brief: both ends, and the first few that fail and that differ."""
    places = range(len(every))
    failing = [at for at in places if getattr(every[at], "fails", False)][:_MOST_DIFFERING]
    differing = [at for at in places if every[at].differs][:_MOST_DIFFERING]
    ends = [*places[:_AT_EACH_END], *places[-_AT_EACH_END:]]
    shown, start = [], 0
    for at in places if whole else sorted({*ends, *failing, *differing}):
        shown.append(Shown(every[at], at - start, sum(each.differs for each in every[start:at])))
        start = at + 1
    return shown
