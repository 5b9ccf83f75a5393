"""Finds the suites among the collected functions, and decides which of their cases run."""

from __future__ import annotations

import inspect
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pluggy
import pytest

from digline.core.names import answers_to
from digline.core.refusal import UsageError
from digline.core.shards import shard_of
from digline.suites.suite import Suite
from pytest_digline.item import CaseItem
from pytest_digline.messages import Collected
from pytest_digline.options import Options


@dataclass(eq=False)
class Variant:
    """A suite, or one of those that further parametrization makes of it.

    `function` is what follows the file in its node id, and None for a file that is one suite.
    `place` is the function's file and line, once pytest has looked them up.
    `hooks` are those that apply in its folder, once every conftest.py is loaded.
    """

    suite: Suite
    label: str | None
    path: Path
    function: str | None
    node_id: str
    items: list[CaseItem] = field(default_factory=list)
    place: tuple[str, int | None] | None = None
    hooks: pluggy.HookRelay | None = None

    @property
    def name(self) -> str:
        return self.suite.name if self.label is None else f"{self.suite.name}[{self.label}]"


class _WholeVariant(pytest.Item):
    """Answers to a variant's node id on the command line, and gives way to the variant's cases."""

    variant: Variant

    def runtest(self) -> None:
        pytest.fail("this item stands for a suite's cases, and should have been replaced by them")


class Collection:
    """Paths are relative to `project`."""

    def __init__(self, config: pytest.Config, project: Path) -> None:
        self._config = config
        self._project = project
        self.variants: dict[tuple[str, str], Variant] = {}
        self._whole: set[Path] = set()
        self._partial: set[Path] = set()
        self._skipped: set[Path] = set()

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._project)).as_posix()

    def before_items(self, collector: pytest.Collector, function: Any) -> None:
        """Ask for anyio's backend, as its plugin does for the async tests that it can see."""
        marks = [*collector.iter_markers(), *getattr(function, "pytestmark", ())]
        marked = any(mark.name == "anyio" for mark in marks)
        if marked and inspect.iscoroutinefunction(inspect.unwrap(function)):
            pytest.mark.usefixtures("anyio_backend")(function)

    def adopt(self, collector: pytest.Collector, name: str, suite: Suite, made: Any) -> Any:
        """Turn the items that pytest made of a suite's function into cases."""
        variants: dict[str | None, Variant] = {}
        items = list(made or ())
        for item in items:
            label = "-".join(item.callspec._idlist[:-1]) or None
            if label not in variants:
                variants[label] = self._declare(collector, name, suite, label)
            # The item keeps all that pytest and other plugins gave it, and changes how it runs.
            item.__class__ = CaseItem
            item.variant = variants[label]
            item.case_id = item.callspec.params["case"].id
            variants[label].items.append(item)
            if (reason := suite.planned[item.case_id].blank.reason) is not None:
                item.add_marker(pytest.mark.skip(reason=f"suspended: {reason}"))
        for label, variant in variants.items():
            self._rerun_if_it_failed(variant)
            own = f"{name}[{label}]"
            if label and any(argument.endswith(f"::{own}") for argument in self._config.args):
                items.append(whole := _WholeVariant.from_parent(collector, name=own))
                whole.variant = variant
        return items

    def _rerun_if_it_failed(self, variant: Variant) -> None:
        """--lf knows only items, and a suite-level result is none: its cases stand in for it."""
        plugin = self._config.pluginmanager.get_plugin("lfplugin")
        if plugin and plugin.active and variant.node_id in map(str, plugin.lastfailed):
            # Before pytest 9.2 the keys are strings.
            plugin.lastfailed.update((getattr(i, "id", i.nodeid), True) for i in variant.items)

    def _declare(
        self, collector: pytest.Collector, name: str, suite: Suite, label: str | None
    ) -> Variant:
        file, _, classes = collector.nodeid.partition("::")
        function: str | None = "::".join(filter(None, [classes, name]))
        if collector.path.suffix != ".py" and label is None:
            function = None
        node_id = "::".join(filter(None, [file or collector.path.name, function]))
        node_id += f"[{label}]" if label else ""
        variant = Variant(suite, label, collector.path, function, node_id)
        # Names that differ only in letter case would share a baseline on macOS and Windows.
        other = self.variants.setdefault(
            (suite.tenant.casefold(), variant.name.casefold()), variant
        )
        if (other.path, other.function, other.label) != (variant.path, function, label):
            raise UsageError(
                f"{other.node_id} and {node_id} are both suite {variant.name} of tenant "
                f"{suite.tenant}: give one of them another name"
            )
        return other

    def note(self, collector: pytest.Collector, report: pytest.CollectReport) -> None:
        """Remember how far a file was collected."""
        if report.skipped:
            self._skipped.add(collector.path)
        elif report.failed:
            self._partial.add(collector.path)
        elif isinstance(collector, pytest.File):
            self._whole.add(collector.path)

    def collected(self) -> Collected:
        here = self._config.invocation_params.dir
        narrowed = {(here / a.partition("::")[0]).resolve() for a in self._config.args if "::" in a}
        unsure = self._partial | self._skipped
        whole = [path for path in self._whole - unsure if path.resolve() not in narrowed]
        if self._config.getoption("lf", False):  # it reports files that it leaves out as empty
            whole = list({variant.path for variant in self.variants.values()}.intersection(whole))
        return Collected(
            tuple((variant.suite.tenant, variant.name) for variant in self.variants.values()),
            tuple(map(self.relative, whole)),
            tuple(map(self.relative, self._skipped)),
        )


def expand_variants(items: list[pytest.Item]) -> None:
    if any(isinstance(item, _WholeVariant) for item in items):
        every = (
            each.variant.items if isinstance(each, _WholeVariant) else [each] for each in items
        )
        items[:] = dict.fromkeys(item for part in every for item in part)


def is_chosen(item: CaseItem, options: Options) -> bool:
    """Whether the shard, and the names that a driving program gave, include this case."""
    variant = item.variant
    named = answers_to(options.suite, variant.suite.tenant, variant.name)
    if not named or (options.cases and item.case_id not in options.cases):
        return False
    return options.shard is None or shard_of(item.case_id, options.shard[1]) == options.shard[0]


def gather(items: list[pytest.Item], together: set[Variant]) -> None:
    """Move the cases of each of these variants up to its first, since only neighbours overlap."""
    groups: dict[object, list[pytest.Item]] = {}
    for item in items:
        grouped = isinstance(item, CaseItem) and item.variant in together
        groups.setdefault(getattr(item, "variant", item) if grouped else item, []).append(item)
    items[:] = [item for group in groups.values() for item in group]
