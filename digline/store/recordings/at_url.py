"""The recordings that a team shares at a URL, as they are paid for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from digline.core.formats.packs import Pack, load_pack
from digline.core.records.model_calls import ModelCall
from digline.store.case_data.answer_backends import UrlBackend
from digline.store.recordings.local import CaseFolder, find_calls
from digline.store.recordings.pack_names import PackName, parse_names


class SharedFolder:
    """The twin at a URL of a `local` case's folder. Each method may raise a refusal."""

    def __init__(self, url: UrlBackend, local: CaseFolder) -> None:
        self._url = url
        self._local = local
        self._folder = f"recordings/{local.path.name}"

    def names(self) -> list[PackName]:
        return [name for name in parse_names(self._url.names(self._folder)) if not name.live]

    def read(self, name: PackName) -> bytes | None:
        return self._url.read(f"{self._folder}/{name}")

    def find(self, recordings: Iterable[str]) -> Iterator[ModelCall]:
        """The calls that have these ids, each once. A damaged pack has none."""
        return find_calls(recordings, self.names(), self._load)

    def _load(self, name: PackName) -> Pack | None:
        data = self.read(name)
        return None if data is None else load_pack(data, name)

    def upload(self) -> None:
        """Add the local packs that are not there, also those that an earlier run could not."""
        there = set(self.names())
        missing = (name for name in self._local.names() if name.shared not in there)
        files = ((f"{self._folder}/{name.shared}", self._local.read(name)) for name in missing)
        self._url.write((path, data) for path, data in files if data)
