"""Writing files so that a crash leaves them whole."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from digline.core.refusal import os_refusal


@contextlib.contextmanager
def refusing(action: str, path: Path) -> Iterator[None]:
    """Turn an OSError into a refusal that names `path`."""
    try:
        yield
    except OSError as exc:
        raise os_refusal(action, path, exc) from None


def write_whole(path: Path, chunks: Iterable[bytes], *, private: bool = False) -> None:
    """Replace `path` in one step. A `private` file can be read by its owner alone."""
    draft = path.with_name(f".{os.getpid()}-{os.urandom(4).hex()}.tmp")
    with refusing("write", path):
        path.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
        try:
            mode = 0o600 if private else 0o666
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
