"""What the operator reads when a case fails."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from digline.core.basics import values
from digline.core.basics.diffing import diff_lines
from digline.core.basics.refusal import Failure
from digline.core.basics.words import counted
from digline.core.gate.case import CaseComparison, Change
from digline.core.gate.outcomes import WORSE
from digline.core.records.conversation import make_message
from digline.core.records.documents import CaseInput, Grade, Sample
from digline.core.records.messages import text_of
from digline.core.records.response import Passage, Response
from digline.core.records.samples.sample_choice import approved_to_show, reason_for, sample_to_show
from digline.core.records.tool_steps import CALLED, WANTED, numbered_diff, step_text
from digline.report.phrases import as_text, change_phrase
from digline.store.case_data.approved_answers import ApprovedAnswers
from digline.system.console import printable

_HEADLINES = {
    "worse": "got worse",
    "failing": "fails, and no baseline excuses it",
    "moved": "is a canary, and moved",
    "error": "could not be judged",
    "unconfirmed": "may have got worse, and that is unconfirmed",
}
_MOST_LINES = 40
_AROUND = 2
_WIDEST = 600
_LONGEST_PASSAGE = 120
_MOST_MESSAGES, _LONGEST_MESSAGE = 4, 200
_USERS_LINE = re.compile(r"turn \d+ user: ")


def case_failure(
    suite: str,
    case: CaseComparison,
    samples: Sequence[Sample],
    answers: ApprovedAnswers | None,
    *,
    spared: bool = False,
) -> str:
    """The checks that are red, the input, and the answer beside one of the approved `answers`.

    :param spared: An unconfirmed case was left so because the suite is red anyway.
    """
    result = case.result
    now = sample_to_show(samples, case.red_checks)
    paired = any(change.before for change in case.changes)
    then = approved_to_show(answers.samples(result.id, requests=())) if answers and paired else None
    if answers and any(c.rule.needs_reference and c.outcome in WORSE for c in case.changes):
        then = answers.reference(result.id) or then
    causes = [result.failure, *(verdict.failure for verdict in result.verdicts)]
    failures = list(dict.fromkeys(failure for failure in causes if failure))
    lines = [f"{suite}[{result.id}] {_headline(case, failures)}"]
    lines += _evidence(suite, case, samples, now, _answer(then))
    if answers and _answer(now) and (why := answers.why_missing(result.id)):
        lines.append(f"  {why[:_WIDEST]}")
    lines += _failure_lines(failures, first_in_headline=case.outcome == "error")
    if case.outcome == "unconfirmed":
        why = ", as the suite is red anyway" if spared else ": --digline-resume draws them"
        lines.append(f"  the samples that would tell it from noise were not drawn{why}")
    return printable("\n".join(lines))


def _headline(case: CaseComparison, failures: Sequence[Failure]) -> str:
    headline, band = _HEADLINES[case.outcome], case.result.band
    if case.other_model:
        headline = f"is a canary, and {case.other_model.phrase}"
    elif band and case.outcome in WORSE:
        headline = f"left its calibration band of {band[0]:g} to {band[1]:g}"
    if failures and case.outcome == "error":
        headline += f": {failures[0].headline.splitlines()[0][:_WIDEST]}"
    return headline


def _failure_lines(failures: Sequence[Failure], *, first_in_headline: bool) -> Iterator[str]:
    for place, failure in enumerate(failures):
        lines = str(failure).splitlines()
        if place == 0 and first_in_headline and len(failure.headline) <= _WIDEST:
            del lines[0]
        yield from (f"  {line}" for line in lines)


def _evidence(
    suite: str,
    case: CaseComparison,
    samples: Sequence[Sample],
    now: Sample | None,
    approved: Response | None,
) -> Iterator[str]:
    """A row for each red check and for the input, and then what was answered."""
    answer = _answer(now)
    red = [c for c in case.changes if c.rule.name in case.red_checks and c.outcome != "error"]
    grades = [reason_for(c.rule.name, samples, now) if now else None for c in red]
    rows = [(c.rule.name, _change_row(c, grade)) for c, grade in zip(red, grades, strict=True)]
    given = next((sample.given for sample in samples if sample.given), None)
    if given and given.history:
        rows.append(("history", _history(given.history, suite, case.result.id)))
    if (shown := _input(given, answer)) is not None:
        rows.append(("input", shown))
    answer_rows, diff = _answer_rows(answer, approved, grades) if answer else ([], [])
    yield from labelled_rows(rows + answer_rows)
    yield from (f"  {line}" for line in _clipped(diff))


def _history(history: Sequence[Mapping[str, Any]], suite: str, case_id: str) -> str:
    """The last messages, a line each. When that is not all, the command that prints the rest."""
    whole = [_message_line(message) for message in history]
    shown = [_shortened(line, _LONGEST_MESSAGE) for line in whole[-_MOST_MESSAGES:]]
    if shown == whole:
        return "\n".join(shown)
    which = f"the last {len(shown)} of " if len(shown) < len(whole) else "the start of "
    command = shlex.join(["digline", "show", "--suite", suite, "--case", case_id])
    return "\n".join([f"{which}{counted(len(whole), 'message')}; `{command}` prints all", *shown])


def _message_line(message: Mapping[str, Any]) -> str:
    """A message with no text, such as a tool call, is shown as JSON."""
    rest = {key: value for key, value in message.items() if key != "role" and value}
    text = text_of(message.get("content")) or values.as_text(rest)
    return " ".join(f"{message.get('role', 'item')}: {text}".split())


def _shortened(line: str, most: int) -> str:
    return line if len(line) <= most else f"{line[:most]}..."


def _answer_rows(
    answer: Response, approved: Response | None, grades: Sequence[Grade | None]
) -> tuple[list[tuple[str, str]], list[str]]:
    """The passages, the steps and the answer. A reworded answer is a diff instead of a row."""
    rows = _retrieved_rows(answer, approved)
    measured = (grade.metadata for grade in grades if grade is not None and grade.metadata)
    about_steps = [each for each in measured if CALLED in each]
    if about_steps:
        rows.append(("steps", _steps(answer, approved, about_steps)))
    text = as_text(answer.output)
    if approved and text == as_text(approved.output):
        return [*rows, ("answer", f"{text}  (as approved)")], []
    # When only tool checks are red, another closing sentence is beside the point.
    if approved is None or 0 < len(about_steps) == len(grades):
        return [*rows, ("answer", text)], []
    return rows, _diff(as_text(approved.output), text)


def _answer(sample: Sample | None) -> Response | None:
    kept = sample and sample.response and sample.response.output is not None
    return sample.response if sample and kept else None


def _steps(answer: Response, approved: Response | None, measured: Sequence[dict[str, Any]]) -> str:
    """The steps beside the approved ones or, where those say nothing, beside the expected ones."""
    now = [step_text(call) for call in answer.tool_calls or ()]
    before = now
    if approved and approved.tool_calls is not None:
        before = [step_text(call) for call in approved.tool_calls]
    if before == now:
        before = next((each[WANTED] for each in measured if WANTED in each), now)
    return "\n".join(numbered_diff(before, now)) or "none"


def _retrieved_rows(answer: Response, approved: Response | None) -> list[tuple[str, str]]:
    """The passages, when they are other ones than the approved answer rested on."""
    known = approved.context if approved else None
    if answer.context is None or (known is not None and list(known) == list(answer.context)):
        return []
    now = list(map(_passage_text, answer.context))
    before = now if known is None else list(map(_passage_text, known))
    return [("retrieved", "\n".join(numbered_diff(before, now)) or "nothing")]


def _passage_text(passage: Passage) -> str:
    brief = _shortened(" ".join(passage.text.split()), _LONGEST_PASSAGE)
    return f"[{passage.id}] {brief}" if passage.id else brief


def known_failure(case: CaseComparison) -> str:
    """The reason shown for an xfailed case."""
    failing = [change for change in case.changes if change.after.status == "fail"]
    kind = "flaky" if all(change.flaky for change in failing) else "known failure"
    return f"{kind}: " + ", ".join(f"{c.rule.name} {change_phrase(c)}" for c in failing)


def labelled_rows(rows: Sequence[tuple[str, str]]) -> Iterator[str]:
    width = max((len(label) for label, _ in rows), default=0)
    for label, text in rows:
        for place, line in enumerate(_clipped(text.split("\n"))):
            yield f"  {'' if place else label:<{width}}  {line}".rstrip()


def _change_row(change: Change, grade: Grade | None) -> str:
    reason = f"   {grade.reason}" if grade is not None and grade.reason else ""
    return change_phrase(change) + (" (strict)" if change.rule.strict else "") + reason


def _input(given: CaseInput | None, answer: Response | None) -> str | None:
    if answer and answer.input is not None:
        return as_text(answer.input)
    if given and given.goal:
        return f"goal: {given.goal}"
    if given and given.turns and not answer:
        return as_text([make_message("user", text) for text in given.turns])
    if not given or not given.vars:
        return None
    if len(given.vars) == 1:
        return as_text(*given.vars.values())
    return "\n".join(f"{key}: {as_text(value)}" for key, value in given.vars.items())


def _diff(before: str, after: str) -> list[str]:
    """The changed lines, with a few around them and, in a conversation, what they reply to."""
    lines = list(diff_lines(before.split("\n"), after.split("\n")))
    changed = [place for place, (sign, _) in enumerate(lines) if sign != " "]
    near = {place + step for place in changed for step in range(-_AROUND, _AROUND + 1)}
    asked = [place for place, (_, line) in enumerate(lines) if _USERS_LINE.match(line)]
    for start, end in pairwise([*asked, len(lines)]):
        if any(sign != " " for sign, _ in lines[start:end]):
            near.add(start)
    shown: list[str] = []
    for place, (sign, line) in enumerate(lines):
        if place in near:
            if shown and place - 1 not in near:
                shown.append("...")
            shown.append(f"{sign} {line}")
    return shown


def _clipped(lines: Sequence[str]) -> Iterator[str]:
    for line in lines[:_MOST_LINES]:
        yield line if len(line) <= _WIDEST else f"{line[:_WIDEST]}... ({len(line):,} characters)"
    if len(lines) > _MOST_LINES:
        yield f"... and {len(lines) - _MOST_LINES:,} more lines"
