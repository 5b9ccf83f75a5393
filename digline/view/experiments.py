"""The page that sets several runs side by side."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.responses import Response

from digline.core.analysis.ranking import MOST_RUNS
from digline.queries.run_choice import rank_runs
from digline.report import ranking_table
from digline.report.html.pages import ranking as ranking_page
from digline.view.page_request import PageRequest

_CASES_A_PAGE = 10


def ranking(request: PageRequest) -> Response:
    """Each `run` is a name as `digline diff` takes it."""
    names, last = request.request.query_params.getlist("run"), request.number("last")
    if not last and (not names or len(names) > MOST_RUNS):
        raise HTTPException(400, f"Choose from 2 to {MOST_RUNS} runs in the list of runs.")
    suites = request.all_data()
    found = rank_runs(suites, request.data, names, last)
    paged = request.paged(found.ranking.differences, _CASES_A_PAGE)
    return request.page(
        "ranking.html",
        found.contenders[0].data,
        contest=found,
        words=ranking_table,
        places=ranking_page.PLACE_LABELS,
        plots=ranking_page.plots(found),
        unplotted=ranking_page.unplotted(found),
        titles=ranking_page.column_titles(found.contenders),
        cases=[ranking_page.side_by_side(found.contenders, each) for each in paged.items],
        links_of=request.links,
        paged=paged,
    )
