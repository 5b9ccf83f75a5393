"""Keeps output readable on a console whose encoding lacks some of its characters."""

from __future__ import annotations

import codecs
import io

_HANDLER = "digline"


def tolerate(stream: object) -> None:
    """Have `stream` write an arrow that it lacks as "->", and escape any other such character."""
    if isinstance(stream, io.TextIOWrapper) and not stream.encoding.lower().startswith("utf"):
        codecs.register_error(_HANDLER, _spelled)
        stream.reconfigure(errors=_HANDLER)


def _spelled(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end].replace("→", "->").replace("·", "-")
    return missing.encode("ascii", "backslashreplace").decode("ascii"), error.end
