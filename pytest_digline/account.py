"""One suite in the reporter: its run as it comes in, and then its result."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from digline.core.comparison import NOT_JUDGED, REFUSED, Comparison, Finding, compare, gravest
from digline.core.documents import Run
from digline.core.gate import Gate
from digline.core.promotion import is_stale
from digline.core.refusal import Failure, RefusedError, describe
from digline.core.words import counted, listed
from digline.store.recording import Recording
from digline.store.suite_store import Baseline, SuiteStore
from pytest_digline.messages import Masked, Message, Note, Opened, Stopped
from pytest_digline.options import Options


@dataclass(frozen=True)
class SuiteResult:
    """How a suite came out. `refusal` says why it was not promoted, or not stored.

    `promoted` is the new baseline, which is the old one when the promotion changed nothing.
    """

    node_id: str
    suite_store: SuiteStore
    run: Run
    comparison: Comparison
    advice: tuple[str, ...] = ()
    stale: bool = False
    promoted: Run | None = None
    rewritten: bool = False
    refusal: Failure | None = None

    @property
    def exit_code(self) -> int:
        if self.promoted:
            return 0
        return gravest([self.comparison.exit_code, REFUSED if self.refusal else 0])

    @property
    def unguarded(self) -> list[tuple[str, str]]:
        return Gate(self.run.header.rules, self.promoted).unguarded()


@dataclass
class Account:
    node_id: str
    suite_store: SuiteStore
    opened: Opened
    baseline: Baseline
    recording: Recording | None
    masked: set[str] = field(default_factory=set)
    advice: dict[str, None] = field(default_factory=dict)
    stopped: Failure | None = None

    @classmethod
    def open(
        cls, node_id: str, suite_store: SuiteStore, opened: Opened, baseline: Baseline
    ) -> Account:
        recording = None
        if opened.stored is None:
            recording = Recording.start(suite_store, opened.header, opened.plan)
        elif opened.resumed:
            recording = Recording.resume(suite_store, opened.stored, opened.plan)
        return cls(node_id, suite_store, opened, baseline, recording)

    def receive(self, message: Message) -> None:
        if isinstance(message, Masked):
            self.masked.add(message.case)
        elif isinstance(message, Note):
            self.advice[message.text] = None
        elif isinstance(message, Stopped):
            self.stopped = self.stopped or message.failure
        elif self.recording:
            self.recording.add(message)  # type: ignore[arg-type]

    def conclude(self, options: Options, *, interrupted: bool) -> SuiteResult:
        """Compare the run, close its file, and promote it if that was asked."""
        run = self.recording.run(self.stopped) if self.recording else self._stored()
        comparison = compare(run, self.baseline.run, ci=options.ci, masked=self.masked)
        stale = is_stale(run.header, self.opened.header)
        findings = (*comparison.findings, *self._findings(run, stale=stale, ci=options.ci))
        comparison = replace(comparison, findings=findings)
        promoted = new = refusal = None
        try:
            if self.recording:
                run = self.recording.close(run, comparison)
                refusal = self.recording.broken
            if options.promote and not (interrupted or refusal):
                new = self.suite_store.promote(run, self.opened.header, self.baseline)
                promoted = new or self.baseline.run
            elif options.promote and not refusal:
                refusal = Failure(f"run {run.header.key} was not promoted: pytest was interrupted")
        except RefusedError as exc:
            refusal = describe(exc)
        advice = tuple(self.advice)
        return SuiteResult(
            self.node_id,
            self.suite_store,
            run,
            comparison,
            advice,
            stale,
            promoted,
            bool(new),
            refusal,
        )

    def _findings(self, run: Run, *, stale: bool, ci: bool) -> Iterator[Finding]:
        """How a stored run falls short of the suite as it is now."""
        key = run.header.key
        if stale:
            sentence = f"the suite's cases, rules or artifacts changed after run {key}"
            yield Finding("stale", sentence, NOT_JUDGED)
        elif ci and self.opened.stored:
            selected = (case.id for case in self.opened.plan.cases if case.state == "pending")
            if lacking := [id for id in selected if run.cases[id].state == "deselected"]:
                cases = f"{counted(len(lacking), 'case')}: {listed(lacking)}"
                yield Finding("skipped", f"run {key} has no result for {cases}", NOT_JUDGED)

    def _stored(self) -> Run:
        """The stored run, without the cases that are not selected now."""
        run = self.suite_store.run(self.opened.stored or "")
        left_out = {case.id for case in self.opened.plan.cases if case.state == "deselected"}
        cases = {
            id: replace(case, state="deselected", verdicts=(), failure=None)
            if id in left_out
            else case
            for id, case in run.cases.items()
        }
        return Run(run.header, cases)
