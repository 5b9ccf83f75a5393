"""Marks from a CSV file, and the file for a person to fill in."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from digline.core.analysis.marks import GradedAnswer, graded_answers
from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.basics.values import as_text
from digline.core.records.documents import Run
from digline.queries.page_data import PageData
from digline.suites.case_files.spreadsheets import delimited_rows
from digline.system.files import read_text

_COLUMNS = ("case", "check", "mark", "input", "context", "answer", "tool_calls", "run", "sample")
_MARKS = {"right": True, "wrong": False}


def blank_sheet(answers: Iterable[GradedAnswer]) -> bytes:
    """A row for each answer, with no score. Excel takes it for UTF-8 by its first bytes."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for each in answers:
        response, calls = each.response, each.response.tool_calls
        passages = [*each.given.context, *(passage.text for passage in response.context or ())]
        cells = (
            *(each.case, each.rule.name, "", as_text(each.given.vars or response.input or "")),
            *("\n\n".join(passages), as_text(response.output), as_text(calls) if calls else ""),
        )
        writer.writerow([*map(_as_text_cell, cells), each.run, each.sample + 1])
    return text.getvalue().encode("utf-8-sig", "replace")


def _as_text_cell(text: str) -> str:
    """A spreadsheet would run text that looks like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


class SheetReader:
    """Finds the stored answer that each row of a CSV file marks.

    :param check: For rows that name none.
    """

    def __init__(self, data: PageData, check: str | None) -> None:
        self._data = data
        self._check = check
        self._run = cache(data.run)

    def read(self, path: Path) -> list[tuple[GradedAnswer, bool]]:
        """Refuses the whole file if one row is wrong. A row with no mark is passed over."""
        (_, header), *rows = delimited_rows(read_text(path), path)
        names = [name.strip().lower() for name in header]
        if not {"case", "mark"} <= set(names) or not (self._check or "check" in names):
            raise UsageError(f"{path} needs the columns case, check and mark")
        marked: dict[str, tuple[GradedAnswer, bool]] = {}
        for line, cells in rows:
            place, row = f"{path}, line {line}", dict(zip(names, cells, strict=False))
            if "".join(cells[len(names) :]).strip():
                raise UsageError(f"{place}: the row has more cells than the header")
            if not (word := row.get("mark", "").strip().lower()):
                continue
            if word not in _MARKS:
                raise UsageError(f"{place}: a mark is right or wrong", private=word)
            answer = self._answer(row, place)
            if marked.setdefault(answer.id, (answer, _MARKS[word]))[1] != _MARKS[word]:
                raise UsageError(f"{place}: an earlier row marks the same answer the other way")
        return list(marked.values())

    def _answer(self, row: Mapping[str, str], place: str) -> GradedAnswer:
        """By its run and sample if the row has both, and else by its text in the newest run."""
        key, sample = row.get("run", "").strip(), row.get("sample", "").strip()
        if key and key not in self._data.run_keys():
            raise UsageError(f"{place}: that run is not on this machine", private=key)
        text = None if key and sample else row.get("answer")
        for run in [self._run(key)] if key else self._readable_runs():
            found = {
                answer.id: answer
                for answer in self._graded(run, row)
                if sample in ("", str(answer.sample + 1))
                and (not text or _is_text_of(answer, text))
            }
            if len(found) > 1:
                raise UsageError(f"{place}: the case has several answers: give answer, or sample")
            if found:
                return next(iter(found.values()))
        raise UsageError(f"{place}: no stored run has that answer to that case, under that check")

    def _readable_runs(self) -> Iterator[Run]:
        for key in self._data.run_keys():
            try:
                yield self._run(key)
            except RefusedError:
                continue

    def _graded(self, run: Run, row: Mapping[str, str]) -> Iterator[GradedAnswer]:
        id, check = row.get("case", "").strip(), row.get("check", "").strip() or self._check or ""
        if case := run.cases.get(id) or run.cases.get(id.removeprefix("'")):
            samples = self._data.samples(run.header.key, case.id)
            yield from graded_answers(run.header, case, samples, check)


def _is_text_of(answer: GradedAnswer, cell: str) -> bool:
    """Spreadsheets change line breaks, and the space at a cell's ends."""
    text = as_text(answer.response.output)
    return cell.split() in (text.split(), _as_text_cell(text).split())
