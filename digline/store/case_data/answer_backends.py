"""Where a suite shares its approved answers: in the repository, or at a URL."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError
from digline.core.formats import answer_files
from digline.core.records.documents import CaseResult
from digline.store.suite_store import SuiteStore
from digline.system import git
from digline.system.disk import refusing, when_free, write_whole
from digline.system.paths import with_room
from digline.transport.secrets import expand

_AT_ONCE = 64
_TEXTS = "texts"
_PROBE = "writable.txt"
_LONGEST_NAME = 60


def text_name(digest: str) -> str:
    """The file of a text that the model calls of several cases hold, in format 2."""
    return f"{_TEXTS}/{digest}.jsonl"


def _stem_of(case_id: str) -> str:
    """The digest keeps apart ids that a file system would take for the same."""
    return f"{re.sub(r'[^A-Za-z0-9_-]+', '_', case_id)[:40]}-{values.digest(case_id)[:8]}"


class AnswerBackend(Protocol):
    """A folder of one suite's shared files. It raises a refusal when it cannot be reached."""

    def name_of(self, entry: CaseResult) -> str:
        """The file of an entry's answers in format 2."""

    def read(self, name: str) -> bytes | None:
        """None when there is no such file."""

    def write(self, files: Iterable[tuple[str, bytes]]) -> None: ...

    def read_all(self, folder: str) -> dict[str, bytes]:
        """The files in one of its folders, by their paths."""

    def remove(self, name: str) -> None:
        """The file need not be there."""


def backend_of(
    suite_store: SuiteStore, setting: str | None, commit: str | None = None
) -> AnswerBackend | None:
    """What a suite's `answers` setting means. None stands for "local"."""
    if setting == "repository":
        return RepositoryBackend(suite_store, commit)
    return UrlBackend(suite_store, setting) if setting else None


class RepositoryBackend:
    """A file for each case, so that branches which approve different cases never conflict.

    :param commit: Read the files as they were then.
    """

    def __init__(self, suite_store: SuiteStore, commit: str | None = None) -> None:
        self._store = suite_store.store
        self._commit = commit
        self.folder = with_room(suite_store.folder / "answers" / suite_store.stem, _LONGEST_NAME)

    def name_of(self, entry: CaseResult) -> str:
        return f"{_stem_of(entry.id)}.jsonl"

    def readable_path(self, case_id: str) -> Path:
        return self.folder / f"{_stem_of(case_id)}.txt"

    def read(self, name: str) -> bytes | None:
        path = self.folder / name
        if self._commit:
            return git.file_at(self._store.project, self._commit, path)
        with refusing("read", path):
            return path.read_bytes() if path.exists() else None

    def write(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._store.prepare(sharing=True)
        for name, data in files:
            write_whole(self.folder / name, [data])

    def read_all(self, folder: str) -> dict[str, bytes]:
        with refusing("read", self.folder / folder):
            return {str(path): path.read_bytes() for path in self.folder.glob(f"{folder}/*.jsonl")}

    def remove(self, name: str) -> None:
        with refusing("remove", path := self.folder / name):
            when_free(partial(path.unlink, missing_ok=True))

    def unused_files(
        self, readable: Collection[CaseResult], of_format2: Collection[CaseResult]
    ) -> Iterator[Path]:
        """All answers but the `readable` ones of these entries, and those that format 2 wrote."""
        kept = {*map(self.name_of, of_format2), *(self.readable_path(e.id).name for e in readable)}
        for path in self.folder.glob(f"*-{'[0-9a-f]' * 8}.*"):
            if path.suffix in (".jsonl", ".txt") and path.name not in kept:
                yield path
        if unused := {path.stem for path in self.folder.glob(text_name("[0-9a-f]" * 16))}:
            for entry in of_format2:
                unused -= answer_files.digests_in(self.read(self.name_of(entry)) or b"")
        yield from (self.folder / text_name(digest) for digest in unused)


class LocalBackend(RepositoryBackend):
    """For the marks of a suite that shares nothing. Git ignores it, and only its owner reads it."""

    def __init__(self, suite_store: SuiteStore) -> None:
        super().__init__(suite_store)
        self.folder = with_room(suite_store.folder / "local" / suite_store.stem, _LONGEST_NAME)

    def write(self, files: Iterable[tuple[str, bytes]]) -> None:
        self._store.prepare()
        for name, data in files:
            write_whole(self.folder / name, [data], private=True)


class UrlBackend:
    """Files named by their content, so that each branch's baseline keeps finding its own."""

    def __init__(self, suite_store: SuiteStore, url: str) -> None:
        self._url = url
        self._suite = suite_store.suite
        self._folder = f"{suite_store.folder.name}/{suite_store.stem}"

    def name_of(self, entry: CaseResult) -> str:
        return f"{entry.answers_digest}.jsonl"

    @cached_property
    def _opened(self) -> tuple[Any, str]:
        url = expand(self._url, "answers")
        try:
            import fsspec  # type: ignore[import-untyped]

            with self._reaching():
                file_system, root = fsspec.url_to_fs(url)
        except ImportError as exc:
            sentence = (
                f"the answers of {self._suite} are at a URL, which needs fsspec and the package "
                "for its scheme: install digline-harness with the extra [s3], or with [fsspec]"
            )
            raise RefusedError(sentence, cause=exc, loading=True) from None
        return file_system, f"{root.rstrip('/')}/{self._folder}"

    def preflight(self) -> None:
        """Refuse unless a file can be written there."""
        self.write([(_PROBE, b"digline checks with this file that it can write here\n")])

    def read(self, name: str) -> bytes | None:
        file_system, folder = self._opened
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            return bytes(file_system.cat_file(f"{folder}/{name}"))
        return None

    def write(self, files: Iterable[tuple[str, bytes]]) -> None:
        file_system, folder = self._opened
        paths = ((f"{folder}/{name}", data) for name, data in files)
        while batch := dict(itertools.islice(paths, _AT_ONCE)):
            with self._reaching():
                if file_system.async_impl:  # an object store shows an object only when it is whole
                    file_system.pipe(batch)
                else:
                    for path, data in batch.items():
                        _write_whole(file_system, path, data)

    def names(self, folder: str) -> list[str]:
        """The names of the files in one of its folders."""
        file_system, root = self._opened
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            file_system.invalidate_cache(f"{root}/{folder}")  # others may have added to it
            paths = file_system.ls(f"{root}/{folder}", detail=False)
            return [path.rstrip("/").rpartition("/")[2] for path in paths]
        return []

    def read_all(self, folder: str) -> dict[str, bytes]:
        file_system, root = self._opened
        paths = [f"{root}/{folder}/{n}" for n in self.names(folder) if n.endswith(".jsonl")]
        from concurrent.futures import ThreadPoolExecutor

        # `cat` would take the brackets in a variant's name for a pattern.
        with self._reaching(), ThreadPoolExecutor(_AT_ONCE) as pool:
            return dict(zip(paths, map(bytes, pool.map(file_system.cat_file, paths)), strict=True))

    def remove(self, name: str) -> None:
        file_system, folder = self._opened
        with self._reaching(), contextlib.suppress(FileNotFoundError):
            file_system.rm_file(f"{folder}/{name}")

    @contextlib.contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except ImportError:
            raise
        except Exception as exc:  # each file system has exceptions of its own
            sentence = f"the shared answers of {self._suite} cannot be reached"
            raise RefusedError(sentence, cause=exc) from None


def _write_whole(file_system: Any, path: str, data: bytes) -> None:
    """A write that fails leaves what was there, and nothing under the file's name."""
    parent = path.rpartition("/")[0]
    draft = f"{parent}/.{os.urandom(8).hex()}.tmp"
    file_system.makedirs(parent, exist_ok=True)
    try:
        file_system.pipe_file(draft, data)
        file_system.mv(draft, path)
    except BaseException:
        with contextlib.suppress(Exception):
            file_system.rm_file(draft)
        raise
