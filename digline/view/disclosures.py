"""Shows a named reader one case in clear, once the log has taken who asked and why."""

from __future__ import annotations

import threading

from starlette.exceptions import HTTPException
from starlette.responses import Response

from digline.queries.page_data import ProjectedPageData
from digline.report.html import labels
from digline.report.html.case.evidence import FULL, Sides, arrange
from digline.store.case_data.viewing_log import Viewing
from digline.view.page_request import PageRequest


class Disclosures:
    """The disclosures of one viewer. A form that is sent again, as by a reload, is logged once."""

    def __init__(self) -> None:
        self._logged: dict[tuple[str, ...], Viewing] = {}
        self._lock = threading.Lock()

    def show(self, request: PageRequest) -> Response:
        if request.reader is None:
            raise HTTPException(403, "Only a named reader can ask: digline view --reader NAME.")
        if not (reason := request.asked("reason").strip()):
            raise HTTPException(400, "A reason is required, so nothing was shown.")
        data = request.data()
        assert isinstance(data, ProjectedPageData)
        key, token, form = request.key(data), request.asked("case"), request.asked("form")
        asking = (form, request.reader, key, token, reason)
        with self._lock:
            logged = self._logged.get(asking)
            opened = data.view_in_clear(
                key, token, reader=request.reader, reason=reason, logged=logged
            )
            if form:
                self._logged[asking] = opened.logged
        return request.page(
            "viewing.html",
            data,
            logged=opened.logged,
            sides=Sides(key, labels.COMPARED if opened.compared else labels.ALONE),
            compared=opened.compared,
            evidence=arrange(opened.case, opened.samples, [], FULL),
        )
