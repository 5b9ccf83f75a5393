"""A run while it is being made: on disk as it goes, and in memory without its answers."""

from __future__ import annotations

from msgspec.structs import replace

from digline.core.closing import closing_header, tallied
from digline.core.codec import AnyRecord
from digline.core.comparison import Comparison
from digline.core.documents import CaseResult, Code, Header, Plan, Run, Sample
from digline.core.refusal import Failure, RefusedError, describe
from digline.core.verdicts import Tally
from digline.store import clock
from digline.store.run_file import RunWriter
from digline.store.suite_store import SuiteStore


class Recording:
    """After a failed write it is `broken`, and writes nothing more."""

    def __init__(self, run: Run, writer: RunWriter, tally: Tally) -> None:
        self._header = run.header
        self._cases = dict(run.cases)
        self._writer = writer
        self._tally = tally
        self.broken: Failure | None = None

    @classmethod
    def start(cls, suite_store: SuiteStore, header: Header, plan: Plan) -> Recording:
        writer = RunWriter(suite_store.add_run(header, [plan]))
        return cls(Run(header, {case.id: case for case in plan.cases}), writer, Tally())

    @classmethod
    def resume(cls, suite_store: SuiteStore, key: str, plan: Plan) -> Recording:
        """Go on with a stored run, and with whichever cases `plan` selects now."""
        file, run = suite_store.run_file(key), suite_store.run(key)
        cases = dict(run.cases)
        for case in plan.cases:
            if case.state == "pending" and cases[case.id].state != "judged":
                cases[case.id] = case
        header = replace(run.header, finished_at=None, stopped=None, summary=None)
        return cls(Run(header, cases), RunWriter(file.path), file.tally())

    def add(self, record: Sample | CaseResult | Code) -> None:
        if isinstance(record, Sample):
            self._tally.add(record)
        elif isinstance(record, CaseResult):
            self._cases[record.id] = record
        self._write(record if self._header.recorded else _unrecorded(record))

    def run(self, stopped: Failure | None) -> Run:
        header = replace(self._header, stopped=self.broken or stopped)
        return tallied(Run(header, self._cases), self._tally)

    def close(self, run: Run, comparison: Comparison) -> Run:
        header = closing_header(run, comparison, clock.now())
        try:
            self._write(
                header if header.recorded else replace(header, stopped=_bare(header.stopped))
            )
        finally:
            self._writer.close()
        return Run(header, run.cases)

    def _write(self, record: AnyRecord) -> None:
        if self.broken is None:
            try:
                self._writer.append(record)
            except RefusedError as exc:
                self.broken = describe(exc)
                raise


def _unrecorded(record: Sample | CaseResult | Code) -> Sample | CaseResult | Code:
    """The record without the input, the answer, or any text that could quote them."""
    if isinstance(record, CaseResult):
        verdicts = tuple(replace(v, failure=_bare(v.failure)) for v in record.verdicts)
        return replace(record, verdicts=verdicts, reason=None, failure=_bare(record.failure))
    if not isinstance(record, Sample):
        return record
    response = record.response and replace(
        record.response, output=None, input=None, tool_calls=None, metadata={}
    )
    grades = tuple(
        replace(grade, reason=None, metadata=None, failure=_bare(grade.failure))
        for grade in record.grades
    )
    return replace(
        record, response=response, grades=grades, given=None, failure=_bare(record.failure)
    )


def _bare(failure: Failure | None) -> Failure | None:
    return failure and replace(failure, message=failure.public, traceback=None)
