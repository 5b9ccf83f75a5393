"""Small pieces of the sentences that digline writes."""

from __future__ import annotations

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """As in "1 case" and "2 cases"."""
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Iterable[str], most: int = 5, separator: str = ", ") -> str:
    """The first few names, and how many are left out."""
    every = list(names)
    rest = f" and {len(every) - most:,} more" if len(every) > most else ""
    return separator.join(every[:most]) + rest
