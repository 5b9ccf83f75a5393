"""Lists of runs, histories and diffs for a terminal, from wire's facts and the runs' notes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from digline.core.basics.money import dollars
from digline.core.basics.words import counted, listed
from digline.report.phrases import cost_phrase, counts_phrase, suite_phrase
from digline.wire.cases import CaseFacts
from digline.wire.comparisons import VerdictSide
from digline.wire.diffs import CheckDiff, DiffFacts, RunIdentity
from digline.wire.history import ApprovedRow, History, HistoryRow, RunList, RunRow
from digline.wire.rankings import RankedRun

LABEL_HEADS = ("model", "commit", "note", "differs from the run before")
_ANSWERS = {
    "better": "is better than",
    "worse": "is worse than",
    "mixed": "is better in some ways, and worse in others, than",
    "same": "has the same scores as",
    "cannot tell": "cannot be told apart from",
    "nothing to compare": "shares no scored verdict with",
}


def sides_phrase(before: VerdictSide | None, after: VerdictSide, unit: str | None = None) -> str:
    """As in "pass → fail", "0.9 → 0.75", "5/5 → 0/40" or "$0.0020 → $0.0061"."""
    sides = [side for side in (before, after) if side]
    graded = any(side.score not in (None, 0, 1) and not side.passed for side in sides)

    def phrase(side: VerdictSide) -> str:
        if side.score is None:
            return "error"
        if unit and side.measured is not None:
            return dollars(side.measured) if unit == "usd" else f"{side.measured:,.0f} ms"
        return f"{side.score:g}" if graded else side.passed or side.status

    return " → ".join(map(phrase, sides))


def columns(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """An aligned table, without the columns that are empty."""
    used = [at for at in range(len(heads)) if any(row[at] for row in rows)]
    widths = {at: max(len(row[at]) for row in [heads, *rows]) for at in used}
    for row in [heads, *rows] if rows else ():
        yield "  ".join(row[at].ljust(widths[at]) for at in used).rstrip()


def more(next_offset: int | None, total: int) -> Iterator[str]:
    if next_offset:
        yield f"{total - next_offset:,} more: --offset {next_offset}, or a higher --limit"


def run_list(listing: RunList, notes: Mapping[str, str]) -> Iterator[str]:
    heads = ("run", "", "suite", "verdict", "cases", "cost", *LABEL_HEADS, "cannot be promoted")
    yield from columns(heads, [_run_row(run, notes) for run in listing.runs])
    yield from (run.error.sentence for run in listing.runs if run.error)
    yield from more(listing.next_offset, listing.total_runs)
    if not listing.total_runs:
        yield "there is no run on this machine: run pytest first"


def label_cells(run: RunRow | HistoryRow | RankedRun, notes: Mapping[str, str]) -> tuple[str, ...]:
    """What tells a run from the others, under `LABEL_HEADS`."""
    return run.model or "", run.commit or "", notes.get(run.key, ""), "; ".join(run.differs)


def _run_row(run: RunRow, notes: Mapping[str, str]) -> tuple[str, ...]:
    return (
        run.key,
        "baseline" * run.is_baseline,
        suite_phrase(run.tenant, run.suite),
        run.verdict,
        counts_phrase(run.counts or {}),
        "" if run.cost_usd is None else dollars(run.cost_usd),
        *label_cells(run, notes),
        ", ".join(run.blockers),
    )


def history(facts: History, notes: Mapping[str, str]) -> Iterator[str]:
    yield facts.suite + (f"[{facts.case}]" if facts.case else ": the mean score of each check")
    scores = [_scores(run) for run in facts.runs]
    checks = list(dict.fromkeys(check for each in scores for check in each))
    rows = [
        (
            run.key,
            "baseline" * run.is_baseline,
            *(each.get(check, "") for check in checks),
            cost_phrase(run.totals) or "",
            *label_cells(run, notes),
            "" if each else _why_unscored(run, facts.case),
        )
        for run, each in zip(facts.runs, scores, strict=True)
    ]
    yield from columns(("run", "", *checks, "cost", *LABEL_HEADS, ""), rows)
    yield from more(facts.next_offset, facts.total_runs)
    if not facts.total_runs:
        yield "it has no run on this machine: run pytest first"
    if facts.approved:
        yield from ("", *_approved(facts.approved))


def _approved(commits: Sequence[ApprovedRow]) -> Iterator[str]:
    scores = [_scores(row) for row in commits]
    checks = list(dict.fromkeys(check for each in scores for check in each))
    rows = [
        (
            row.commit,
            row.committed_at[:10],
            *(each.get(check, "") for check in checks),
            "" if each else row.case.state if row.case else "removed",
        )
        for row, each in zip(commits, scores, strict=True)
    ]
    return columns(("approved in", "on", *checks, ""), rows)


def _scores(run: HistoryRow | ApprovedRow) -> dict[str, str]:
    if run.case:
        return _case_scores(run.case)
    return {check: f"{score:.3f}" for check, score in (run.scores or {}).items()}


def _case_scores(case: CaseFacts) -> dict[str, str]:
    return {
        each.check: each.status + ("" if each.score in (None, 0, 1) else f" {each.score:.3g}")
        for each in case.verdicts
    }


def _why_unscored(run: HistoryRow, case_id: str | None) -> str:
    if run.error:
        return run.error.sentence
    return run.case.state if run.case else "no such case" if case_id else "no scores"


def diff(facts: DiffFacts) -> Iterator[str]:
    yield f"{_identity(facts.run)} {_ANSWERS[facts.verdict]} {_identity(facts.against)}"
    heads = ("check", "against", "run", "change, in points", "cases", "")
    yield from columns(heads, [_check_row(check) for check in facts.checks])
    if facts.unpaired:
        yield f"left out, having no score in one of the runs: {counted(facts.unpaired, 'verdict')}"
    yield from facts.notes
    if facts.skipped_runs:
        yield f"passed over, being partial or quick: {listed(facts.skipped_runs)}"
    if facts.moved:
        yield ""
    moves = [(m.id, m.check, sides_phrase(m.before, m.after, m.unit)) for m in facts.moved]
    yield from columns(("case", "check", "against → run"), moves)
    yield from more(facts.next_offset, facts.total_moved)


def _identity(run: RunIdentity) -> str:
    settings = run.settings or {}
    erred = f"erred on {counted(run.errors, 'case')}" if run.errors else None
    parts = [str(settings.get("model", "")), cost_phrase(run.totals), erred]
    about = ", ".join(filter(None, parts))
    return f"{run.suite} {run.key}" + (f" ({about})" if about else "")


def _check_row(check: CheckDiff) -> tuple[str, ...]:
    change = f"{100 * (check.after - check.before):+.1f}"
    if check.low is not None and check.high is not None and check.low != check.high:
        change += f" ({100 * check.low:+.1f} to {100 * check.high:+.1f})"
    unmoved = "" if check.before == check.after else "could be chance"
    outcome = unmoved if check.outcome == "noise" else check.outcome
    means = f"{check.before:.3f}", f"{check.after:.3f}"
    return check.check, *means, change, f"{check.cases:,}", outcome
