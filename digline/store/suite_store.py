"""The store, and each suite's part of it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from digline.core import codec
from digline.core.codec import AnyRecord
from digline.core.documents import RUN_KEY, Header, Run
from digline.core.names import answers_to
from digline.core.refusal import RefusedError, UsageError
from digline.core.results import SuiteResult, stored_result
from digline.core.values import digest_bytes
from digline.core.words import listed
from digline.store.location import FOLDER, find_store
from digline.store.run_file import RunFile
from digline.system.disk import refusing, write_whole

_GITIGNORE = b"""\
# Written by digline. Runs hold case data, so only baselines are committed.
*
!*/
!/.gitignore
!/*/baselines/*.jsonl
"""
_LONGEST_STEM = 240


class Baseline(NamedTuple):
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
        names = {(p.parts[-3], p.stem) for p in self.root.glob("*/baselines/*.jsonl")}
        names |= {(p.parts[-3], p.name) for p in self.root.glob("*/runs/*") if p.is_dir()}
        return [self.suite(tenant, unquote(stem)) for tenant, stem in sorted(names)]

    def named(self, suite: str | None) -> list[SuiteStore]:
        """The suites that answer to `suite`, of which there is at least one."""
        if not (suite_stores := self.suites()):
            raise UsageError(f"{self.root} holds no run and no baseline: run pytest first")
        if not (found := [s for s in suite_stores if answers_to(suite, s.tenant, s.suite)]):
            raise UsageError(f"no such suite; choose one of: {names_of(suite_stores)}")
        return found

    def pick(self, suite: str | None) -> SuiteStore:
        return one_of(self.named(suite), suite)

    def prepare(self) -> None:
        """Keep git away from the runs, before any is written. Rules of others stay, above ours."""
        path = self.root / ".gitignore"
        with refusing("read", path):
            found = path.read_bytes() if path.exists() else b""
        if b"*" not in found.splitlines():
            write_whole(path, [found, b"\n" * bool(found), _GITIGNORE])


@dataclass(frozen=True)
class SuiteStore:
    """One suite's baseline and runs."""

    store: Store
    tenant: str
    suite: str

    @property
    def stem(self) -> str:
        """The suite's name as a file name that every system allows."""
        stem = re.sub(r'^\.|[. ]$|[/\\:*?"<>|%]', lambda m: f"%{ord(m[0]):02X}", self.suite)
        if len(stem.encode()) > _LONGEST_STEM:
            raise UsageError(f"the suite name {self.suite[:60]}... is too long to name a file")
        return stem

    @property
    def folder(self) -> Path:
        """The tenant's folder. All in it but `baselines/` is local."""
        return self.store.root / self.tenant

    @property
    def baseline_path(self) -> Path:
        return self.folder / "baselines" / f"{self.stem}.jsonl"

    @property
    def runs_folder(self) -> Path:
        return self.folder / "runs" / self.stem

    def baseline(self) -> Baseline:
        path = self.baseline_path
        if not path.exists():
            return Baseline(None, None)
        with refusing("read", path):
            data = path.read_bytes()
        run = codec.load(data.split(b"\n"), path)
        self._check_belongs(run.header, path)
        if not run.header.promoted_at or run.in_state("pending", "deselected", "skipped"):
            raise codec.damaged(path, 1, "it was never promoted")
        if any(case.errored for case in run.cases.values()):
            raise codec.damaged(path, 1, "it holds an errored verdict")
        # The file's name decides, so that renaming it follows a renamed suite.
        return Baseline(Run(replace(run.header, suite=self.suite), run.cases), digest_bytes(data))

    def baseline_header(self) -> Header | None:
        """The baseline's first line, for when its cases are not needed."""
        path = self.baseline_path
        if not path.exists():
            return None
        with refusing("read", path), path.open("rb") as file:
            first = codec.decode(file.readline().removeprefix(b"\xef\xbb\xbf"), path, 1)
        if not isinstance(first, Header):
            raise codec.damaged(path, 1, "a header must come first")
        return first

    def baseline_key(self) -> str | None:
        with contextlib.suppress(RefusedError):  # what needs the baseline will say what is wrong
            return header.key if (header := self.baseline_header()) else None
        return None

    def _check_belongs(self, header: Header, path: Path) -> None:
        if header.projection:
            raise RefusedError(f"{path} is a projection, and a store holds none: move it out")
        if header.tenant != self.tenant:
            raise RefusedError(f"tenants never mix: {path} belongs to tenant {header.tenant}")

    def run_keys(self) -> list[str]:
        """The keys of the stored runs, newest first."""
        stems = (path.stem for path in self.runs_folder.glob("*.jsonl"))
        return sorted(filter(RUN_KEY.fullmatch, stems), reverse=True)

    def find(self, key: str) -> RunFile | None:
        """The file of the run with this key, or of the "latest" one."""
        key = next(iter(self.run_keys()), "") if key == "latest" else key
        path = self.runs_folder / f"{key}.jsonl"
        return RunFile(path) if RUN_KEY.fullmatch(key) and path.exists() else None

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

    def replace_baseline(self, new: Run | None, *, reviewed: str | None, key: str) -> None:
        """Write `new`, unless the file has lost the digest with which run `key` was `reviewed`."""
        from filelock import FileLock

        lock = self.folder / "promotion.lock"
        self.store.prepare()
        with refusing("lock", lock), FileLock(lock):
            if self.baseline().digest != reviewed:
                raise RefusedError(
                    f"the baseline of {self.suite} moved after it was read, so another promotion "
                    f"won: review run {key} against the new one, and promote it again"
                )
            if new:
                write_whole(self.baseline_path, [codec.dump(new)])


def one_of(found: Sequence[SuiteStore], asked: str | None) -> SuiteStore:
    """The one that was meant. A suite's whole name wins over its variants'."""
    found = [s for s in found if asked in (s.suite, f"{s.tenant}/{s.suite}")] or found
    if len(found) > 1:
        raise UsageError(f"name one suite of: {names_of(found)}")
    return found[0]


def names_of(suite_stores: Sequence[SuiteStore]) -> str:
    plain = len({suite_store.tenant for suite_store in suite_stores}) == 1
    return listed((s.suite if plain else f"{s.tenant}/{s.suite}" for s in suite_stores), 20)
