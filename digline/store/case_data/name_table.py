"""A suite's name table, which gives each name its token. It is local, and never committed."""

from __future__ import annotations

import contextlib
import secrets
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.formats.codec import check_version
from digline.core.lifecycle.projection import TOKEN, Kind, Names
from digline.core.records.documents import FORMAT
from digline.store.suite_store import Store, SuiteStore
from digline.system.disk import refusing

# An erased name leaves its token behind, with no kind and no text, so that it stays taken.
_SCHEMA = (
    "CREATE TABLE names (token TEXT PRIMARY KEY, kind TEXT, text TEXT, UNIQUE (kind, text))",
    "CREATE TABLE identity (token TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT}",
)
_PATIENCE_SECONDS = 60


class Name(NamedTuple):
    """What a token stands for."""

    kind: Kind
    text: str


class NameTable:
    """Maps a kind and a text to a token that is drawn at random."""

    def __init__(self, suite_store: SuiteStore) -> None:
        self.suite_store = suite_store
        self.path = suite_store.folder / "names" / f"{suite_store.stem}.sqlite"

    @contextlib.contextmanager
    def minting(self) -> Iterator[Names]:
        """Hold the table against other threads and processes. New tokens are kept on leaving."""
        with self._transaction() as database:
            yield _OpenNameTable(database)

    def resolve(self, token: str) -> Name | None:
        if not (TOKEN.fullmatch(token) and self.path.exists()):
            return None
        with self._transaction() as database:
            query = "SELECT kind, text FROM names WHERE token = ? AND text IS NOT NULL"
            row = database.execute(query, [token]).fetchone()
        return Name(*row) if row else None

    def edition(self) -> tuple[str, int]:
        """The same for as long as every token that was minted keeps its name."""
        with self._transaction() as database:
            query = "SELECT token, (SELECT count(*) FROM names WHERE kind IS NULL) FROM identity"
            table, erased = database.execute(query).fetchone()
        return table, erased

    def erase(self, token: str) -> None:
        """Forget what `token` stands for. The same name gets a new token if it is met again."""
        with self._transaction() as database:
            database.execute("UPDATE names SET kind = NULL, text = NULL WHERE token = ?", [token])

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        if not self.path.exists():
            self._make_folder()
        try:
            opened = sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS, isolation_level=None)
            with contextlib.closing(opened) as database:
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE")
                self._prepare(database)
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as exc:
            raise RefusedError(f"cannot use the name table {self.path}", cause=exc) from None

    def _make_folder(self) -> None:
        """Its folder is what keeps the table, and SQLite's journal, from other users."""
        self.suite_store.store.prepare()
        with refusing("write", self.path):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _prepare(self, database: sqlite3.Connection) -> None:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        check_version(version, self.path)
        if version == 0:
            for statement in _SCHEMA:
                database.execute(statement)
            database.execute("INSERT INTO identity VALUES (?)", [_draw()])


def look_up(store: Store, token: str) -> tuple[NameTable, Name]:
    """Find `token` in any table, also of a suite whose runs and baseline are gone."""
    for path in sorted(store.root.glob("*/names/*.sqlite")):
        table = NameTable(store.suite(unquote(path.parts[-3]), unquote(path.stem)))
        if name := table.resolve(token):
            return table, name
    raise UsageError(f"the token resolves to nothing in {store.root}: it is unknown, or erased")


def _draw() -> str:
    return secrets.token_urlsafe(16)


class _OpenNameTable:
    """A name table inside one transaction."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._known: dict[Kind, dict[str, str]] = {}
        self.table: str = database.execute("SELECT token FROM identity").fetchone()[0]

    def token(self, kind: Kind, text: str) -> str:
        try:
            return self._known[kind][text]
        except KeyError:
            return self._find(kind, text)

    def _find(self, kind: Kind, text: str) -> str:
        if kind not in self._known:
            query = "SELECT text, token FROM names WHERE kind = ?"
            self._known[kind] = dict(self._database.execute(query, [kind]))
        known = self._known[kind]
        while text not in known:
            token = _draw()
            insert = "INSERT INTO names VALUES (?, ?, ?) ON CONFLICT (token) DO NOTHING"
            if self._database.execute(insert, [token, kind, text]).rowcount:
                known[text] = token
        return known[text]
