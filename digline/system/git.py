"""What git knows about a project."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

from digline.core.basics.refusal import RefusedError
from digline.core.formats.codec import LFS_POINTER
from digline.system.paths import relative
from digline.system.shell import command_line


def run(project: Path, *arguments: str) -> bytes | None:
    """What the command prints, or None when it fails or there is no git."""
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


def _text(project: Path, *arguments: str) -> str:
    return os.fsdecode(run(project, *arguments) or b"").strip()


def is_shallow(project: Path) -> bool:
    return _text(project, "rev-parse", "--is-shallow-repository") == "true"


def merge_base(project: Path, ref: str) -> str:
    """The commit at which the checked-out branch left `ref`."""
    if not _text(project, "rev-parse", "--verify", "HEAD"):
        raise RefusedError(f"a base needs git and a commit, and {project} is in no such repository")
    if commit := _text(project, "merge-base", "--end-of-options", ref, "HEAD"):
        return commit
    remote, _, branch = ref.partition("/")
    fetch = ["git", "fetch", *(["--unshallow"] if is_shallow(project) else [])]
    if remote in _text(project, "remote").split():
        fetch += [remote, f"+refs/heads/{branch}:refs/remotes/{ref}"]
    if len(fetch) == 2:
        raise RefusedError(f"git knows no {ref} that shares history with HEAD: try origin/BRANCH")
    raise RefusedError(
        f"this clone lacks the commit at which it left {ref}. In GitHub Actions, check out with "
        f"fetch-depth: 0. Here, fetch it: {command_line(fetch)}"
    )


def file_at(project: Path, commit: str, path: Path) -> bytes | None:
    """The content of a file of the project in `commit`, if it was there."""
    name = f"{commit}:./{relative(path, project)}"
    data = run(project, "cat-file", "blob", name)
    if data and data.startswith(LFS_POINTER):  # the filter of Git LFS fetches what it points at
        return run(project, "cat-file", "--filters", name) or data
    return data


def files_at(project: Path, commit: str, folder: Path) -> list[Path]:
    listing = _text(project, "ls-tree", "-r", "-z", "--name-only", commit, "--", str(folder))
    return [project / name for name in listing.split("\0") if name]


def commits_changing(
    project: Path, path: Path, text: str | None, most: int
) -> list[tuple[str, int]]:
    """The newest commits of this branch that changed the file, or a line of it that holds `text`.

    Each comes with its time, in seconds since 1970. What a merge brought in is the merge's.
    """
    # git's -G takes a POSIX pattern, in which only these have a meaning.
    lines = [] if text is None else ["-G" + re.sub(r"[][\\.^$*+?(){}|]", r"\\\g<0>", text)]
    flags = ["--first-parent", "-m", "-s", "--no-show-signature", f"-{most}", "--format=%H %ct"]
    log = _text(project, "--literal-pathspecs", "log", *flags, *lines, "--", str(path))
    return [(commit, int(time)) for commit, time in map(str.split, log.splitlines())]
