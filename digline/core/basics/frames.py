"""Reads an exception's frames: whose code each is, and which of them are worth naming."""

from __future__ import annotations

import re
import sys
import traceback
from collections.abc import Iterable, Sequence
from types import FrameType, TracebackType

OURS = frozenset({"digline", "pytest_digline", "digline_mcp"})
_IMPORTERS = frozenset({"importlib", "_frozen_importlib", "_frozen_importlib_external"})
RUNNERS = frozenset({"_pytest", "pytest", "pluggy", "xdist", "execnet", "runpy"}) | _IMPORTERS

#: These raise on behalf of their caller, as when a suite asks for a name that digline lacks.
_PROTOCOLS = frozenset({"__getattr__", "__setattr__", "__missing__"})
_STANDARD_LIBRARY = traceback.__file__.rpartition("traceback.")[0]
_MOST_PLACES = 4

#: A frame, and the line that it was at.
Frame = tuple[FrameType, int]


def frames_of(exc: BaseException) -> list[Frame]:
    return list(traceback.walk_tb(exc.__traceback__))


def module_of(frame: FrameType) -> str:
    spec = frame.f_globals.get("__spec__")  # `python -m` names every module __main__
    return str(getattr(spec, "name", frame.f_globals.get("__name__")))


def package_of(frame: FrameType) -> str:
    return module_of(frame).partition(".")[0]


def foreign(frames: Iterable[Frame]) -> list[Frame]:
    """The frames that are neither digline's nor the test runner's."""
    return [(frame, line) for frame, line in frames if package_of(frame) not in OURS | RUNNERS]


def is_library(frame: FrameType) -> bool:
    """A project's own `queue.py` is no library, whatever its name."""
    file = frame.f_code.co_filename
    if "site-packages" in file or "dist-packages" in file:
        return True
    standard = package_of(frame) in sys.stdlib_module_names
    return standard and file.startswith((_STANDARD_LIBRARY, "<"))


def places_of(frames: Sequence[Frame]) -> tuple[str, ...]:
    """A few of the frames as "file:line", outermost first.

    They are the project's outermost frame and its innermost ones, which is where a fault is
    mended, and the frame that raised. Other frames of libraries fill what room is left.
    """
    places = [f"{frame.f_code.co_filename}:{line}" for frame, line in frames]
    own = [place for place, (frame, _) in zip(places, frames, strict=True) if not is_library(frame)]
    by_use = dict.fromkeys([*places[-1:], *own[:1], *reversed(own), *reversed(places)])
    chosen = list(by_use)[:_MOST_PLACES]
    last_seen = {place: at for at, place in enumerate(places)}
    return tuple(sorted(chosen, key=last_seen.__getitem__))


def raised_inside(frames: Sequence[Frame]) -> bool:
    """Whether the last code that is not a mere library is digline's."""
    for frame, _ in reversed(frames):
        package = package_of(frame)
        if package in OURS:
            if frame.f_code.co_name in _PROTOCOLS:
                continue
            return True
        if package in RUNNERS or not is_library(frame):
            return False
    return False


def missing_import(exc: BaseException, text: str) -> str | None:
    """`text` if the import system wrote it, about a name that some source spells out."""
    if not isinstance(exc, ImportError):
        return None
    module = exc.name
    if not isinstance(module, str) or not all(map(str.isidentifier, module.split("."))):
        return None
    missing = f"No module named {module!r}"
    candidates = [missing, f"{missing}; {module.rpartition('.')[0]!r} is not a package"]
    # Python 3.11 keeps the missing name only in the text.
    if found := re.match(r"cannot import name '(\w+)' from ", text):
        candidates.append(f"{found[0]}{module!r} ({exc.path or 'unknown location'})")
    return text if text in candidates and _is_spelled_out(module, exc.__traceback__) else None


def _is_spelled_out(module: str, entry: TracebackType | None) -> bool:
    """Whether the line that asked for `module` names it. A name that was built may be data."""
    import dis

    asking = None
    while entry:
        if package_of(entry.tb_frame) not in _IMPORTERS:
            asking = entry
        entry = entry.tb_next
    if asking is None:
        return False
    if package_of(asking.tb_frame) in OURS | RUNNERS:  # a setting or a flag names it
        return True
    code = asking.tb_frame.f_code
    if code.co_filename.startswith("<"):  # the source itself was built, for `exec`
        return False
    for step in dis.get_instructions(code):
        if step.offset == asking.tb_lasti and step.opname.startswith("IMPORT_"):
            return True
        on_the_line = step.positions is not None and step.positions.lineno == asking.tb_lineno
        literal = step.argval if on_the_line and step.opname == "LOAD_CONST" else None
        if isinstance(literal, str) and f"{literal}.".startswith(f"{module}."):
            return True
    return False
