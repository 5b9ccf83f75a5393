"""What the suites of one process share while they run."""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from digline.engine.budget import Budget
from digline.engine.execution import alarm
from pytest_digline import internals
from pytest_digline.collect.item import CaseItem
from pytest_digline.options import OPTIONS, from_controller

if TYPE_CHECKING:
    from digline.engine.execution.loops import Loops


class Schedule:
    """The order of this process's items, and the caps, the alarm and the loops for their calls."""

    def __init__(self, config: pytest.Config) -> None:
        options = config.stash[OPTIONS]
        self._sent = from_controller(config)
        self.workers: int = getattr(config, "workerinput", {}).get("workercount", 1)
        #: Cases are called only a little ahead of their items, which may never be this process's.
        self.bounded = bool(
            self._sent or config.getoption("maxfail", 0) or config.getoption("stepwise", False)
        )
        self.budget = Budget(
            options.max_usd and options.max_usd / self.workers,
            options.max_calls and options.max_calls // self.workers,
        )
        self.alarm = alarm.Alarm()
        self.has_alarm = alarm.available()
        self._config = config
        self.next_item: pytest.Item | None = None
        self._places: dict[pytest.Item, int] = {}

    @cached_property
    def loops(self) -> Loops:
        """Made on demand, since a serial suite of sync functions has no use for asyncio."""
        from digline.engine.execution.loops import Loops

        return Loops()

    def close(self) -> None:
        self.alarm.close()
        if "loops" in vars(self):
            self._config.add_cleanup(self.loops.close)

    def following(self, item: CaseItem, most: int | None) -> list[CaseItem]:
        """The cases of the same suite that are sure to run straight after `item`."""
        items = item.session.items
        if self._sent:
            stealable = self._sent["dist"] == "worksteal"
            later = iter(internals.queued_items(item.session, only_next=stealable))
        else:
            self._places = self._places or {each: place for place, each in enumerate(items)}
            later = (items[place] for place in range(self._places[item] + 1, len(items)))
        same = itertools.takewhile(lambda each: getattr(each, "caller", None) is item.caller, later)
        return list(itertools.islice(same, most))  # type: ignore[arg-type]
