"""The tools. Their signatures and docstrings are what an agent reads."""

import time
from typing import Annotated, Any

import anyio
import anyio.to_thread
from mcp.server.mcpserver import Context
from pydantic import Field

from digline.core.basics.refusal import UsageError
from digline.driver.channel import ChildRequest
from digline.driver.process import POLL, Child
from digline.driver.root import Root
from digline.queries.run_choice import rank_stored_runs
from digline.wire import Page, comparisons, diffs, history, rankings, runs
from digline.wire.facts import ROWS
from digline_mcp.progress import ProgressTeller

_SUITE = "A suite's name, as list_suites gives it, or its file's path under the root."

AnySuite = Annotated[str | None, Field(description=f"{_SUITE} Needed when there are several.")]
Key = Annotated[str, Field(description='A run\'s key, or "latest".')]
Case = Annotated[str | None, Field(description="A case's id.")]
Offset = Annotated[int, Field(ge=0, description="The next_offset of the page before.")]
Limit = Annotated[int, Field(ge=1, le=1000, description="The most rows in this page.")]


class Tools:
    """The server's tools.

    Those that are async return what a child process sent, and the others wire's facts.
    """

    def __init__(self, root: Root, patience: float) -> None:
        self._root = root
        self._patience = patience

    async def list_suites(self) -> dict[str, Any]:
        """List the suites under the root, and how many calls a run of each plans.

        This imports the project's test files, and calls no target.
        """
        return await self._drive(self._root.listing())

    async def run(
        self,
        context: Context[Any, Any],
        suite: AnySuite = None,
        cases: Annotated[
            list[str] | None, Field(min_length=1, description="Run only the cases with these ids.")
        ] = None,
        quick: Annotated[
            bool, Field(description="One sample a case, and more only to confirm a drop.")
        ] = False,
        max_calls: Annotated[
            int, Field(ge=1, description="The most paid calls, to the target and to judges.")
        ] = 200,
        resume: Annotated[
            bool, Field(description="Finish the latest run, and call only what it lacks.")
        ] = False,
    ) -> dict[str, Any]:
        """Run a suite on the code as it is now, store the run, and compare it with the baseline.

        Each call may cost money. A run that plans more than max_calls is refused with the planned
        count, and confirming a drop gets only what the plan leaves of it. Replayed calls do not
        count, so a suite that replays is not refused, but stopped at that many paid ones.

        If this call times out, nothing that was paid for is lost: call it again with resume. Should
        that say that the run is running, or that none is unfinished, use compare.
        """
        request = self._root.running(suite, cases, quick=quick, max_calls=max_calls, resume=resume)
        return await self._drive(request, context)

    async def blame(
        self,
        context: Context[Any, Any],
        suite: AnySuite = None,
        run: Annotated[str | None, Field(description="A key. Default: the latest red run.")] = None,
        max_calls: Annotated[int, Field(ge=1, description="The most paid calls.")] = 200,
    ) -> dict[str, Any]:
        """Find which edit of a prompt, a tool or a setting broke each case of a red run.

        Call it when a cause is "request_changed", before you edit anything more. It runs the
        application with edits undone on their way to the model, and changes no file. Each of the
        `culprits` was confirmed on fresh samples, and has the `file` and `line` to open.

        It takes about 30 samples, and 9 for each further case. What it paid for is free the next
        time, so if it stops at max_calls or times out, call it again.
        """
        return await self._drive(self._root.blaming(suite, run, max_calls), context)

    def list_runs(
        self,
        suite: Annotated[str | None, Field(description=f"{_SUITE} Default: all.")] = None,
        offset: Offset = 0,
        limit: Limit = ROWS,
    ) -> history.RunList:
        """List the stored runs, newest first, with how each came out."""
        return history.list_runs(self._root.suites(suite), Page(offset, limit))

    def get_run(
        self,
        suite: AnySuite = None,
        run: Key = "latest",
        case: Case = None,
        offset: Offset = 0,
        limit: Limit = ROWS,
    ) -> runs.RunFacts:
        """Give a stored run's settings, cost and verdicts. Cases that err or fail come first."""
        return runs.get_run(self._root.suite(suite), run, Page(offset, limit), case)

    def get_baseline(
        self, suite: AnySuite = None, case: Case = None, offset: Offset = 0, limit: Limit = ROWS
    ) -> runs.RunFacts:
        """Give the verdicts and rules that a person last approved. Known failures come first."""
        return runs.get_baseline(self._root.suite(suite), Page(offset, limit), case)

    def compare(
        self, suite: AnySuite = None, run: Key = "latest", offset: Offset = 0, limit: Limit = ROWS
    ) -> comparisons.ComparisonFacts:
        """Compare a stored run with today's baseline: the verdict, then the cases that changed."""
        return comparisons.comparison_facts(
            self._root.suite(suite).result(run), Page(offset, limit)
        )

    def diff(
        self,
        suite: AnySuite = None,
        run: Key = "latest",
        against: Annotated[
            str | None,
            Field(description='A key, "latest" or "baseline". Default: the whole run before.'),
        ] = None,
        against_suite: Annotated[
            str | None, Field(description="Take the other run from this suite or variant.")
        ] = None,
        offset: Offset = 0,
        limit: Limit = ROWS,
        runs: Annotated[
            list[str] | None,
            Field(description='Keys, "latest", "baseline" or names of suites, for one table.'),
        ] = None,
        last: Annotated[
            int | None, Field(ge=1, description="Add the suite's newest N whole runs to the table.")
        ] = None,
    ) -> diffs.DiffFacts | rankings.RankingFacts:
        """Test whether one run is really better or worse than another, or cannot be told apart.

        Without `against`, partial and quick runs are passed over, unless `run` is the key of one.
        With `runs` or `last`, rank several: which is best, and which cannot be told from it. A
        suite's name there stands for the latest whole run of each of its variants.
        """
        if runs or last:
            if against or against_suite or run != "latest":
                raise UsageError("runs and last go without run, against and against_suite")
            root = self._root
            found = rank_stored_runs(root.suites(None), lambda: root.suite(suite), runs or (), last)
            return rankings.ranking_facts(found, Page(offset, limit))
        other = self._root.suite(against_suite) if against_suite else None
        return diffs.diff_stored(self._root.suite(suite), run, against, other, Page(offset, limit))

    def case_history(
        self, suite: AnySuite = None, case: Case = None, offset: Offset = 0, limit: Limit = ROWS
    ) -> history.History:
        """Give a case's scores, cost and answering model in each run. With no case, the suite's."""
        return history.history(self._root.suite(suite), case, Page(offset, limit))

    async def _drive(
        self, request: ChildRequest, context: Context[Any, Any] | None = None
    ) -> dict[str, Any]:
        child = Child(request, self._root.path, self._patience)
        teller = ProgressTeller(time.monotonic())
        try:
            while True:
                reply = child.poll()
                due = teller.due(child.progress, time.monotonic(), over=reply is not None)
                if context and due:
                    await context.report_progress(*due)
                if reply:
                    return reply
                await anyio.sleep(POLL)
        finally:
            with anyio.CancelScope(shield=True):  # this is how a cancelled call stops its child
                await anyio.to_thread.run_sync(child.close)
