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
from digline.store.shelf import Shelf, Store
from digline.system.disk import refusing

_FILE = "disclosures.jsonl"


class Disclosed(Document, frozen=True):
    """`token` is the case's, so that erasing a name also takes it out of the log."""

    format: int
    at: str
    reader: str
    tenant: str
    suite: str
    run: str
    token: str
    reason: str


def log_disclosure(shelf: Shelf, *, reader: str, run: str, token: str, reason: str) -> Disclosed:
    """Return only when the entry is on the disk."""
    entry = Disclosed(FORMAT, clock.now(), reader, shelf.tenant, shelf.suite, run, token, reason)
    path = shelf.folder / _FILE
    shelf.store.prepare()
    with refusing("write", path), open(path, "a+b", opener=_for_the_owner) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * torn + codec.encode(entry))
        file.flush()
        os.fsync(file.fileno())
    return entry


def disclosures(store: Store) -> Iterator[Disclosed | RefusedError]:
    """Each tenant's entries, oldest first. A line that cannot be read hides no other."""
    for path in sorted(store.root.glob(f"*/{_FILE}")):
        with refusing("read", path), path.open("rb") as file:
            yield from (_entry(line, path, number) for number, line in enumerate(file, 1))


def _entry(line: bytes, path: Path, number: int) -> Disclosed | RefusedError:
    try:
        entry = msgspec.json.decode(line, type=Disclosed)
        codec.check_version(entry.format, f"line {number} of {path}")
    except RefusedError as exc:
        return exc
    except (msgspec.DecodeError, UnicodeDecodeError):
        return RefusedError(f"line {number} of {path} is damaged")
    return entry


def _for_the_owner(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
