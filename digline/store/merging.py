"""Joins the runs of shards, from wherever CI put their files, into runs of this store."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from digline.core.comparison import Comparison, compare
from digline.core.documents import RUN_KEY, CaseResult, Code, Plan, Run, Sample
from digline.core.refusal import UsageError
from digline.core.shards import check_same_code, join
from digline.store import clock
from digline.store.recording import Recording
from digline.store.run_file import RunFile
from digline.store.suite_store import Store, SuiteStore


class Merged(NamedTuple):
    suite_store: SuiteStore
    run: Run
    comparison: Comparison


def merge(store: Store, paths: Sequence[Path], *, ci: bool = False) -> list[Merged]:
    """Store and gate one run for each suite that has shards among `paths`.

    A path is a run's file, or a folder to search. With none, the store's latest shards are joined.
    """
    suites: dict[tuple[str, str], list[tuple[RunFile, Run]]] = {}
    for file, run in _found(paths) if paths else _latest(store):
        suites.setdefault((run.header.tenant, run.header.suite), []).append((file, run))
    if not suites:
        raise UsageError(
            "no shard was found: name the files that --digline-shard wrote, or a folder"
        )
    # Nothing is stored until every suite is known to join.
    suite_stores = {name: store.suite(*name) for name in suites}
    baselines = {name: suite_store.baseline() for name, suite_store in suite_stores.items()}
    joined = {
        name: join([run for _, run in each], clock.new_key()) for name, each in suites.items()
    }
    for (_, suite), each in suites.items():
        check_same_code(suite, [file.code() for file, _ in each])
    merged = []
    for name, whole in joined.items():
        files = [file for file, _ in suites[name]]
        header = replace(whole.header, against=baselines[name].digest, stopped=None)
        blanks = tuple(_blank(case) for case in whole.cases.values())
        recording = Recording.start(suite_stores[name], header, Plan(blanks, files[0].plan().texts))
        for file in files:
            for _, record in file.records():
                if isinstance(record, Sample | Code):
                    recording.add(record)
        for case in whole.cases.values():
            recording.add(case)
        run = recording.run(whole.header.stopped)
        comparison = compare(run, baselines[name].run, ci=ci)
        merged.append(Merged(suite_stores[name], recording.close(run, comparison), comparison))
    return merged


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


def _latest(store: Store) -> Iterator[tuple[RunFile, Run]]:
    """Each suite's shards since its last other run. Of one that ran twice, the last."""
    for suite_store in store.suites():
        seen = set()
        for key in suite_store.run_keys():
            shard = (file := suite_store.run_file(key)).header().shard
            if shard is None:
                break
            if shard not in seen:
                seen.add(shard)
                yield file, suite_store.run(key)
