"""The request that promotes a run."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.responses import Response

from digline.driver import run_pytest
from digline.report.html.comparison_page import promotion_flags
from digline.view.links import Links
from digline.view.page_request import PageRequest


def promote(request: PageRequest) -> Response:
    """pytest promotes, or refuses. `reviewed` names the baseline that the page showed."""
    data = request.data()
    key, baseline = request.key(data), data.baseline_header()
    if request.asked("reviewed") != (baseline.key if baseline else ""):
        raise HTTPException(409, "The baseline moved after that page was made: review it again.")
    header = data.run(key).header
    # With "./" before it, a file's name cannot be taken for a flag or an @file.
    node = f"./{header.source or ''}" + (f"::{header.function}" if header.function else "")
    record = run_pytest(
        [node, *promotion_flags(key)],
        quiet=True,
        cwd=request.store.project,
        suite=Links(data).suite,
    )
    promoted = any(suite.get("promoted") for suite in record.get("suites", ()))
    return request.page(
        "promoted.html",
        data,
        200 if promoted else 409,
        key=key,
        promoted=promoted,
        errors=record.get("errors", ()),
    )
