"""Any function as a check."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, overload

from digline.checks.base import Check
from digline.checks.identity.built_from import is_lambda, name_of
from digline.checks.identity.digest import CheckParts
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response

_ARGUMENTS = ("output", "case", "response")
_SETTINGS = ("name", "threshold", "tolerance", "strict", "accepts", "version", "depends_on")


@dataclass(frozen=True)
class Function(Check):
    """A function as a check.

    It is known by its name, its `version` and the values that it was built from, so editing its
    body keeps the baseline. A lambda with no `name` is known by its code.

    :param depends_on: The values that count, by name, in place of those that digline finds in it.
    """

    type = "function"

    function: Callable[..., Any] = field(compare=False)
    version: str | int | None = None
    depends_on: Mapping[str, Any] | None = field(default=None, kw_only=True, hash=False)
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
        if self.depends_on is not None:
            what = self.about("depends_on")
            if not isinstance(self.depends_on, Mapping):
                raise UsageError(f'{what} gives values by name, as in {{"url": url}}', key=what)
            object.__setattr__(self, "depends_on", values.plain(dict(self.depends_on), what))
        elif isinstance(self.function, functools.partial):
            identity += [self.function.args, self.function.keywords]
        object.__setattr__(self, "_identity", identity)
        self._bind()

    @functools.cached_property
    def built_from(self) -> CheckParts:
        if self.depends_on is None:
            return super().built_from
        name = (is_lambda(self.function) and self.name) or name_of(self.function)
        digest = values.digest([self.definition(), name])
        return CheckParts(digest, [self.function], list(self.depends_on.values()))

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
            # In second place, a parameter of any other name takes the case.
            is_reference = parameter.name == "reference" and required and not (spare and by_place)
            if parameter.name in _ARGUMENTS or is_reference:
                (positional if required and by_place else keywords).append(parameter.name)
            elif parameter.kind is parameter.VAR_POSITIONAL:
                positional += spare
            elif required and parameter.kind is not parameter.VAR_KEYWORD:
                if not (spare and by_place):
                    raise UsageError(
                        f"check {self.label} has a parameter {parameter.name}, and only output, "
                        "case, response and reference can be passed"
                    )
                positional.append(spare.pop(0))
        if not positional + keywords:
            raise UsageError(f"check {self.label} must take the output as a parameter")
        object.__setattr__(self, "_positional", tuple(positional))
        object.__setattr__(self, "_keywords", tuple(keywords))

    @property
    def needs_reference(self) -> bool:
        return "reference" in self._positional + self._keywords

    @property
    def default_name(self) -> str:
        inner = (
            self.function.func if isinstance(self.function, functools.partial) else self.function
        )
        return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")

    def score(self, response: Response, case: Case) -> Any:
        given = {"output": response.output, "case": case, "response": response}
        if case.reference:
            given["reference"] = case.reference.output
        keywords = {name: given[name] for name in self._keywords} if self._keywords else {}
        return self.function(*map(given.get, self._positional), **keywords)


@overload
def check(function: Callable[..., Any], /, **settings: Any) -> Check: ...
@overload
def check(**settings: Any) -> Callable[[Callable[..., Any]], Check]: ...
def check(function: Callable[..., Any] | None = None, /, **settings: Any) -> Any:
    """Make a check of a function, sync or async, that returns a bool, a float or a `Score`.

    The settings are `name`, `threshold`, `tolerance`, `strict`, `accepts`, `version` and
    `depends_on`. Change `version` when old scores no longer compare with new ones. `depends_on`
    states, by name, the values whose change makes it another check. Also works as a decorator.
    """
    if unknown := sorted(settings.keys() - _SETTINGS):
        known = ", ".join(_SETTINGS)
        raise UsageError(f"digline.check has no such setting (it has {known})", private=unknown[0])
    if function is None:
        return functools.partial(check, **settings)
    return Function(function, **settings)


def as_check(candidate: Any) -> Check:
    return candidate if isinstance(candidate, Check) else Function(candidate)
