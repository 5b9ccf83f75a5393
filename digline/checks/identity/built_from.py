"""The plain values inside a closure, a partial or an object, which are part of a check.

They must be the same in every process and on every machine. So clients, credentials and whatever
the code itself counts, caches or makes up are left out.
"""

from __future__ import annotations

import collections
import dataclasses
import datetime
import enum
import functools
import inspect
import numbers
import re
import sys
from collections.abc import Collection, Mapping
from pathlib import PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

from digline.checks.identity import source_code
from digline.core.basics import values

#: Names for how a service is reached, and for bookkeeping.
_NO_SETTING = re.compile(
    r"(?:.*_)?(api_?key|secret(?:_key)?|password|credentials?|auth|authorization|token|headers"
    r"|url|endpoint|api_base|host|port|proxy|timeout|retries|client|session|logger|cache|counter)",
    re.IGNORECASE,
)
_CLIENT_CLASS = re.compile(r".*(?:Client|Session|Connection)")
_CLIENT_MEMBERS = ("close", "aclose", "__enter__", "__aenter__", "api_key", "base_url", "client")
_CONSTRUCTORS = ("__init__", "__post_init__")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{6,}")
_DEEPEST = 30


class BuiltFrom:
    """Describes values as plain data.

    `texts` gathers the texts and the paths among them, and `left_out` the names of what is not
    described. A dict's keys may be case data, so none is among those names.
    """

    def __init__(self) -> None:
        self.texts: list[str | PurePath] = []
        self.left_out: dict[str, None] = {}
        self._holder = "a parameter"
        self._described: dict[int, tuple[object, object]] = {}
        self._depth = 0

    def inside(self, thing: Any, changed: Collection[str] = ()) -> dict[str, Any]:
        """The values that a function or an object was built from, by name.

        :param changed: Its attributes that some function is known to change.
        """
        if isinstance(thing, functools.partial):
            return {**self.inside(thing.func), **self._arguments(thing)}
        if isinstance(thing, FunctionType):
            return self._of_function(thing)
        if inspect.isroutine(thing) and not isinstance(thing, _LRU_CACHED):
            owner = getattr(thing, "__self__", None)
            if owner is None or isinstance(owner, ModuleType | type):
                return {}
            if not inspect.ismethod(thing):  # as of a compiled pattern, or a set
                return self._named({"self": owner})
            return {**self.inside(thing.__func__), **self.inside(owner)}
        attributes = _attributes(thing)
        wrapped = getattr(thing, "__dict__", {}).get("__wrapped__")
        if wrapped is None:
            return self._named(attributes, {*changed, *_state_of(thing)})
        own = {name: value for name, value in attributes.items() if value is not wrapped}
        return {**self.inside(wrapped), **self._named(own, _state_of(thing))}

    def describe(self, value: Any, changed: Collection[str] = ()) -> object:
        """Plain data that stands for `value`, or None for one that is left out."""
        if isinstance(value, enum.Enum):
            return [value.name, self.describe(value.value)]
        if isinstance(value, str | PurePath):
            self.texts.append(value)
            return value.as_posix() if isinstance(value, PurePath) else _ADDRESS.sub("", value)
        if value is None or type(value) in (bool, int):
            return value
        if isinstance(value, numbers.Number | bytes | range | datetime.date | datetime.timedelta):
            return [str(value)]
        if isinstance(value, re.Pattern):
            return [str(value.pattern), int(value.flags)]
        if id(value) not in self._described and self._depth < _DEEPEST:
            # The value is kept so that its id stays its own. A cycle finds None here.
            self._described[id(value)] = value, None
            self._depth += 1
            parts = self._parts(value, changed)
            self._depth -= 1
            self._described[id(value)] = value, None if parts is None else values.digest(parts)
        return self._described.get(id(value), (None, None))[1]

    def _parts(self, value: Any, changed: Collection[str]) -> object:
        if isinstance(value, collections.Counter | ModuleType):
            return None
        if isinstance(value, dict | MappingProxyType):
            items = {str(self.describe(key)): item for key, item in value.items()}
            return self._named(items, are_keys=True)
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(str(self.describe(item)) for item in value)
        if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
            return self.describe(value.tolist())
        if hasattr(type(value), "definition"):  # a check or a provider
            if not hasattr(value, "rule"):
                return self.describe(value.definition())
            self.texts += value.built_from.texts
            self.left_out |= dict.fromkeys(value.built_from.left_out)
            return [value.rule().digest, value.threshold]
        if isinstance(value, type):
            return [value.__name__]
        if inspect.isroutine(value) or isinstance(value, functools.partial):
            if inspect.ismethod(value) and _is_opaque(value.__self__):
                return None
            return [name_of(value), self.inside(value)]
        return None if _is_opaque(value) else [type(value).__name__, self.inside(value, changed)]

    def _named(
        self, named: Mapping[str, Any], state: Collection[str] = (), *, are_keys: bool = False
    ) -> dict[str, Any]:
        """Those of the values that are settings. `state` has the paths of what is not."""
        described, holder = {}, self._holder
        for name, value in named.items():
            self._holder = holder if are_keys else name
            usual = _NO_SETTING.fullmatch(name.replace("-", "_"))
            plain = None if usual or name in state else self.describe(value, _under(name, state))
            if plain is not None:
                described[name] = plain
            elif value is not None and not isinstance(value, ModuleType):
                what = usual[1].lower() if usual else "an object"
                self.left_out[f"{what} in {holder}" if are_keys else name] = None
        self._holder = holder
        return described

    def _arguments(self, partial: functools.partial[Any]) -> dict[str, Any]:
        try:
            names = list(inspect.signature(partial.func).parameters)
        except ValueError:
            names = []
        names += map(str, range(len(names), len(partial.args)))
        code = code_of(partial.func)
        state = source_code.mutated_variables(code) if code else set()
        return self._named(dict(zip(names, partial.args, strict=False)) | partial.keywords, state)

    def _of_function(self, function: FunctionType) -> dict[str, Any]:
        code, wrapped = function.__code__, getattr(function, "__wrapped__", None)
        inner = {} if wrapped is None else self.inside(wrapped)
        if wrapped is not None and _is_installed(code.co_filename):  # retries, tracing, a cache
            return inner
        names = reversed(code.co_varnames[: code.co_argcount])
        found = dict(zip(names, reversed(function.__defaults__ or ()), strict=False))
        found |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            try:
                found[name] = cell.cell_contents
            except ValueError:  # it is assigned later
                continue
        found = {name: value for name, value in found.items() if value is not wrapped}
        found.pop("__class__", None)
        if not found:
            return inner
        made_up = source_code.volatile_closure_variables(code) & set(code.co_freevars)
        own = self._named(found, source_code.mutated_variables(code) | made_up)
        return {**own, "__wrapped__": inner} if own and inner else own or inner


_LRU_CACHED = type(functools.cache(len))


def name_of(function: Any) -> object:
    """What a function or a callable object is known by. A lambda has only its code."""
    while isinstance(function, functools.partial):
        function = function.func
    if is_lambda(function) and (code := code_of(function)):
        return source_code.normalized_source(code)
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def is_lambda(function: Any) -> bool:
    return getattr(function, "__name__", None) == "<lambda>"


def code_of(function: Any) -> CodeType | None:
    """The code that calling it runs, under any decorators."""
    while isinstance(function, functools.partial):
        function = function.func
    function = inspect.unwrap(function)
    if not inspect.isroutine(function) and callable(function):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    return code if isinstance(code, CodeType) else None


def _under(name: str, paths: Collection[str]) -> set[str]:
    return {path.removeprefix(f"{name}.") for path in paths if path.startswith(f"{name}.")}


def _attributes(thing: object) -> dict[str, Any]:
    if _is_standard(type(thing)):
        return {}
    names = [*getattr(thing, "__dict__", ())]
    for kind in type(thing).__mro__:
        names += [name for name, each in vars(kind).items() if inspect.ismemberdescriptor(each)]
    return {name: getattr(thing, name, None) for name in names if not name.startswith("__")}


def _state_of(thing: object) -> set[str]:
    """The attributes that an object sets by itself."""
    paths = set()
    members = (pair for kind in type(thing).__mro__ for pair in vars(kind).items())
    for name, member in members:
        if isinstance(member, functools.cached_property):
            paths.add(f"self.{name}")
        elif isinstance(member, FunctionType) and (code := code_of(member)):
            if name in _CONSTRUCTORS:
                paths |= source_code.volatile_attributes(code)
            elif not name.startswith(("set", "with")):
                paths |= source_code.mutated_variables(code)
    state = _under("self", paths)
    for field in dataclasses.fields(thing) if dataclasses.is_dataclass(thing) else ():
        # A factory of one value, as opposed to a list's or a dict's, makes a time or an id.
        single = isinstance(getattr(thing, field.name, None), str | float | int | datetime.date)
        if not field.compare or (field.default_factory is not dataclasses.MISSING and single):
            state.add(field.name)
    return state


def _is_opaque(thing: object) -> bool:
    """Whether it is a client, or some library's object, as opposed to a holder of settings."""
    kind = type(thing)
    if _is_standard(kind) or _CLIENT_CLASS.fullmatch(kind.__name__):
        return True
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    if not _is_installed(file):
        return False
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields")
    members = {*dir(kind), *getattr(thing, "__dict__", ())}
    return not is_record or not members.isdisjoint(_CLIENT_MEMBERS)


def _is_standard(kind: type) -> bool:
    package = kind.__module__.partition(".")[0]
    return package in sys.stdlib_module_names and kind is not SimpleNamespace


def _is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file
