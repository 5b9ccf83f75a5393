"""Baselines whose suite has gone or did not run, which would otherwise stop gating in silence."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from digline.core.basics.refusal import RefusedError, describe
from digline.core.basics.words import counted
from digline.core.gate.suite import FINE, GOT_WORSE, NOT_JUDGED, REFUSED, Finding
from digline.core.lifecycle.results import Orphan
from digline.store.suite_store import Store, SuiteStore
from digline.system.paths import relative


@dataclass(frozen=True)
class SeenSuites:
    """What a pytest session, or a merge, saw of the suites.

    :param asks_for: Whether the command takes in the suites of a file.
    :param unseen: Why a suite of such a file may not have run, and the way out.
    :param declared: The file of each suite that was collected.
    :param hidden: How many cases of a suite were asked for, and then deselected.
    :param whole: Files that were collected whole. `skipped` are files and folders.
    """

    ran: Collection[SuiteStore]
    asks_for: Callable[[Path], bool]
    unseen: str
    declared: Mapping[SuiteStore, Path] = field(default_factory=dict)
    hidden: Mapping[SuiteStore, int] = field(default_factory=dict)
    whole: Collection[Path] = ()
    skipped: Collection[Path] = ()


def find_orphans(
    used: Collection[Store], others: Iterable[Store], coverage: SeenSuites, *, ci: bool
) -> Iterator[Orphan]:
    """Each baseline that did not gate, in the stores that were `used` and in `others` near them."""
    for store in dict.fromkeys([*used, *others]):
        for suite_store in store.suites():
            if suite_store in coverage.ran and not coverage.hidden.get(suite_store):
                continue
            if orphan := _orphan(suite_store, coverage, in_use=store in used, ci=ci):
                yield orphan


def _orphan(
    suite_store: SuiteStore, coverage: SeenSuites, *, in_use: bool, ci: bool
) -> Orphan | None:
    name, project = suite_store.suite, suite_store.store.project
    baseline = relative(suite_store.baseline_path, project)
    try:
        header = suite_store.baseline_header()
    except RefusedError as exc:
        sentence = f"the baseline of {name} cannot be read"
        return Orphan(baseline, Finding("damaged", sentence, REFUSED, describe(exc)), project)
    if header is None or header.source is None:
        return None
    source = header.source
    file = Path(os.path.normpath(project / source))
    collected = suite_store in coverage.declared
    way = f"delete {baseline}, rename it after a renamed suite, or promote a moved one"
    if not collected and (used := _used_instead(suite_store, file, coverage)):
        sentence = (
            f"suite {name} is gated by {used.baseline_path}, and has a second baseline that is "
            f"not used: keep the one that you approve, and delete {suite_store.baseline_path}"
        )
        return Orphan(baseline, Finding("second baseline", sentence, FINE), project)
    if not collected and not file.exists() and (in_use or coverage.asks_for(file)):
        sentence = f"suite {name} has a baseline, and its file {source} is gone: {way}"
        return Orphan(baseline, Finding("orphan", sentence, GOT_WORSE), project)
    if not collected and file in coverage.whole:
        sentence = f"suite {name} has a baseline, and {source} no longer declares it: {way}"
        return Orphan(source, Finding("orphan", sentence, GOT_WORSE), project)
    if not collected and any(map(file.is_relative_to, coverage.skipped)):
        sentence = f"pytest skipped suite {name} with its file, {source}"
        return Orphan(source, Finding("skipped", sentence, NOT_JUDGED if ci else FINE), project)
    return Orphan(source, _not_run(suite_store, file, coverage), project) if ci else None


def _used_instead(suite_store: SuiteStore, file: Path, coverage: SeenSuites) -> SuiteStore | None:
    """The same suite in another store, as promoting from two folders once left it."""
    for other, other_file in coverage.declared.items():
        if (other.tenant, other.suite, other_file) == (suite_store.tenant, suite_store.suite, file):
            return other
    return None


def _not_run(suite_store: SuiteStore, file: Path, coverage: SeenSuites) -> Finding:
    sentence = f"suite {suite_store.suite} has a baseline, and did not run"
    if hidden := coverage.hidden.get(suite_store):
        if suite_store in coverage.ran:
            sentence += f" {counted(hidden, 'case')}"
        why = "--lf, a plugin or a filter in addopts deselected"
        way = "a typed `-m digline` overrides the -m in addopts"
        return Finding("not run", f"{sentence}, as {why} what was asked for: {way}", NOT_JUDGED)
    if suite_store not in coverage.declared and coverage.asks_for(file):
        return Finding("not run", f"{sentence}, as {coverage.unseen}", NOT_JUDGED)
    return Finding("not run", sentence, FINE)
