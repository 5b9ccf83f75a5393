"""A suite's stored documents as a page may show them: in clear, or projected.

Pages are made from what these return and from nothing else, which is what keeps names and
payload off a projected one.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from digline.core.analysis.disclosed import disclose_case, disclose_sample
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.gate.case import CaseComparison, Gate
from digline.core.lifecycle.projection import Names, as_served, project_suite
from digline.core.records.documents import CaseResult, Header, Plan, Run, Sample
from digline.queries.answer_costs import AnswerCosts, answer_costs
from digline.queries.approvals import Approval, approvals
from digline.queries.page_answers import Answers, RunAnswers
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.case_data.name_table import NameTable
from digline.store.case_data.viewing_log import Viewing, log_viewing
from digline.store.run_files.run_file import RunFile
from digline.store.run_files.run_lookup import find_case, first_code
from digline.store.suite_store import SuiteStore
from digline.system.disk import refusing


class ListedRun(NamedTuple):
    """A run in a list, with one of its cases. A file that cannot be read has no `header`."""

    key: str
    header: Header | None = None
    case: CaseResult | None = None
    problem: str | None = None


class ClearCase(NamedTuple):
    """All that a disclosure shows. It has the other side's scores, and not its answers."""

    logged: Viewing
    case: CaseComparison
    compared: bool
    samples: list[Sample]


class PageData:
    """Reads in clear. Make one for each page, since it remembers where in a file answers are."""

    projected = False

    def __init__(self, suite_store: SuiteStore) -> None:
        self.tenant = suite_store.tenant
        self.suite = suite_store.suite
        self._suite_store = suite_store
        self._files: dict[str, RunFile | None] = {}

    def run_keys(self) -> list[str]:
        return self._suite_store.run_keys()

    def run(self, key: str) -> Run:
        return self._suite_store.run(key)

    def scores(self, key: str) -> Run:
        """A run for its verdicts alone: a projection does not count its answers."""
        return self._suite_store.run(key)

    def baseline(self) -> Run | None:
        return self._baseline

    @cached_property
    def _baseline(self) -> Run | None:
        return self._suite_store.baseline_with_aggregates()

    def baseline_header(self) -> Header | None:
        return self._baseline.header if self._baseline else None

    def approvals(self, case_id: str) -> list[Approval]:
        """What git says was approved for a case, newest first."""
        return approvals(self._suite_store, case_id)

    def answers(self, run: Run, commit: str | None = None) -> Answers:
        """Those of a run, or of a baseline, which may have been read from a `commit`."""
        if run.header.promoted_at and not self.projected:
            return ApprovedAnswers(self._suite_store, run, commit)
        return RunAnswers(self._file(run.header.key))

    def entries(self, keys: Sequence[str], case_id: str | None = None) -> list[ListedRun]:
        """These runs, without reading them whole. One that is damaged hides no other."""
        return [self._entry(key, case_id) for key in keys]

    def samples(self, key: str, case_id: str) -> list[Sample]:
        """A case's answers and grades, without their requests, if its run is on this machine."""
        file = self._file(key)
        return list(file.samples(case_id, requests=()).values()) if file else []

    def texts(self, key: str) -> dict[str, str]:
        """The text of a run's artifacts by path, if the run is here and can be read."""
        return self.plan(key).texts

    def plan(self, key: str) -> Plan:
        """What a run started from. It is empty unless the run is here and can be read."""
        with contextlib.suppress(RefusedError):
            if file := self._file(key):
                return file.plan()
        return Plan(())

    def code(self, key: str) -> dict[str, str]:
        """The digests of the source files that a run started with, if it is on this machine."""
        file = self._file(key)
        return first_code(file) if file else {}

    def answer_costs(self, header: Header, case_ids: Collection[str]) -> AnswerCosts:
        with contextlib.suppress(RefusedError):
            if file := self._file(header.key):
                return answer_costs(file, case_ids)
        return AnswerCosts()

    def _file(self, key: str) -> RunFile | None:
        if key not in self._files:
            self._files[key] = self._suite_store.find(key)
        return self._files[key]

    def _entry(self, key: str, case_id: str | None) -> ListedRun:
        try:
            file = self._suite_store.run_file(key)
            header = file.header()
            return ListedRun(
                key, header, None if case_id is None else find_case(file, header, case_id)
            )
        except RefusedError as exc:
            return ListedRun(key, problem=exc.failure.headline)


class ProjectedPageData(PageData):
    """Takes tokens and returns projections. Its refusals are the operator's, and name things."""

    projected = True

    def __init__(self, suite_store: SuiteStore) -> None:
        super().__init__(suite_store)
        self._name_table = NameTable(suite_store)
        with self._name_table.minting() as names:
            self.suite = project_suite(suite_store.suite, names)

    def run(self, key: str) -> Run:
        file = self._suite_store.run_file(key)
        return _projected(self._name_table, super().run(file.path.stem), file.count_answers())

    def scores(self, key: str) -> Run:
        return _projected(self._name_table, super().scores(key))

    def baseline(self) -> Run | None:
        path = self._suite_store.baseline_path
        if not path.exists():
            return None
        with refusing("read", path):
            content = path.read_bytes()
        return _projected_baseline(
            self._suite_store, (content, self._name_table.edition(), bool(self.run_keys()))
        )

    def baseline_header(self) -> Header | None:
        header = super().baseline_header()
        return header and _projected(self._name_table, Run(header, {})).header

    def entries(self, keys: Sequence[str], case_id: str | None = None) -> list[ListedRun]:
        found = super().entries(keys, case_id and self._case_id(case_id))
        entries = []
        with self._name_table.minting() as names:
            for key, header, case, _ in found:
                if header is None:
                    entries.append(ListedRun(key))
                else:
                    entries.append(ListedRun(key, *_served(header, case, names)))
        return entries

    def approvals(self, case_id: str) -> list[Approval]:
        projected = []
        found = super().approvals(self._case_id(case_id))
        with self._name_table.minting() as names:
            for commit, committed_at, header, case, _ in found:
                if header is None:
                    projected.append(Approval(commit, committed_at, None))
                else:
                    projected.append(Approval(commit, committed_at, *_served(header, case, names)))
        return projected

    def answer_costs(self, header: Header, case_ids: Collection[str]) -> AnswerCosts:
        """A projection has only its totals, which include judging."""
        totals = header.totals
        if totals is None or totals.cost_usd is None or totals.calls <= totals.unpriced:
            return AnswerCosts()
        mean = totals.cost_usd / (totals.calls - totals.unpriced)
        known = None if totals.unpriced else mean
        return AnswerCosts(known, unpriced=totals.unpriced, priced_usd=mean)

    def view_in_clear(
        self, key: str, token: str, *, reader: str, reason: str, logged: Viewing | None = None
    ) -> ClearCase:
        """One case of one run in clear, after the log has taken who asked and why.

        :param logged: The entry that this very request has got already.
        """
        clear = PageData(self._suite_store)
        _, header, case, problem = clear.entries([key], self._case_id(token))[0]
        if problem:
            raise RefusedError(f"run {key} cannot be read", private=problem)
        if header is None or case is None:
            raise NoSuchToken("the run has no case with this token")
        samples = [disclose_sample(each) for each in clear.samples(key, case.id)]
        baseline = clear.baseline()
        gate = Gate.between(Run(header, {case.id: case}), baseline)
        logged = logged or log_viewing(
            self._suite_store, reader=reader, run=key, token=token, reason=reason
        )
        compared = replace(gate.compare_case(case), result=disclose_case(case))
        return ClearCase(logged, compared, bool(gate.baseline), samples)

    def _case_id(self, token: str) -> str:
        name = self._name_table.resolve(token)
        if name is None or name.kind != "case id":
            raise NoSuchToken("no case has this token")
        return name.text

    def _file(self, key: str) -> None:
        """No file is opened for its answers or its artifacts."""


def _served(
    header: Header, case: CaseResult | None, names: Names
) -> tuple[Header, CaseResult | None]:
    run = as_served(Run(header, {case.id: case} if case else {}), names)
    return run.header, next(iter(run.cases.values()), None)


def _projected(name_table: NameTable, run: Run, answers: dict[str, int] | None = None) -> Run:
    with name_table.minting() as names:
        return as_served(run, names, answers)


@lru_cache(maxsize=2)
def _projected_baseline(suite_store: SuiteStore, state: object) -> Run | None:
    """Most pages need it, so it is kept until the `state` of its file or its table changes."""
    baseline = suite_store.baseline_with_aggregates()
    return baseline and _projected(NameTable(suite_store), baseline)


class NoSuchToken(UsageError):
    """The refusal of an unknown token. It was never minted, or it was erased."""
