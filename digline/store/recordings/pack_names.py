"""The names of unpromoted packs, by which a reply is found without opening the wrong ones.

A name is the key of the run that paid, a digest of the content, and a Bloom filter of the slots.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from digline.core.records.documents import RUN_KEY
from digline.core.records.keys import keyed_digest

#: Ends the name of a pack that `--digline-live` drew, on the machine where it did.
_LIVE = ".live"
_NAME = re.compile(rf"({RUN_KEY.pattern})-([0-9a-f]{{12}})-([0-9a-f]{{64}})(\.live)?\.gz")


class PackName(NamedTuple):
    """Names sort by when their run began."""

    run: str
    digest: str
    slots: int
    live: bool = False

    @classmethod
    def of(cls, run: str, data: bytes, recordings: Iterable[str], *, live: bool) -> PackName:
        slots = 0
        for recording in recordings:
            slots |= _bits(recording)
        return cls(run, content_name(data)[:12], slots, live)

    def __str__(self) -> str:
        return f"{self.run}-{self.digest}-{self.slots:064x}{_LIVE if self.live else ''}.gz"

    def may_hold(self, slot: str) -> bool:
        """Never false for a slot that the pack has. A recording's id does for its slot."""
        bits = _bits(slot)
        return self.slots & bits == bits

    @property
    def shared(self) -> PackName:
        """Its name at a URL, where a live draw takes nobody's place."""
        return self._replace(live=False)


def parse_names(files: Iterable[str]) -> list[PackName]:
    """Those of `files` that are packs."""
    found = filter(None, map(_NAME.fullmatch, files))
    return [PackName(each[1], each[2], int(each[3], 16), bool(each[4])) for each in found]


def in_order(names: Iterable[PackName]) -> list[PackName]:
    """Live draws come first, the latest first. Of the others, the first draw stands."""
    every = sorted(set(names))
    live = [name for name in reversed(every) if name.live]
    shared = {name.shared for name in live}
    return [*live, *(name for name in every if not name.live and name not in shared)]


def content_name(data: bytes) -> str:
    return keyed_digest(hashlib.sha256(data).hexdigest()[:20])


def case_folder(case_id: str) -> str:
    """An id may be no name for a file, and may say too much for a bucket's listing."""
    return content_name(case_id.encode("utf-8", "replace"))[:16]


def _bits(slot: str) -> int:
    return 1 << int(slot[:2], 16) | 1 << int(slot[2:4], 16) | 1 << int(slot[4:6], 16)
