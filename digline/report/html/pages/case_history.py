"""One case across runs, with the gate's outcome for each of its checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from digline.core.gate.case import Gate
from digline.core.records.documents import CaseResult, CheckRule, Header, Run, Verdict
from digline.queries.page_data import ListedRun
from digline.report.html import labels
from digline.report.html.labels import Label


class Cell(NamedTuple):
    """A verdict, with its rule and what the gate made of it."""

    rule: CheckRule
    verdict: Verdict
    label: Label


class CaseHistory(NamedTuple):
    """The checks that judged a case, each under its newest rule, and each run's cells by check.

    The runs that are `recomputed` kept no outcomes, and are set beside today's baseline.
    """

    rules: list[CheckRule]
    cells: dict[str, dict[str, Cell]]
    recomputed: int


def case_history(entries: Sequence[ListedRun], baseline: Callable[[], Run | None]) -> CaseHistory:
    """`entries` are newest first. The `baseline` is read only for a run that kept no outcomes."""
    rules: dict[str, CheckRule] = {}
    cells: dict[str, dict[str, Cell]] = {}
    gates: list[Gate] = []
    read_baseline = cache(baseline)
    recomputed = 0

    def gate_of(run: Run) -> Gate:
        """Making one reads every approved case, so runs with the same rules share it."""
        if not gates or gates[-1].rules != run.header.rules:
            approved = read_baseline()
            gates.append(Gate.between(run, approved))
        return gates[-1]

    for key, header, case, _ in entries:
        cells[key] = {}
        if header is None or case is None:
            continue
        run = Run(header, {case.id: case})
        outcomes = [verdict.outcome or "" for verdict in case.verdicts]
        if not labels.COMPARED.keys() >= set(outcomes):
            outcomes = [change.outcome for change in gate_of(run).compare_case(case).changes]
            recomputed += 1
        for (rule, verdict), outcome in zip(run.ruled(case), outcomes, strict=True):
            rules.setdefault(rule.name, rule)
            cells[key][rule.name] = Cell(rule, verdict, labels.COMPARED[outcome])
    return CaseHistory(_red_first(list(rules.values()), list(cells.values())), cells, recomputed)


def _red_first(rules: list[CheckRule], rows: Sequence[Mapping[str, Cell]]) -> list[CheckRule]:
    """Many columns do not fit on a screen, so those lead that were red last, and then failed."""

    def newest(rule: CheckRule, tones: tuple[str, ...]) -> int:
        labelled = ((at, row[rule.name].label) for at, row in enumerate(rows) if rule.name in row)
        return next((at for at, label in labelled if label.tone in tones), len(rows))

    return sorted(rules, key=lambda rule: (newest(rule, ("bad", "warn")), newest(rule, ("known",))))


def verdicts_with_rules(
    header: Header | None, case: CaseResult | None
) -> list[tuple[CheckRule, Verdict]]:
    """The verdicts of a case that may not be there, each with its rule."""
    return list(Run(header, {}).ruled(case)) if header and case else []
