"""The commands that show a person what a reply withholds. They work from any folder."""

from __future__ import annotations

import shutil
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path

from digline.core.records.documents import Header
from digline.store.suite_store import SuiteStore
from digline.system.shell import command_line

_NOTE = "--digline-note"


@cache
def _program() -> tuple[str, ...]:
    """By its whole path, since the shell that runs it may not have this environment active."""
    script = shutil.which("digline", path=sysconfig.get_path("scripts"))
    return (script,) if script else (sys.executable, "-P", "-m", "digline")


def command(folder: Path, *arguments: str) -> str:
    return command_line([*_program(), "-C", str(folder), *arguments])


def about(suite_store: SuiteStore, name: str, *arguments: str) -> str:
    """The reading command `name`, on this suite."""
    return command(
        suite_store.store.project,
        name,
        f"--suite={suite_store.tenant}/{suite_store.suite}",
        *arguments,
    )


def showing(suite_store: SuiteStore, header: Header, case_id: str | None = None) -> str:
    """Prints why a run stopped, or why a case has no score. Where it can, it makes no call."""
    if case_id is None:
        return about(suite_store, "show", f"--run={header.key}")
    if header.recorded:
        return about(suite_store, "show", f"--run={header.key}", f"--case={case_id}")
    return command(suite_store.store.project, "run", _node_id(header, case_id))


def _node_id(header: Header, case_id: str) -> str:
    if header.function is None:
        return f"./{header.source}"
    # pytest escapes other ids, in a way that an ini option changes.
    as_it_is = case_id.isascii() and "\\" not in case_id
    parameters = "-".join(filter(None, [header.variant, case_id * as_it_is]))
    return f"./{header.source}::{header.function}" + f"[{parameters}]" * bool(parameters)


def rerun(folder: Path, arguments: Iterable[str], *, loading: bool) -> str:
    """Runs pytest again, or only its `loading`. It never promotes.

    It leaves out a note, which is case data.
    """
    kept = (
        argument
        for before, argument in pairwise(["", *arguments])
        if argument.partition("=")[0] not in ("--digline-promote", _NOTE) and before != _NOTE
    )
    return command(folder, "run", *["--collect-only", "-q"] * loading, *kept)
