"""The files through which a driver and its pytest child talk.

They are not the child's streams, which user code prints to, nor a pipe, which it can inherit and
hold open.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct


class TrialRequest(Struct, frozen=True):
    """Which check a trial tries. None stands for all that have marks."""

    check: str | None = None


class AblationRequest(Struct, frozen=True):
    """Asks for blame or coverage. Blame takes the latest red run, unless it is given a `run`."""

    command: Literal["blame", "coverage"]
    run: str | None = None


class ChildRequest(Struct, frozen=True):
    """What the child is to do.

    :param arguments: pytest's. `suite` and `cases` select by name, and never become any.
    :param listing: Describe the suites, and run none.
    :param for_agent: Run nothing but suites, in this one process, and promote nothing.
    :param detached: Nobody sees the child's output or can press Ctrl-C on it, so it is to end
        with its driver.
    :param imports_from_cwd: For a project that needs `python -m pytest`.
    :param trial: Try the suite's checks on its marked answers, and run no case.
    :param ablation: Run the suite's cases with edited requests, and store no run.
    """

    arguments: tuple[str, ...] = ()
    suite: str | None = None
    cases: tuple[str, ...] | None = None
    quick: bool = False
    resume: bool = False
    max_calls: int | None = None
    listing: bool = False
    for_agent: bool = False
    detached: bool = True
    imports_from_cwd: bool = False
    trial: TrialRequest | None = None
    ablation: AblationRequest | None = None

    @property
    def runs_only_suites(self) -> bool:
        return self.for_agent or bool(self.trial or self.ablation)


class Progress(Struct, frozen=True, tag=True):
    """How many cases, or calls, are done. It is sent again as a heartbeat."""

    done: int
    total: int
    unit: str = "cases"


class Said(Struct, frozen=True, tag=True):
    """Text for the person who typed a command. It holds case data, so an agent gets none."""

    about: Literal["plan", "result"]
    text: str


class Done(Struct, frozen=True, tag=True):
    """The last record. A child that ends without it has crashed, whatever its exit code."""

    reply: dict[str, Any]


class Channel:
    """The two files through which a parent asks its pytest child, and reads what it did."""

    def __init__(self, folder: Path) -> None:
        self._request = folder / "request.json"
        self._records = folder / "records.jsonl"
        self._read = 0

    def ask(self, request: ChildRequest) -> None:
        # Unlike msgspec, json carries the lone surrogates of an argument that is not UTF-8.
        self._request.write_text(json.dumps(msgspec.to_builtins(request)), "ascii")
        self._records.touch()

    def request(self) -> ChildRequest:
        return msgspec.convert(json.loads(self._request.read_bytes()), ChildRequest)

    def send(self, record: Progress | Said | Done) -> None:
        with self._records.open("ab", buffering=0) as file:
            file.write(msgspec.json.encode(record) + b"\n")

    def receive(self) -> list[Progress | Said | Done]:
        """The whole records that have come since this was last asked."""
        with self._records.open("rb") as file:
            file.seek(self._read)
            whole, end, _ = file.read().rpartition(b"\n")
        self._read += len(whole + end)
        return msgspec.json.Decoder(Progress | Said | Done).decode_lines(whole)
