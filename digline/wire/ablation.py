"""What blame and coverage found: places, names and scores, and never the text of a request."""

from __future__ import annotations

from collections import defaultdict
from typing import Literal

from digline.ablation.blame import BlameReport, NamedCulprit, Reason
from digline.ablation.coverage import CoverageReport
from digline.ablation.plans import Ending
from digline.core.basics.words import counted, listed
from digline.core.gate.suite import BUG, FINE, NOT_JUDGED
from digline.core.records.model_calls import PartKind
from digline.wire.facts import Facts
from digline.wire.failures import Error, error

_MOST_CASES = 100

REASONS: dict[Reason, str] = {
    "another_reply": "the request is as approved and the reply is not, so the cause is the model",
    "same_replies": "the replies are as approved, so the cause is the code after the model",
    "no_reply": "the request is as approved, and the model gave no reply",
    "fails_without_edits": (
        "it fails with every edit undone, so the cause is the model, or the code after it"
    ),
    "passes_now": "it passes now with every edit, so it was chance or is mended: run it again",
    "unconfirmed": "fresh samples confirmed no edit",
    "not_undone": "digline could not undo all that changed",
    "no_requests": (
        "its approved or its new requests are not on this machine, or were not all seen: "
        'answers="repository" shares the approved ones'
    ),
    "not_searched": "the search was stopped first",
}
COVERAGE_LIMITS = (
    '"not noticed" holds only for the samples drawn, and two instructions that say the same hide '
    "each other"
)
REAL_TOOLS = "the application's real tools run while instructions are missing"


class Spent(Facts, frozen=True, kw_only=True):
    """The model `calls` that were paid for, and those that were `replayed` for nothing."""

    calls: int
    replayed: int
    cost_usd: float | None = None


class CulpritFacts(Facts, frozen=True, kw_only=True):
    """An edit that breaks `cases`, of which the first hundred are listed.

    `file` and `line` are null for text that is built at run time. The scores are the shares of so
    many fresh `samples` that passed, without the edit and with it. `together_with` has the places
    in `culprits` of the edits that it needs beside it. `in_drift` counts the cases that were
    tested as one.
    """

    file: str | None
    line: int | None
    part: PartKind
    turn: int
    change: Literal["added", "removed", "changed"]
    cases: tuple[str, ...]
    more_cases: int = 0
    in_drift: int = 0
    score_without: float
    score_with: float
    samples: int
    together_with: tuple[int, ...] = ()


class Unexplained(Facts, frozen=True, kw_only=True):
    """Cases for which no edit is named, and why."""

    reason: Reason
    sentence: str
    cases: tuple[str, ...]
    more_cases: int = 0


class BlameFacts(Facts, frozen=True, kw_only=True):
    """Which of so many `edits` broke the cases of the run `key`."""

    exit_code: int
    suite: str
    tenant: str
    key: str
    edits: int
    culprits: tuple[CulpritFacts, ...]
    unexplained: tuple[Unexplained, ...] = ()
    spent: Spent
    stopped: Error | None = None


class InstructionFacts(Facts, frozen=True, kw_only=True):
    """An instruction, and the case that would go red without it, if any.

    One that is `untested` may have a guard, since the search did not get to the end with it.
    """

    file: str | None
    line: int | None
    part: PartKind
    guarded_by: str | None
    untested: bool = False


class CoverageFacts(Facts, frozen=True, kw_only=True):
    """Which instructions so many `cases` guard. Those that are `left_out` do not pass."""

    exit_code: int
    suite: str
    tenant: str
    cases: int
    left_out: int = 0
    instructions: tuple[InstructionFacts, ...]
    notes: tuple[str, ...]
    spent: Spent
    stopped: Error | None = None


def blame_facts(report: BlameReport, reproduce: str | None = None) -> BlameFacts:
    """`reproduce` is the command with which a person sees why it was stopped."""
    culprits: list[CulpritFacts] = []
    for culprit in report.culprits:
        culprits += _culprit_facts(culprit, len(culprits))
    ending = report.ending
    return BlameFacts(
        exit_code=_exit_code(ending),
        suite=report.suite,
        tenant=report.tenant,
        key=report.key,
        edits=report.edits,
        culprits=tuple(culprits),
        unexplained=tuple(
            Unexplained(
                reason=reason,
                sentence=reason_sentence(reason, report),
                cases=tuple(ids[:_MOST_CASES]),
                more_cases=len(ids[_MOST_CASES:]),
            )
            for reason, ids in cases_by_reason(report).items()
        ),
        spent=_spent(ending),
        stopped=_stopped(ending, reproduce),
    )


def cases_by_reason(report: BlameReport) -> dict[Reason, list[str]]:
    found = defaultdict(list)
    for id, reason in report.unexplained.items():
        found[reason].append(id)
    return found


def reason_sentence(reason: Reason, report: BlameReport) -> str:
    sentence = REASONS[reason]
    if reason == "not_undone":
        parts = f" ({listed(report.not_undone)})" if report.not_undone else ""
        return f"{sentence}{parts}, so the cause is there, in the model, or in the code after it"
    if reason == "unconfirmed" and report.rejected:
        samples = counted(report.rejected, "sample")
        return f"{sentence}: the provider rejected the requests of {samples}"
    if reason == "unconfirmed" and report.unjudged:
        return f"{sentence}: a judge gave no score to {counted(report.unjudged, 'sample')}"
    return sentence


def _culprit_facts(culprit: NamedCulprit, first: int) -> list[CulpritFacts]:
    places = range(first, first + len(culprit.edits))
    return [
        CulpritFacts(
            file=source.file if source else None,
            line=source.line if source else None,
            part=edit.place.part,
            turn=edit.place.turn,
            change=_change(removed=bool(edit.removed.strip()), added=bool(edit.added.strip())),
            cases=culprit.cases[:_MOST_CASES],
            more_cases=len(culprit.cases[_MOST_CASES:]),
            in_drift=culprit.in_drift,
            score_without=round(test.passed_without / test.samples, 6),
            score_with=round(test.passed_with / test.samples, 6),
            samples=test.samples,
            together_with=tuple(other for other in places if other != place),
        )
        for place, (edit, source, test) in zip(places, culprit.edits, strict=True)
    ]


def _change(*, removed: bool, added: bool) -> Literal["added", "removed", "changed"]:
    return "changed" if removed == added else "added" if added else "removed"


def coverage_facts(report: CoverageReport, reproduce: str | None = None) -> CoverageFacts:
    """What coverage finds never fails a build, and nor does its cap."""
    return CoverageFacts(
        exit_code=FINE if report.ending.capped else _exit_code(report.ending),
        suite=report.suite,
        tenant=report.tenant,
        cases=report.cases,
        left_out=len(report.left_out),
        instructions=tuple(
            InstructionFacts(
                file=each.source.file if each.source else None,
                line=each.source.line if each.source else None,
                part=each.part,
                guarded_by=each.guard.case if each.guard else None,
                untested=not each.tested,
            )
            for each in report.instructions
        ),
        notes=(COVERAGE_LIMITS, REAL_TOOLS),
        spent=_spent(report.ending),
        stopped=_stopped(report.ending, reproduce),
    )


def _exit_code(ending: Ending) -> int:
    if ending.stopped is None:
        return FINE
    return BUG if ending.stopped.unexpected else NOT_JUDGED


def _spent(ending: Ending) -> Spent:
    paid, replayed, cost_usd = ending.spending
    return Spent(calls=paid, replayed=replayed, cost_usd=cost_usd)


def _stopped(ending: Ending, reproduce: str | None) -> Error | None:
    if ending.stopped is None:
        return None
    return error(ending.stopped, None if ending.capped else reproduce)
