"""Coverage of one suite: which instructions its prompts have, and which cases guard them."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from digline.ablation.edits import decode_request, digest_of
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
from digline.ablation.swaps import Swaps, TextSwap, purpose_of, texts_in
from digline.core.ablation.coverage import BROKEN, Coverage, Guard
from digline.core.ablation.search import Search, Subject
from digline.core.ablation.sentences import is_instruction, split_sentences
from digline.core.ablation.standards import Standard, standard_as_approved
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.documents import Run, Sample
from digline.core.records.model_calls import PartKind
from digline.engine.budget import Budget
from digline.llm.replay.request_places import part_kind
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.store.suite_store import SuiteStore
from digline.suites.suite import PlannedCase, Suite

_MOST_RUNS = 5


class Instruction(NamedTuple):
    """A sentence of a prompt, whose `text` is payload.

    :param tested: It has a guard, or every case that is sent it has run without it.
    """

    text: str
    part: PartKind
    source: SourceLine | None
    guard: Guard | None
    tested: bool


class CoverageReport(NamedTuple):
    """What coverage found with so many `cases`. Others were `left_out`, as they do not pass."""

    suite: str
    tenant: str
    instructions: tuple[Instruction, ...]
    cases: int
    left_out: tuple[str, ...]
    ending: Ending


class CoverageJob:
    """Coverage of a suite. `prober` runs its `search`, and `report` says what that found."""

    def __init__(self, suite: Suite, suite_store: SuiteStore, budget: Budget) -> None:
        check_sees_calls(suite, suite_store.suite)
        self._suite_store = suite_store
        baseline = suite_store.baseline().run
        if baseline is None:
            raise UsageError(
                f"suite {suite_store.suite} has no baseline, so no case guards anything yet: "
                "a person promotes a run first"
            )
        answered = [p for p in suite.planned.values() if p.blank.state == "pending" and p.calls]
        standards = {p.case.id: each for p in answered if (each := _standard(p, baseline))}
        self._left_out = [p.case.id for p in answered if p.case.id not in standards]
        if not standards:
            raise UsageError(f"suite {suite_store.suite} has no case that passes in its baseline")
        approved = ApprovedAnswers(suite_store, baseline)
        samples = dict(_newest_samples(suite_store, baseline, approved, list(standards)))
        self._left_out += [id for id in standards if id not in samples]
        self._part, found = _find_instructions(samples, suite_store.suite)
        self._sentences = {swap.key: swap for swaps in found.values() for _, swap in swaps}
        self._cases: dict[str, ProbedCase] = {}
        self._keys: dict[str, list[str]] = {}
        for id, swaps in found.items():
            reference = reference_for(suite.planned[id], standards[id], approved)
            self._cases[id] = ProbedCase(standards[id], Swaps(), reference=reference)
            self._keys[id] = list(dict.fromkeys(swap.key for _, swap in swaps))
            for purpose, swap in swaps:
                self._cases[id].swaps.add(purpose, [swap])
        self._coverage = Coverage(
            [Subject([id], keys, standards[id].intact, BROKEN) for id, keys in self._keys.items()]
        )
        expected = self._coverage.expected_samples
        examples = list(samples.values())
        self.plan = make_plan(len(self._sentences), len(found), expected, examples)
        self.prober = new_prober(
            "coverage", suite, suite_store, baseline.header, self._cases, budget, examples
        )

    def search(self) -> Search[None]:
        return self._coverage.search()

    def report(self) -> CoverageReport:
        lines, coverage = SourceLines(self._suite_store.store.project), self._coverage
        instructions = []
        for key, swap in self._sentences.items():
            text, guard = swap.text[swap.start : swap.end].strip(), coverage.guards.get(key)
            around = swap.text[swap.end :][:200], swap.text[: swap.start][-200:]
            tested = guard is not None or self._was_dropped_everywhere(key)
            instructions.append(
                Instruction(text, self._part, lines.of_text(text, around), guard, tested)
            )
        return CoverageReport(
            suite=self._suite_store.suite,
            tenant=self._suite_store.tenant,
            instructions=tuple(instructions),
            cases=len(self._cases) - len(coverage.failing),
            left_out=(*self._left_out, *coverage.failing),
            ending=Ending.of(self.prober),
        )

    def _was_dropped_everywhere(self, key: str) -> bool:
        coverage = self._coverage
        ids = [id for id, keys in self._keys.items() if key in keys and id not in coverage.failing]
        dropped = any(key in self._cases[id].swaps.made for id in ids)
        return dropped and coverage.finished.issuperset(ids)


def _standard(planned: PlannedCase, baseline: Run) -> Standard | None:
    entry = baseline.cases.get(planned.case.id)
    if entry is None or entry.digest != planned.blank.digest:
        return None
    approved = {verdict.check: verdict for verdict in entry.verdicts}
    return standard_as_approved(
        (rule, approved[rule.name]) for rule, _ in planned.checks if rule.name in approved
    )


def _newest_samples(
    suite_store: SuiteStore, baseline: Run, approved: ApprovedAnswers, ids: list[str]
) -> Iterator[tuple[str, Sample]]:
    """A sample of each case with its requests: from a recent run, or else the approved one."""
    keys = [key for key in suite_store.run_keys()[:_MOST_RUNS] if key >= baseline.header.key]
    files = [suite_store.run_file(key) for key in keys]
    for id in ids:
        sample = None
        for file in files:
            with contextlib.suppress(RefusedError):
                sample = sample or first_with_requests(file.samples(id).values())
        if sample := sample or first_with_requests(approved.samples(id)):
            yield id, sample


def _find_instructions(
    samples: dict[str, Sample], suite: str
) -> tuple[PartKind, dict[str, list[tuple[str, TextSwap]]]]:
    """The kind of part that has instructions, and for each case the swaps that drop its own.

    A sentence that only one case is sent is its data. Where there is no system prompt, the
    instructions are those of a template in the user's message.
    """
    if not samples:
        raise UsageError(
            f"digline has no requests of suite {suite} on this machine: run it here first. "
            "If it has run, its model calls were not seen, or not recorded"
        )
    kinds: tuple[PartKind, ...] = ("system prompt", "user message", "input")
    for kind in kinds:
        found = {id: list(_drops(sample, kind)) for id, sample in samples.items()}
        sent = Counter(key for swaps in found.values() for key in {s.key for _, s in swaps})
        least = 1 if len(samples) == 1 and kind == "system prompt" else 2
        found = {id: [p for p in swaps if sent[p[1].key] >= least] for id, swaps in found.items()}
        if any(found.values()):
            return kind, {id: swaps for id, swaps in found.items() if swaps}
    raise UsageError(f"the requests of suite {suite} share no instruction that could be dropped")


def _drops(sample: Sample, kind: PartKind) -> Iterator[tuple[str, TextSwap]]:
    """For each sentence in the parts of this `kind`, its call's purpose and the swap to drop it."""
    for api, body in filter(None, map(decode_request, sample.model_calls)):
        purpose = purpose_of(api, body)
        parts = (part for part in api.parts(body) if part_kind(part.name) == kind)
        for _, text in (found for part in parts for found in texts_in(part.value, part.path)):
            yield from ((purpose, swap) for swap in _sentence_drops(kind, text))


def _sentence_drops(kind: PartKind, text: str) -> Iterator[TextSwap]:
    start, begins_a_line = 0, True
    for sentence in split_sentences(text):
        gap = sentence[len(sentence.rstrip()) :]
        ends_a_line = "\n" in gap
        if is_instruction(sentence):
            kept = gap if ends_a_line and not begins_a_line else ""
            key = digest_of(sentence.strip())
            yield TextSwap(key, kind, text, start, start + len(sentence), kept)
        start, begins_a_line = start + len(sentence), ends_a_line
