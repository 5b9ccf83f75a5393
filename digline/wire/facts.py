"""What every reply shares."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct

from digline.core.formats import codec

Row = TypeVar("Row")

#: How many rows a reply has unless more are asked for, and the most that a list without pages has.
ROWS, MOST_ROWS = 10, 20


class Facts(Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A reply, or a part of one.

    Its fields are the allow-list. One that is withheld or unknown is absent, not empty.
    """


def plain(facts: Facts) -> dict[str, Any]:
    """The JSON object that a program gets."""
    loaded: dict[str, Any] = json.loads(codec.encode(facts))
    return loaded


class Page(NamedTuple):
    """Which rows of a long list a reply holds. A `limit` of None takes all that are left."""

    offset: int = 0
    limit: int | None = ROWS

    def of(self, rows: Sequence[Row]) -> tuple[Sequence[Row], int | None]:
        """The rows, and the offset of the next page if there is one."""
        end = len(rows) if self.limit is None else self.offset + self.limit
        return rows[self.offset : end], end if end < len(rows) else None
