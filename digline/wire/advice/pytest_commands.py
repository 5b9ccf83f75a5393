"""pytest commands for a suite or for some of its cases, as typed in a given folder."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from pathlib import Path

from digline.core.basics.suite_names import item_name
from digline.core.lifecycle.results import SuiteResult
from digline.store.suite_store import Store
from digline.system.paths import relative
from digline.system.shell import command_line


def typed_path(path: Path, here: Path) -> str:
    with contextlib.suppress(ValueError):  # they are on two drives
        return relative(path, here)
    return str(path)


def suite_file(result: SuiteResult, here: Path) -> str:
    assert result.store
    source = result.source or result.run.header.source or ""
    return typed_path(Store(result.store).project / source, here)


def cases_command(result: SuiteResult, case_ids: Iterable[str], here: Path) -> str:
    """`pytest` with the node ids of these cases, for flags to be added to."""
    header, file = result.run.header, suite_file(result, here)
    function = header.function or item_name(header.suite)
    variant = f"{header.variant}-" if header.variant else ""
    escaped = (id.encode("unicode_escape").decode("ascii") for id in case_ids)  # as pytest does
    return command_line(["pytest", *(f"{file}::{function}[{variant}{id}]" for id in escaped)])
