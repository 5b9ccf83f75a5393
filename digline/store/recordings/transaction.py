"""Changes many files so that the ones before it stay whole until one step decides."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from types import TracebackType

from digline.system.disk import refusing, when_free, write_draft, write_whole


class Transaction:
    """Everything is written first, so `commit` needs no room: it only renames and removes.

    Leaving it without a commit takes back what was written. After kill -9 that stays, unused.
    """

    def __init__(self) -> None:
        self._added: list[Path] = []
        self._drafts: list[tuple[Path, Path]] = []
        self._removed: list[Path] = []

    def __enter__(self) -> Transaction:
        return self

    def add(self, path: Path, data: bytes) -> None:
        """Write a file that is named by its content, and that nothing names yet."""
        with refusing("read", path):
            found = path.read_bytes() if path.exists() else None
        if found is None:
            self._added.append(path)
        if found != data:
            write_whole(path, [data])

    def replace(self, path: Path, chunks: Iterable[bytes], *, durable: bool = True) -> None:
        """Have the commit put a file in place, after those that were given before it."""
        self._drafts.append((write_draft(path, chunks, durable=durable), path))

    def remove(self, paths: Iterable[Path]) -> None:
        """Have the commit remove these, when all else is in place."""
        self._removed += paths

    @property
    def is_empty(self) -> bool:
        return not (self._added or self._drafts or self._removed)

    def commit(self, *, deciding: Path) -> None:
        """Until the file `deciding` is in place, a failure takes back the new ones before it."""
        paths = [path for _, path in self._drafts]
        last_undone = paths.index(deciding) if deciding in paths else 0
        with _without_interrupts():
            for place, (draft, path) in enumerate(self._drafts):
                is_new = not path.exists()
                with refusing("write", path):
                    when_free(partial(draft.replace, path))
                if place >= last_undone:
                    self._added.clear()
                elif is_new:
                    self._added.append(path)
            self._added.clear()
            for path in self._removed:
                with refusing("remove", path):
                    when_free(partial(path.unlink, missing_ok=True))

    def __exit__(
        self, kind: object, exception: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with _without_interrupts():
            for path in (*(draft for draft, _ in self._drafts), *reversed(self._added)):
                with contextlib.suppress(OSError):
                    path.unlink(missing_ok=True)


@contextlib.contextmanager
def _without_interrupts() -> Iterator[None]:
    """Ctrl-C comes too late: what it would stop is over in a moment, and is then reported."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL if before is None else before)
