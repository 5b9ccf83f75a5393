"""Joins the runs of shards, from wherever CI put their files, into runs of this store."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from digline.core.basics.refusal import UsageError
from digline.core.lifecycle.results import SessionResult
from digline.core.lifecycle.shards import check_same_code, join
from digline.core.records.documents import RUN_KEY, CaseResult, Code, Header, Run, Sample
from digline.runs.suite_run import Event, Opening, Stopped, SuiteRun
from digline.store.orphans import SeenSuites, find_orphans
from digline.store.recordings.importing import import_recordings
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import SuiteStore
from digline.store.workspace import Workspace


def merge(workspace: Workspace, paths: Sequence[Path], *, ci: bool = False) -> SessionResult:
    """Store and gate one run for each suite that has shards among `paths`.

    A path is a run's file, or a folder to search. With none, the stores' latest shards are joined.
    """
    suites: dict[SuiteStore, list[tuple[RunFile, Run]]] = {}
    for file, run in _found(paths) if paths else _latest(workspace):
        suites.setdefault(_home(workspace, run.header), []).append((file, run))
    if not suites:
        raise UsageError(
            "no shard was found: name the files that --digline-shard wrote, or a folder"
        )
    # Nothing is stored until every suite is known to join.
    joined = [_joined(suite_store, shards) for suite_store, shards in suites.items()]
    for suite_store, shards in suites.items():
        for file, _ in shards:
            import_recordings(suite_store, file)
    for suite_run, events in joined:
        suite_run.start(suite_run.opening.header.started_at)
        for event in events:
            suite_run.add(event)
    results = tuple(suite_run.finish(ci=ci) for suite_run, _ in joined)
    coverage = SeenSuites(
        ran=suites,
        asks_for=lambda file: file.is_relative_to(workspace.folder),
        unseen="none of its shards is among those that were merged",
    )
    used = dict.fromkeys([workspace.nearest, *(suite_store.store for suite_store in suites)])
    orphans = find_orphans(used, workspace.stores if ci else (), coverage, ci=ci)
    return SessionResult(results, tuple(orphans))


def _home(workspace: Workspace, shard: Header) -> SuiteStore:
    """The store of a shard's suite. Two services may have the same file and suite names."""
    stores = [
        store for store in workspace.stores if (store.project / (shard.source or "")).exists()
    ]
    suites = [store.suite(shard.tenant, shard.suite) for store in stores or [workspace.nearest]]
    if len(suites) > 1:
        suites = [each for each in suites if each.baseline().digest == shard.against] or suites
    return suites[0]


def _joined(
    suite_store: SuiteStore, shards: Sequence[tuple[RunFile, Run]]
) -> tuple[SuiteRun, Iterator[Event]]:
    """A new run, and what to fill it with."""
    files, baseline = [file for file, _ in shards], suite_store.baseline()
    whole = join([run for _, run in shards], suite_store.store.new_key())
    check_same_code(suite_store.suite, [file.code() for file in files])
    header = replace(whole.header, against=baseline.digest, stopped=None)
    plan = replace(files[0].plan(), cases=tuple(map(_blank, whole.cases.values())))
    records = (record for file in files for _, record in file.records())
    events: Iterator[Event] = itertools.chain(
        (record for record in records if isinstance(record, Sample | Code)),
        whole.cases.values(),
        [Stopped(whole.header.stopped)] if whole.header.stopped else [],
    )
    return SuiteRun(suite_store, Opening(header, plan), baseline), events


def _blank(case: CaseResult) -> CaseResult:
    return replace(case, state="pending", verdicts=(), failure=None)


def _found(paths: Sequence[Path]) -> Iterator[tuple[RunFile, Run]]:
    seen: set[Path] = set()
    for path in paths:
        inside = sorted(file for file in path.rglob("*.jsonl") if RUN_KEY.fullmatch(file.stem))
        for each in inside if path.is_dir() else [path]:
            if each.resolve() not in seen:
                run = (file := RunFile(each)).read()
                if run.header.shard or not path.is_dir():
                    yield file, run
        seen.update(file.resolve() for file in inside)


def _latest(workspace: Workspace) -> Iterator[tuple[RunFile, Run]]:
    """Each suite's shards since its last other run. Of one that ran twice, the last."""
    for suite_store in workspace.suites():
        seen = set()
        for key in suite_store.run_keys():
            shard = (file := suite_store.run_file(key)).header().shard
            if shard is None:
                break
            if shard not in seen:
                seen.add(shard)
                yield file, suite_store.run(key)
