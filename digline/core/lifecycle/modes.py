"""The modes of a run, and what each takes from a stored one."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import listed
from digline.core.gate.case import Gate
from digline.core.gate.outcomes import UNJUDGED
from digline.core.lifecycle.promotion.renewal import needs_new_reference
from digline.core.records.documents import (
    CaseInput,
    CaseResult,
    CheckRule,
    Document,
    Header,
    Run,
    Sample,
)


class Mode(StrEnum):
    """Where a run's answers come from."""

    FRESH = "fresh"  # the target
    RESUMED = "resumed"  # a stored run, and the target for what that lacks
    MENDED = "mended"  # as resumed, but in a new run, since checks or cases were edited
    REJUDGED = "rejudged"  # a stored run, to be scored again in a new one
    REUSED = "reused"  # a stored run as it is
    RENEWED = "renewed"  # as reused, and the target for the references that promoting it renews

    @property
    def calls_target(self) -> bool:
        return self in (Mode.FRESH, Mode.RESUMED, Mode.MENDED, Mode.RENEWED)

    @property
    def keeps_results(self) -> bool:
        """Whether the results are those of a stored run, which a person has been shown."""
        return self in (Mode.REUSED, Mode.RENEWED)

    @property
    def is_new(self) -> bool:
        """Whether the run gets a key and a file of its own."""
        return self in (Mode.FRESH, Mode.MENDED, Mode.REJUDGED)


class RunRequest(NamedTuple):
    """What was asked of every suite in a session. `key` names the run to reuse or rejudge."""

    mode: Mode = Mode.FRESH
    key: str | None = None
    promote: bool = False
    quick: bool = False
    environment: str | None = None
    shard: tuple[int, int] | None = None
    live: bool = False
    changed_only: bool = False
    note: str | None = None
    samples: int | None = None

    @property
    def file(self) -> str | None:
        """`key`, when it is the path of a run's file."""
        return self.key if self.key and self.key.endswith(".jsonl") else None


class Mending(Document, frozen=True):
    """What was edited since a run whose answers still hold, beyond what its rules show.

    :param edited_checks: The digests of the checks whose code was edited.
    :param edited_cases: What each edited case is given now.
    """

    edited_checks: frozenset[str]
    edited_cases: dict[str, CaseInput]


def kept_result(mode: Mode, stored: Run | None, gate: Gate, case_id: str) -> CaseResult | None:
    """The stored result that stands for this case, which is then not called."""
    if stored is None or mode.is_new:
        return None
    result = stored.cases.get(case_id) or CaseResult(case_id, None, "deselected")
    if mode is Mode.REUSED:
        return result
    if mode is Mode.RENEWED:
        return None if needs_new_reference(gate.compare_case(result)) else result
    changes = gate.compare_case(result).changes
    return result if changes and not any(c.outcome in UNJUDGED for c in changes) else None


def kept_samples(
    mode: Mode, result: CaseResult | None, samples: Mapping[int, Sample]
) -> Mapping[int, Sample]:
    """The stored samples to go on from. Those that only disagreed would disagree again."""
    split = result and any(v.status == "error" and not v.errors for v in result.verdicts)
    return {} if split and mode is Mode.RESUMED else samples


def carried_samples(
    mending: Mending, stored: Run, current: Header, case: CaseResult, samples: Mapping[int, Sample]
) -> Mapping[int, Sample]:
    """A case's stored samples, with those of their grades that the mended suite would give too."""
    if (now_given := mending.edited_cases.get(case.id)) is None:
        before = set(map(_scoring, stored.header.rules.checks + stored.cases[case.id].checks))
        rules = (rule for rule in current.rules.checks + case.checks if _scoring(rule) in before)
        same = {rule.name for rule in rules if rule.digest not in mending.edited_checks}
        return {
            index: replace(sample, grades=tuple(g for g in sample.grades if g.check in same))
            for index, sample in samples.items()
        }
    then_given = samples[0].given if 0 in samples else None
    if case.band or not then_given or replace(then_given, expected=now_given.expected) != now_given:
        return {}
    return {
        index: replace(sample, grades=(), given=sample.given and now_given)
        for index, sample in samples.items()
    }


def _scoring(rule: CheckRule) -> tuple[object, ...]:
    """All of a rule that a grade depends on."""
    return rule.name, rule.digest, rule.threshold, tuple((rule.judge or {}).items())


def is_unfinished(run: Run) -> bool:
    """Whether more calls could give the run a result that it lacks."""
    summary = run.header.summary
    if summary is None or summary.counts.keys() & UNJUDGED:
        return True
    return any(case.errored for case in run.cases.values())  # it is counted as worse, if it is


def run_to_resume(newest_first: Iterable[Run], shard: tuple[int, int] | None) -> Run | None:
    """A suite's newest run that is unfinished or whole: that makes all before it pointless."""
    for run in newest_first:
        if not run.header.rejudged_from and run.header.shard == shard:
            whole = shard or not run.in_state("deselected")
            if whole or is_unfinished(run):
                return run
    return None


def session_to_resume(runs: Sequence[Run]) -> str | None:
    """When the latest session started that left one of these runs unfinished, or else the latest.

    A finished run is taken up again when its checks or its cases have been mended.
    """
    headers = [run.header for run in list(filter(is_unfinished, runs)) or runs]
    return max(headers, key=lambda header: header.key).started_at if headers else None


def check_same_plan(stored: Run, current: Header, case_ids: Collection[str]) -> None:
    """Refuse a run that was to make other calls, or to make them on other artifacts."""
    then = stored.header
    same_calls = then.rules.samples == current.rules.samples and stored.cases.keys() == {*case_ids}
    if not same_calls or then.artifacts != current.artifacts:
        raise _not_resumable(then, "the suite's cases, rules or artifacts changed since")


def check_same_code(stored: Header, edited: Sequence[str]) -> None:
    """Refuse to mix the answers of two versions of the application."""
    if edited:
        raise _not_resumable(stored, f"the code ({listed(edited)}) changed since")


def check_answers_kept(stored: Header) -> None:
    if not stored.recorded:
        raise _not_resumable(stored, "its checks or cases changed since, and it kept no answers")


def _not_resumable(stored: Header, why: str) -> RefusedError:
    return RefusedError(
        f"run {stored.key} of {stored.suite} cannot be resumed: {why}. "
        "Run the suite without --digline-resume"
    )
