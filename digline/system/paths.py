"""Paths that work on Windows too, which has drives, names of devices and a limit on length."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from digline.core.basics.refusal import UsageError

_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.I | re.S)
_EXTENDED, _EXTENDED_SHARE = "\\\\?\\", "\\\\?\\UNC\\"
#: For a folder. Windows allows a file 12 characters more.
_LONGEST_PATH = 247


def relative(path: str | Path, start: str | Path) -> str:
    """The way from `start` to `path`, with forward slashes. Across drives it is the whole path."""
    plain = _without_prefix(path)
    try:
        return Path(os.path.relpath(plain, _without_prefix(start))).as_posix()
    except ValueError:
        return Path(plain).as_posix()


def require_file_name(name: str, what: str) -> None:
    """Refuse a name that this process's locale cannot give to a file."""
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        raise UsageError(
            f"{what} cannot name a file in this locale ({sys.getfilesystemencoding()}): set "
            "PYTHONUTF8=1"
        ) from None


def names_a_device(name: str) -> bool:
    """Whether Windows takes a file of this name for a device, as it does aux and con.txt."""
    return bool(_DEVICE.fullmatch(name))


def with_room(folder: Path, needed: int) -> Path:
    """`folder`, spelled so that the paths in it may be `needed` characters longer."""
    if sys.platform != "win32":
        return folder
    whole = os.path.abspath(folder)
    if whole.startswith(_EXTENDED) or len(whole) + needed <= _LONGEST_PATH:
        return folder
    return Path(_EXTENDED_SHARE + whole[2:] if whole.startswith("\\\\") else _EXTENDED + whole)


def _without_prefix(path: str | Path) -> str:
    text = os.fspath(path)
    if text.startswith(_EXTENDED_SHARE):
        return "\\\\" + text.removeprefix(_EXTENDED_SHARE)
    return text.removeprefix(_EXTENDED)


def walk_project(project: Path) -> Iterator[str]:
    """The paths of a project's files, but for hidden ones and those of installed packages."""
    for folder, folders, files in os.walk(project):
        here = Path(folder)
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith((".", "__", "node_modules")))
            and not (here / name / "pyvenv.cfg").exists()
        )
        names = (name for name in sorted(files) if not name.startswith("."))
        yield from ((here / name).relative_to(project).as_posix() for name in names)
