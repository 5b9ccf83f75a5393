"""The files that say what a suite's promotions approved: its indexes, and its promoted packs."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from digline.core.basics.refusal import RefusedError
from digline.core.formats.packs import Pack, load_pack
from digline.core.formats.promotion_index import Index, Version, join_indexes, load_index
from digline.core.records.documents import Artifact
from digline.store.case_data.answer_backends import UrlBackend
from digline.store.recordings.pack_names import content_name
from digline.store.suite_store import SuiteStore
from digline.system import git
from digline.system.disk import refusing
from digline.system.paths import with_room

_INDEX, _SUFFIX = "index-", ".xz"


class ReadIndexes(NamedTuple):
    """What a suite's index `files` say together, and why one of them could not be read."""

    versions: dict[str, list[Version]]
    artifacts: tuple[Artifact, ...]
    files: list[Path]
    refusal: RefusedError | None = None


def pack_file(name: str) -> str:
    """The file name of a pack. An index is no reason to leave the folder."""
    return f"{name if name.isalnum() else 'invalid'}{_SUFFIX}"


class PromotedFiles:
    """Git has the indexes of a suite that shares its answers. The packs are where those are.

    :param answers: The suite's setting. None stands for "local", which has no packs.
    :param commit: Read the files as they were then.
    """

    def __init__(self, suite_store: SuiteStore, answers: str | None, commit: str | None = None):
        self._project = suite_store.store.project
        self._commit = commit if answers else None
        suite = suite_store.folder / ("answers" if answers else "local") / suite_store.stem
        self.folder = with_room(suite / "promoted", 40)
        is_url = answers not in (None, "repository")
        self.url = UrlBackend(suite_store, answers) if answers and is_url else None

    def indexes(self) -> ReadIndexes:
        listed = self.folder.glob(f"{_INDEX}*{_SUFFIX}")
        every = git.files_at(self._project, self._commit, self.folder) if self._commit else listed
        files = sorted(path for path in every if path.name.startswith(_INDEX))
        read: list[Index] = []
        refusal = None
        for path in files:
            try:
                read.append(load_index(self._read(path) or b"", path))
            except RefusedError as exc:
                refusal = exc
        artifacts = max(read, key=lambda index: index.run).artifacts if read else ()
        return ReadIndexes(join_indexes(read), artifacts, files, refusal)

    def index_path(self, data: bytes) -> Path:
        return self.folder / f"{_INDEX}{content_name(data)}{_SUFFIX}"

    def pack_path(self, name: str) -> Path:
        """A pack's file in the repository."""
        return self.folder / pack_file(name)

    def pack_files(self) -> set[str]:
        """The file name of each pack in the repository."""
        try:
            names = os.listdir(self.folder)
        except OSError:
            return set()
        return {name for name in names if name.endswith(_SUFFIX) and not name.startswith(_INDEX)}

    def pack_paths(self) -> set[Path]:
        return {self.folder / name for name in self.pack_files()}

    def name_at_url(self, name: str) -> str:
        return f"promoted/{pack_file(name)}"

    def read_pack(self, name: str) -> bytes | None:
        """None when it is missing. A URL that is out of reach raises a refusal."""
        if self.url and (data := self.url.read(self.name_at_url(name))) is not None:
            return data
        # A branch from before the suite moved to a URL brings its packs in the repository.
        return self._read(self.pack_path(name))

    def load_pack(self, name: str, data: bytes, *, verify: bool) -> Pack:
        """:param verify: Refuse an edited pack too, which takes the key that it was named with."""
        file = os.path.join(self.folder, pack_file(name))
        pack = load_pack(data, file)
        if verify and content_name(data) != name:
            raise RefusedError(f"{file} was edited")
        return pack

    def find_text(self, digest: str) -> str | None:
        """The long text with this digest, from any pack in the repository that has it."""
        for file in () if self.url else self.pack_files():
            with contextlib.suppress(RefusedError):  # its own case will say what is wrong
                texts = load_pack(self._read(self.folder / file) or b"", file).texts
                if digest in texts:
                    return texts[digest]
        return None

    def _read(self, path: Path) -> bytes | None:
        if self._commit:
            return git.file_at(self._project, self._commit, path)
        with refusing("read", path), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return path.read_bytes()
        return None
