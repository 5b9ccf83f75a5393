"""Turns the traces of logs into cases, and counts what became of each."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from digline.core.basics import values
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.basics.words import listed
from digline.core.records.case import Case
from digline.importing.case_file import CaseFile
from digline.importing.otel import normal_id
from digline.importing.scratch import Scratch, open_scratch
from digline.importing.stand_ins import StandIns, replace_pii
from digline.importing.traces import SkippedTrace, Trace, gather, read_trace
from digline.suites.case_files.chats import only_text
from digline.suites.case_files.nesting import TOO_DEEP, first_flaw


@dataclass(frozen=True)
class ImportOptions:
    """Which traces are taken, and how they are written.

    :param var: The var that gets the last user message. With none, that is the case's turn.
    :param traces: The ids of the only traces to take.
    :param sample: Take so many traces, drawn by `seed`.
    """

    var: str | None = None
    traces: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    keep_pii: bool = False


@dataclass
class ImportResult:
    """What became of the traces.

    :param unusable: How many made no case, by reason, and `first_places` the first of each.
    :param replaced: How many different values got a stand-in, by kind.
    """

    added: int = 0
    with_history: int = 0
    already_there: int = 0
    not_sampled: int = 0
    unusable: Counter[str] = field(default_factory=Counter)
    first_places: dict[str, str | None] = field(default_factory=dict)
    replaced: Counter[str] = field(default_factory=Counter)


def import_logs(logs: Sequence[Path], into: Path, options: ImportOptions) -> ImportResult:
    """Add a case to `into` for each trace. After a refusal, that file is as it was."""
    if options.var is not None:
        values.name(options.var, "--var")
    case_file = CaseFile(into)
    wanted = {normal_id(id) or id for id in options.traces}
    with open_scratch() as scratch:
        for case_id in case_file.case_ids():
            scratch.number("case", case_id)
        found = set().union(*(gather(log, scratch, wanted) for log in dict.fromkeys(logs)))
        if missing := wanted - found:
            raise UsageError(
                "--trace names a trace that no file has", private=listed(sorted(missing))
            )
        importer = _Importer(scratch, options)
        case_file.append(importer.new_cases())
        return importer.result


class _Importer:
    """Makes the cases of the traces that are in `scratch`."""

    def __init__(self, scratch: Scratch, options: ImportOptions) -> None:
        self._scratch, self._options = scratch, options
        self._stand_ins = StandIns(scratch)
        self.result = ImportResult(replaced=self._stand_ins.counts)

    def new_cases(self) -> Iterator[dict[str, Any]]:
        for trace in self._chosen_traces():
            _, is_new = self._scratch.number("case", trace.case_id)
            if not is_new:
                self.result.already_there += 1
                continue
            try:
                case = self._case(trace)
            except RefusedError as exc:
                raise UsageError(trace.place, cause=exc) from None
            except RecursionError:
                raise UsageError(f"{trace.place}: {TOO_DEEP}") from None
            self.result.added += 1
            self.result.with_history += "history" in case
            yield case

    def _usable_traces(self) -> Iterator[tuple[str, Trace]]:
        for name in self._scratch.traces():
            trace = read_trace(name, self._scratch)
            if isinstance(trace, SkippedTrace):
                self.result.unusable[trace.reason] += 1
                self.result.first_places.setdefault(trace.reason, trace.place)
            else:
                yield name, trace

    def _chosen_traces(self) -> Iterator[Trace]:
        """A sample depends on the seed and the traces alone, so importing it again adds nothing."""
        if self._options.sample is None:
            yield from (trace for _, trace in self._usable_traces())
            return
        drawn = heapq.nsmallest(self._options.sample, self._lots())
        self.result.not_sampled -= len(drawn)
        for _, _, name in sorted(drawn, key=lambda lot: lot[1]):
            trace = read_trace(name, self._scratch)
            assert isinstance(trace, Trace)
            yield trace

    def _lots(self) -> Iterator[tuple[str, int, str]]:
        """Each different trace's lot, its place in the logs and its name."""
        for name, trace in self._usable_traces():
            place, is_new = self._scratch.number("lot", trace.case_id)
            self.result.not_sampled += 1
            if is_new:
                yield values.digest([self._options.seed, trace.case_id]), place, name

    def _clean(self, value: Any) -> Any:
        return value if self._options.keep_pii else replace_pii(value, self._stand_ins)

    def _case(self, trace: Trace) -> dict[str, Any]:
        history, question, answer = map(self._clean, trace.exchange)
        text = only_text(question["content"])
        case: dict[str, Any] = {"id": trace.case_id, "vars": {}}
        if self._options.var is not None:
            case["vars"] = {self._options.var: question["content"] if text is None else text}
        elif text is None:  # a turn is text, so a message with an image ends the history
            history = [*history, question]
        if history:
            case["history"] = history
        if self._options.var is None and text is not None:
            case["turns"] = [text]
        metadata = {"trace_id": self._clean(trace.id), "logged_answer": answer}
        case["metadata"] = {key: value for key, value in metadata.items() if value}
        if flaw := first_flaw(case):
            raise UsageError(flaw[1])
        Case(**case)  # what a suite would refuse is refused here, with its place in the log
        return case
