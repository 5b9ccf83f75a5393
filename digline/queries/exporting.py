"""The two ways to make a projected file of what a store holds."""

from __future__ import annotations

import os
from pathlib import Path

from digline.core.basics.refusal import UsageError
from digline.core.basics.words import listed
from digline.core.gate.aggregates import aggregates_of
from digline.core.lifecycle.projection import as_reference, dump_projection
from digline.queries.page_data import ProjectedPageData
from digline.store.case_data.name_table import NameTable
from digline.store.suite_store import SuiteStore
from digline.store.workspace import Workspace


def project(
    suite: str | None = None, run: str | None = None, *, folder: str | os.PathLike[str] = "."
) -> bytes:
    """A suite's baseline with tokens for names, as a file that an outside repository can commit.

    :param suite: Its name, or "tenant/name". Needed when the store has several.
    :param run: The key of the run that you expect the baseline to be. Any other run is refused.
    :param folder: Where to look for the store.
    """
    suite_store = _suite_store(suite, folder)
    promoted = suite_store.baseline_with_aggregates()
    if run is not None and not (promoted and promoted.header.key == run):
        promoted = suite_store.run(run)
    if promoted is None:
        raise UsageError(f"suite {suite_store.suite} has no baseline: promote a run, or name one")
    computed = {result.check for result in aggregates_of(promoted)}
    if lacking := [r.name for r in promoted.header.rules.aggregates if r.name not in computed]:
        way = "which a baseline does not hold: run the suite once on this machine"
        raise UsageError(f"{listed(lacking)} of {suite_store.suite} needs the cases' labels, {way}")
    with NameTable(suite_store).minting() as names:
        return dump_projection(as_reference(promoted, names))


def project_served(
    suite: str | None = None, run: str = "latest", *, folder: str | os.PathLike[str] = "."
) -> bytes:
    """Any stored run with tokens for names, as a file for an outside reader.

    :param suite: Its name, or "tenant/name". Needed when the store has several.
    :param run: A run's key, or "latest".
    :param folder: Where to look for the store.
    """
    return dump_projection(ProjectedPageData(_suite_store(suite, folder)).run(run))


def _suite_store(suite: str | None, folder: str | os.PathLike[str]) -> SuiteStore:
    return Workspace(Path(folder).absolute()).pick(suite)
