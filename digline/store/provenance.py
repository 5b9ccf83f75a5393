"""Which code a run was made with."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from digline.core.values import digest_bytes
from digline.store.location import FOLDER


def git_state(project: Path) -> tuple[str | None, str | None]:
    """The commit, and a digest of the changes since. Each is None where there is none."""
    commit = (_git(project, "rev-parse", "--verify", "HEAD") or b"").strip()
    if not commit.isalnum():
        return None, None
    changes = _git(project, "diff", "--no-ext-diff", "HEAD", "--", ".", f":!{FOLDER}")
    return commit.decode("ascii"), digest_bytes(changes) if changes else None


def _git(project: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout if done.returncode == 0 else None


def loaded_files(project: Path, seen: set[str]) -> list[str]:
    """The project's own modules that are imported and not in `seen`, which gains them."""
    files = []
    for name in sys.modules.keys() - seen:
        seen.add(name)
        try:  # `getattr` would wake a lazy module
            file = object.__getattribute__(sys.modules[name], "__dict__").get("__file__")
        except (AttributeError, KeyError):
            continue
        if isinstance(file, str) and file.startswith(str(project)) and "site-packages" not in file:
            files += [Path(file).relative_to(project).as_posix()] * Path(file).is_relative_to(
                project
            )
    return files


def file_digests(project: Path, files: Iterable[str]) -> dict[str, str]:
    digests = {}
    for file in sorted(files):
        try:
            digests[file] = digest_bytes((project / file).read_bytes())
        except OSError:
            digests[file] = "unreadable"
    return digests
