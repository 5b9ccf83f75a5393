"""A run on disk: a header, the plan, samples and cases as they finish, and a closing header.

A later line about the same case or sample replaces an earlier one, but a sample's line that has
only grades adds them. A last line with no line break was torn by a crash, and is ignored. The long
texts of model calls stand on lines of their own, once, before the first sample that has them.
A run holds the calls that it paid for. Of one that it replayed, it has the recording's id.
"""

from __future__ import annotations

import contextlib
import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec.structs import replace

from digline.core.basics.refusal import os_refusal
from digline.core.formats import codec
from digline.core.formats.codec import AnyRecord
from digline.core.formats.packs import as_pointer, is_pointer
from digline.core.formats.shared_texts import (
    Requests,
    has_calls,
    with_digests,
    with_each_call,
    with_texts,
)
from digline.core.lifecycle.closing import add_totals
from digline.core.records.documents import CaseResult, Code, Header, Plan, Run, Sample, Text
from digline.core.records.samples.recording_ids import calls_in
from digline.core.records.samples.sample_parts import join_parts
from digline.core.records.verdicts import Tally
from digline.store.run_files.run_lock import RunLock, is_locked
from digline.system.disk import refusing

_SAMPLE = b'{"type":"sample",'
_TEXT = b'{"type":"text","digest":"'
_HEADER = b'{"type":"header",'
_RECORDING = re.compile(rb'"recording":"([0-9a-f]+)"')
_BLOCK = 64_000
_NOTHING = msgspec.Raw()
_TAIL = 256_000
#: A writer remembers this many of the texts that it wrote, and may write an older one again.
_MOST_REMEMBERED = 20_000


class _Owner(msgspec.Struct):
    """A part of a sample, read without parsing its answer."""

    case: str
    index: int
    response: msgspec.Raw = _NOTHING
    failure: msgspec.Raw = _NOTHING


_decode_owner = msgspec.json.Decoder(_Owner).decode


class _Index(NamedTuple):
    """The number and the offset of the lines of samples, and each text's offset.

    Samples are listed by the start of their lines, up to the case's id, so none is decoded.
    """

    samples: dict[bytes, list[tuple[int, int]]]
    texts: dict[str, int]


#: Gives a case's samples the texts of the calls that they replayed.
Follow = Callable[[str, dict[int, Sample], Requests], dict[int, Sample]]


class RunFile:
    """Reads a run without ever holding more than one of its answers.

    :param pointers: Gives the `Follow` of a run that is in a store.
    """

    def __init__(self, path: Path, pointers: Callable[[Header], Follow] | None = None) -> None:
        self.path = path
        self._pointers = pointers

    def _lines(self) -> Iterator[tuple[int, bytes]]:
        """Each whole line, with its number."""
        return enumerate(chain.from_iterable(self._blocks()), 1)

    def _blocks(self) -> Iterator[list[bytes]]:
        with refusing("read", self.path), self.path.open("rb", _BLOCK) as file:
            while lines := file.readlines(_BLOCK):
                if not lines[-1].endswith(b"\n"):
                    yield lines[:-1]
                    return
                yield lines

    def records(self, *, samples: bool = True) -> Iterator[tuple[int, AnyRecord]]:
        """Each record, with its line number. A sample has its texts in it."""
        texts: dict[str, int] = {}
        offset = 0
        with refusing("read", self.path), self.path.open("rb") as file:
            for number, line in self._lines():
                if line.startswith(_TEXT):
                    texts[_digest_on(line)] = offset
                elif samples or not line.startswith(_SAMPLE):
                    record = codec.decode(line, self.path, number)
                    if isinstance(record, Sample):
                        record = self._with_texts(record, number, file, texts)
                    yield number, record
                offset += len(line)

    def _with_texts(
        self,
        sample: Sample,
        number: int,
        file: BinaryIO,
        offsets: Mapping[str, int],
        requests: Requests = None,
    ) -> Sample:
        def find(digest: str) -> str:
            if digest in offsets:
                file.seek(offsets[digest])
                if isinstance(record := codec.decode(file.readline(), self.path, number), Text):
                    return record.text
            raise codec.damage_refusal(self.path, number, "a text of its model calls is missing")

        return with_texts(sample, find, requests)

    def read(self) -> Run:
        """The run's results."""
        header: Header | None = None
        cases: dict[str, CaseResult] = {}
        checks: list[str] = []
        number = closed_at = 0
        for number, line in self._lines():
            if line.startswith((_SAMPLE, _TEXT)):
                continue
            record = codec.decode(line, self.path, number)
            if isinstance(record, CaseResult) and record.id in cases:
                codec.check_verdicts(record, checks, self.path, number)
                cases[record.id] = record
            elif isinstance(record, Header):
                if header and (header.key, header.rules) != (record.key, record.rules):
                    raise codec.damage_refusal(self.path, number, "its headers disagree")
                header, closed_at = record, number
                checks = [rule.name for rule in header.rules.checks]
            elif header is None:
                raise codec.damage_refusal(self.path, number, "a header must come first")
            elif isinstance(record, Plan):
                cases = {
                    c.id: codec.require_consistent(c, header, self.path, number)
                    for c in record.cases
                }
            elif isinstance(record, CaseResult):
                raise codec.damage_refusal(self.path, number, "the case is not in the run's plan")
        if header is None or len(cases) != header.size:
            raise codec.damage_refusal(
                self.path, max(number, 1), "its header or its plan is missing"
            )
        if header.finished_at and closed_at == number:
            return Run(header, cases)
        reopened = replace(header, finished_at=None, summary=None, stopped=None, aggregates=())
        reopened = replace(reopened, running=is_locked(self.path))
        return add_totals(Run(reopened, cases), self.tally())

    def header(self) -> Header:
        """The closing header, read from the end of the file. An unfinished run is read whole."""
        with refusing("read", self.path), self.path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
            tail = file.read()
        last = tail[tail.rfind(b"\n", 0, -1) + 1 :]
        if last.startswith(_HEADER) and last.endswith(b"\n"):
            try:
                return msgspec.json.decode(last, type=Header)
            except (msgspec.DecodeError, UnicodeDecodeError):
                pass  # reading it all gives the refusal its line number
        return self.read().header

    def first_header(self) -> Header:
        """The header that the run began with, which is quick to read even if it is unfinished."""
        for _, record in self.records(samples=False):
            if isinstance(record, Header):
                return record
        raise codec.damage_refusal(self.path, 1, "its header is missing")

    def plan(self) -> Plan:
        for _, record in self.records(samples=False):
            if isinstance(record, Plan):
                return record
        raise codec.damage_refusal(self.path, 2, "its plan is missing")

    def size(self) -> int:
        with refusing("read", self.path):
            return self.path.stat().st_size

    def code(self) -> dict[str, str]:
        records = (record for _, record in self.records(samples=False) if isinstance(record, Code))
        return {path: digest for record in records for path, digest in record.files.items()}

    def definitions(self) -> dict[str, dict[str, str]]:
        records = (record for _, record in self.records(samples=False) if isinstance(record, Code))
        return {path: each for record in records for path, each in record.definitions.items()}

    def check(self) -> None:
        """Refuse a file with any damaged line, which `samples` finds only in the case it reads."""
        for _ in self.records():
            pass

    def tally(self) -> Tally:
        tally = Tally()
        for number, line in self._lines():
            if isinstance(record := codec.decode(line, self.path, number), Sample):
                tally.add(record)
        return tally

    def samples(self, case_id: str, requests: Requests = None) -> dict[int, Sample]:
        """The planned and the confirming samples of one case, by index."""
        every = self.all_samples(case_id, requests)
        return {index: each for index, each in every.items() if index >= 0}

    def all_samples(self, case_id: str, requests: Requests = None) -> dict[int, Sample]:
        """The same, after a reference that the run drew and the grades against that."""
        found: dict[int, Sample] = {}
        start = _SAMPLE + b'"case":' + codec.encode(case_id).rstrip()
        with refusing("read", self.path), self.path.open("rb") as file:
            for number, offset in self._index.samples.get(start, ()):
                file.seek(offset)
                if isinstance(record := codec.decode(file.readline(), self.path, number), Sample):
                    part = self._with_texts(record, number, file, self._index.texts, requests)
                    found[part.index] = join_parts(found.get(part.index), part)
        found = dict(sorted(found.items()))
        refers = any(is_pointer(call) for each in found.values() for call in calls_in(each))
        return self._follow(case_id, found, requests) if refers and self._follow else found

    @cached_property
    def _follow(self) -> Follow | None:
        return self._pointers(self.first_header()) if self._pointers else None

    def recordings(self) -> Iterator[tuple[str, str]]:
        """The case and the id of each recording that the run names. Damage hides no other line."""
        for _, line in self._lines():
            if line.startswith(_SAMPLE) and (ids := _RECORDING.findall(line)):
                with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                    case = _decode_owner(line).case
                    yield from ((case, id.decode()) for id in ids)

    def count_answers(self) -> Counter[str]:
        """How many samples of each case got an answer. A part that has only grades is no news."""
        answered: dict[tuple[str, int], bool] = {}
        for number, line in self._lines():
            if line.startswith(_SAMPLE) and (b'"response":' in line or b'"failure":' in line):
                part = self._owner(line, number)
                if part.index >= 0 and not (part.response is part.failure is _NOTHING):
                    answered[part.case, part.index] = part.response is not _NOTHING
        return Counter(case for (case, _), there in answered.items() if there)

    def _owner(self, line: bytes, number: int) -> _Owner:
        try:
            return _decode_owner(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise codec.damage_refusal(self.path, number, "it is not a digline record") from None

    @cached_property
    def _index(self) -> _Index:
        index = _Index(defaultdict(list), {})
        offset = 0
        for number, line in self._lines():
            if line.startswith(_SAMPLE):
                if (end := line.find(b',"index":')) < 0:
                    raise codec.damage_refusal(self.path, number, "it is not a digline record")
                index.samples[line[:end]].append((number, offset))
            elif line.startswith(_TEXT):
                index.texts[_digest_on(line)] = offset
            offset += len(line)
        return index


def _digest_on(line: bytes) -> str:
    return line[len(_TEXT) : line.find(b'"', len(_TEXT))].decode("ascii", "replace")


class RunWriter:
    """Appends to a run. Nothing is buffered, so a killed process loses one line at most.

    The run is locked until `close`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = RunLock(path)
        self._texts: set[str] = set()
        with refusing("write", path):
            with path.open("rb") as existing:
                whole = sum(len(line) for line in existing if line.endswith(b"\n"))
            self._file = io.FileIO(path, "a")
            self._file.truncate(whole)

    def append(self, record: AnyRecord) -> None:
        texts: dict[str, str] = {}
        if isinstance(record, Sample) and has_calls(record):
            record = with_digests(with_each_call(record, as_pointer), texts.__setitem__)
        data = self._new_lines(texts) + codec.encode(record) if texts else codec.encode(record)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as exc:
            raise os_refusal("write", self.path, exc) from None

    def _new_lines(self, texts: Mapping[str, str]) -> bytes:
        """Of the texts that the file does not have yet."""
        if len(self._texts) >= _MOST_REMEMBERED:
            self._texts.clear()
        new = [Text(digest, text) for digest, text in texts.items() if digest not in self._texts]
        self._texts.update(texts)
        return b"".join(map(codec.encode, new))

    def close(self) -> None:
        self._file.close()
        self._lock.release()
