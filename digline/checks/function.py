"""Any function as a check."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, overload

from digline.checks.base import Check
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response

_ARGUMENTS = ("output", "case", "response")
_SETTINGS = ("name", "threshold", "tolerance", "strict", "accepts", "version")


@dataclass(frozen=True)
class Function(Check):
    """A function as a check.

    It is known by its name, its `version` and the values that it was built from, so editing its
    body keeps the baseline. A lambda with no `name` is known by its code.
    """

    type = "function"

    function: Callable[..., Any] = field(compare=False)
    version: str | int | None = None
    _identity: object = field(init=False, repr=False, default=None)
    _positional: tuple[str, ...] = field(init=False, repr=False, compare=False, default=())
    _keywords: tuple[str, ...] = field(init=False, repr=False, compare=False, default=())

    def validate(self) -> None:
        if inspect.isclass(self.function) and issubclass(self.function, Check):
            raise UsageError(f"{self.function.__name__} is a class: give a check made from it")
        if not callable(self.function):
            kind = type(self.function).__name__
            raise UsageError(f"a check must be a function or a digline check, not a {kind}")
        identity: list[object] = [self.default_name]
        if isinstance(self.function, functools.partial):
            identity += [self.function.args, self.function.keywords]
        object.__setattr__(self, "_identity", identity)
        self._bind()

    def _bind(self) -> None:
        """Parameters named output, case or response get that; others take them in that order."""
        try:
            parameters = list(inspect.signature(self.function).parameters.values())
        except ValueError:
            parameters = [inspect.Parameter("output", inspect.Parameter.POSITIONAL_ONLY)]
        spare = [name for name in _ARGUMENTS[:2] if all(p.name != name for p in parameters)]
        positional: list[str] = []
        keywords: list[str] = []
        for parameter in parameters:
            required = parameter.default is parameter.empty
            by_place = parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
            if parameter.name in _ARGUMENTS:
                (positional if required and by_place else keywords).append(parameter.name)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                positional += spare
            elif required and parameter.kind is not parameter.VAR_KEYWORD:
                if not (spare and by_place):
                    raise UsageError(
                        f"check {self.label} has a parameter {parameter.name}, and only output, "
                        "case and response can be passed"
                    )
                positional.append(spare.pop(0))
        if not positional + keywords:
            raise UsageError(f"check {self.label} must take the output as a parameter")
        object.__setattr__(self, "_positional", tuple(positional))
        object.__setattr__(self, "_keywords", tuple(keywords))

    @property
    def default_name(self) -> str:
        inner = (
            self.function.func if isinstance(self.function, functools.partial) else self.function
        )
        return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")

    def score(self, response: Response, case: Case) -> Any:
        given = {"output": response.output, "case": case, "response": response}
        keywords = {name: given[name] for name in self._keywords} if self._keywords else {}
        return self.function(*map(given.get, self._positional), **keywords)


@overload
def check(function: Callable[..., Any], /, **settings: Any) -> Check: ...
@overload
def check(**settings: Any) -> Callable[[Callable[..., Any]], Check]: ...
def check(function: Callable[..., Any] | None = None, /, **settings: Any) -> Any:
    """Make a check of a function, sync or async, that returns a bool, a float or a `Score`.

    The settings are `name`, `threshold`, `tolerance`, `strict`, `accepts` and `version`. Change
    `version` when old scores no longer compare with new ones. Also works as a decorator.
    """
    if unknown := sorted(settings.keys() - _SETTINGS):
        known = ", ".join(_SETTINGS)
        raise UsageError(f"digline.check has no such setting (it has {known})", private=unknown[0])
    if function is None:
        return functools.partial(check, **settings)
    return Function(function, **settings)


def as_check(candidate: Any) -> Check:
    return candidate if isinstance(candidate, Check) else Function(candidate)
