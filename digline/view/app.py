"""The viewer's routes, and the one path by which a request reaches a page."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router

from digline.core.basics.refusal import RefusedError, describe
from digline.queries.page_data import NoSuchToken
from digline.report.html.rendering import CONTENT_POLICY
from digline.store.suite_store import Store
from digline.system.console import printable
from digline.view import case_pages, experiments, marks, pages
from digline.view.access import READER, Access
from digline.view.disclosures import Disclosures
from digline.view.page_request import PageRequest
from digline.view.promotions import Promotions

Page = Callable[[PageRequest], Response]

_LONGEST_FORM = 64_000
_HEADERS = {
    "Content-Security-Policy": f"{CONTENT_POLICY}; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def application(
    store: Store, access: Access, *, projected: bool, promoting: bool, marking: bool
) -> Router:
    def guarded(page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            page_request = PageRequest(request, store, projected, promoting, marking)
            try:
                page_request.reader = access.admit(request)
                page_request.kept = {READER: access.number(page_request.reader)}
                page_request.form = await _form(request)
                response = await run_in_threadpool(page, page_request)
                access.remember(request, response, page_request.reader)
            except Exception as exc:
                response = _problem(page_request, exc)
            response.headers.update(_HEADERS)
            return response

        return endpoint

    shown: dict[str, Page] = {
        "/": pages.runs,
        "/compare": pages.comparison,
        "/diff": experiments.ranking,
        "/run/{tenant}/{suite}/{run}": pages.run,
        "/run/{tenant}/{suite}/{run}/{case}": case_pages.result,
        "/answer/{tenant}/{suite}/{run}/{case}/{sample}": case_pages.answer,
        "/case/{tenant}/{suite}/{case}": case_pages.history,
        "/suspend/{tenant}/{suite}/{case}": case_pages.suspend,
    }
    routes = [Route(path, guarded(page)) for path, page in shown.items()]
    if projected:
        routes.append(Route("/disclose", guarded(Disclosures().show), methods=["POST"]))
    else:
        routes.append(Route("/agreement", guarded(marks.agreement)))
    if marking:
        routes.append(Route("/mark", guarded(marks.next_answer)))
        routes.append(Route("/mark", guarded(marks.mark), methods=["POST"]))
    if promoting:
        routes.append(Route("/promote", guarded(Promotions().promote), methods=["POST"]))
    every = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
    routes.append(Route("/{rest:path}", guarded(_nowhere), methods=every))
    return Router(routes, redirect_slashes=False)


def _nowhere(page_request: PageRequest) -> Response:
    raise HTTPException(404, "There is no such page.")


async def _form(request: Request) -> QueryParams:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LONGEST_FORM:
            raise HTTPException(413, "That is more than any form here sends.")
    return QueryParams(body.decode("utf-8", "replace"))


def _problem(page_request: PageRequest, exc: Exception) -> Response:
    """A refusal names files and cases, so under projection only the operator's terminal gets it."""
    if isinstance(exc, HTTPException):
        status, message = exc.status_code, exc.detail
    elif isinstance(exc, NoSuchToken):
        status, message = 404, case_pages.NO_SUCH_CASE
    else:
        failure = describe(exc)
        status, message = 409 if isinstance(exc, RefusedError) else 500, failure.headline
        if page_request.projected or status == 500:
            print(printable(f"digline: {failure}"), file=sys.stderr)
        if page_request.projected:
            message = "This could not be done. The terminal that runs the viewer says why."
    return page_request.page("problem.html", None, status, code=status, message=message)
