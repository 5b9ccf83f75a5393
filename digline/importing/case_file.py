"""The JSON Lines file that an import adds cases to."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from digline.core.basics.refusal import RefusedError, UsageError
from digline.importing.json_stream import read_records
from digline.importing.traces import case_id_of
from digline.suites.case_files.loading import are_flat
from digline.system.disk import refusing, write_whole

_CHUNK = 1 << 20


class CaseFile:
    """Keeps every byte that it has, and gains all of the new cases or none."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".jsonl", ".ndjson"):
            raise UsageError(f"{path}: cases are imported into a file that ends in .jsonl")
        self._path = path
        self._version = self._read_version()

    def case_ids(self) -> Iterator[str]:
        """The ids that it has, and those that its imported cases had before any renaming."""
        for place, entry in read_records(self._path) if self._version else ():
            # A flat row is read another way once a case with vars stands beside it.
            if not isinstance(entry, dict) or are_flat([entry], {}, has_user="goal" in entry):
                raise UsageError(
                    f"{place}: this is not a case with its inputs under vars; import into a file "
                    "of its own, since a suite can name several"
                )
            yield str(entry.get("id"))
            metadata = entry.get("metadata")
            if isinstance(metadata, dict) and isinstance(metadata.get("trace_id"), str):
                yield case_id_of(metadata["trace_id"])

    def append(self, cases: Iterator[dict[str, Any]]) -> None:
        if (first := next(cases, None)) is None:
            return
        with refusing("write", self._path):
            target = self._path.resolve()
            mode = target.stat().st_mode if self._version else None
            write_whole(target, self._content(itertools.chain([first], cases)))
            if mode is not None:
                target.chmod(mode)

    def _content(self, cases: Iterable[dict[str, Any]]) -> Iterator[bytes]:
        chunk = b""
        if self._version:
            with open(self._path, "rb") as file:
                while more := file.read(_CHUNK):
                    yield (chunk := more)
        ending = b"\r\n" if b"\r\n" in chunk else b"\n"
        if chunk and not chunk.endswith(b"\n"):
            yield ending
        for case in cases:
            # Half of a surrogate pair is written as JSON's own escape.
            yield json.dumps(case, ensure_ascii=False).encode("utf-8", "backslashreplace") + ending
        if self._read_version() != self._version:
            raise RefusedError(f"{self._path} changed during the import: import again")

    def _read_version(self) -> tuple[int, int] | None:
        with refusing("read", self._path):
            status = self._path.stat() if self._path.exists() else None
        return (status.st_mtime_ns, status.st_size) if status else None
