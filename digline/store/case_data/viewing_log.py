"""Who asked to see which case in clear, when and why. One local file a tenant, only appended to."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec

from digline.core.basics.refusal import RefusedError
from digline.core.formats import codec
from digline.core.records.documents import FORMAT, Document
from digline.store.suite_store import Store, SuiteStore
from digline.system import clock
from digline.system.disk import append_line, refusing

_FILE = "disclosures.jsonl"


class Viewing(Document, frozen=True):
    """One entry of the log.

    `token` is the case's, so that erasing a name also takes it out of the log.
    """

    format: int
    at: str
    reader: str
    tenant: str
    suite: str
    run: str
    token: str
    reason: str


def log_viewing(
    suite_store: SuiteStore, *, reader: str, run: str, token: str, reason: str
) -> Viewing:
    """Return only when the entry is on the disk."""
    entry = Viewing(
        FORMAT, clock.now(), reader, suite_store.tenant, suite_store.suite, run, token, reason
    )
    path = suite_store.folder / _FILE
    suite_store.store.prepare()
    append_line(path, codec.encode(entry))
    return entry


def viewings(store: Store) -> Iterator[Viewing | RefusedError]:
    """Each tenant's entries, oldest first. A line that cannot be read hides no other."""
    for path in sorted(store.root.glob(f"*/{_FILE}")):
        with refusing("read", path), path.open("rb") as file:
            yield from (_entry(line, path, number) for number, line in enumerate(file, 1))


def _entry(line: bytes, path: Path, number: int) -> Viewing | RefusedError:
    try:
        entry = msgspec.json.decode(line, type=Viewing)
        codec.check_version(entry.format, f"line {number} of {path}")
    except RefusedError as exc:
        return exc
    except (msgspec.DecodeError, UnicodeDecodeError):
        return RefusedError(f"line {number} of {path} is damaged")
    return entry
