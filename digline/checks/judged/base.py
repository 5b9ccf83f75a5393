"""What the checks that ask a judge share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from digline.checks.base import Check
from digline.checks.identity.digest import identity
from digline.checks.judged.judge import Judge
from digline.core.records.response import Settings


@dataclass(frozen=True)
class JudgedCheck(Check):
    """A check that asks a judge.

    `judge` is "provider/model", a `Provider`, or a function of the prompt, sync or async.
    """

    sees_all_turns = True

    def validate(self) -> None:
        _ = self._judge

    @cached_property
    def _judge(self) -> Judge:
        return Judge(vars(self)["judge"], self.about("judge"))

    def definition(self) -> object:
        return [super().definition(), identity(self._judge)]

    def preflight(self) -> None:
        if self._judge.provider:
            self._judge.provider.preflight()

    @property
    def judge_calls(self) -> int:
        return 1

    @property
    def judge_settings(self) -> Settings | None:
        return self._judge.settings

    @property
    def priced(self) -> bool:
        return self._judge.provider is None or self._judge.provider.priced


def closed_object(**properties: object) -> dict[str, Any]:
    """A schema in the subset that both OpenAI and Anthropic enforce, which has no `maximum`."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}
