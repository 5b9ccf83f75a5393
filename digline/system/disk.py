"""Writing files so that a crash leaves them whole."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from digline.core.basics.refusal import os_refusal

#: Seconds that another program gets to close a file.
_PATIENCE = 5.0


@contextlib.contextmanager
def refusing(action: str, path: Path) -> Iterator[None]:
    """Turn an OSError into a refusal that names `path`."""
    try:
        yield
    except OSError as exc:
        raise os_refusal(action, path, exc) from None


def write_whole(
    path: Path, chunks: Iterable[bytes], *, private: bool = False, durable: bool = True
) -> None:
    """Replace `path` in one step. See `write_draft` for the options."""
    draft = write_draft(path, chunks, private=private, durable=durable)
    with refusing("write", path):
        try:
            when_free(partial(draft.replace, path))
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def write_draft(
    path: Path, chunks: Iterable[bytes], *, private: bool = False, durable: bool = True
) -> Path:
    """A new file beside `path`, to be renamed to it.

    :param private: Its owner alone can read it.
    :param durable: It outlasts a crash of the machine, and not only of the process.
    """
    draft = path.with_name(f".{os.getpid()}-{os.urandom(4).hex()}.tmp")
    with refusing("write", path):
        path.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
        try:
            mode = 0o600 if private else 0o666
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.writelines(chunks)
                file.flush()
                if durable:
                    os.fsync(file.fileno())
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    return draft


def append_line(path: Path, line: bytes) -> None:
    """Add to a private file, and return when the line is on the disk. It first ends a torn one."""
    with refusing("write", path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            torn = file.read(1) not in (b"", b"\n")
            file.write(b"\n" + line if torn else line)
            file.flush()
            os.fsync(file.fileno())


def when_free(change: Callable[[], object]) -> None:
    """Windows replaces or removes no file while an editor, a scanner or the viewer has it open."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            change()
            return
        except PermissionError:
            if sys.platform != "win32" or time.monotonic() > deadline:
                raise
            time.sleep(0.05)
