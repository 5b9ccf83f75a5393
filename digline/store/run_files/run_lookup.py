"""Reads one thing from a run's file without parsing the rest."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, TypeVar

import msgspec

from digline.core.basics.refusal import RefusedError
from digline.core.formats import codec
from digline.core.records.documents import CaseResult, Code, Header
from digline.store.run_files.run_file import RunFile
from digline.system.disk import refusing

Shape = TypeVar("Shape", bound=msgspec.Struct)

_BLOCK = 128_000


def answered_samples(file: RunFile, shape: type[Shape]) -> Iterator[Shape]:
    """Each sample that may have an answer, read for the few fields that `shape` has."""
    decode = msgspec.json.Decoder(shape).decode
    with refusing("read", file.path), file.path.open("rb", _BLOCK) as lines:
        for number, line in enumerate(lines, 1):
            answered = line.startswith(b'{"type":"sample",') and b'"response":' in line
            if answered and line.endswith(b"\n"):
                try:
                    yield decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    raise codec.damage_refusal(
                        file.path, number, "it is not a digline record"
                    ) from None


def first_code(file: RunFile) -> dict[str, str]:
    """The digests of the files that a run had loaded at its start, which follow its plan."""
    with refusing("read", file.path), file.path.open("rb") as lines:
        third = next(islice(lines, 2, None), b"")
    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(third, type=Code).files
    return {}


def find_case(file: RunFile, header: Header, case_id: str) -> CaseResult | None:
    """A case's result, which is on the last line about it, or else in the plan."""
    start = b'\n{"type":"case","id":' + codec.encode(case_id).rstrip() + b","
    with refusing("read", file.path), file.path.open("rb") as opened:
        line = _last_line(opened, start)
    if line is None:
        return next((case for case in file.plan().cases if case.id == case_id), None)
    try:
        return codec.require_consistent(
            msgspec.json.decode(line, type=CaseResult), header, file.path, 0
        )
    except (msgspec.DecodeError, UnicodeDecodeError, RefusedError):
        return file.read().cases.get(case_id)  # which gives the refusal its line number


def _last_line(file: BinaryIO, start: bytes) -> bytes | None:
    """The last whole line that begins as `start` does after its line break."""
    end = file.seek(0, os.SEEK_END)
    while end > 0:
        at = file.seek(max(end - _BLOCK, 0))
        found = file.read(end - at + len(start) - 1).rfind(start)
        if found < 0:
            end = at
            continue
        file.seek(at + found + 1)
        if (line := file.readline()).endswith(b"\n"):
            return line
        end = at + found
    return None
