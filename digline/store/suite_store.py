"""The store, and each suite's part of it."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from glob import glob
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.basics.values import digest_bytes
from digline.core.basics.words import listed
from digline.core.formats import baselines, codec
from digline.core.formats.codec import AnyRecord
from digline.core.formats.promotion_index import with_artifacts
from digline.core.gate.aggregates import NEED_LABELS, with_aggregates
from digline.core.lifecycle.results import SuiteResult, stored_result
from digline.core.records.documents import RUN_KEY, Header, Run
from digline.store.location import FOLDER, find_store
from digline.store.run_files.run_file import Follow, RunFile
from digline.system import clock, git
from digline.system.disk import refusing, write_whole
from digline.system.paths import names_a_device, require_file_name, with_room

_GITIGNORE = b"""\
# Written by digline. Runs hold case data, so only what was approved is committed.
*
!*/
!/.gitignore
!/*/baselines/*.jsonl
"""
_SHARED = (
    b"!/*/answers/**/*.jsonl",
    b"!/*/answers/*/*.txt",
    b"!/*/answers/*/promoted/*.xz",
    b"!/.gitattributes",
)
_ATTRIBUTES = (
    b"# Written by digline. Nobody reads recordings, and a merge keeps both sides' answers.",
    b"/*/answers/*/promoted/* linguist-generated -diff -text",
    b"/*/answers/*/*.txt merge=union",
)
_LONGEST_STEM = 240
#: What a path in a tenant's folder has beside the suite's name.
_LONGEST_REST = 70
_LONGEST_RECORDING = 130


class ReadBaseline(NamedTuple):
    """A baseline as it was read, and the digest by which a later change to its file shows."""

    run: Run | None
    digest: str | None


@dataclass(frozen=True)
class Store:
    """A `.digline` folder, which need not exist yet. Only a copy has a `home` but its parent."""

    root: Path
    home: Path | None = None

    @classmethod
    def near(cls, start: Path) -> Store:
        """The store that a command typed in `start` reads. Without git, any folder above counts."""
        folders = [start, *start.parents]
        candidates = [find_store(start)]
        if not any((folder / ".git").exists() for folder in folders):
            candidates += [folder / FOLDER for folder in folders]
        return cls(next((root for root in candidates if root.is_dir()), candidates[0]))

    @property
    def project(self) -> Path:
        """What the paths in its documents are relative to."""
        return self.home or self.root.parent

    def suite(self, tenant: str, suite: str) -> SuiteStore:
        if tenant in ("", "..", ".") or re.search(r"[/\\\0]", tenant):
            raise UsageError("a tenant's name must be a plain folder name")
        return SuiteStore(self, tenant, suite)

    @classmethod
    def holding(cls, result: SuiteResult) -> SuiteStore | None:
        """None for a projection, which is in no store."""
        header = result.run.header
        return cls(result.store).suite(header.tenant, header.suite) if result.store else None

    def suites(self) -> list[SuiteStore]:
        """Every suite that has a baseline or a run."""
        root = with_room(self.root, _LONGEST_STEM + _LONGEST_REST)
        names = {(p.parts[-3], p.stem) for p in root.glob("*/baselines/*.jsonl")}
        names |= {(p.parts[-3], p.name) for p in root.glob("*/runs/*") if p.is_dir()}
        return [self.suite(unquote(tenant), unquote(stem)) for tenant, stem in sorted(names)]

    def new_key(self) -> str:
        """The key for a run that starts now, which sorts after that of every run here."""
        keys = (path.stem for path in self.root.glob("*/runs/*/*.jsonl"))
        return clock.new_key(after=max(filter(RUN_KEY.fullmatch, keys), default=None))

    def prepare(self, *, sharing: bool = False) -> None:
        """Keep git away from the runs, before any is written. Rules of others stay, above ours."""
        lines = _lines_of(path := self.root / ".gitignore")
        first = [] if b"*" in lines else _GITIGNORE.splitlines()
        shared = [line for line in _SHARED if sharing and line not in lines]
        _add_lines(path, lines, first + shared)
        if sharing:
            lines = _lines_of(path := self.root / ".gitattributes")
            _add_lines(path, lines, (line for line in _ATTRIBUTES if line not in lines))


@dataclass(frozen=True)
class SuiteStore:
    """One suite's baseline and runs."""

    store: Store
    tenant: str
    suite: str

    @property
    def stem(self) -> str:
        """The suite's name as a file name that every system allows."""
        require_file_name(self.tenant + self.suite, f"suite {self.tenant}/{self.suite}")
        stem = re.sub(r'^\.|[. ]$|[/\\:*?"<>|%]', lambda m: f"%{ord(m[0]):02X}", self.suite)
        if len(os.fsencode(stem)) > _LONGEST_STEM:
            raise UsageError(f"the suite name {self.suite[:60]}... is too long to name a file")
        if names_a_device(stem):
            folder = self._tenant_folder
            return _not_a_device(stem, folder / f"baselines/{stem}.jsonl", folder / "runs" / stem)
        return stem

    @property
    def _tenant_folder(self) -> Path:
        folder = self.store.root / self.tenant
        if names_a_device(self.tenant):
            return self.store.root / _not_a_device(self.tenant, folder)
        return folder

    @property
    def folder(self) -> Path:
        """The tenant's folder. Git has only `baselines/` and `answers/` of it."""
        return with_room(self._tenant_folder, len(self.stem) + _LONGEST_REST)

    @property
    def baseline_path(self) -> Path:
        return self.folder / "baselines" / f"{self.stem}.jsonl"

    @property
    def runs_folder(self) -> Path:
        return self.folder / "runs" / self.stem

    @cached_property
    def recordings_folder(self) -> Path:
        return with_room(self.folder / "recordings" / self.stem, _LONGEST_RECORDING)

    def baseline(self, *, settling: bool = False) -> ReadBaseline:
        """With `settling`, as for a promotion, the file may hold a merge conflict."""
        path = self.baseline_path
        if not path.exists():
            return ReadBaseline(None, None)
        with refusing("read", path):
            data = path.read_bytes()
        run = self._parsed(data, path)
        if isinstance(run, baselines.Baseline) and run.has_markers and not settling:
            where = listed(sorted(id or "its first line" for id in run.conflicts))
            changed = "" if None in run.conflicts else " --digline-changed"
            raise RefusedError(
                f"{path} holds a merge conflict{f' in {where}' if where else ''}, which is for a "
                "person to settle",
                private="take either side of each hunk, or approve anew: "
                f"pytest --digline-promote{changed}",
            )
        return ReadBaseline(run, digest_bytes(data))

    def baseline_digest(self) -> str | None:
        with refusing("read", path := self.baseline_path):
            return digest_bytes(path.read_bytes()) if path.exists() else None

    def baseline_at(self, commit: str) -> Run | None:
        """The baseline as git has it."""
        data = git.file_at(self.store.project, commit, self.baseline_path)
        file = f"{self.baseline_path} in {commit[:12]}"
        return None if data is None else self._parsed(data, file, commit)

    def _parsed(self, data: bytes, file: object, commit: str | None = None) -> Run:
        run = baselines.load(data, file)
        self._check_belongs(header := run.header, file)
        if header.answers and header.format > 2 and header.artifacts:
            from digline.store.recordings.promoted import PromotedFiles  # which imports this module

            run = with_artifacts(
                run, PromotedFiles(self, header.answers, commit).indexes().artifacts
            )
        # The file's name decides, so that renaming it follows a renamed suite.
        return replace(run, header=replace(run.header, suite=self.suite))

    def baseline_with_aggregates(self) -> Run | None:
        """For showing it alone. Those that need labels have them from the latest run here."""
        baseline, labelled = self.baseline().run, None
        if baseline and any(rule.kind in NEED_LABELS for rule in baseline.header.rules.aggregates):
            with contextlib.suppress(RefusedError):
                labelled = self.run("latest")
        return baseline and with_aggregates(baseline, labelled)

    def baseline_header(self) -> Header | baselines.BaselineHeader | None:
        """The baseline's first line, for when its cases are not needed."""
        path = self.baseline_path
        if not path.exists():
            return None
        with refusing("read", path), path.open("rb") as lines:
            return baselines.load_header(lines, path)

    def baseline_key(self) -> str | None:
        with contextlib.suppress(RefusedError):  # what needs the baseline will say what is wrong
            return baseline.header.key if (baseline := self.baseline().run) else None
        return None

    def _check_belongs(self, header: Header, path: object) -> None:
        if header.projection:
            raise RefusedError(f"{path} is a projection, and a store holds none: move it out")
        if header.tenant != self.tenant:
            raise RefusedError(f"tenants never mix: {path} belongs to tenant {header.tenant}")

    def run_keys(self) -> list[str]:
        """The keys of the stored runs, newest first."""
        stems = (name.removesuffix(".jsonl") for name in glob("*.jsonl", root_dir=self.runs_folder))
        return sorted(filter(RUN_KEY.fullmatch, stems), reverse=True)

    def find(self, key: str) -> RunFile | None:
        """The file of the run with this key, or of the "latest" one."""
        key = next(iter(self.run_keys()), "") if key == "latest" else key
        path = self.runs_folder / f"{key}.jsonl"
        return (
            RunFile(path, self._follow_pointers)
            if RUN_KEY.fullmatch(key) and path.exists()
            else None
        )

    def _follow_pointers(self, header: Header) -> Follow:
        from digline.store.recordings.pointers import PointerResolver  # which imports this module

        return PointerResolver(self, header).follow

    def run_file(self, key: str) -> RunFile:
        if found := self.find(key):
            return found
        keys = self.run_keys()
        have = f"no such run; it has {listed(keys)}" if keys else "no run on this machine"
        raise UsageError(f"suite {self.suite} has {have}")

    def run(self, key: str) -> Run:
        file = self.run_file(key)
        run = file.read()
        self._check_belongs(run.header, file.path)
        return run

    def result(self, key: str) -> SuiteResult:
        """A stored run beside today's baseline."""
        return stored_result(self.run(key), self.baseline().run, self.store.root)

    def add_run(self, header: Header, records: Iterable[AnyRecord]) -> Path:
        """Write a new run's file, which `RunWriter` can then add to."""
        path = self.runs_folder / f"{header.key}.jsonl"
        self._check_belongs(header, path)
        self.store.prepare()
        lines = (codec.encode(record) for part in ([header], records) for record in part)
        write_whole(path, lines, private=True)
        return path

    def import_run(self, path: Path) -> None:
        """Copy in a run's file from elsewhere, such as the artifact of a CI job."""
        header = RunFile(path).read().header
        self._check_belongs(header, path)
        if not RUN_KEY.fullmatch(header.key):
            raise codec.damage_refusal(path, 1, "its key has the wrong form")
        copy = self.runs_folder / f"{header.key}.jsonl"
        with refusing("read", path), path.open("rb") as lines:
            if not copy.exists():
                self.store.prepare()
                write_whole(copy, lines, private=True)
            elif not _begins_with(copy, lines):  # accepting a case may have added to the copy
                raise RefusedError(f"{copy} is another version of this run: move it away first")

    @contextlib.contextmanager
    def promoting(self, *, reviewed: str | None, key: str) -> Iterator[None]:
        """Hold the baseline, unless it has lost the digest with which run `key` was `reviewed`."""
        from filelock import FileLock

        lock = self.folder / "promotion.lock"
        self.store.prepare()
        with refusing("lock", lock), FileLock(lock):
            if self.baseline_digest() != reviewed:
                raise RefusedError(
                    f"the baseline of {self.suite} moved after it was read, so another promotion "
                    f"won: review run {key} against the new one, and promote it again"
                )
            yield


def _begins_with(path: Path, lines: Iterable[bytes]) -> bool:
    with path.open("rb") as file:
        return all(file.read(len(line)) == line for line in lines)


def _lines_of(path: Path) -> list[bytes]:
    with refusing("read", path):
        return path.read_bytes().splitlines() if path.exists() else []


def _add_lines(path: Path, found: Sequence[bytes], wanted: Iterable[bytes]) -> None:
    if wanted := list(wanted):
        write_whole(path, [line + b"\n" for line in (*found, *wanted)])


def one_of(found: Sequence[SuiteStore], asked: str | None) -> SuiteStore:
    """The one that was meant. A suite's whole name wins over its variants'."""
    found = [s for s in found if asked in (s.suite, f"{s.tenant}/{s.suite}")] or found
    if len(found) > 1:
        raise UsageError(f"name one suite of: {names_of(found)}")
    return found[0]


def names_of(suite_stores: Sequence[SuiteStore]) -> str:
    plain = len({suite_store.tenant for suite_store in suite_stores}) == 1
    return listed((s.suite if plain else f"{s.tenant}/{s.suite}" for s in suite_stores), 20)


def _not_a_device(name: str, *stored: Path) -> str:
    """Windows cannot check out a file called aux. One that is `stored` already keeps its name."""
    if sys.platform != "win32" and any(path.exists() for path in stored):
        return name
    return f"%{ord(name[0]):02X}{name[1:]}"
