"""Finds the suites among the collected functions, and decides which of their cases run."""

from __future__ import annotations

import inspect
from pathlib import Path
from typing import Any

import pytest

from digline.core.basics.refusal import UsageError
from digline.core.lifecycle.shards import shard_of
from digline.store.suite_locator import SuiteLocator, ways_to_part
from digline.store.suite_store import Store
from digline.suites.suite import Suite
from pytest_digline import internals
from pytest_digline.collect.item import CaseItem, Variant
from pytest_digline.collect.typed_selection import TypedSelection
from pytest_digline.messages import Collected, Declared
from pytest_digline.options import MARKER, Options


class _WholeVariant(pytest.Item):
    """Answers to a variant's node id on the command line, and gives way to the variant's cases."""

    variant: Variant

    def runtest(self) -> None:
        pytest.fail("this item stands for a suite's cases, and should have been replaced by them")


class Collection:
    """The suites that pytest has met so far."""

    def __init__(self, config: pytest.Config, locator: SuiteLocator) -> None:
        self._config = config
        self._locator = locator
        self.variants: dict[tuple[Store, str, str], Variant] = {}
        self._whole: set[Path] = set()
        self._partial: set[Path] = set()
        self._skipped: set[Path] = set()
        self._hidden: dict[Variant, int] = {}

    def before_items(self, collector: pytest.Collector, function: Any) -> None:
        """Refuse a function that hides a suite, and prepare any other for pytest to collect."""
        _refuse_stacked_suites(collector, function)
        marks = [*collector.iter_markers(), *getattr(function, "pytestmark", ())]
        if all(mark.name != MARKER for mark in marks):
            getattr(pytest.mark, MARKER)(function)
        # anyio's plugin asks for its backend only for the async tests that it can see.
        marked = any(mark.name == "anyio" for mark in marks)
        if marked and inspect.iscoroutinefunction(inspect.unwrap(function)):
            pytest.mark.usefixtures("anyio_backend")(function)

    def adopt(self, collector: pytest.Collector, name: str, suite: Suite, made: Any) -> Any:
        """Turn the items that pytest made of a suite's function into cases."""
        variants: dict[str | None, Variant] = {}
        items = list(made or ())
        for item in items:
            label = "-".join(internals.parameter_ids(item)[:-1]) or None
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
            variant.labels = tuple(filter(None, variants))
            # --lf knows only items, and a suite-level result is none: its cases stand in for it.
            internals.fail_along(self._config, variant.node_id, variant.items)
            own = f"{name}[{label}]"
            if label and any(argument.endswith(f"::{own}") for argument in self._config.args):
                items.append(whole := _WholeVariant.from_parent(collector, name=own))
                whole.variant = variant
        return items

    def _declare(
        self, collector: pytest.Collector, name: str, suite: Suite, label: str | None
    ) -> Variant:
        file, _, classes = collector.nodeid.partition("::")
        function: str | None = "::".join(filter(None, [classes, name]))
        if collector.path.suffix != ".py" and label is None:
            function = None
        node_id = "::".join(filter(None, [file or collector.path.name, function]))
        node_id += f"[{label}]" if label else ""
        own_name = suite.name if label is None else f"{suite.name}[{label}]"
        suite_store = self._locator.suite_store(collector.path, suite.tenant, own_name)
        variant = Variant(suite, label, collector.path, function, node_id, suite_store)
        # Names that differ only in letter case would share a baseline on macOS and Windows.
        key = suite_store.store, suite.tenant.casefold(), own_name.casefold()
        other = self.variants.setdefault(key, variant)
        if (other.path, other.function, other.label) != (variant.path, function, label):
            raise UsageError(
                f"{other.node_id} and {node_id} are both suite {variant.name} of tenant "
                f"{suite.tenant}: {ways_to_part(other.path, variant.path)}"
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

    def note_hidden(self, selected: list[pytest.Item]) -> None:
        """Count each suite's cases that the command line asks for, and pytest has deselected.

        A plugin that takes a share of a suite's cases, as pytest-split does, hides none.
        """
        typed, left = TypedSelection(self._config), set(selected)
        for variant in self.variants.values():
            if typed.filtered_otherwise or left.isdisjoint(variant.items):
                asked = typed.among(variant.items)
                self._hidden[variant] = sum(item not in left for item in asked)

    def whole_files(self) -> list[Path]:
        """The files of which every suite is known."""
        here = self._config.invocation_params.dir
        narrowed = {(here / a.partition("::")[0]).resolve() for a in self._config.args if "::" in a}
        unsure = self._partial | self._skipped
        whole = [path for path in self._whole - unsure if path.resolve() not in narrowed]
        if self._config.getoption("lf", False):  # it reports files that it leaves out as empty
            whole = list({variant.path for variant in self.variants.values()}.intersection(whole))
        return whole

    def collected(self) -> Collected:
        relative = self._locator.relative
        declared = (
            Declared(
                project=relative(variant.suite_store.store.project),
                tenant=variant.suite.tenant,
                name=variant.name,
                file=relative(variant.path),
                hidden=self._hidden.get(variant, 0),
            )
            for variant in self.variants.values()
        )
        whole, skipped = map(relative, self.whole_files()), map(relative, self._skipped)
        return Collected(tuple(declared), tuple(whole), tuple(skipped))


def _refuse_stacked_suites(collector: pytest.Collector, function: Any) -> None:
    """A suite under another one runs only if its module or its class has it by a name too."""
    outer = _suite_of(function)
    stop = inspect.unwrap(function, stop=lambda each: _suite_of(each) not in (None, outer))
    inner = _suite_of(stop)
    if outer is None or inner is None or inner is outer:
        return
    owners = [getattr(collector, "obj", None), inspect.getmodule(stop)]
    named = (each for owner in owners for each in getattr(owner, "__dict__", {}).values())
    if not any(inspect.isroutine(each) and _suite_of(each) is inner for each in named):
        raise UsageError(
            f"suite {inner.name} would never run, as its decorator is under that of suite "
            f"{outer.name}: give each suite a function of its own"
        )


def _suite_of(function: Any) -> Suite | None:
    suite = getattr(getattr(function, "__func__", function), "digline_suite", None)
    return suite if isinstance(suite, Suite) else None


def expand_variants(items: list[pytest.Item]) -> None:
    if any(isinstance(item, _WholeVariant) for item in items):
        every = (
            each.variant.items if isinstance(each, _WholeVariant) else [each] for each in items
        )
        items[:] = dict.fromkeys(item for part in every for item in part)


def selected_cases(items: list[pytest.Item], options: Options) -> dict[Variant, set[str]]:
    """The ids of the cases that the shard, and the names that a driving program gave, include."""
    selected: dict[Variant, set[str]] = {}
    wanted, shard = options.suite, options.shard
    for item in items:
        if isinstance(item, CaseItem) and (wanted is None or item.variant.answers_to(wanted)):
            case_ids = selected.setdefault(item.variant, set())  # an empty shard is needed to merge
            in_shard = shard is None or shard_of(item.case_id, shard[1]) == shard[0]
            if in_shard and (not options.cases or item.case_id in options.cases):
                case_ids.add(item.case_id)
    return {variant: ids for variant, ids in selected.items() if ids or options.shard}


def gather(items: list[pytest.Item], together: set[Variant]) -> None:
    """Move the cases of each of these variants up to its first, since only neighbours overlap."""
    groups: dict[object, list[pytest.Item]] = {}
    for item in items:
        grouped = isinstance(item, CaseItem) and item.variant in together
        groups.setdefault(getattr(item, "variant", item) if grouped else item, []).append(item)
    items[:] = [item for group in groups.values() for item in group]
