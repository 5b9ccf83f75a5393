"""The two requests that change something: a disclosure and a promotion."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.responses import Response

from digline.core.gate import Gate
from digline.driver import run_pytest
from digline.report.html.evidence import FULL, arrange
from digline.report.html.sheet import promotion_flags
from digline.store.readers import ProjectedReader
from digline.view.links import Links
from digline.view.visit import Visit


def disclose(visit: Visit) -> Response:
    if visit.visitor is None:
        raise HTTPException(403, "Only a named reader can ask: digline view --reader NAME.")
    if not (reason := visit.asked("reason").strip()):
        raise HTTPException(400, "A reason is required, so nothing was shown.")
    reader = visit.reader()
    assert isinstance(reader, ProjectedReader)
    opened = reader.disclose(
        visit.key(reader), visit.asked("case"), reader=visit.visitor, reason=reason
    )
    return visit.page(
        "disclosed.html",
        reader,
        logged=opened.logged,
        case=Gate(opened.rules, None).judge(opened.case),
        evidence=arrange(opened.samples, [], FULL),
    )


def promote(visit: Visit) -> Response:
    """pytest promotes, or refuses. `reviewed` names the baseline that the page showed."""
    reader = visit.reader()
    key, baseline = visit.key(reader), reader.baseline_header()
    if visit.asked("reviewed") != (baseline.key if baseline else ""):
        raise HTTPException(409, "The baseline moved after that page was made: review it again.")
    header = reader.run(key).header
    # With "./" before it, a file's name cannot be taken for a flag or an @file.
    node = f"./{header.source or ''}" + (f"::{header.function}" if header.function else "")
    record = run_pytest(
        [node, *promotion_flags(key)],
        quiet=True,
        cwd=visit.store.project,
        suite=Links(reader).suite,
    )
    promoted = any(suite.get("promoted") for suite in record.get("suites", ()))
    return visit.page(
        "promoted.html",
        reader,
        200 if promoted else 409,
        key=key,
        promoted=promoted,
        errors=record.get("errors", ()),
    )
