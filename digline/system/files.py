"""Reads the text files that users write."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path

from digline.core.basics.refusal import UsageError, os_refusal
from digline.core.formats.codec import LFS_POINTER, lfs_refusal

LARGEST_FILE = 512_000_000

_FILE_NAME = re.compile(r"[\w./-]{1,200}\.\w{1,8}")


def require_file(path: Path) -> None:
    """Refuse a path that leads nowhere. It may be a question or a prompt, written in its place."""
    if os.path.exists(path):
        return
    there = next((folder for folder in path.parents if os.path.exists(folder)), Path())
    if _FILE_NAME.fullmatch(missing := path.relative_to(there).as_posix()):
        raise UsageError(f"cannot read {path}: there is no such file")
    sentence = f"text stands where a file's path belongs, and {there} has no such file"
    raise UsageError(sentence, private=missing[:200])


def read_bytes(path: Path, largest: int = LARGEST_FILE) -> bytes:
    require_file(path)
    try:
        if path.stat().st_size > largest:
            raise UsageError(f"{path} is larger than {largest // 1_000_000} MB")
        return path.read_bytes()
    except OSError as exc:
        raise os_refusal("read", path, exc) from None


def refuse_lfs_pointer(data: bytes, path: Path) -> None:
    if data.startswith(LFS_POINTER):
        raise lfs_refusal(path)


def read_text(path: Path, encoding: str = "utf-8-sig", largest: int = LARGEST_FILE) -> str:
    """The file's text, with every kind of line break as "\\n"."""
    data = read_bytes(path, largest)
    refuse_lfs_pointer(data, path)
    label = "UTF-8" if encoding == "utf-8-sig" else encoding
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as exc:
        offset = exc.start + len(data) - len(exc.object)  # the codec may have cut off a BOM
        line = data.count(b"\n", 0, offset) + 1
        sentence = (
            f"{path} is not {label} at byte offset {offset} (line {line}): save it as {label}"
        )
        raise UsageError(sentence) from None
    except (LookupError, UnicodeError):
        raise UsageError(f"{path} cannot be read in the encoding {encoding}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UsageError(f"{path} has a NUL at line {line}, as UTF-16 does: save it as {label}")
    return io.StringIO(text, newline=None).read() if "\r" in text else text
