"""How a check agrees with a person's marks, in words that the terminal and the viewer share."""

from __future__ import annotations

from collections.abc import Iterator

from digline.core.analysis.agreement import Agreement
from digline.core.analysis.marks import Mark
from digline.core.analysis.scorings import CheckAgreement, GradedMark
from digline.core.basics.words import counted
from digline.core.stats.intervals import Estimate
from digline.report.phrases import as_text
from digline.report.terminal.listings import columns, more
from digline.system.shell import command_line
from digline.wire.facts import Page

_LONGEST_TEXT = 300


def figures(found: CheckAgreement) -> list[list[str]]:
    """Rows of a title and its figure: that before the check changed, if it did, and that now."""
    versions = [found.before, found.now] if found.before else [found.now]
    titles = (
        *("marks scored", "threshold", "wrong answers caught", "right answers passed"),
        *(
            "Cohen's kappa",
            "best threshold",
            "wrong caught at it",
            "right passed at it",
        ),
    )
    return list(map(list, zip(titles, *(_figures(v.agreement) for v in versions), strict=True)))


def _figures(agreement: Agreement) -> tuple[str, ...]:
    matrix, at_best = agreement.confusion, agreement.at_best
    best = at_best.kappa
    return (
        f"{matrix.total:,}",
        "each case's own" if agreement.threshold is None else f"{agreement.threshold:g}",
        _share(matrix.share_caught),
        _share(matrix.share_passed),
        "undefined" if matrix.kappa is None else f"{matrix.kappa:.2f}",
        "undefined" if best is None else f"{agreement.best_threshold:g} (kappa {best:.2f})",
        _share(None if best is None else at_best.share_caught),
        _share(None if best is None else at_best.share_passed),
    )


def _share(share: Estimate | None) -> str:
    return f"{share.value:.0%} ({share.low:.0%} to {share.high:.0%})" if share else "undefined"


def rejudge_command(suite: str) -> str:
    return command_line(["digline", "agreement", "--suite", suite, "--rejudge"])


def remarks(found: CheckAgreement, suite: str) -> Iterator[str]:
    """What changed since the version before, and what the figures leave out."""
    if found.before and found.now.judged:
        gained, lost = found.changed(to_agree=True), found.changed(to_agree=False)
        yield f"since the check changed, it agrees with {gained:,} more and {lost:,} no longer"
    yield from found.now.agreement.cautions
    if found.errors:
        first = found.errors[0].failure
        why = f", as in: {_one_line(first.headline)}" if first else ""
        yield f"the check gave no score to {counted(len(found.errors), 'marked answer')}{why}"
    if found.unscored:
        left = (
            f"{counted(found.unscored, 'mark')} left out, having no score from the check as it is"
        )
        yield f"{left}: {rejudge_command(suite)}"


def agreement_lines(found: CheckAgreement, suite: str, page: Page) -> Iterator[str]:
    matrix = found.now.agreement.confusion
    yield f"{found.check} of {suite}: {counted(len(found.marks), 'mark')}"
    cells = [
        ["marked wrong", f"{matrix.caught:,}", f"{matrix.missed:,}"],
        ["marked right", f"{matrix.rejected:,}", f"{matrix.passed:,}"],
    ]
    lines = [*columns(("", "check fails", "check passes"), cells), ""]
    rows = figures(found)
    lines += columns(("", "before", "now") if found.before else ("", "now"), rows)
    lines += remarks(found, suite)
    shown, next_offset = page.of(found.disagreements)
    for each in shown:
        lines += ["", *_disagreement(each)]
    lines += more(next_offset, len(found.disagreements))
    yield from (f"  {line}".rstrip() for line in lines)


def mark_phrase(mark: Mark, graded: GradedMark | None) -> str:
    marked = f"marked {'right' if mark.right else 'wrong'}"
    if graded is None:
        return f"{marked}, and it has no score"
    passes = mark.right == graded.agrees
    return f"{marked}, and it {'passes' if passes else 'fails'} with {graded.grade.score:g}"


def _disagreement(each: GradedMark) -> Iterator[str]:
    yield f"{each.mark.answer.case}: {mark_phrase(each.mark, each)}"
    yield f"  answer  {_one_line(as_text(each.mark.answer.response.output))}"
    if each.grade.reason:
        yield f"  reason  {_one_line(each.grade.reason)}"


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}…"
