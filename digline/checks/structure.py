"""Checks on an answer that is JSON."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from digline.checks.base import Check, Scored
from digline.core import values
from digline.core.case import Case
from digline.core.refusal import UsageError
from digline.core.response import Response, Score


def _parsed(response: Response) -> Any:
    if isinstance(response.output, str):
        return msgspec.json.decode(response.output.encode("utf-8", "replace"))
    return response.output


@dataclass(frozen=True)
class IsJson(Check):
    """The answer is JSON whose `top_level` is "any" value, an "object" or an "array"."""

    type = "is_json"

    top_level: str = "any"

    def validate(self) -> None:
        values.choice(self.top_level, self.about("top_level"), "any", "object", "array")

    def score(self, response: Response, case: Case) -> Scored:
        try:
            value = _parsed(response)
        except msgspec.DecodeError as exc:
            return Score(0, str(exc))
        shapes: dict[str, Any] = {"any": object, "object": dict, "array": list | tuple}
        return isinstance(value, shapes[self.top_level]) or Score(0, f"not an {self.top_level}")


@dataclass(frozen=True)
class JsonSchema(Check):
    """The answer is valid under `schema`, of draft 2020-12. No `$ref` is ever fetched."""

    type = "json_schema"

    schema: Mapping[str, Any]

    def validate(self) -> None:
        from jsonschema import Draft202012Validator, SchemaError

        what = self.about("schema")
        if not isinstance(self.schema, Mapping) or not self.schema:
            raise UsageError(f"{what} must be a JSON Schema that is not empty", key=what)
        try:
            Draft202012Validator.check_schema(self._validator.schema)
        except SchemaError as exc:
            raise UsageError(
                f"{what} is not a valid JSON Schema", key=what, private=exc.message
            ) from None
        if not Draft202012Validator.VALIDATORS.keys() & self.schema.keys():
            raise UsageError(f"{what} has no keyword that validates, so it cannot fail", key=what)
        if _has_remote_ref(self._validator.schema):
            raise UsageError(
                f"{what} has a remote $ref: put what it points to under $defs", key=what
            )

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import Draft202012Validator
        from referencing import Registry

        schema = msgspec.json.decode(
            msgspec.json.encode(values.plain(dict(self.schema), "a schema"))
        )
        return Draft202012Validator(schema, registry=Registry())

    def score(self, response: Response, case: Case) -> Scored:
        from jsonschema.exceptions import best_match

        try:
            value = _parsed(response)
        except msgspec.DecodeError as exc:
            raise UsageError("the answer is not JSON", private=str(exc)) from None
        error = best_match(self._validator.iter_errors(value))
        return error is None or Score(0, f"{error.json_path}: {error.message}")


def _has_remote_ref(node: object) -> bool:
    if isinstance(node, dict):
        target = node.get("$ref")
        remote = isinstance(target, str) and not target.startswith("#")
        return remote or any(map(_has_remote_ref, node.values()))
    return isinstance(node, list) and any(map(_has_remote_ref, node))
