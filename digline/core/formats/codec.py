"""Documents to lines of JSON, and back."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import msgspec

from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.documents import FORMAT, CaseResult, Code, Header, Plan, Run, Sample, Text

AnyRecord = Header | Plan | Code | Sample | Text | CaseResult

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
CONFLICT_MARKERS = (b"<<<<<<<", b"|||||||", b"=======", b">>>>>>>")

_name, _check = attrgetter("name"), attrgetter("check")
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(AnyRecord).decode


class _Versioned(msgspec.Struct):
    """Any record, read for its format alone."""

    format: int = FORMAT


def encode(document: object) -> bytes:
    """One line, with its line break. A lone surrogate, which UTF-8 cannot hold, becomes "?"."""
    try:
        return _encode(document) + b"\n"
    except UnicodeEncodeError:
        loose = json.dumps(msgspec.to_builtins(document), ensure_ascii=False)
        tidy = json.loads(loose.encode("utf-8", "replace"))
        return _encode(tidy) + b"\n"


def decode(line: bytes, file: object, number: int) -> AnyRecord:
    """The record on line `number` of `file`."""
    record: AnyRecord = decode_as(_decode, line, file, number)
    if isinstance(record, Header):
        check_format(record.format, file, number)
    return record


def decode_as(decoder: Callable[[bytes], Any], line: bytes, file: object, number: int) -> Any:
    try:
        return decoder(line)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as exc:
        with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            check_version(msgspec.json.decode(line, type=_Versioned).format, file)
        if line.startswith(LFS_POINTER):
            raise lfs_refusal(file) from None
        if line.startswith(CONFLICT_MARKERS):
            raise damage_refusal(file, number, "it holds a merge conflict marker") from None
        raise damage_refusal(file, number, "it is not a digline record", private=str(exc)) from None


def check_format(version: int, file: object, number: int) -> None:
    check_version(version, file)
    if version < 1:
        raise damage_refusal(file, number, "its format version does not exist")


def check_version(version: int, file: object) -> None:
    if version > FORMAT:
        raise RefusedError(
            f"{file} has format version {version}, and this digline reads up to {FORMAT}: "
            "upgrade digline-harness"
        )


def lfs_refusal(file: object) -> UsageError:
    return UsageError(f"{file} is a Git LFS pointer, not the file itself: run `git lfs pull`")


def damage_refusal(file: object, number: int, why: str, private: str | None = None) -> RefusedError:
    return RefusedError(
        f"{file} is damaged at line {number}: {why}. Restore the file, or delete it to start anew",
        private=private,
    )


def dump(run: Run) -> bytes:
    """A projection, or a baseline of format 1: the header, then one line a case, sorted by id."""
    return b"".join([encode(run.header), *(encode(run.cases[id]) for id in sorted(run.cases))])


def load(lines: Iterable[bytes], file: object) -> Run:
    """Read what `dump` wrote, and refuse it unless it is whole."""
    header: Header | None = None
    cases: dict[str, CaseResult] = {}
    number = 1
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        record = decode(line.removeprefix(b"\xef\xbb\xbf"), file, number)
        if header is None and isinstance(record, Header):
            header = record
        elif header is None or not isinstance(record, CaseResult):
            raise damage_refusal(file, number, "one header must come first, and then only cases")
        elif record.id in cases:
            raise damage_refusal(file, number, "a case is there twice")
        else:
            cases[record.id] = require_consistent(record, header, file, number)
    if header is None:
        raise damage_refusal(file, number, "it is empty")
    if len(cases) != header.size:
        raise damage_refusal(
            file, number, f"it has {len(cases)} cases, and its header says {header.size}"
        )
    return Run(header, cases)


def require_consistent(case: CaseResult, header: Header, file: object, number: int) -> CaseResult:
    """`case`, unless its verdicts do not match the checks that it was judged by."""
    if case.state == "judged" or case.verdicts:
        check_verdicts(case, list(map(_name, header.rules.checks)), file, number)
    return case


def check_verdicts(case: CaseResult, shared: list[str], file: object, number: int) -> None:
    """`shared` are the names of the suite's checks."""
    rules = [*shared, *map(_name, case.checks)] if case.checks else shared
    names = list(map(_check, case.verdicts))
    if case.state != "judged":
        fits = not names
    elif case.band:
        fits = len(names) == 1 and names[0] in rules
    else:
        fits = names == rules
    if not fits:
        raise damage_refusal(file, number, "a case's verdicts do not match its checks")
