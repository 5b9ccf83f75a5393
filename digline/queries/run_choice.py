"""Which runs a person means by keys and names, and how those rank."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from digline.core.analysis.ranking import MOST_RUNS, Ranking, rank
from digline.core.basics.refusal import UsageError
from digline.core.basics.suite_names import answers_to
from digline.core.records.documents import RUN_KEY, Run
from digline.queries.answer_costs import AnswerCosts
from digline.queries.page_answers import Answers
from digline.queries.page_data import PageData
from digline.queries.run_labels import RunLabel, label_of, run_labels
from digline.store.suite_store import SuiteStore


class RankedRunData(NamedTuple):
    """One run in a table, with the suite's `data` that it came from."""

    data: PageData
    run: Run
    label: RunLabel
    costs: AnswerCosts
    answers: Answers


class RankedRuns(NamedTuple):
    """Some runs, in the order of their `ranking`'s columns."""

    contenders: list[RankedRunData]
    ranking: Ranking


def rank_runs(
    suites: Sequence[PageData],
    home: Callable[[], PageData],
    names: Sequence[str],
    last: int | None = None,
) -> RankedRuns:
    """Rank the runs that `names` mean among `suites`, and the `last` few whole runs of `home`.

    A name is a run's key, "latest" or "baseline" of `home`, or a suite's name, which stands for
    the latest whole run of each of its variants.
    """
    chosen = [pair for name in names for pair in _meant(suites, home, name)]
    if last:
        data = home()
        chosen += [(data, key) for key in reversed(list(islice(_whole_runs(data), last)))]
    chosen = list({(data.tenant, data.suite, key): (data, key) for data, key in chosen}.values())
    if len(chosen) > MOST_RUNS:
        raise UsageError(f"a table takes up to {MOST_RUNS} runs, not {len(chosen)}")
    runs = [_read(data, key) for data, key in chosen]
    ranking = rank(runs)
    contenders = []
    for (data, key), run in zip(chosen, runs, strict=True):
        here = key in data.run_keys()
        label = run_labels(data, [key])[key] if here else label_of(run.header)
        costs = data.answer_costs(run.header, ranking.cases)
        contenders.append(RankedRunData(data, run, label, costs, data.answers(run)))
    return RankedRuns(contenders, ranking)


def rank_stored_runs(
    suite_stores: Sequence[SuiteStore],
    home: Callable[[], SuiteStore],
    names: Sequence[str],
    last: int | None,
) -> RankedRuns:
    """`contest`, in clear."""
    return rank_runs(list(map(PageData, suite_stores)), lambda: PageData(home()), names, last)


def _meant(
    suites: Sequence[PageData], home: Callable[[], PageData], name: str
) -> list[tuple[PageData, str]]:
    if RUN_KEY.fullmatch(name):
        if not (found := [(data, name) for data in suites if name in data.run_keys()]):
            raise UsageError(f"there is no run {name}: `digline list` shows the keys")
        return found[:1]
    if name in ("latest", "baseline"):
        data = home()
        return [(data, _latest(data) if name == "latest" else name)]
    if not (named := [data for data in suites if answers_to(name, data.tenant, data.suite)]):
        raise UsageError(f"{name} is no run's key and no suite's name: `digline list` shows both")
    return [(data, _latest(data)) for data in named]


def _latest(data: PageData) -> str:
    if (key := next(_whole_runs(data), None)) is None:
        raise UsageError(f"suite {data.suite} has no whole run on this machine: run it first")
    return key


def _whole_runs(data: PageData) -> Iterator[str]:
    """Newest first, without those that are partial, quick, unfinished or damaged."""
    for key in data.run_keys():
        header = data.entries([key])[0].header
        summary = header.summary if header and not header.quick else None
        if summary and not summary.counts.keys() & {"deselected", "pending"}:
            yield key


def _read(data: PageData, key: str) -> Run:
    if (run := data.baseline() if key == "baseline" else data.scores(key)) is None:
        raise UsageError(f"suite {data.suite} has no baseline")
    return run
