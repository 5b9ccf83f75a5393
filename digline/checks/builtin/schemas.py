"""Makes the validator of a JSON Schema, and refuses a schema that could judge nothing."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from digline.checks.patterns import matches
from digline.core.basics.refusal import UsageError

_LATEST = Draft202012Validator
#: A fixed list, so that a verdict does not depend on what else happens to be installed.
_FORMATS = (
    *("date", "time", "date-time", "duration", "email", "idn-email", "hostname", "ipv4", "ipv6"),
    *("uri", "uri-reference", "uuid", "regex"),
)


def validator_of(schema: dict[str, Any], what: str) -> Any:
    """`what` is how a refusal names the schema."""
    draft = _draft(schema)
    try:
        draft.check_schema(schema)
    except SchemaError as exc:
        sentence = f"{what} is not a valid JSON Schema"
        raise UsageError(sentence, key=what, private=exc.message) from None
    keywords = draft.VALIDATORS.keys() & schema.keys()
    if not keywords or (keywords == {"format"} and schema["format"] not in _FORMATS):
        raise UsageError(f"{what} has no keyword that validates, so it cannot fail", key=what)
    # A `$ref` to a schema that names its draft would switch to that draft's stock validator.
    schema = {key: value for key, value in schema.items() if key != "$schema"}
    _check_references(schema, draft, what)
    extended = validators.extend(draft, {"multipleOf": _multiple_of, "pattern": _pattern})  # type: ignore[no-untyped-call]
    formats = FormatChecker(())
    formats.checkers = {name: _LATEST.FORMAT_CHECKER.checkers[name] for name in _FORMATS}
    return extended(schema, registry=Registry(), format_checker=formats)


def _draft(schema: dict[str, Any]) -> Any:
    """The draft that `$schema` names, with either http or https, and else 2020-12."""
    address = str(schema.get("$schema")).partition("://")[2].removesuffix("#")
    # The drafts before 2019 go by an http address, and the later ones by an https one.
    scheme = "http" if "/draft-" in address else "https"
    if not address.startswith("json-schema.org/"):
        return _LATEST
    return validators.validator_for({"$schema": f"{scheme}://{address}"}, default=_LATEST)


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[Exception]:
    """Of the numbers as they are written: in floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value} is not a multiple of {step}")


def _pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[Exception]:
    if isinstance(value, str) and not matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _check_references(schema: dict[str, Any], draft: Any, what: str) -> None:
    specification = specification_with(draft.ID_OF(draft.META_SCHEMA))
    root = specification.create_resource(schema)
    waiting: list[tuple[Resource[Any], Any]] = [(root, Registry().resolver_with_root(root))]
    seen = set()
    while waiting:
        part, resolver = waiting.pop()
        if id(part.contents) in seen or not isinstance(part.contents, dict):
            continue
        seen.add(id(part.contents))
        waiting += [(each, resolver.in_subresource(each)) for each in part.subresources()]
        for keyword in draft.VALIDATORS.keys() & part.contents.keys() & {"$ref", "$dynamicRef"}:
            found = _follow(part.contents[keyword], resolver, what)
            waiting.append((specification.create_resource(found.contents), found.resolver))


def _follow(reference: object, resolver: Any, what: str, passed: tuple[int, ...] = ()) -> Any:
    """The schema that `reference` names, unless it only leads to references that `passed`."""
    if not (isinstance(reference, str) and reference.startswith("#")):
        raise UsageError(f"{what} has a remote $ref: put what it points to under $defs", key=what)
    try:
        found = resolver.lookup(reference)
    except (Unresolvable, ValueError, TypeError):
        found = None
    if found is None or not isinstance(found.contents, dict | bool) or id(found.contents) in passed:
        raise UsageError(f"{what} has a $ref that leads nowhere", key=what, private=reference)
    if isinstance(found.contents, dict) and "$ref" in found.contents:
        _follow(found.contents["$ref"], found.resolver, what, (*passed, id(found.contents)))
    return found
