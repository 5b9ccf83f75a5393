"""Where stores are. Every pytest run asks, so this module imports nothing else of digline."""

from __future__ import annotations

import os
from pathlib import Path

FOLDER = ".digline"

#: How many folders down a store is looked for, when no suite's file leads to it.
_DEEPEST = 6
#: A folder that holds one of these is another repository, or a Python environment.
_FOREIGN = frozenset({".git", "pyvenv.cfg", "conda-meta"})
_NEVER_SOURCE = frozenset({"node_modules", "site-packages", "__pycache__", "build", "dist"})


def repository_of(start: Path) -> Path | None:
    """The top folder of the git repository that `start` is in."""
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), None)


def stores_above(start: Path) -> list[Path]:
    """The stores at or above `start` inside its repository, nearest first."""
    top = repository_of(start) or start
    folders = (folder for folder in (start, *start.parents) if folder.is_relative_to(top))
    return [folder / FOLDER for folder in folders if (folder / FOLDER).is_dir()]


def find_store(start: Path) -> Path:
    """The nearest store at or above `start` inside its repository, else a new one in `start`."""
    return next(iter(stores_above(start)), start / FOLDER)


def stores_below(start: Path) -> list[Path]:
    """The stores of the services under `start`."""
    stores = []
    for name, folders, files in os.walk(start):
        folder = Path(name)
        depth = len(folder.parts) - len(start.parts)
        if depth and not _FOREIGN.isdisjoint(folders + files):
            folders.clear()
        if depth and FOLDER in folders:
            stores.append(folder / FOLDER)
        visible = (each for each in folders if each[0] != "." and each not in _NEVER_SOURCE)
        folders[:] = sorted(visible) if depth < _DEEPEST else []
    return stores
