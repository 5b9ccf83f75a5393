"""A Python function that a TOML suite names."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from digline.core.basics.refusal import UsageError
from digline.targets.base import Target


def import_target(function: object, folder: Path, project: Path) -> Callable[..., Any]:
    """What "module:name" names, as a function with a `case` parameter.

    The module is looked for in `folder` first, and in `project` last.
    """
    found = import_function(function, folder, project)
    if isinstance(found, Target):
        return found
    try:
        signature = inspect.signature(found)
        if inspect.isroutine(found) and "case" in signature.parameters:
            return found  # its other parameters are fixtures
        signature.bind(None)
    except (TypeError, ValueError):
        raise UsageError(
            "function must take the case as its one argument", key="function"
        ) from None
    return lambda case: found(case)


def import_function(function: object, folder: Path, project: Path) -> Callable[..., Any]:
    module_name, _, name = (function if isinstance(function, str) else "").partition(":")
    if not all(part.isidentifier() for part in [*module_name.split("."), *name.split(".")]):
        raise UsageError('function must be written "module:name"', key="function")
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    if str(project) not in sys.path:
        sys.path.append(str(project))
    importlib.invalidate_caches()
    try:
        found: Any = importlib.import_module(module_name)
    except (Exception, SystemExit) as exc:
        raise UsageError("the module of function does not load", cause=exc, loading=True) from None
    top = module_name.partition(".")[0]
    beside = PathFinder.find_spec(top, [str(folder)])
    loaded = getattr(sys.modules.get(top), "__file__", None) or ""
    if beside and beside.origin and Path(beside.origin).resolve() != Path(loaded).resolve():
        raise UsageError(
            f"function names {top}, and another module of that name is already imported: "
            "rename one of them",
            key="function",
        )
    for part in name.split("."):
        found = getattr(found, part, None)
    if not callable(found):
        raise UsageError(
            f"function names {name}, which is not a function of {module_name}", key="function"
        )
    return found  # type: ignore[no-any-return]
