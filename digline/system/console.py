"""Keeps output readable on a console, whatever characters it holds."""

from __future__ import annotations

import codecs
import io
import re

_HANDLER = "digline"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` with nothing in it that a terminal would obey or choke on."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def tolerate(stream: object) -> None:
    """Have `stream` write an arrow that it lacks as "->", and escape any other such character."""
    if isinstance(stream, io.TextIOWrapper) and not stream.encoding.lower().startswith("utf"):
        codecs.register_error(_HANDLER, _spelled)
        stream.reconfigure(errors=_HANDLER)


def _spelled(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    missing = error.object[error.start : error.end].replace("→", "->").replace("·", "-")
    return missing.encode("ascii", "backslashreplace").decode("ascii"), error.end
