"""Blame for one red run: which cases to search, with which edits, and what came of it."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from digline.ablation.edits import CaseEdits, Edit, find_edits
from digline.ablation.plans import (
    Ending,
    check_sees_calls,
    first_with_requests,
    make_plan,
    new_prober,
    reference_for,
)
from digline.ablation.prober import ProbedCase
from digline.ablation.source_lines import SourceLine, SourceLines
from digline.core.ablation.blame import Blame, NoCulprit
from digline.core.ablation.search import Confirmation, Search, Subject
from digline.core.ablation.standards import Standard, standard_after_fall
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.gate.case import CaseComparison
from digline.core.gate.drift import Drift
from digline.core.gate.outcomes import GRAVITY, RED
from digline.core.gate.suite import GOT_WORSE
from digline.core.lifecycle.headline import headline_of
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Sample
from digline.core.records.model_calls import PartKind
from digline.core.records.verdicts import mean
from digline.engine.budget import Budget
from digline.llm.replay.call_replies import reply_text
from digline.llm.replay.changes import call_change
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.suite_store import SuiteStore
from digline.suites.suite import Suite

_MOST_RUNS = 20

#: Why a case has no culprit. The first three are those of a request that did not change.
Reason = (
    Literal[
        "another_reply", "same_replies", "no_reply", "no_requests", "not_undone", "not_searched"
    ]
    | NoCulprit
)


class BlamedEdit(NamedTuple):
    """An edit, where it is, and the fresh samples that confirmed it."""

    edit: Edit
    source: SourceLine | None
    test: Confirmation


class NamedCulprit(NamedTuple):
    """Edits that break `cases` together. Those `in_drift` were tested as one, and not each."""

    edits: tuple[BlamedEdit, ...]
    cases: tuple[str, ...]
    in_drift: int


class BlameReport(NamedTuple):
    """What blame found in the run `key`, among so many `edits`.

    :param not_undone: What changed in the requests of unexplained cases, and could not be undone.
    :param rejected: How many samples the provider rejected, as a mix of old and new.
    :param unjudged: To how many a judge gave no score.
    """

    suite: str
    tenant: str
    key: str
    edits: int
    culprits: tuple[NamedCulprit, ...]
    unexplained: dict[str, Reason]
    not_undone: tuple[PartKind, ...]
    rejected: int
    unjudged: int
    ending: Ending


def red_run(suite_store: SuiteStore, key: str | None) -> SuiteResult:
    """The run `key`, or else the newest in which a case fell. Older than the baseline is none."""
    baseline = suite_store.baseline_key()
    if baseline is None:
        raise UsageError(f"suite {suite_store.suite} has no baseline, so there is nothing to blame")
    if key is not None:
        if not _fallen(result := suite_store.result(key)):
            raise UsageError(f"no case fell in run {result.run.header.key}, so nothing is to blame")
        return result
    for each in suite_store.run_keys()[:_MOST_RUNS]:
        if each == baseline:
            break
        with contextlib.suppress(RefusedError):
            if _fallen(result := suite_store.result(each)):
                return result
    raise UsageError(
        f"suite {suite_store.suite} has no recent run in which a case fell: run it here first"
    )


def _fallen(result: SuiteResult) -> list[CaseComparison]:
    """The cases that had scores and have lost them, from the gravest."""
    comparison = result.comparison
    fell = set(headline_of(comparison).fell) if comparison.exit_code == GOT_WORSE else set()
    cases = (c for c in comparison.cases if (c.red or c.result.id in fell) and not c.result.band)
    return sorted(filter(_standard, cases), key=lambda case: GRAVITY[case.outcome])


def _standard(case: CaseComparison) -> Standard | None:
    red = [change for change in case.changes if change.outcome in RED]
    return standard_after_fall(red or case.changes)


class BlameJob:
    """Blame for one run. `prober` runs its `search`, and `report` says what that found."""

    def __init__(
        self, suite: Suite, suite_store: SuiteStore, key: str | None, budget: Budget
    ) -> None:
        check_sees_calls(suite, suite_store.suite)
        self._suite, self._suite_store = suite, suite_store
        self._result = result = red_run(suite_store, key)
        assert result.baseline
        self._approved = ApprovedAnswers(suite_store, result.baseline)
        self._run_file = suite_store.run_file(result.run.header.key)
        self._unexplained: dict[str, Reason] = {}
        self._edits: dict[str, CaseEdits] = {}
        self._standards: dict[str, Standard] = {}
        self._examples: list[Sample] = []
        self._fixed_parts: set[PartKind] = set()
        self._fallen = _fallen(result)
        for case in self._fallen:
            if reason := self._read_edits(case):
                self._unexplained[case.result.id] = reason
        self._in_drift: set[str] = set()
        self._blame = Blame(list(self._subjects()))
        edits = {key for each in self._edits.values() for key in each.edits}
        samples = self._blame.expected_samples
        self.plan = make_plan(len(edits), len(self._edits), samples, self._examples)
        probed = {id: self._probed_case(id) for id in self._edits}
        self.prober = new_prober(
            "blame", suite, suite_store, result.run.header, probed, budget, self._examples
        )

    def _probed_case(self, id: str) -> ProbedCase:
        standard, (edits, swaps, _) = self._standards[id], self._edits[id]
        reference = reference_for(self._suite.planned[id], standard, self._approved)
        return ProbedCase(standard, swaps, frozenset(edits), reference)

    def _read_edits(self, case: CaseComparison) -> Reason | None:
        """Note the case's edits, or say why there are none to search."""
        id, standard = case.result.id, _standard(case)
        today = self._suite.planned.get(id)
        assert standard
        checks = {rule.name for rule, _ in today.checks} if today else set()
        if not today or today.blank.digest != case.result.digest or standard.least.keys() - checks:
            raise UsageError(f"case {id} or its checks have changed since that run: run it again")
        now = first_with_requests(sorted(self._run_file.samples(id).values(), key=standard.is_met))
        then = first_with_requests(
            sorted(self._approved.samples(id), key=standard.is_met, reverse=True)
        )
        if now is None or then is None:
            return "no_requests"
        found = find_edits(then.model_calls, now.model_calls, tuple(self._suite.volatile))
        if all(edit.may_follow for edit in found.edits.values()) and found.fixed:
            self._fixed_parts.update(found.fixed)
            return "not_undone"
        if not found.edits:
            return self._why_unchanged(then, now)
        self._edits[id], self._standards[id] = found, standard
        self._examples += [then, now]  # a probe may be like either, in its calls and their price
        return None

    def _why_unchanged(self, then: Sample, now: Sample) -> Reason:
        """Where the change is, for requests in which no edit was found."""
        if not now.model_calls[-1].billed:
            return "no_reply"
        change = call_change(then.model_calls, now.model_calls)
        if change and change.cause != "request_changed":
            return change.cause
        if change and not self._suite.volatile:
            self._fixed_parts.update(place.part for place in change.places)
            return "not_undone"
        said = [list(map(reply_text, sample.model_calls)) for sample in (then, now)]
        return "same_replies" if said[0] == said[1] else "another_reply"

    def _subjects(self) -> Iterator[Subject]:
        """A case that fell far enough to show it is a subject, and so is each check's drift."""
        searched = [case for case in self._fallen if case.result.id in self._edits]
        alone = [case.result.id for case in searched if case.red or case.outcome == "doubtful"]
        # The clearest fall goes first, as its search is the cheapest.
        for id in sorted(
            alone, key=lambda id: self._standards[id].broken - self._standards[id].intact
        ):
            standard = self._standards[id]
            yield Subject([id], list(self._edits[id].edits), standard.intact, standard.broken)
        for drift in self._result.comparison.drifts:
            left = self._edits.keys() - {*alone, *self._in_drift}
            if drift.outcome == "worse" and (ids := [id for id, _ in drift.moved if id in left]):
                self._in_drift.update(ids)
                yield self._drift_subject(drift, ids)

    def _drift_subject(self, drift: Drift, ids: Sequence[str]) -> Subject:
        """Edits that only one case has, such as its passages, count as one for each part."""
        shared = Counter(key for id in ids for key in self._edits[id].edits)
        for id in ids:
            edits, swaps, _ = self._edits[id]
            for key in [key for key in edits if shared[key] == 1 < len(ids)]:
                edit = edits.pop(key)
                edits.setdefault(edit.place.part, edit._replace(key=edit.place.part))
                swaps.rename(key, edit.place.part)
        keys = dict.fromkeys(key for id in ids for key in self._edits[id].edits)
        intact = mean([self._standards[id].intact for id in ids])
        # These cases were chosen for their fall, which overstates it. The suite's understates it.
        fall = intact - mean([self._standards[id].broken for id in ids])
        return Subject(ids, list(keys), intact, intact - (fall + drift.before - drift.after) / 2)

    def search(self) -> Search[None]:
        return self._blame.search()

    def report(self) -> BlameReport:
        header, baseline = self._result.run.header, self._result.baseline
        assert baseline
        lines = SourceLines(self._suite_store.store.project, baseline.header.commit)
        culprits = []
        for culprit in sorted(self._blame.culprits, key=lambda each: -len(each.cases)):
            edits = []
            for key, test in culprit.edits.items():
                edit = next(e for id in culprit.cases if (e := self._edits[id].edits.get(key)))
                is_pooled = key == edit.place.part
                edits.append(BlamedEdit(edit, None if is_pooled else lines.of_edit(edit), test))
            in_drift = len(self._in_drift.intersection(culprit.cases))
            culprits.append(NamedCulprit(tuple(edits), tuple(culprit.cases), in_drift))
        explained = {id for culprit in culprits for id in culprit.cases}
        searched = {id: self._why_none(id) for id in self._edits if id not in explained}
        return BlameReport(
            suite=header.suite,
            tenant=header.tenant,
            key=header.key,
            edits=self.plan.edits,
            culprits=tuple(culprits),
            unexplained=self._unexplained | searched,
            not_undone=tuple(sorted(self._fixed_parts)),
            rejected=self.prober.rejected,
            unjudged=self.prober.unjudged,
            ending=Ending.of(self.prober),
        )

    def _why_none(self, id: str) -> Reason:
        """A case has not failed without its edits unless all of them were really undone."""
        reason: Reason = self._blame.unexplained.get(id, "not_searched")
        edits, swaps, fixed = self._edits[id]
        left = {e.place.part for e in edits.values() if not (e.key in swaps.made or e.may_follow)}
        if reason == "fails_without_edits" and (left or fixed):
            self._fixed_parts.update(left | fixed)
            return "not_undone"
        if reason == "passes_now" and (self.prober.rejected or self.prober.unjudged):
            return "unconfirmed"  # the search takes a sample that says nothing for a pass
        return reason
