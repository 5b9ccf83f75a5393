"""What the process that calls a suite tells the one that stores and gates it."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator

import msgspec

from digline.core import codec
from digline.core.documents import CaseResult, Code, Header, Plan, Record, Sample
from digline.core.refusal import Failure


class Opened(Record, frozen=True, tag="opened"):
    """A suite is about to run.

    `header` and `plan` describe it as it is now. The run with the key `stored` is used in place
    of a new one, and is added to when `resumed`.
    """

    header: Header
    plan: Plan
    calls: int
    judge_calls: int
    stored: str | None = None
    resumed: bool = False


class Masked(Record, frozen=True, tag="masked"):
    """pytest showed a case green that was not."""

    case: str


class Stopped(Record, frozen=True, tag="stopped"):
    failure: Failure


class Note(Record, frozen=True, tag="note"):
    """Advice for the summary."""

    text: str


class Collected(Record, frozen=True, tag="collected"):
    """The suites that exist, by tenant and name, and the files that were collected or skipped."""

    declared: tuple[tuple[str, str], ...]
    whole: tuple[str, ...]
    skipped: tuple[str, ...]


Message = Opened | Sample | CaseResult | Code | Masked | Stopped | Note | Collected

#: Takes the node id of a suite, and a message about it.
Send = Callable[[str, Message], None]

_decode = msgspec.json.Decoder(tuple[str, Message]).decode


class Outbox:
    """Holds a worker's messages until the next report leaves for the controller."""

    def __init__(self) -> None:
        self._lines: list[bytes] = []

    def send(self, suite: str, message: Message) -> None:
        self._lines.append(codec.encode((suite, message)))

    def pack(self) -> str | None:
        """Empty the outbox into one ASCII string. Other threads may be adding to it."""
        lines = self._lines[:]
        del self._lines[: len(lines)]
        return base64.b64encode(b"".join(lines)).decode("ascii") or None


def unpack(parcel: str) -> Iterator[tuple[str, Message]]:
    return map(_decode, base64.b64decode(parcel).splitlines())
