"""The recordings on this machine: a folder for each case, of packs that are never rewritten."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.formats.compression import compress
from digline.core.formats.packs import Pack, load_pack
from digline.core.formats.shared_texts import call_with_digests
from digline.core.records.documents import FORMAT
from digline.core.records.model_calls import ModelCall
from digline.store.recordings.pack_names import PackName, case_folder, in_order, parse_names
from digline.system.disk import refusing, write_whole


def pack_calls(run: str, calls: Iterable[ModelCall]) -> Pack:
    texts: dict[str, str] = {}
    fresh = (replace(call, replayed=None, age=0) for call in calls)
    short = tuple(call_with_digests(call, texts.__setitem__) for call in fresh)
    return Pack(run, FORMAT, short, texts=texts)


def find_calls(
    recordings: Iterable[str], names: Iterable[PackName], load: Callable[[PackName], Pack | None]
) -> Iterator[ModelCall]:
    """The calls that have these ids, each once, from the packs that can be read."""
    wanted = set(recordings)
    for name in names:
        if any(map(name.may_hold, wanted)):
            with contextlib.suppress(RefusedError):
                pack = load(name)
                for call in pack.calls if pack else ():
                    if pack and call.recording in wanted:
                        yield pack.whole_call(call)
                        wanted.remove(call.recording)


class CaseFolder:
    """One case's packs. Any number of processes may add to it at once."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, suite_folder: Path, case_id: str) -> CaseFolder:
        return cls(suite_folder / case_folder(case_id))

    @classmethod
    def every(cls, suite_folder: Path) -> list[CaseFolder]:
        return [cls(path) for path in suite_folder.glob("*") if path.is_dir()]

    def names(self) -> list[PackName]:
        try:
            return in_order(parse_names(os.listdir(self.path)))
        except OSError:
            return []

    def read(self, name: PackName) -> bytes | None:
        """None when it has gone, as into a larger pack."""
        path = self.path / str(name)
        with refusing("read", path), contextlib.suppress(FileNotFoundError):
            return path.read_bytes()
        return None

    def load(self, name: PackName) -> Pack | None:
        data = self.read(name)
        return None if data is None else load_pack(data, self.path / str(name))

    def write(self, name: PackName, data: bytes) -> None:
        """A crash of the machine may tear it, which its checksum shows."""
        write_whole(self.path / str(name), [data], private=True, durable=False)

    def add(self, pack: Pack, *, live: bool = False) -> PackName:
        data = compress(pack)
        name = PackName.of(pack.run, data, pack.recordings(), live=live)
        self.write(name, data)
        return name

    def remove(self, name: PackName) -> None:
        with contextlib.suppress(OSError):  # one that stays does no harm
            (self.path / str(name)).unlink()

    def find(self, recordings: Iterable[str]) -> Iterator[ModelCall]:
        """The calls that have these ids, each once. A damaged pack has none."""
        return find_calls(recordings, self.names(), self.load)

    def add_missing(self, run: str, calls: Sequence[ModelCall], *, live: bool = False) -> None:
        """Store those of `calls` that are recordings, and are not here yet."""
        missing = {call.recording: call for call in calls if call.recording and call.reply}
        for call in self.find(list(missing)):
            del missing[str(call.recording)]
        if missing:
            self.add(pack_calls(run, missing.values()), live=live)
