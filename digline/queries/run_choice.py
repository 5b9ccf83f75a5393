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
from digline.queries.run_labels import RunLabel, is_whole_run, label_of, run_labels
from digline.store.suite_store import SuiteStore


class RankedRunData(NamedTuple):
    """One run in a table, with the suite's `data` that it came from."""

    data: PageData
    run: Run
    label: RunLabel
    costs: AnswerCosts
    answers: Answers


class RankedRuns(NamedTuple):
    """Some runs, in the order of their `ranking`'s columns.

    `passed_over` has a sentence for each variant or run that was meant, and is not in the table.
    """

    contenders: list[RankedRunData]
    ranking: Ranking
    passed_over: list[str]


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
    passed_over: list[str] = []
    chosen = [pair for name in names for pair in _meant(suites, home, name, passed_over)]
    if last:
        data = home()
        chosen += [(data, key) for key in _last_runs(data, last, passed_over)]
    chosen = list({(data.tenant, data.suite, key): (data, key) for data, key in chosen}.values())
    if len(chosen) > MOST_RUNS:
        raise UsageError(f"a table takes up to {MOST_RUNS} runs, not {len(chosen)}")
    if len(chosen) < 2 and passed_over:
        raise UsageError(f"a table needs two runs, and {'; '.join(passed_over)}")
    runs = [_read(data, key) for data, key in chosen]
    ranking = rank(runs)
    contenders = []
    for (data, key), run in zip(chosen, runs, strict=True):
        here = key in data.run_keys()
        label = run_labels(data, [key])[key] if here else label_of(run.header)
        costs = data.answer_costs(run.header, ranking.cases)
        contenders.append(RankedRunData(data, run, label, costs, data.answers(run)))
    return RankedRuns(contenders, ranking, passed_over)


def rank_stored_runs(
    suite_stores: Sequence[SuiteStore],
    home: Callable[[], SuiteStore],
    names: Sequence[str],
    last: int | None,
) -> RankedRuns:
    """`rank_runs`, in clear."""
    return rank_runs(list(map(PageData, suite_stores)), lambda: PageData(home()), names, last)


def _meant(
    suites: Sequence[PageData], home: Callable[[], PageData], name: str, passed_over: list[str]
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
    if len(named) == 1:
        return [(named[0], _latest(named[0]))]
    return list(_latest_of_variants(named, passed_over))


def _latest_of_variants(
    variants: Sequence[PageData], passed_over: list[str]
) -> Iterator[tuple[PageData, str]]:
    """`passed_over` gains a sentence for each variant that has no place in the table."""
    removed = _removed_variants(variants)
    for data in variants:
        key = next(_whole_runs(data), None)
        if data in removed:
            why = "the suite no longer has it; a run's key adds it"
        elif key is None:
            why = "it has no whole run on this machine"
        elif not _has_scores(data, key):
            why = f"its run {key} has no score"
        else:
            yield data, key
            continue
        passed_over.append(f"{data.suite} is left out, as {why}")


def _last_runs(data: PageData, count: int, passed_over: list[str]) -> list[str]:
    """Oldest first. A run with no score would leave the others nothing to be compared on."""
    keys = list(islice(_whole_runs(data), count))[::-1]
    scored = [key for key in keys if _has_scores(data, key)]
    if len(scored) < 2:
        return keys
    passed_over += (
        f"run {key} is left out, as it has no score" for key in keys if key not in scored
    )
    return scored


def _removed_variants(variants: Sequence[PageData]) -> list[PageData]:
    """Those that the suite did not declare when it last ran.

    A suite that declares one variant at a time, as from the environment, removes none by that.
    """

    def declared(data: PageData) -> set[str]:
        plan = data.plan(data.run_keys()[0])
        return {f"{data.suite.partition('[')[0]}[{label}]" for label in plan.variants}

    ran = [data for data in variants if data.run_keys()]
    newest = max(ran, key=lambda data: data.run_keys()[0], default=None)
    today = declared(newest) if newest else set()
    gone = (data for data in ran if newest and data.tenant == newest.tenant)
    return [d for d in gone if d.suite not in today and (len(today) > 1 or today & declared(d))]


def _has_scores(data: PageData, key: str) -> bool:
    header = data.entries([key])[0].header
    return bool(header and header.summary and header.summary.scores)


def _latest(data: PageData) -> str:
    if (key := next(_whole_runs(data), None)) is None:
        raise UsageError(f"suite {data.suite} has no whole run on this machine: run it first")
    return key


def _whole_runs(data: PageData) -> Iterator[str]:
    """Newest first, without those that are partial, quick, unfinished or damaged."""
    for key in data.run_keys():
        if is_whole_run(data.entries([key])[0].header):
            yield key


def _read(data: PageData, key: str) -> Run:
    if (run := data.baseline() if key == "baseline" else data.scores(key)) is None:
        raise UsageError(f"suite {data.suite} has no baseline")
    return run
