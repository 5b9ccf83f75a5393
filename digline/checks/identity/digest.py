"""What a check's parameters add to its digest."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from digline.checks.identity.built_from import BuiltFrom, is_lambda
from digline.core.basics import values
from digline.core.basics.refusal import UsageError


class CheckParts(NamedTuple):
    """What a check was built from.

    :param digest: Covers the values inside its functions and objects. None when there are none,
        since `identity` then says it all.
    :param functions: The user's functions and callable objects that it calls.
    :param texts: The texts and the paths among its values.
    :param left_out: The names of the values inside it that `digest` does not cover.
    """

    digest: str | None
    functions: list[Any]
    texts: list[Any]
    left_out: tuple[str, ...] = ()


def identity(value: object) -> object:
    """A parameter as plain data, in which a function or an object is only its name."""
    if callable(define := getattr(type(value), "definition", None)):
        return define(value) if _is_check(value) else identity(define(value))
    if isinstance(value, dict):
        return {str(key): identity(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [identity(item) for item in value]
    if isinstance(getattr(value, "pattern", None), str):
        return [value.pattern, int(getattr(value, "flags", 0))]  # type: ignore[attr-defined]
    try:
        return values.plain(value, "a parameter")
    except UsageError:
        return getattr(value, "__name__", type(value).__name__)


def parts_of(kind: str, name: str | None, parameters: Mapping[str, Any]) -> CheckParts:
    """Of a check of this `kind`, with the `name` that it was given."""
    reader, functions = BuiltFrom(), []
    hidden = False
    described = {}
    for key, value in parameters.items():
        described[key] = reader.describe(value)
        if name and is_lambda(value):  # it is known by that name, as a function is by its own
            described[key] = [name, reader.inside(value)]
        for item in value if isinstance(value, list | tuple) else [value]:
            if _is_check(item):
                functions += item.built_from.functions
                hidden = hidden or bool(item.built_from.digest)
            elif not hasattr(type(item), "definition"):  # a provider says what defines it
                if callable(item):
                    functions.append(item)
                hidden = hidden or _hides_values(item, reader)
    digest = values.digest([kind, described]) if hidden else None
    left_out = tuple(reader.left_out) if hidden or functions else ()
    return CheckParts(digest, functions, reader.texts, left_out)


def _is_check(value: object) -> bool:
    return hasattr(type(value), "built_from")


def _hides_values(parameter: object, reader: BuiltFrom) -> bool:
    """Whether there is more to a parameter than the name that `identity` knows it by."""
    if is_lambda(parameter) or isinstance(parameter, partial):
        return True
    if callable(parameter):
        return not isinstance(parameter, type) and bool(reader.inside(parameter))
    by_name = identity(parameter) == type(parameter).__name__
    return by_name and reader.describe(parameter) is not None and bool(reader.inside(parameter))
