"""Who asked to see which case in clear, when and why. One local file a tenant, only appended to."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from digline.core import codec
from digline.core.documents import FORMAT, Document
from digline.core.refusal import RefusedError
from digline.store import clock
from digline.store.suite_store import Store, SuiteStore
from digline.system.disk import refusing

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
    with refusing("write", path), open(path, "a+b", opener=_for_the_owner) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * torn + codec.encode(entry))
        file.flush()
        os.fsync(file.fileno())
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


def _for_the_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
