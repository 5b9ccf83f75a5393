"""The viewer's addresses. Any name can be a part of a path, even one with a slash."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlencode

from digline.store.page_data import PageData


@dataclass(frozen=True)
class Links:
    """The addresses of one suite's pages."""

    data: PageData

    @property
    def suite(self) -> str:
        return f"{self.data.tenant}/{self.data.suite}"

    def runs(self) -> str:
        return address("/", {"suite": self.suite})

    def compare(self, key: str, against: str | None = None) -> str:
        return address("/compare", {"suite": self.suite, "run": key, "against": against})

    def run(self, key: str) -> str:
        return self._path("run", key)

    def result(
        self, key: str, case_id: str, against: str | None = None, sample: int | None = None
    ) -> str:
        return address(self._path("run", key, case_id), {"against": against, "sample": sample})

    def answer(self, key: str, case_id: str, sample: int) -> str:
        return self._path("answer", key, case_id, str(sample))

    def history(self, case_id: str) -> str:
        return self._path("case", case_id)

    def suspend(self, case_id: str) -> str:
        return self._path("suspend", case_id)

    def _path(self, page: str, *names: str) -> str:
        parts = map(_part, (self.data.tenant, self.data.suite, *names))
        return "/".join(["", page, *parts])


def address(path: str, query: Mapping[str, object]) -> str:
    given = {key: value for key, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, safe='/')}" if given else path


def name_in(part: str) -> str:
    """The name in a part of a path that the server has decoded once."""
    return unquote(part)


def _part(name: str) -> str:
    """Slashes and dots mean something even after one decoding, so they are encoded twice."""
    return quote(re.sub(r"[%/]|^\.", lambda found: f"%{ord(found[0]):02X}", name), safe="")
