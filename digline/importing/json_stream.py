"""Reads the records of a JSON file of any size, a few megabytes at a time."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from digline.core.basics.refusal import UsageError
from digline.suites.case_files.chats import is_chat, is_message
from digline.suites.case_files.merge_conflicts import merge_conflict
from digline.suites.case_files.nesting import TOO_DEEP
from digline.system.disk import refusing
from digline.system.files import refuse_lfs_pointer

_CHUNK = 1 << 20
_LARGEST_VALUE = 64_000_000
#: An error this near to the end of what has been read may be a word or an escape that goes on.
_LONGEST_TOKEN = 12
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder(parse_constant=str)
_INCOMPLETE = object()


def read_records(path: Path, wrappers: Collection[str] = ()) -> Iterator[tuple[str, Any]]:
    """Each record after its place. A file holds JSON values, on a line each or not.

    An array stands for its items, unless they are chat messages. An object with one of the keys
    in `wrappers` stands for the items under that key.
    """
    with refusing("read", path), open(path, "rb") as file:
        stream = _JsonStream(file, path, wrappers)
        try:
            while stream.peek():
                yield from stream.records()
        except RecursionError:
            raise UsageError(f"{stream.place}: {TOO_DEEP}") from None


class _JsonStream:
    """Decodes a value in one step when it is small, and else walks into it."""

    def __init__(self, file: BinaryIO, path: Path, wrappers: Collection[str]) -> None:
        self._file, self._path, self._wrappers = file, path, wrappers
        self._decode = codecs.getincrementaldecoder("utf-8-sig")().decode
        self._text = ""
        self._at = 0
        self._line = 1
        self._has_ended = False

    @property
    def place(self) -> str:
        return f"{self._path}, line {self._line}"

    def peek(self) -> str:
        """The next character that is no space. It is empty at the end of the file."""
        while True:
            if len(self._text) - self._at < _CHUNK and not self._has_ended:
                self._read(_CHUNK)
            space = _SPACE.match(self._text, self._at)
            self._move_to(space.end() if space else self._at)
            if self._at < len(self._text) or self._has_ended:
                return self._text[self._at : self._at + 1]

    def records(self) -> Iterator[tuple[str, Any]]:
        """The records in the next value."""
        opening = self.peek()
        place = self.place
        if (value := self._value_in_reach()) is not _INCOMPLETE:
            records = list(self._unwrap(value))
            for number, record in enumerate(records, 1):
                yield f"{place}, record {number}" if len(records) > 1 else place, record
        elif opening == "[":
            yield from self._records_of_large_array(place)
        elif opening == "{":
            yield from self._records_of_large_object(place)
        else:
            yield place, self._value()

    def _unwrap(self, value: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            inner = [item for key, item in value.items() if self._wraps(key, type(item) is list)]
        else:
            inner = [value] if isinstance(value, list) and not is_chat(value) else []
        if not inner:
            yield value
        for items in inner:
            for item in items:
                yield from self._unwrap(item)

    def _wraps(self, key: object, holds_array: bool) -> bool:
        return holds_array and key in self._wrappers

    def _records_of_large_array(self, place: str) -> Iterator[tuple[str, Any]]:
        chat: list[Any] = []
        for _ in self._members("]"):
            for inner_place, record in self.records():
                if chat or is_message(record):
                    chat.append(record)
                else:
                    yield inner_place, record
        if chat:
            yield place, chat

    def _records_of_large_object(self, place: str) -> Iterator[tuple[str, Any]]:
        record, is_wrapper = {}, False
        for _ in self._members("}"):
            if self.peek() != '"':
                raise self._invalid(self._at)
            key = self._value()
            self._expect(":")
            if self._wraps(key, self.peek() == "["):
                is_wrapper = True
                yield from self.records()
            else:
                record[key] = self._value()
        if not is_wrapper:
            yield place, record

    def _members(self, closing: str) -> Iterator[None]:
        """Stops before each member of the array or the object that opens here."""
        self._at += 1
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._at += 1
                yield
        self._expect(closing)

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise self._invalid(self._at)
        self._at += 1

    def _value(self) -> Any:
        self.peek()
        while (value := self._value_in_reach()) is _INCOMPLETE:
            if (size := len(self._text) - self._at) > _LARGEST_VALUE:
                raise UsageError(f"{self.place}: a record is over {_LARGEST_VALUE // 10**6} MB")
            self._read(size)
        return value

    def _value_in_reach(self) -> Any:
        """The next value, unless it goes on beyond what has been read."""
        try:
            value, end = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as exc:
            at_end = exc.pos > len(self._text) - _LONGEST_TOKEN or "Unterminated" in exc.msg
            if at_end and not self._has_ended:
                return _INCOMPLETE
            raise self._invalid(exc.pos, private=exc.msg) from None
        except ValueError:
            raise UsageError(f"{self.place}: a number is too long") from None
        self._move_to(end)
        return value

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._at, position)
        self._at = position

    def _read(self, size: int) -> None:
        data = self._file.read(size)
        if not self._text:
            refuse_lfs_pointer(data, self._path)
        self._has_ended = not data
        self._text, self._at = self._text[self._at :], 0
        try:
            self._text += self._decode(data, self._has_ended)
        except UnicodeDecodeError as exc:
            line = self._line + self._text.count("\n") + exc.object.count(b"\n", 0, exc.start)
            sentence = (
                f"{self._path}, line {line}: this is not UTF-8; unpack it, or save it as that"
            )
            raise UsageError(sentence) from None

    def _invalid(self, position: int, *, private: str | None = None) -> UsageError:
        line = self._line + self._text.count("\n", self._at, position)
        if self._text.startswith("<<<<<<<", position):
            return merge_conflict(self._path, line)
        begun = f", in the value that begins on line {self._line}" if line > self._line else ""
        sentence = f"{self._path}, line {line}: this is not valid JSON{begun}"
        return UsageError(sentence, private=private)
