"""Which code a run was made with."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from digline.core.basics.values import digest_bytes
from digline.core.records.documents import Header
from digline.store.location import FOLDER, repository_of
from digline.system import git
from digline.system.paths import relative

#: The whole repository but its stores, which promotions change.
_THE_CODE = ("--", ".", f":(exclude,glob)**/{FOLDER}/**")
#: A worker with a folder of its own gets these packages there, beside the project's modules.
_COPIED_BY_XDIST = ("pytest", "_pytest")


def git_state(project: Path) -> tuple[str | None, str | None]:
    """The commit, and a digest of the changes since. Each is None where there is none."""
    commit = (git.run(project, "rev-parse", "--verify", "HEAD") or b"").strip()
    if not commit.isalnum():
        return None, None
    changes = git.run(_top(project), "diff", "--no-ext-diff", "HEAD", *_THE_CODE)
    return commit.decode("ascii"), digest_bytes(changes) if changes else None


def changed_since(project: Path, commit: str) -> list[str] | None:
    """The tracked files that are not as they were in `commit`. None when git does not have that."""
    top = _top(project)
    names = git.run(top, "diff", "--name-only", "--no-renames", "-z", commit, *_THE_CODE)
    if names is None:
        return None
    return [relative(top / name, project) for name in os.fsdecode(names).split("\0") if name]


def edited_since(project: Path, files: Mapping[str, str], then: Header, now: Header) -> list[str]:
    """What has changed since a run: among the `files` whose digests it kept, and in git.

    Committing the very code that the run was made with changes nothing.
    """
    edited = [
        path for path, digest in file_digests(project, files).items() if digest != files[path]
    ]
    if then.commit and now.commit and (then.commit, then.changes) != (now.commit, now.changes):
        # A run of format 1 does not say which files were uncommitted.
        knowable = then.commit.isalnum() and not (then.format == 1 and then.changes)
        tracked = changed_since(project, then.commit) if knowable else None
        if tracked is None:
            return [*edited, "the git commit, or a file that git tracks"]
        edited += [path for path in tracked if path not in files]
    return edited


def loaded_files(project: Path, seen: set[str]) -> list[str]:
    """The repository's own modules that are imported and not in `seen`, which gains them."""
    files = []
    for name in sys.modules.keys() - seen:
        seen.add(name)
        try:  # `getattr` would wake a lazy module
            module = object.__getattribute__(sys.modules[name], "__dict__")
        except (AttributeError, KeyError):
            continue
        if str(module.get("__name__")).partition(".")[0] not in _COPIED_BY_XDIST:
            files.append(module.get("__file__"))
    return own_files(project, (file for file in files if isinstance(file, str)))


def own_files(project: Path, files: Iterable[str]) -> list[str]:
    """Those that are in the project's repository and are no library, as paths from `project`."""
    inside = os.path.join(_top(project), "")
    own = (file for file in files if file.startswith(inside) and "site-packages" not in file)
    return [relative(file, project) for file in own]


def _top(project: Path) -> Path:
    return repository_of(project) or project


def file_digests(project: Path, files: Iterable[str]) -> dict[str, str]:
    digests = {}
    for file in sorted(files):
        try:
            digests[file] = digest_bytes((project / file).read_bytes())
        except OSError:
            digests[file] = "unreadable"
    return digests
