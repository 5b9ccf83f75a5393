"""What the process that calls a suite tells the one that stores and gates it."""

from __future__ import annotations

import base64
from collections.abc import Iterator

import msgspec

from digline.core.formats import codec
from digline.core.records.documents import Document, Record
from digline.runs.suite_run import Event, Opening


class Opened(Record, frozen=True, tag="opened"):
    """A suite that is about to run, with the calls that it plans to the target and to judges.

    `project` is the folder of its store. Like every path in a message, it is from the rootdir.
    """

    opening: Opening
    calls: tuple[int, int]
    project: str


class Declared(Document, frozen=True):
    """A suite that was collected. `hidden` cases were asked for, and pytest deselected them."""

    project: str
    tenant: str
    name: str
    file: str
    hidden: int = 0


class Collected(Record, frozen=True, tag="collected"):
    """The suites that exist, and the files that were collected whole or were skipped."""

    declared: tuple[Declared, ...] = ()
    whole: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()


Message = Opened | Collected | Event

_decode = msgspec.json.Decoder(tuple[str, Message]).decode


class Outbox:
    """Holds a worker's messages until the next report leaves for the controller."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []

    def receive(self, node_id: str, message: Message) -> None:
        self._lines.append(codec.encode((node_id, message)))

    def pack(self) -> str | None:
        """Empty the outbox into one ASCII string. Other threads may be adding to it."""
        lines = self._lines[:]
        del self._lines[: len(lines)]
        return base64.b64encode(b"".join(lines)).decode("ascii") or None


def unpack(parcel: str) -> Iterator[tuple[str, Message]]:
    return map(_decode, base64.b64decode(parcel).splitlines())
