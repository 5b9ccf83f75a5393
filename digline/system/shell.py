"""Writes commands for a person to paste into this system's shell."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Iterable


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(quoted, words))


def quoted(word: str) -> str:
    return quoted_for_windows(word) if sys.platform == "win32" else shlex.quote(word)


def quoted_for_windows(word: str) -> str:
    """In double quotes, which are the only ones that cmd and PowerShell both read."""
    # PowerShell splits an option such as -k=a.b at its dot, and leaves --key=a.b whole.
    if re.fullmatch(r"[\w+=:./\\~\[\]-]+", word) and not re.match(r"-\w.*[.:]", word):
        return word
    # Backslashes count double before a quote, and a doubled quote does not end cmd's quoting.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'
