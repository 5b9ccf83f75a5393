"""One request, and what a page may read in order to answer it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from digline.core.gate.outcomes import OUTCOMES
from digline.core.records.documents import Run
from digline.queries.page_data import PageData, ProjectedPageData
from digline.report.html.pages.filtering import Filter
from digline.report.html.rendering import render
from digline.store.suite_store import Store, SuiteStore
from digline.view.access import READER
from digline.view.links import Links, address, name_in

Item = TypeVar("Item")

_KEPT_BY_PAGING = ("suite", "run", "against", "last", "list", READER, *Filter._fields)


class Paged(NamedTuple, Generic[Item]):
    """Some of `total` items, with the addresses of the pages on either side."""

    items: Sequence[Item]
    first: int
    total: int
    previous: str | None = None
    next: str | None = None
    number: int = 1


@dataclass
class PageRequest:
    """One request for a page.

    `reader` is the named reader whose link this is, and `form` what a POST sent. `kept` has the
    parameters that every link carries on, and is None until the request is admitted. `listing` has
    those that a link to a case carries.
    """

    request: Request
    store: Store
    projected: bool
    promoting: bool
    marking: bool
    reader: str | None = None
    form: QueryParams = field(default_factory=QueryParams)
    kept: dict[str, str] | None = None
    listing: dict[str, object] = field(default_factory=dict)

    def asked(self, key: str) -> str:
        """A part of the path, a field of the form or a parameter of the query, or else ""."""
        if key in self.request.path_params:
            return name_in(self.request.path_params[key])
        return self.form.get(key) or self.request.query_params.get(key, "")

    def number(self, key: str) -> int | None:
        text = self.asked(key)
        return int(text) if text.isdecimal() and len(text) < 10 else None

    def all_data(self) -> list[PageData]:
        """In the order of the names that they show."""
        all_data = map(self._data, self.store.suites())
        return sorted(all_data, key=lambda data: (data.tenant, data.suite))

    def data(self) -> PageData:
        """That of the suite which was asked for, by the name that pages show."""
        tenant, suite = self.asked("tenant"), self.asked("suite")
        wanted = f"{tenant}/{suite}" if tenant else suite
        # Only a variant's name changes in a projection, so few tables need to be opened.
        stem = wanted.partition("[")[0]
        near = (
            self._data(suite_store)
            for suite_store in self.store.suites()
            if not wanted
            or f"{suite_store.tenant}/{suite_store.suite}".partition("[")[0].endswith(stem)
        )
        found = [data for data in near if wanted in ("", data.suite, Links(data).suite)]
        if len(found) != 1:
            raise HTTPException(404, "There is no such suite here.")
        return found[0]

    def key(self, data: PageData, parameter: str = "run") -> str:
        """The run that was asked for, by default the latest."""
        keys, key = data.run_keys(), self.asked(parameter)
        if keys and key in ("", "latest"):
            return keys[0]
        if key not in keys:
            raise HTTPException(404, "There is no such run on this machine.")
        return key

    def run(self, data: PageData) -> Run:
        """The run that was asked for. The baseline stands for its run when that is not here."""
        key = self.asked("run")
        if key not in ("", "latest", *data.run_keys()):
            baseline = data.baseline()
            if baseline and key in ("baseline", baseline.header.key):
                return baseline
        return data.run(self.key(data))

    def other_run(self, data: PageData) -> tuple[str | None, Run | None]:
        """The run that it is to be set `against`, with its key, or else the baseline."""
        if self.asked("against") in ("", "baseline"):
            return None, data.baseline()
        key = self.key(data, "against")
        return key, data.run(key)

    def filter(self) -> Filter:
        asked = Filter(*map(self.asked, Filter._fields))
        return asked if asked.outcome in OUTCOMES else asked._replace(outcome="")

    def paged(self, items: Sequence[Item], size: int) -> Paged[Item]:
        last = max(-(-len(items) // size), 1)
        page = min(max(self.number("page") or 1, 1), last)
        query = {key: self.request.query_params.getlist(key) for key in _KEPT_BY_PAGING}
        previous, following = (
            address("", {**query, "page": other}) if 1 <= other <= last else None
            for other in (page - 1, page + 1)
        )
        start = (page - 1) * size
        return Paged(items[start : start + size], start + 1, len(items), previous, following, page)

    def suite_store(self, data: PageData) -> SuiteStore:
        """For what only a viewer in clear does."""
        assert not data.projected
        return self.store.suite(data.tenant, data.suite)

    def links(self, data: PageData) -> Links:
        return Links(data, self.kept or {}, self.listing)

    def page(
        self, template: str, data: PageData | None, status: int = 200, **context: object
    ) -> HTMLResponse:
        shared = {
            "links": data and self.links(data),
            "home": None if self.kept is None else address("/", self.kept),
            "projected": self.projected,
            "promoting": self.promoting,
            "marking": self.marking,
            "reader": self.reader,
        }
        return HTMLResponse(render(template, **shared, **context), status)

    def _data(self, suite_store: SuiteStore) -> PageData:
        return ProjectedPageData(suite_store) if self.projected else PageData(suite_store)
