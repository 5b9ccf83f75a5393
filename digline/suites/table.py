"""A table of settings from a data file, which knows its place and refuses with it."""

from __future__ import annotations

import contextlib
import difflib
import inspect
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from digline.core.basics.refusal import RefusedError, UsageError

Made = TypeVar("Made")

#: The way from the top of a file to one of its values.
Keys = tuple[str | int, ...]


def did_you_mean(written: object, known: Collection[str]) -> str | None:
    """The nearest known spelling."""
    near = difflib.get_close_matches(str(written)[:100].lower(), known, 1)
    return f"did you mean {near[0]}?" if near else None


def key_path(keys: Keys) -> str:
    """As in "assertions #2, judge"."""
    words = "".join(f" #{key + 1}" if isinstance(key, int) else f", {key}" for key in keys)
    return words.removeprefix(", ")


class SettingError(UsageError):
    """A refusal that says where the setting is."""


@dataclass(frozen=True)
class SettingsTable:
    """A table of settings in a TOML file, which knows where it stands.

    `locate` words the place of a table, or of one of its keys, without quoting that key.
    """

    data: dict[str, Any]
    locate: Callable[[Keys, str | None], str]
    keys: Keys = ()

    def __str__(self) -> str:
        return self.locate(self.keys, None)

    def refusal(
        self, sentence: str, key: str | None = None, private: str | None = None
    ) -> UsageError:
        return SettingError(f"{self.locate(self.keys, key)}: {sentence}", private=private)

    def allow(self, *known: str) -> None:
        for key in self.data:
            if key not in known:
                hint = did_you_mean(key, known) or f"the keys are {', '.join(known)}"
                raise self.refusal(f"unknown key ({hint})", key, private=key)

    def choose(self, key: str, choices: Collection[str]) -> str:
        """The value of a key that must be there, and be one of `choices`."""
        value = self.data.get(key)
        if isinstance(value, str) and value in choices:
            return value
        among = f"one of {', '.join(choices)}"
        if value is None:
            raise self.refusal(f"{key} is missing ({among})")
        hint = did_you_mean(value, choices) or among
        raise self.refusal(f"unknown {key} ({hint})", key, private=str(value))

    def table(self, key: str) -> SettingsTable:
        """The table at `key`, which is empty when the key is not there."""
        if not isinstance(value := self.data.get(key, {}), dict):
            raise self.refusal(f"{key} must be a table", key)
        return SettingsTable(value, self.locate, (*self.keys, key))

    def tables(self, key: str) -> list[SettingsTable]:
        every = self.data.get(key, [])
        if not isinstance(every, list) or not all(isinstance(each, dict) for each in every):
            raise self.refusal(f"{key} must be a list of tables, in TOML each under [[{key}]]", key)
        return [
            SettingsTable(each, self.locate, (*self.keys, key, at)) for at, each in enumerate(every)
        ]

    def without(self, *keys: str) -> SettingsTable:
        rest = {key: value for key, value in self.data.items() if key not in keys}
        return SettingsTable(rest, self.locate, self.keys)

    def build(self, maker: Callable[..., Made], **given: Any) -> Made:
        """Call `maker` with the table's keys as its arguments, `given` in place of their values."""
        parameters = parameters_of(maker)
        self.allow(*parameters)
        arguments = {**self.data, **given}
        for name, required in parameters.items():
            if required and name not in arguments:
                raise self.refusal(f"{name} is missing")
        with self.placing():
            try:
                return maker(**arguments)
            except RefusedError:
                raise
            except (Exception, SystemExit) as exc:  # a plugin's class validates as it likes
                raise UsageError("these settings were not accepted", cause=exc) from None

    @contextlib.contextmanager
    def placing(self, key: str | None = None) -> Iterator[None]:
        """Give a refusal this table's place, and the line of `key` or of the one that it has."""
        try:
            yield
        except SettingError:
            raise
        except RefusedError as exc:
            raise SettingError(self.locate(self.keys, key or exc.key), cause=exc) from None


def parameters_of(maker: Callable[..., Any]) -> dict[str, bool]:
    """The names that `maker` takes, and whether each is required."""
    return {
        name: parameter.default is parameter.empty
        for name, parameter in inspect.signature(maker).parameters.items()
    }
