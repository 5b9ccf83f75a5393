"""Where the store is. Every pytest run asks, so this module imports nothing else of digline."""

from __future__ import annotations

from pathlib import Path

FOLDER = ".digline"


def find_store(start: Path) -> Path:
    """The nearest store at or above `start` inside its repository, else a new one in `start`."""
    folders = [start, *start.parents]
    top = next((at for at, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    stores = (folder / FOLDER for folder in folders[: top + 1])
    return next((store for store in stores if store.is_dir()), start / FOLDER)
