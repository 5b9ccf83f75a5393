"""How a person gets at a run that was made on another machine, and keeps what a run paid for."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from digline.core.basics.words import counted
from digline.core.lifecycle.promotion.blockers import promotion_blockers
from digline.core.lifecycle.results import SuiteResult
from digline.store.location import repository_of
from digline.store.suite_store import Store
from digline.system.paths import relative
from digline.system.shell import quoted
from digline.wire.advice.pytest_commands import suite_file, typed_path


class RunToPromote(NamedTuple):
    """What `--digline-run` takes, and the command that has to `download` it first, if known."""

    argument: str
    download: str | None = None


def run_to_promote(result: SuiteResult, here: Path) -> RunToPromote:
    """A CI job's run is named by its file, which the job of `digline init --ci` has uploaded."""
    key, suite_store = result.run.header.key, Store.holding(result)
    if not (result.ci and suite_store):
        return RunToPromote(key)
    path, job = suite_store.run_file(key).path, os.environ.get("GITHUB_RUN_ID", "")
    names = os.environ.get("GITHUB_WORKFLOW"), os.environ.get("GITHUB_JOB")
    if not (job.isdecimal() and names == ("digline", "gate") and (top := repository_of(path))):
        return RunToPromote(quoted(typed_path(path, here)))
    # Git ignores this folder. It is a new one, since gh overwrites no file.
    folder = suite_store.store.root / "downloads" / job
    download = f"gh run download {job} --name digline --dir {quoted(typed_path(folder, here))}"
    return RunToPromote(quoted(typed_path(folder / relative(path, top), here)), download)


def keeping_advice(result: SuiteResult, here: Path) -> str | None:
    """How to keep the replies that a green run paid for, where other clones would pay again."""
    suite_store, header = Store.holding(result), result.run.header
    if not (result.unshared and suite_store) or result.exit_code:
        return None
    what = f"to keep the replies that this run paid for in {counted(result.unshared, 'case')}"
    if header.answers and not promotion_blockers(result.run):
        run = run_to_promote(result, here)
        promote = f"pytest {quoted(suite_file(result, here))} --digline-promote"
        command = " && ".join(filter(None, [run.download, promote]))
        where = ", download its file to your clone" if result.ci and not run.download else ""
        return f"{what}{where}: {command} --digline-run={run.argument}"
    folder = typed_path(suite_store.recordings_folder.parent, here)
    return f"{what}, carry {folder} to the next job, or share the answers" if result.ci else None
