"""A summary for a pull request or a CI job's page. It is made from wire's facts alone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from digline.core.lifecycle.results import SessionResult
from digline.report.phrases import cost_phrase, counts_phrase, suite_phrase
from digline.report.terminal.listings import sides_phrase
from digline.system.console import printable
from digline.system.disk import refusing
from digline.wire.advice.deepening import TO_SETTLE
from digline.wire.comparisons import UNGUARDED, CaseChange, ComparisonFacts, FindingFacts
from digline.wire.facts import MOST_ROWS
from digline.wire.failures import Error
from digline.wire.reviews import ReviewFacts
from digline.wire.sessions import SessionFacts, session_facts

#: GitHub takes a comment of 65,536 characters.
_LONGEST = 60_000
#: A word that no Markdown, link, mention, issue number, commit or emoji can be made of.
_HARMLESS = re.compile(
    r"\(?(?:[^\W\d_]+(?:['_-][^\W\d_]+)*|-{1,2}[a-z-]+|\d{1,6}(?:[.,/]\d{1,6})*(?:-fold)?|→)?"
    r"\)?[,.:;]?"
)


def save(path: Path, session: SessionResult) -> None:
    """Add to the file: a CI system may hand out one that other steps have written to."""
    with refusing("write", path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(
                ("\n" if path.stat().st_size else "") + render(session_facts(session, MOST_ROWS))
            )


def render(session: SessionFacts) -> str:
    lines = [f"## digline: {session.verdict}", ""]
    if problems := [*map(_error, session.errors), *map(_finding, session.findings)]:
        lines += [*(f"- {problem}" for problem in problems), ""]
    for suite in session.suites:
        lines += _suite(suite)
    text = "\n".join(lines)
    if len(text) > _LONGEST:
        return text[: text.rindex("\n", 0, _LONGEST)] + "\n\nThe rest is in pytest's output.\n"
    return text


def _code(text: str) -> str:
    """A code span, the one place where text means nothing to any Markdown reader."""
    text = " ".join(printable(text).splitlines())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if text.strip("` ") != text else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _cell(text: str) -> str:
    return _code(text).replace("|", "\\|")


def _prose(sentence: str) -> str:
    """digline's sentences quote names, so any word that could be markup is set as code."""
    return " ".join(map(_word, sentence.split()))


def _word(word: str) -> str:
    if _HARMLESS.fullmatch(word):
        return word
    return f"{_code(word[:-1])}," if word.endswith(",") else _code(word)


def _error(error: Error) -> str:
    kind = f"{_code(error.kind)} " if error.kind else ""
    place = f"at {_code(PurePath(error.locations[-1]).name)}" if error.locations else ""
    sentence = _prose(": ".join(filter(None, [error.sentence, error.message])))
    return f"**error:** {sentence}" + (f" ({(kind + place).strip()})" if kind or place else "")


def _finding(finding: FindingFacts) -> str:
    cause = f"; {_error(finding.error)}" if finding.error else ""
    return f"**{finding.kind}:** {_prose(finding.sentence)}{cause}"


def _suite(suite: ComparisonFacts) -> Iterator[str]:
    model = f" · {_prose(suite.other_model.phrase)}" if suite.other_model else ""
    yield f"### {_code(suite_phrase(suite.tenant, suite.suite))}: {suite.verdict}{model}"
    yield ""
    against = f" against {_code(suite.baseline)}" if suite.baseline else ""
    cost = (cost_phrase(suite.totals) or "").replace("$", "\\$")
    parts = [suite.headline, cost, f"run {_code(suite.key)}{against}"]
    yield " · ".join(filter(None, parts))
    yield ""
    yield from _case_table(suite)
    if remarks := list(_remarks(suite)):
        yield from (*(f"- {remark}" for remark in remarks), "")
    if suite.approves:
        yield from _approves(suite.approves)


def _case_table(suite: ComparisonFacts) -> Iterator[str]:
    """The cases that changed. Dips within noise are only counted."""
    cases = [case for case in suite.changed if case.outcome != "noise"]
    if cases:
        yield from ("| Case | Check | Outcome | Change |", "|---|---|---|---|")
        yield from (f"| {' | '.join(row)} |" for case in cases for row in _rows(case))
        yield ""
    if cases and suite.next_offset:
        yield from (f"These are the {len(cases)} gravest of the cases that changed.", "")


def _remarks(suite: ComparisonFacts) -> Iterator[str]:
    yield from map(_finding, suite.findings)
    yield from (f"note: {_prose(note)}" for note in suite.notes if not note.startswith(UNGUARDED))
    if suite.deepen:
        yield f"{TO_SETTLE}: {_code(suite.deepen)}"
    for move in suite.aggregates:
        scores = dict.fromkeys(s for s in (move.before, move.after) if s is not None)
        outcome = "does not gate" if move.shown_only else move.outcome
        figures = " → ".join(f"{score:.3g}" for score in scores)
        if outcome not in ("unchanged", "noise"):
            yield f"{_code(move.check)} {figures} ({outcome})"


def _approves(review: ReviewFacts) -> Iterator[str]:
    counts = counts_phrase(review.counts) or "no change to a case"
    yield from (f"**Since {_code(review.base)}, this change approves:** {counts}", "")
    remarks = [f"**slipped:** {_prose(sentence)}" for sentence in review.slipped]
    for kind in ("added", "removed", "suspended"):
        if ids := getattr(review, kind):
            more = review.counts[kind] - len(ids)
            remarks.append(
                f"{kind}: {', '.join(map(_code, ids))}" + (f" and {more:,} more" if more else "")
            )
    if review.added_failing:
        remarks.append(f"**added, and failing:** {', '.join(map(_code, review.added_failing))}")
    remarks += (f"**loosened:** {_prose(sentence)}" for sentence in review.loosened)
    if remarks:
        yield from (*(f"- {remark}" for remark in remarks), "")
    if review.moved:
        yield from ("| Case | Check | Approved as | Score |", "|---|---|---|---|")
        for move in review.moved:
            outcome = "within noise" if move.outcome == "noise" else move.outcome
            scores = f"{move.before:g} → {move.after:g}"
            yield f"| {_cell(move.id)} | {_cell(move.check)} | {outcome} | {scores} |"
        yield ""


def _rows(case: CaseChange) -> Iterator[tuple[str, str, str, str]]:
    def cause(error: Error | None) -> str:
        return _error(error).removeprefix("**error:** ").replace("|", "\\|") if error else ""

    if case.error or not case.checks:
        yield _cell(case.id), "", case.outcome, cause(case.error)
    for check in case.checks:
        phrase = sides_phrase(check.before, check.after, check.unit).replace("$", "\\$")
        yield _cell(case.id), _cell(check.check), check.outcome, cause(check.error) or phrase
