"""A suite's run while it is made: takes in samples and results, and writes its file."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property

from msgspec.structs import replace

from digline.core.basics.money import dollars
from digline.core.basics.refusal import Failure, RefusedError, describe
from digline.core.basics.words import counted, listed
from digline.core.formats.codec import AnyRecord
from digline.core.formats.unrecorded import without_payload
from digline.core.gate.case import CaseComparison, Gate
from digline.core.gate.outcomes import WORSE
from digline.core.gate.suite import NOT_JUDGED, Finding, compare
from digline.core.lifecycle import modes
from digline.core.lifecycle.closing import add_totals, closing_header
from digline.core.lifecycle.modes import Mending, Mode
from digline.core.lifecycle.promotion.blockers import is_stale
from digline.core.lifecycle.promotion.unseen_falls import (
    check_no_unseen_fall,
    has_fallen,
    other_purpose,
)
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import CaseResult, Code, Header, Plan, Record, Run, Sample
from digline.core.records.verdicts import Tally
from digline.runs.case_recordings import StoredRecordings
from digline.runs.flipping import flip_note
from digline.runs.run_recordings import RunRecordings, Unread
from digline.store.provenance import edited_since
from digline.store.run_files.run_file import RunFile, RunWriter
from digline.store.suite_store import ReadBaseline, SuiteStore
from digline.system import clock


class Opening(Record, frozen=True, tag="opening"):
    """All that a run starts from. `header` and `plan` describe the suite as it is now."""

    header: Header
    plan: Plan
    mode: Mode = Mode.FRESH
    stored_key: str | None = None
    promote: bool = False
    mending: Mending | None = None
    #: The suite has `replay=True`, so what the run pays for is recorded, in a live run too.
    records: bool = False


class Masked(Record, frozen=True, tag="masked"):
    """A case that the runner showed green though it was not."""

    case: str


class Stopped(Record, frozen=True, tag="stopped"):
    """Why no more calls are made."""

    failure: Failure


class Advice(Record, frozen=True, tag="advice"):
    """A line for the summary."""

    text: str


Event = Sample | CaseResult | Code | Masked | Stopped | Advice | Unread


class SuiteRun:
    """One suite's run: `start` it, `add` what happens, and `finish` it.

    Making one only reads the store. An xdist worker has such a copy, to know what to call, and
    sends its events to the controller's. Answers go to the disk as they come, and are not kept.
    """

    def __init__(self, suite_store: SuiteStore, opening: Opening, baseline: ReadBaseline) -> None:
        self.suite_store = suite_store
        self.opening = opening
        self.mode = opening.mode
        self.baseline = baseline
        key = opening.stored_key
        self._stored_file = suite_store.run_file(key) if key else None
        self._stored_size = self._stored_file.size() if self._stored_file else 0
        self.stored = suite_store.run(key) if key else None
        self._header, self._cases = self._starting_point()
        self.gate = Gate.between(Run(self._header, self._cases), baseline.run)
        header = replace(self._header, replay=self.replays)
        watching = {case.id for case in opening.plan.cases if case.canary or case.band}
        self.recordings = RunRecordings(
            suite_store, header, baseline.run, stores=opening.records, never=watching
        )
        self.approved = self.recordings.approved
        self._writer: RunWriter | None = None
        self._tally = Tally()
        self._masked: set[str] = set()
        self._advice: dict[str, None] = {}
        self._stopped: Failure | None = None
        self._write_failure: Failure | None = None

    def _starting_point(self) -> tuple[Header, dict[str, CaseResult]]:
        """A stored run is seen through today's selection of cases."""
        planned = {case.id: case for case in self.opening.plan.cases}
        if self.stored is None or self.mode.is_new:
            return self.opening.header, planned
        cases = dict(self.stored.cases)
        for id in planned.keys() & cases.keys():
            state = planned[id].state
            if self.mode.keeps_results and state == "deselected":
                cases[id] = replace(cases[id], state=state, verdicts=(), failure=None)
            elif self.mode is Mode.RESUMED and state == "pending" and cases[id].state != "judged":
                cases[id] = planned[id]
        return self.stored.header, cases

    @property
    def samples(self) -> int:
        """How many are planned for each case."""
        return self._header.samples

    def kept_result(self, case_id: str) -> CaseResult | None:
        return modes.kept_result(self.mode, self.stored, self.gate, case_id)

    def kept_samples(self, case_id: str) -> Mapping[int, Sample]:
        if self.stored is None or self._stored_file is None:
            return {}
        samples = self._stored_file.all_samples(case_id)
        if mending := self.opening.mending:
            case = self._cases[case_id]
            return modes.carried_samples(mending, self.stored, self._header, case, samples)
        return modes.kept_samples(self.mode, self.stored.cases.get(case_id), samples)

    @property
    def key(self) -> str:
        return self._header.key

    @property
    def promotes(self) -> bool:
        return self.opening.promote

    def approved_reference(self, case_id: str) -> Sample | None:
        """None for a case that is to get a new one."""
        if self.approved is None or not self.gate.has_reference(self._cases[case_id]):
            return None
        return self.approved.reference(case_id)

    def result_to_renew(self, case_id: str) -> CaseResult | None:
        """The stored result of a case that is called only for a new reference."""
        return self._cases[case_id] if self.mode is Mode.RENEWED else None

    @property
    def replays(self) -> bool:
        """Whether recorded replies are used. A run that began live is finished live."""
        return self._header.replay and self.opening.header.replay

    def of_case(self, case_id: str) -> StoredRecordings:
        return self.recordings.of_case(case_id)

    @cached_property
    def stored_got_worse(self) -> bool:
        cases = self.stored.cases.values() if self.stored else ()
        return any(self.gate.compare_case(case).outcome in WORSE for case in cases)

    def left_out(self) -> set[str]:
        return {case.id for case in self.opening.plan.cases if case.state == "deselected"}

    def cases_to_call(self) -> list[str]:
        selected = [case.id for case in self.opening.plan.cases if case.state == "pending"]
        return [id for id in selected if not self.kept_result(id)] if self.stored else selected

    @property
    def writes(self) -> bool:
        """False for a stored run that needs nothing more."""
        if self.mode is Mode.RESUMED:
            return not self._header.finished_at or bool(self.cases_to_call())
        return self.mode.is_new or self.mode is Mode.RENEWED

    def start(self, session_started_at: str) -> None:
        if self.mode.is_new:
            if self.mode is not Mode.MENDED:
                self._header = replace(self._header, started_at=session_started_at)
            self._writer = RunWriter(self.suite_store.add_run(self._header, [self.opening.plan]))
            if self.mode is Mode.MENDED:
                self._carry_over()
        elif self.writes and self._stored_file:
            self._writer = RunWriter(self._stored_file.path)
            if self._stored_file.size() > self._stored_size:
                self._writer.close()
                raise RefusedError(f"another process has just resumed run {self._header.key}")
            self._tally = self._stored_file.tally()
            self._header = replace(self._header, finished_at=None, stopped=None, summary=None)
            self._header = replace(self._header, note=self.opening.header.note or self._header.note)

    def _carry_over(self) -> None:
        """A mended run begins with all that it keeps, so that it can be resumed in its turn."""
        assert self._stored_file
        self.add(Code(self._stored_file.code(), self._stored_file.definitions()))
        for case_id in self._cases:
            for sample in self.kept_samples(case_id).values():
                self.add(sample)

    def add(self, event: Event) -> None:
        """Raises a refusal when the event cannot be stored."""
        if isinstance(event, Sample):
            if self._writer:
                self._tally.add(event)
                self.recordings.note_sample(event)
                self._write(event)
        elif isinstance(event, CaseResult):
            if self._writer:
                self._cases[event.id] = event
                self._write(self._with_outcomes(event))
        elif isinstance(event, Masked):
            self._masked.add(event.case)
        elif isinstance(event, Advice):
            self._advice[event.text] = None
        elif isinstance(event, Unread):
            self.recordings.note_unread(event)
        elif isinstance(event, Stopped):
            self._stopped = self._stopped or event.failure
        else:
            self._write(event)

    def _with_outcomes(self, case: CaseResult) -> CaseResult:
        """A history shows them long after the baseline that gave them is gone."""
        changes = self.gate.compare_case(case).changes
        return replace(case, verdicts=tuple([replace(c.after, outcome=c.outcome) for c in changes]))

    def _write(self, record: AnyRecord) -> None:
        """After one write has failed, nothing more is written."""
        if self._writer and not self._write_failure:
            try:
                self._writer.append(record if self._header.recorded else without_payload(record))
            except RefusedError as exc:
                self._write_failure = describe(exc)
                raise

    def finish(self, *, ci: bool, interrupted: bool = False) -> SuiteResult:
        """Compare the run, close its file, and promote it if that was asked."""
        run = Run(self._header, self._cases)
        if self._writer:
            stopped = self._write_failure or self._stopped
            header = replace(self._header, stopped=stopped, store_notes=self._finish_recordings())
            run = add_totals(Run(header, self._cases), self._tally, self.baseline.run)
        comparison = compare(run, self.baseline.run, ci=ci, masked=self._masked, gate=self.gate)
        stale = is_stale(run.header, self.opening.header)
        findings = (*comparison.findings, *self._shortfalls(stale=stale, ci=ci))
        cautions = (*(run.header.store_notes if self._writer else ()), *self._cautions())
        comparison = replace(comparison, findings=findings, notes=(*comparison.notes, *cautions))
        if self._writer and (note := flip_note(self.suite_store, run, comparison)):
            comparison = replace(comparison, notes=(*comparison.notes, note))
        result = SuiteResult(
            run,
            comparison,
            store=self.suite_store.store.root,
            advice=tuple(self._advice),
            stale=stale,
            ci=ci,
            source=self.opening.header.source,
            refusal=self._write_failure,
            baseline=self.baseline.run,
            unshared=self.recordings.unshared,
            reused=self.mode.keeps_results,
        )
        try:
            if self._writer:
                header = closing_header(run, comparison, clock.now())
                if self.mode is Mode.RENEWED and self.stored:  # its outcome stands
                    then = self.stored.header
                    header = replace(header, summary=then.summary, aggregates=then.aggregates)
                with contextlib.closing(self._writer):
                    self._write(header)
                result = replace(result, run=Run(header, run.cases))
            if self.opening.promote and interrupted:
                raise RefusedError(f"run {run.header.key} was not promoted: pytest was interrupted")
            if self.opening.promote and not result.refusal:
                result = self._promote(result)
                result = replace(result, advice=(*cautions, *result.advice))
        except RefusedError as exc:
            result = replace(result, refusal=result.refusal or describe(exc))
        return result

    def _finish_recordings(self) -> tuple[str, ...]:
        assert self._writer
        judged = [id for id, case in self._cases.items() if case.state == "judged"]
        file = RunFile(self._writer.path)
        return self.recordings.finish(file, judged, promoting=self.opening.promote)

    def _cautions(self) -> Iterator[str]:
        """What a person should know of the stored run that this one is, or rests on."""
        if self.mode is Mode.MENDED:
            yield f"checks or cases changed: the answers of run {self.opening.stored_key} are used"
        if not self.mode.keeps_results or self._stored_file is None:
            return
        before = self.stored.header.totals if self.stored else None
        paid = (self._tally.totals.cost_usd or 0.0) - ((before and before.cost_usd) or 0.0)
        if self.mode is Mode.RENEWED and round(paid, 9) > 0:
            yield f"the new references cost {dollars(paid)}"
        key, project = self._header.key, self.suite_store.store.project
        files = self._stored_file.code()
        if edited := edited_since(project, files, self._header, self.opening.header):
            yield f"run {key} was made on other code than is here now ({listed(edited)})"
        approved = self.baseline.run.cases if self.baseline.run else {}
        judged = (id for id, case in self._cases.items() if case.state == "judged")
        origins = (approved[id].origin for id in judged if id in approved)
        if (newest := max((each.run for each in origins if each), default="")) > key:
            yield f"run {key} is older than run {newest}, which the baseline came from"

    def _shortfalls(self, *, stale: bool, ci: bool) -> Iterator[Finding]:
        """How a stored run falls short of the suite as it is now."""
        key = self._header.key
        if stale:
            sentence = f"the suite's cases, rules or artifacts changed after run {key}"
            yield Finding("stale", sentence, NOT_JUDGED)
        elif ci and self.stored:
            selected = (case.id for case in self.opening.plan.cases if case.state == "pending")
            if lacking := [id for id in selected if self._cases[id].state == "deselected"]:
                cases = f"{counted(len(lacking), 'case')}: {listed(lacking)}"
                yield Finding("skipped", f"run {key} has no result for {cases}", NOT_JUDGED)

    def would_accept(self, case: CaseComparison) -> bool:
        """Whether this run is to be promoted, and this red case does not stand in its way."""
        baseline = self.baseline.run
        guarded = not self.mode.keeps_results and other_purpose(self._header, baseline)
        blocks = case.result.errored or (guarded and has_fallen(case, baseline))
        return self.opening.promote and not blocks

    def _promote(self, result: SuiteResult) -> SuiteResult:
        from digline.runs import promoting

        if not self.mode.keeps_results:
            check_no_unseen_fall(result.comparison, self.baseline.run)
        planned = Run(self.opening.header, {case.id: case for case in self.opening.plan.cases})
        return promoting.promote(self.suite_store, result, planned, self.baseline.run)
