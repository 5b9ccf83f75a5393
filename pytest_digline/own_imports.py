"""Imports digline's own modules as Python does, without pytest's rewriting of asserts.

pytest would parse and compile each of them anew in every fresh environment, as in each CI job.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class _OwnModules:
    """An import hook that finds no module but digline's."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_own = name.startswith(("digline.", "pytest_digline."))
        return PathFinder.find_spec(name, path) if is_own else None


def skip_assert_rewriting() -> Callable[[], None]:
    """Put the hook ahead of pytest's, and give the function that takes it out again."""
    sys.meta_path.insert(0, hook := _OwnModules())

    def undo() -> None:
        with contextlib.suppress(ValueError):  # a test has replaced the list
            sys.meta_path.remove(hook)

    return undo
