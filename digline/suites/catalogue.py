"""The checks and the providers that a data file can name, and how a table makes one."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from digline import checks
from digline.checks.aggregates import Aggregate
from digline.checks.base import Check
from digline.checks.function import Function
from digline.core.basics.refusal import UsageError
from digline.llm.prices.pricing import Pricing
from digline.llm.providers.builtin import PROVIDERS
from digline.llm.providers.provider import Provider, find_provider
from digline.suites.table import SettingsTable, parameters_of

CHECKS = tuple(getattr(checks, name) for name in dir(checks) if name != "Check")

_RETIRED = "floor_standard_errors"


class Catalogue:
    """The checks and providers that a TOML file can name.

    `checks` are subclasses of `Check`, named by their `type`, or functions.
    """

    def __init__(
        self, checks: Iterable[Any] = CHECKS, providers: Iterable[Any] = PROVIDERS
    ) -> None:
        self._checks = _by_name(checks, _check_type, "check")
        self._providers = _by_name(providers, _provider_name, "provider")

    def rule(self, table: SettingsTable) -> Check | Aggregate:
        """What one of a suite's assertions stands for."""
        maker = self._checks[table.choose("type", self._checks)]
        if not inspect.isclass(maker):
            maker = partial(Function, maker)
        if _RETIRED in table.data:
            _warn_of_retired_key(table)
        table = table.without("type", _RETIRED)
        nested = {"judge": self.model, "embedder": self.model, "inner": self._inner}
        given = {
            key: make(table, key)
            for key, make in nested.items()
            if key in table.data and key in parameters_of(maker)
        }
        made: Check | Aggregate = table.build(maker, **given)
        return made

    def check(self, table: SettingsTable) -> Check:
        if isinstance(made := self.rule(table), Aggregate):
            raise table.refusal(f"{made.type} is an aggregate, which only a suite can have", "type")
        return made

    def provider(self, table: SettingsTable, *others: str) -> Provider:
        """The provider that a table names and sets up. `others` are keys that are not its own."""
        if "api_key" in table.data:
            way = "name its environment variable in api_key_env"
            raise table.refusal(f"api_key is refused, as this file is committed: {way}", "api_key")
        with table.placing("provider"):
            kind, model = find_provider(table.data.get("provider"), self._providers, "provider")
        table.allow("provider", *others, *(key for key in parameters_of(kind) if key != "model"))
        given = (
            {"pricing": table.table("pricing").build(Pricing)} if "pricing" in table.data else {}
        )
        return table.without("provider", *others).build(kind, model=model, **given)

    def model(self, table: SettingsTable, key: str) -> Provider:
        """The provider at `key`, which is "name/model" or a table."""
        if isinstance(table.data[key], dict):
            return self.provider(table.table(key))
        with table.placing(key):
            kind, model = find_provider(table.data[key], self._providers, key)
            return kind(model)

    def _inner(self, table: SettingsTable, key: str) -> Check:
        return self.check(table.table(key))


def _warn_of_retired_key(table: SettingsTable) -> None:
    sentence = f"{_RETIRED} is ignored: set samples, and the gate measures noise itself"
    try:
        warnings.warn(table.refusal(sentence, _RETIRED).sentence, stacklevel=1)
    except UserWarning:  # warnings are errors
        raise table.refusal(sentence, _RETIRED) from None


def _by_name(offered: Iterable[Any], name_of: Callable[[Any], str], noun: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for each in offered:
        if found.setdefault(name := name_of(each), each) is not each:
            raise UsageError(f"two {noun}s are registered as {name}: rename one of them")
    return dict(sorted(found.items()))


def _check_type(offered: Any) -> str:
    if inspect.isfunction(offered):
        return offered.__name__
    if inspect.isclass(offered) and issubclass(offered, Check | Aggregate) and offered.type:
        return offered.type
    raise UsageError("a registered check must be a function, or a subclass of Check with a type")


def _provider_name(offered: Any) -> str:
    if inspect.isclass(offered) and issubclass(offered, Provider) and offered.name:
        return offered.name
    raise UsageError("a registered provider must be a subclass of Provider with a name")
