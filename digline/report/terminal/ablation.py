"""What the operator reads of blame and of coverage."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from digline.ablation.blame import BlamedEdit, BlameReport, NamedCulprit
from digline.ablation.coverage import CoverageReport, Instruction
from digline.ablation.plans import Ending, SearchPlan
from digline.core.ablation.search import Confirmation
from digline.core.basics.diffing import diff_lines
from digline.core.basics.money import dollars
from digline.core.basics.words import counted, listed
from digline.report.phrases import suite_phrase
from digline.wire.ablation import COVERAGE_LIMITS, REAL_TOOLS, cases_by_reason, reason_sentence

_MOST_LINES, _WIDEST = 12, 200
_IN_EVERY_TURN = ("system prompt", "tools", "model", "settings")


def blame_plan(plan: SearchPlan) -> str:
    edits = f"{counted(plan.edits, 'edit')} in {counted(plan.cases, 'case')}"
    return f"digline: blame has {edits} to try, and plans {_size(plan)}"


def coverage_plan(plan: SearchPlan) -> str:
    drops = f"{counted(plan.edits, 'instruction')} from {counted(plan.cases, 'case')}"
    return f"digline: coverage drops {drops}, and plans {_size(plan)}\n  {REAL_TOOLS}"


def _size(plan: SearchPlan) -> str:
    cost = f", {dollars(plan.cost_usd)}" if plan.cost_usd else ""
    return f"about {counted(plan.calls, 'call')}{cost}"


def blame_lines(report: BlameReport) -> list[str]:
    lines = [line for culprit in report.culprits for line in _culprit_lines(culprit)]
    for reason, ids in cases_by_reason(report).items():
        lead = "not searched" if reason == "not_searched" else "no edit is named for"
        lines += [f"{lead} {listed(ids)}", f"  {reason_sentence(reason, report)}"]
    lines[-1] += f" · {_spent(report.ending)}"
    return [*lines, *_stop_lines(report.ending)]


def _culprit_lines(culprit: NamedCulprit) -> Iterator[str]:
    first, *others = culprit.cases
    cases = f"{first}, and {counted(len(others), 'more case')}," if others else first
    verb = "fell together" if culprit.in_drift == len(culprit.cases) > 1 else "broke"
    places = " and ".join(dict.fromkeys(map(_place, culprit.edits)))
    several = len(culprit.edits) > 1
    yield f"{cases} {verb} {places}" + (", only with these edits together" if several else "")
    for blamed in culprit.edits:
        yield from (f"  {line}" for line in _edit_lines(blamed))
        yield f"  {_scores(blamed)}"


def _scores(blamed: BlamedEdit) -> str:
    """A reader takes "it" for the text that is shown, so a removal has the words swapped."""
    before, after = _passed(blamed.test, with_it=False), _passed(blamed.test)
    if blamed.edit.removed.strip() and not blamed.edit.added.strip():
        return f"with it {before}, without it {after}"
    return f"without it {before}, with it {after}"


def _place(blamed: BlamedEdit) -> str:
    edit = blamed.edit
    if blamed.source:
        return f"at {blamed.source}"
    in_turn = edit.place.turn > 1 and edit.place.part not in _IN_EVERY_TURN
    part = f"the setting {edit.part}" if edit.place.part == "settings" else f"the {edit.part}"
    return f"in {part}" + (f" of turn {edit.place.turn}" if in_turn else "")


def _edit_lines(blamed: BlamedEdit) -> Iterator[str]:
    edit = blamed.edit
    old, new = (text.strip().splitlines() for text in (edit.removed, edit.added))
    if old == new:  # only white space, which has to be spelled out
        old, new = ([repr(text)] if text else [] for text in (edit.removed, edit.added))
    name = f"{edit.part}: " if edit.place.part in ("model", "settings", "tools") else ""
    changed = [(sign, line.strip()) for sign, line in diff_lines(old, new) if sign != " "]
    yield from (f"{sign} {name}{_clip(line)}" for sign, line in changed[:_MOST_LINES])
    if left := len(changed[_MOST_LINES:]):
        yield f"and {counted(left, 'more line')}"


def _passed(test: Confirmation, *, with_it: bool = True) -> str:
    return f"{test.passed_with if with_it else test.passed_without}/{test.samples}"


def coverage_lines(report: CoverageReport) -> list[str]:
    every = report.instructions
    guarded = [each for each in every if each.guard]
    unnoticed = [each for each in every if each.tested and not each.guard]
    untested = [each for each in every if not each.tested]
    share = f"cases guard {len(guarded)} of {counted(len(every), 'instruction')}"
    lines = [f"{suite_phrase(report.tenant, report.suite)}: {share} · {_spent(report.ending)}"]
    lines += _section("not noticed when dropped, so each wants a case", unnoticed)
    lines += _section("guarded, by a case that would go red without it", guarded)
    why = "the search stopped" if report.ending.stopped else "no passing case is sent them now"
    lines += _section(f"not tested, as {why}", untested)
    if report.left_out:
        lines.append(f"left out, as they do not pass steadily: {listed(report.left_out)}")
    return [*lines, *([COVERAGE_LIMITS] if unnoticed else []), *_stop_lines(report.ending)]


def _section(title: str, instructions: Sequence[Instruction]) -> Iterator[str]:
    if instructions:
        yield f"{title}:"
    width = max((len(str(each.source or each.part)) for each in instructions), default=0)
    for each in instructions:
        line = (
            f"  {str(each.source or each.part).ljust(width)}  {_clip(' '.join(each.text.split()))}"
        )
        if guard := each.guard:
            line += f"  ({guard.case} {_passed(guard.test, with_it=False)} → {_passed(guard.test)})"
        yield line


def _clip(line: str) -> str:
    return line if len(line) <= _WIDEST else f"{line[:_WIDEST]}... ({len(line):,} characters)"


def _spent(ending: Ending) -> str:
    paid, replayed, cost = ending.spending
    parts = [counted(paid, "call"), dollars(cost) if cost and paid else None]
    return ", ".join(filter(None, [*parts, f"{replayed:,} replayed" if replayed else None]))


def _stop_lines(ending: Ending) -> list[str]:
    return [f"stopped: {ending.stopped}"] if ending.stopped else []
