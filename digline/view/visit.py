"""One request, and what a page may read in order to answer it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse

from digline.report.html.rendering import render
from digline.report.html.sheet import Filter
from digline.store.readers import ProjectedReader, Reader
from digline.store.shelf import Shelf, Store
from digline.view.links import Links, address, name_in

Item = TypeVar("Item")

_KEPT_BY_PAGING = ("suite", "run", "against", *Filter._fields)


class Paged(NamedTuple, Generic[Item]):
    """Some of `total` items, with the addresses of the pages on either side."""

    items: Sequence[Item]
    first: int
    total: int
    previous: str | None = None
    next: str | None = None


@dataclass
class Visit:
    """`visitor` is the named reader whose link this is, and `form` what a POST sent."""

    request: Request
    store: Store
    projected: bool
    promoting: bool
    visitor: str | None = None
    form: dict[str, str] = field(default_factory=dict)

    def asked(self, key: str) -> str:
        """A part of the path, a field of the form or a parameter of the query, or else ""."""
        if key in self.request.path_params:
            return name_in(self.request.path_params[key])
        return self.form.get(key) or self.request.query_params.get(key, "")

    def number(self, key: str) -> int | None:
        text = self.asked(key)
        return int(text) if text.isdecimal() and len(text) < 10 else None

    def readers(self) -> list[Reader]:
        """In the order of the names that they show."""
        readers = map(self._reader, self.store.shelves())
        return sorted(readers, key=lambda reader: (reader.tenant, reader.suite))

    def reader(self) -> Reader:
        """That of the suite which was asked for, by the name that pages show."""
        tenant, suite = self.asked("tenant"), self.asked("suite")
        wanted = f"{tenant}/{suite}" if tenant else suite
        # Only a variant's name changes in a projection, so few tables need to be opened.
        stem = wanted.partition("[")[0]
        near = (
            self._reader(shelf)
            for shelf in self.store.shelves()
            if not wanted or f"{shelf.tenant}/{shelf.suite}".partition("[")[0].endswith(stem)
        )
        found = [reader for reader in near if wanted in ("", reader.suite, Links(reader).suite)]
        if len(found) != 1:
            raise HTTPException(404, "There is no such suite here.")
        return found[0]

    def key(self, reader: Reader, parameter: str = "run") -> str:
        """The run that was asked for, by default the latest."""
        keys, key = reader.run_keys(), self.asked(parameter)
        if keys and key in ("", "latest"):
            return keys[0]
        if key not in keys:
            raise HTTPException(404, "There is no such run on this machine.")
        return key

    def paged(self, items: Sequence[Item], size: int) -> Paged[Item]:
        last = max(-(-len(items) // size), 1)
        page = min(max(self.number("page") or 1, 1), last)
        query = {key: self.request.query_params.get(key) for key in _KEPT_BY_PAGING}
        previous, following = (
            address("", {**query, "page": other}) if 1 <= other <= last else None
            for other in (page - 1, page + 1)
        )
        start = (page - 1) * size
        return Paged(items[start : start + size], start + 1, len(items), previous, following)

    def page(
        self, template: str, reader: Reader | None, status: int = 200, **context: object
    ) -> HTMLResponse:
        shared = {
            "links": reader and Links(reader),
            "projected": self.projected,
            "promoting": self.promoting,
            "visitor": self.visitor,
        }
        return HTMLResponse(render(template, **shared, **context), status)

    def _reader(self, shelf: Shelf) -> Reader:
        return ProjectedReader(shelf) if self.projected else Reader(shelf)
