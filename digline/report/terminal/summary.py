"""The few lines that close a suite's run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from digline.core.basics.words import counted, listed
from digline.core.gate.case import Change, Gate
from digline.core.gate.outcomes import WORSE, Outcome
from digline.core.gate.replay.notes import replay_note
from digline.core.gate.suite import Comparison, Finding, redraw_note
from digline.core.lifecycle.headline import drifting_verdicts, headline_of
from digline.core.lifecycle.promotion.approval import is_accepted_fall, replaced_verdicts
from digline.core.lifecycle.results import SuiteResult
from digline.core.lifecycle.review import Review
from digline.report.phrases import change_phrase, cost_phrase, suite_phrase
from digline.report.terminal.next_steps import next_steps, show_command
from digline.runs.flipping import ADVICE
from digline.store.location import FOLDER
from digline.store.suite_store import Store
from digline.wire.advice.deepening import detection_limit_lines
from digline.wire.advice.pytest_commands import typed_path

_REVIEWED: dict[str, Outcome] = {"worse": "worse", "better": "better", "within noise": "noise"}


def suite_lines(
    result: SuiteResult, here: Path, *, naming_cases: bool = False, verbose: bool = False
) -> list[str]:
    """The headline, and what stands under it. Paths are as a person in `here` would type them.

    :param naming_cases: No pytest item has named the red cases.
    :param verbose: Also what the reader need not act on, such as dips within noise.
    """
    if result.promoted and Store.holding(result):
        lines = list(_promotion_lines(result, here, verbose))
    else:
        lines = list(_comparison_lines(result, here, naming_cases, verbose))
    if result.review:
        lines = [*review_lines(result.review), *lines]
    return [_headline(result), *(f"  {line}" for text in lines for line in text.split("\n"))]


def _promotion_lines(result: SuiteResult, here: Path, verbose: bool) -> Iterator[str]:
    key, suite_store = result.run.header.key, Store.holding(result)
    assert suite_store and result.promoted
    baseline = typed_path(suite_store.baseline_path, here)
    if not result.reused and (note := replay_note(result.comparison.run)):
        yield note
    if not result.rewritten:
        yield f"run {key} changes nothing in {baseline}, which stays as it is"
        yield from result.advice
        return
    unguarded = Gate(result.run.header.rules, result.promoted).unguarded()
    yield from acceptance_lines(result, unguarded)
    yield from result.advice
    yield from detection_limit_lines(result, result.promoted, here, offering=verbose)
    # Shared answers lie beside the baseline, and a clone needs both.
    folder = typed_path(suite_store.store.project / FOLDER, here)
    sharing = any(each and each.header.answers for each in (result.promoted, result.baseline))
    written = folder if sharing else baseline
    yield f"promoted run {key}: review and commit {written}"


def _comparison_lines(
    result: SuiteResult, here: Path, naming_cases: bool, verbose: bool
) -> Iterator[str]:
    comparison = result.comparison
    if naming_cases:
        yield from red_cases(comparison)
    yield from details(comparison, verbose=verbose)
    if any(case.call_change for case in result.run.cases.values()):
        from digline.report.terminal.call_changes import shared_lines

        yield from shared_lines(comparison, with_red_cases=naming_cases)
    yield from result.advice
    if result.refusal:
        yield result.refusal.headline
    if Store.holding(result):
        steps = list(next_steps(result, here))
        # The second line of a green suite is what replay saved, or else where to read on.
        if not steps and (verbose or result.exit_code or not replay_note(comparison.run)):
            steps.append(f"details: {show_command(result, here)}")
        yield from steps


def review_lines(review: Review) -> Iterator[str]:
    """What the baseline approves that the base branch's did not."""
    found = [
        *(
            f"{label}: {_changes([(c.result.id, each) for c in cases for each in c.changes], 20)}"
            for label, outcome in _REVIEWED.items()
            if (cases := review.cases(outcome))
        ),
        *review.slipped,
        *(f"{kind}: {listed(ids, 20)}" for kind, ids in review.named.items() if ids),
    ]
    if review.added_failing:
        found.append(f"added, and failing: {listed(review.added_failing, 20)}")
    if review.loosened:
        found.append(f"rules loosened: {listed(review.loosened, 20, '; ')}")
    yield f"since {review.ref}, this change approves" + (":" if found else " nothing new")
    yield from (f"  {line}" for line in found)


def _headline(result: SuiteResult) -> str:
    """As in "support: 1 worse, 38 unchanged · $0.09". Promoting a stored run has no cost."""
    comparison, run = result.comparison, result.comparison.run
    name = suite_phrase(run.tenant, run.suite)
    cost = None if result.promoted and result.reused else cost_phrase(run.totals)
    model = comparison.other_model.phrase if comparison.other_model else None
    approves = result.conclusion if result.conclusion.endswith("approved") else None
    counts = f"{name}: {headline_of(comparison).counts}"
    return " · ".join(filter(None, [counts, cost, model, approves]))


def finding_text(finding: Finding) -> str:
    return finding.sentence + (f": {finding.failure}" if finding.failure else "")


def details(comparison: Comparison, *, verbose: bool) -> Iterator[str]:
    """What a person should know beyond the counts, a line each."""
    for finding in comparison.findings:
        yield finding.sentence + (f": {finding.failure.headline}" if finding.failure else "")
    yield from (note for note in comparison.notes if verbose or note != redraw_note(comparison.run))
    yield from _aggregates(comparison, verbose)
    yield from _doubts(comparison)
    if verbose:
        yield from _noise(comparison)


def red_cases(comparison: Comparison) -> Iterator[str]:
    """For a gate that has no pytest items to name them."""
    changes = _verdicts(comparison)
    if worse := [pair for pair in changes if pair[1].outcome in WORSE]:
        yield f"worse: {_changes(worse, 10)}"
    for label, outcomes in (("unconfirmed", {"unconfirmed"}), ("not judged", {"error", "pending"})):
        if ids := [case.result.id for case in comparison.cases if case.outcome in outcomes]:
            yield f"{label}: {listed(ids, 10)}"


def _aggregates(comparison: Comparison, verbose: bool) -> Iterator[str]:
    """One that is red has its finding, and one that stands as approved is no news."""
    shown = []
    for change in comparison.aggregates:
        if change.gates and not (verbose or change.outcome in ("new", "better")):
            continue
        sides = [side.score for side in (change.before, change.after) if side]
        scores = " → ".join("undefined" if s is None else f"{s:.3g}" for s in dict.fromkeys(sides))
        errors = f", {change.after.errors:,} errored" if change.after.errors else ""
        remark = {"known": " (known failure)", "noise": " (within noise)"}.get(change.outcome, "")
        if not change.gates:
            remark = f" (of {counted(change.after.counted, 'case')}{errors}; does not gate)"
        shown.append(f"{change.after.name} {scores}{remark}")
    if shown:
        yield listed(shown, 8)


def _doubts(comparison: Comparison) -> Iterator[str]:
    changes = _verdicts(comparison)
    if doubtful := [(id, change) for id, change in changes if change.outcome == "doubtful"]:
        yield f"doubtful, as the baseline is too shallow to confirm it: {_changes(doubtful, 10)}"
    told = any(note.endswith(ADVICE) for note in comparison.notes)
    one_sample = comparison.run.rules.samples == 1 and not told
    if one_sample and any(c.outcome == "worse" and not c.rule.strict for _, c in changes):
        yield f"with one sample every drop counts; if answers vary, {ADVICE}"


def _noise(comparison: Comparison) -> Iterator[str]:
    changes, drifting = _verdicts(comparison), drifting_verdicts(comparison)
    alone = ((id, c) for id, c in changes if (id, c.rule.name) not in drifting)
    if dips := [(id, change) for id, change in alone if change.outcome == "noise"]:
        yield f"within noise: {_changes(dips, 3)}"
    if flaky := sorted((pair for pair in changes if pair[1].flaky), key=_steadiness):
        counts = (f"{id} {c.rule.name} {_passes(c)}/{len(c.after.samples)}" for id, c in flaky)
        yield f"least stable: {listed(counts, 3)}"
    if comparison.unguarded:
        verdicts = counted(len(comparison.unguarded), "verdict")
        yield f"too flaky to confirm a drop in, so guarded by the drift test alone: {verdicts}"


def _verdicts(comparison: Comparison) -> list[tuple[str, Change]]:
    return [(case.result.id, change) for case in comparison.cases for change in case.changes]


def _passes(change: Change) -> int:
    return sum(score >= change.rule.threshold for score in change.after.samples)


def _steadiness(pair: tuple[str, Change]) -> tuple[float, str]:
    return abs(_passes(pair[1]) / len(pair[1].after.samples) - 0.5), pair[0]


def _changes(changes: Sequence[tuple[str, Change]], most: int) -> str:
    return listed((f"{id} {c.rule.name} {change_phrase(c)}" for id, c in changes), most)


def acceptance_lines(result: SuiteResult, unguarded: Sequence[tuple[str, str]]) -> Iterator[str]:
    """What a promotion has made the new normal."""
    comparison = result.comparison
    replaced = replaced_verdicts(comparison, result.baseline)
    changes = [(id, each) for id, each in _verdicts(comparison) if (id, each.rule.name) in replaced]
    if fell := [(id, change) for id, change in changes if is_accepted_fall(change)]:
        yield f"accepted as worse: {_changes(fell, 20)}"
    failing = [
        f"{id} {change.rule.name}"
        for id, change in changes
        if change.after.status == "fail" and not (change.before and change.before.status == "fail")
    ]
    if failing:
        yield f"now a known failure: {listed(failing, 20)}"
    for finding in comparison.findings:
        if finding.kind in ("drift", "aggregate", "errors"):
            yield f"accepted: {finding.sentence}"
    if (errored := comparison.errored_samples) and not errored.rose:
        yield errored.sentence
    yield from (f"accepted: {move.sentence}" for move in comparison.call_moves)
    if comparison.rule_changes:
        yield "accepted: " + listed((c.sentence for c in comparison.rule_changes), 20, "; ")
    if unguarded:
        names = listed((f"{id} {check}" for id, check in unguarded), 20)
        yield f"too flaky to confirm a drop in, so guarded by the drift test alone: {names}"
