"""The pages that only read."""

from __future__ import annotations

import shlex
from typing import NamedTuple

import tomli_w
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse, Response

from digline.core.comparison import check_comparable, compare
from digline.core.documents import Header, Run
from digline.core.gate import Gate
from digline.core.refusal import RefusedError
from digline.report.html import charts
from digline.report.html.evidence import FULL, gather
from digline.report.html.sheet import Filter, Sheet
from digline.report.phrases import as_text
from digline.store.readers import Entry, Reader
from digline.view.links import Links
from digline.view.visit import Paged, Visit

NO_SUCH_CASE = "There is no such case here."

_SUITES_A_PAGE, _RUNS_A_PAGE, _CASES_A_PAGE = 10, 50, 50
_RUNS_AT_A_GLANCE = 20


class _Shelved(NamedTuple):
    """A suite in the list of runs. `unreadable` says that its baseline is."""

    links: Links
    baseline: Header | None
    unreadable: bool
    total: int
    entries: list[Entry]
    charts: list[charts.Chart]


def runs(visit: Visit) -> Response:
    """One suite's runs, or the latest of each suite, with those that are red first."""
    readers = [visit.reader()] if visit.asked("suite") else visit.readers()
    if len(readers) == 1:
        keys = visit.paged(readers[0].run_keys(), _RUNS_A_PAGE)
        return visit.page("runs.html", readers[0], suite=_shelved(readers[0], keys), paged=keys)
    some = visit.paged(sorted(readers, key=_is_green), _SUITES_A_PAGE)
    suites = []
    for reader in some.items:
        every = reader.run_keys()
        suites.append(_shelved(reader, Paged(every[:_RUNS_AT_A_GLANCE], 1, len(every)), checks=3))
    return visit.page("suites.html", None, suites=suites, paged=some)


def _is_green(reader: Reader) -> bool:
    latest = (entry.header for entry in reader.entries(reader.run_keys()[:1]))
    return all(header and header.summary and not header.summary.exit_code for header in latest)


def _shelved(reader: Reader, keys: Paged[str], checks: int = charts.MOST_CHECKS) -> _Shelved:
    baseline, unreadable = _baseline_header(reader)
    entries = reader.entries(keys.items)
    drawn = charts.suite_charts(entries, baseline.key if baseline else None, checks)
    return _Shelved(Links(reader), baseline, unreadable, keys.total, entries, drawn)


def _baseline_header(reader: Reader) -> tuple[Header | None, bool]:
    try:
        return reader.baseline_header(), False
    except RefusedError:
        return None, True


def run(visit: Visit) -> Response:
    reader = visit.reader()
    shown = _run(visit, reader)
    return _sheet(visit, Sheet(reader, shown, compare(shown, None), alone=True))


def comparison(visit: Visit) -> Response:
    reader = visit.reader()
    shown, (against, other) = _run(visit, reader), _other(visit, reader)
    return _sheet(visit, Sheet(reader, shown, compare(shown, other), against))


def _sheet(visit: Visit, sheet: Sheet) -> Response:
    wanted = Filter(*map(visit.asked, Filter._fields))
    paged = visit.paged(sheet.cases(wanted), _CASES_A_PAGE)
    keys = sheet.reader.run_keys()
    return visit.page(
        "sheet.html", sheet.reader, sheet=sheet, wanted=wanted, paged=paged, keys=keys
    )


def _run(visit: Visit, reader: Reader) -> Run:
    """The run that was asked for. The baseline stands for its run when that is not here."""
    key = visit.asked("run")
    if key not in ("", "latest", *reader.run_keys()):
        baseline = reader.baseline()
        if baseline and key in ("baseline", baseline.header.key):
            return baseline
    return reader.run(visit.key(reader))


def _other(visit: Visit, reader: Reader) -> tuple[str | None, Run | None]:
    if visit.asked("against") in ("", "baseline"):
        return None, reader.baseline()
    key = visit.key(reader, "against")
    return key, reader.run(key)


def result(visit: Visit) -> Response:
    """One case of one run, beside the baseline, another run, or "nothing"."""
    reader = visit.reader()
    shown, alone = _run(visit, reader), visit.asked("against") == "nothing"
    if (case := shown.cases.get(visit.asked("case"))) is None:
        raise HTTPException(404, NO_SUCH_CASE)
    against, other = (None, None) if alone else _other(visit, reader)
    if other:
        check_comparable(shown.header, other.header)
    headers = shown.header, other.header if other else None
    return visit.page(
        "result.html",
        reader,
        header=shown.header,
        other=headers[1],
        case=Gate(shown.header.rules, other).judge(case),
        evidence=gather(reader, case.id, *headers, FULL, visit.number("sample")),
        against="nothing" if alone else against,
    )


def answer(visit: Visit) -> Response:
    """An answer that is too long for a page, as a file."""
    reader = visit.reader()
    for sample in reader.samples(visit.key(reader), visit.asked("case")):
        if sample.index == visit.number("sample") and sample.response:
            saved = {"Content-Disposition": 'attachment; filename="answer.txt"'}
            return PlainTextResponse(as_text(sample.response.output), headers=saved)
    raise HTTPException(404, "There is no such answer here.")


def history(visit: Visit) -> Response:
    reader, case_id = visit.reader(), visit.asked("case")
    keys = visit.paged(reader.run_keys(), _RUNS_A_PAGE)
    entries = reader.entries(keys.items, case_id)
    if not any(entry.case for entry in entries) and keys.first == 1:
        _declaring(reader, case_id)
    baseline = _baseline_header(reader)[0]
    key = baseline.key if baseline else None
    return visit.page(
        "history.html",
        reader,
        case_id=case_id,
        entries=entries,
        rules=charts.case_checks(entries),
        charts=charts.case_charts(entries, key),
        baseline=key,
        paged=keys,
    )


def suspend(visit: Visit) -> Response:
    reader, case_id = visit.reader(), visit.asked("case")
    header = _declaring(reader, case_id)
    reason = visit.asked("reason").strip()[:1000] or "Under investigation"
    entry = {case_id: reason}
    return visit.page(
        "suspend.html",
        reader,
        case_id=case_id,
        reason=reason,
        source=header.source,
        toml=tomli_w.dumps({"suite": {"suspended": entry}}).rstrip(),
        toml_entry=tomli_w.dumps(entry).rstrip(),
        python=f"suspended={entry!r},",
        python_entry=f"{case_id!r}: {reason!r},",
        resolve=shlex.join(["digline", "names", "resolve", case_id]),
    )


def _declaring(reader: Reader, case_id: str) -> Header:
    """The header of the newest run, or else of the baseline, that has this case."""
    for key in reader.run_keys()[:_RUNS_A_PAGE]:
        _, header, case, _ = reader.entries([key], case_id)[0]
        if header and case:
            return header
    baseline = reader.baseline()
    if baseline is None or case_id not in baseline.cases:
        raise HTTPException(404, NO_SUCH_CASE)
    return baseline.header
