"""The viewer's addresses. Any name can be a part of a path, even one with a slash."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlencode

from digline.queries.page_data import PageData


@dataclass(frozen=True)
class Links:
    """The addresses of one suite's pages.

    Each carries the parameters that are `kept`. Those of a case also carry the filter and the page
    of the `listing` that it was opened from, for the way back.
    """

    data: PageData
    kept: Mapping[str, object] = field(default_factory=dict)
    listing: Mapping[str, object] = field(default_factory=dict)

    @property
    def suite(self) -> str:
        return f"{self.data.tenant}/{self.data.suite}"

    def runs(self) -> str:
        return self._address("/", suite=self.suite)

    def compare(self, key: str, **filter: str) -> str:
        return self._address("/compare", suite=self.suite, run=key, **filter)

    def variants(self) -> str:
        """The table of the latest run of each variant of this suite."""
        return self._address("/diff", run=self.suite.partition("[")[0])

    def run(self, key: str, **filter: str) -> str:
        return self._address(self._path("run", key), **filter)

    def result(
        self, key: str, case_id: str, against: str | None = None, sample: int | None = None
    ) -> str:
        path = self._path("run", key, case_id)
        return self._address(path, against=against, **self.listing, sample=sample)

    def back(self, key: str, against: str | None) -> str:
        """The list of cases that a case was opened from."""
        if against == "nothing":
            return self._address(self._path("run", key), **self.listing)
        other = None if against == "then" else against
        return self._address("/compare", suite=self.suite, run=key, against=other, **self.listing)

    def answer(self, key: str, case_id: str, sample: int) -> str:
        return self._address(self._path("answer", key, case_id, str(sample)))

    def history(self, case_id: str) -> str:
        return self._address(self._path("case", case_id))

    def suspend(self, case_id: str) -> str:
        return self._address(self._path("suspend", case_id))

    def agreement(self, check: str | None = None, listed: str = "", page: int | None = None) -> str:
        """The page lists the disagreements, unless "marks" are to be `listed`."""
        return self._address("/agreement", suite=self.suite, check=check, list=listed, page=page)

    def marking(
        self,
        check: str,
        key: str | None = None,
        start: int | None = None,
        back: int | None = None,
        at: int | None = None,
    ) -> str:
        """The first answer with no mark from the position `start`, or the one `at` a position."""
        query = {"check": check, "run": key, "from": start, "back": back, "at": at}
        return self._address("/mark", suite=self.suite, **query)

    def action(self, path: str) -> str:
        """Where a form is posted."""
        return self._address(path)

    def _address(self, path: str, /, **query: object) -> str:
        return address(path, {**query, **self.kept})

    def _path(self, page: str, *names: str) -> str:
        parts = map(_part, (self.data.tenant, self.data.suite, *names))
        return "/".join(["", page, *parts])


def address(path: str, query: Mapping[str, object]) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True, safe='/')}" if given else path


def name_in(part: str) -> str:
    """The name in a part of a path that the server has decoded once."""
    return unquote(part)


def _part(name: str) -> str:
    """Slashes and dots mean something even after one decoding, so they are encoded twice."""
    return quote(re.sub(r"[%/]|^\.", lambda found: f"%{ord(found[0]):02X}", name), safe="")
