"""Keeps a console's encoding, or a reader that has left, from changing the exit code."""

from __future__ import annotations

import errno
import io
import sys
from typing import Any

from digline.system.console import tolerate


class _Pipe(io.FileIO):
    """A stream that outlives its reader.

    On a closed pipe pytest would stop, and click exit 1, which here means "worse".
    """

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as exc:
            if exc.errno not in (errno.EPIPE, errno.EINVAL):  # Windows gives the second
                raise
            return len(data)


def harden() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream and not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            stream = io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
            setattr(sys, name, stream)
        tolerate(stream)
