"""Checks on an answer that is JSON."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec

from digline.checks.base import Check, Scored
from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response, Score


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
    """The answer is valid under `schema`, in the draft that it names. No `$ref` is fetched."""

    type = "json_schema"

    schema: Mapping[str, Any]

    def validate(self) -> None:
        what = self.about("schema")
        if not isinstance(self.schema, Mapping) or not self.schema:
            raise UsageError(f"{what} must be a JSON Schema that is not empty", key=what)
        _ = self._validator

    @cached_property
    def _validator(self) -> Any:
        from digline.checks.builtin.schemas import validator_of

        return validator_of(_with_lists(dict(self.schema)), self.about("schema"))

    def score(self, response: Response, case: Case) -> Scored:
        from jsonschema.exceptions import best_match

        try:
            value = _parsed(response)
        except msgspec.DecodeError as exc:
            return Score(0, f"the answer is not JSON: {exc}")
        error = best_match(self._validator.iter_errors(_with_lists(value)))
        return error is None or Score(0, f"{error.json_path}: {error.message}")


def _with_lists(value: object) -> Any:
    """To a validator, a tuple is no array."""
    return json.loads(json.dumps(values.plain(value, "a schema")))
