"""What an import has to remember, kept on disk so that its memory does not grow with the logs."""

from __future__ import annotations

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from digline.core.basics.refusal import RefusedError

_TABLES = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE traces (name TEXT PRIMARY KEY);
    CREATE TABLE records (trace TEXT, record TEXT);
    CREATE INDEX by_trace ON records (trace);
    CREATE TABLE numbers (kind TEXT, value TEXT, number INTEGER, PRIMARY KEY (kind, value));
    CREATE INDEX by_number ON numbers (kind, number);
"""


class Scratch:
    """Groups records by trace, in whatever order they come, and numbers distinct values."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._execute = database.execute

    def add(self, trace: str, record: object = None) -> None:
        """Note that `trace` exists, and keep `record` with it."""
        name = json.dumps(trace)
        self._execute("INSERT OR IGNORE INTO traces VALUES (?)", [name])
        if record is not None:
            self._execute("INSERT INTO records VALUES (?, ?)", [name, json.dumps(record)])

    def traces(self) -> Iterator[str]:
        """In the order in which they were first seen."""
        names = self._execute("SELECT name FROM traces ORDER BY rowid")
        return (json.loads(name) for (name,) in names)

    def records(self, trace: str) -> Iterator[Any]:
        query = "SELECT record FROM records WHERE trace = ? ORDER BY rowid"
        return (json.loads(record) for (record,) in self._execute(query, [json.dumps(trace)]))

    def number(self, kind: str, value: str) -> tuple[int, bool]:
        """The number of `value` among those of its `kind`, from 1, and whether it is new."""
        key = [kind, json.dumps(value)]
        query = "SELECT number FROM numbers WHERE kind = ? AND value = ?"
        if known := self._execute(query, key).fetchone():
            return known[0], False
        query = "SELECT coalesce(max(number), 0) + 1 FROM numbers WHERE kind = ?"
        [number] = self._execute(query, [kind]).fetchone()
        self._execute("INSERT INTO numbers VALUES (?, ?, ?)", [*key, number])
        return number, True


@contextlib.contextmanager
def open_scratch() -> Iterator[Scratch]:
    """SQLite's temporary file is its owner's alone, and is gone however the process ends."""
    try:
        with contextlib.closing(sqlite3.connect("")) as database:
            database.executescript(_TABLES)
            yield Scratch(database)
    except sqlite3.OperationalError as exc:
        sentence = "cannot write a temporary file: set TMPDIR to a folder with room for the logs"
        raise RefusedError(sentence, cause=exc) from None
