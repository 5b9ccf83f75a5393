"""How one suite's cases are called, given its settings, its fixtures and pytest's flags."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import pytest

from pytest_digline import internals
from pytest_digline.calling import fixtures
from pytest_digline.collect.item import Variant
from pytest_digline.options import OPTIONS

#: The time-out under a debugger.
FOREVER = 1e9


class CallSettings(NamedTuple):
    """What is fixed before a suite's first call.

    :param parameters: Those of the suite's function.
    :param per_case: The fixtures that keep the suite's cases from overlapping.
    :param tracing: `--trace` was given. With `--pdb` too, it is `debugging`.
    """

    concurrency: int
    timeout: float
    parameters: tuple[str, ...]
    loop_scope: str | None
    per_case: Collection[str]
    shares_fixtures: bool
    tracing: bool
    debugging: bool


def call_settings(config: pytest.Config, variant: Variant) -> CallSettings:
    suite, first = variant.suite, variant.items[0]
    tracing = bool(config.getoption("trace", False))
    debugging = tracing or bool(config.getoption("usepdb", False))
    per_case = (
        fixtures.needing_the_case(first) if suite.shared_fixtures else fixtures.per_item(first)
    )
    options = config.stash[OPTIONS]
    concurrency = options.concurrency or suite.concurrency
    return CallSettings(
        # A call counts against the cap until it is known to have been replayed.
        concurrency=1 if debugging else min(concurrency, options.max_calls or concurrency),
        timeout=FOREVER if debugging else suite.timeout,
        parameters=internals.parameter_names(first),
        loop_scope=fixtures.loop_scope(first),
        per_case=per_case,
        shares_fixtures=suite.shared_fixtures and not per_case,
        tracing=tracing,
        debugging=debugging,
    )
