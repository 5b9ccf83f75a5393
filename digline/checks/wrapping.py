"""What the checks that apply another check share."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from digline.checks.base import Check
from digline.checks.function import as_check
from digline.core.records.case import Case
from digline.core.records.response import Settings

_INHERITED: Any = None


@dataclass(frozen=True)
class Wrapping(Check):
    """A check around `inner`, whose threshold, tolerance and strictness are its defaults."""

    sees_all_turns = True  # `inner` chooses for itself

    inner: Any
    threshold: float = field(default=_INHERITED, kw_only=True)
    tolerance: float = field(default=_INHERITED, kw_only=True)
    strict: bool = field(default=_INHERITED, kw_only=True)

    @property
    def _inner(self) -> Check:
        return as_check(self.inner)

    def validate(self) -> None:
        object.__setattr__(self, "inner", inner := self._inner)
        own = {
            "threshold": inner.threshold,
            "tolerance": inner.allowed_drop,
            "strict": inner.strict,
        }
        for key, value in own.items():
            if getattr(self, key) is _INHERITED:
                object.__setattr__(self, key, value)

    @property
    def default_name(self) -> str:
        return self._inner.label

    def preflight(self) -> None:
        self._inner.preflight()

    def lacks(self, case: Case) -> str | None:
        return self._inner.lacks(case)

    @property
    def needs_context(self) -> bool:
        return self._inner.needs_context

    @property
    def judge_calls(self) -> int:
        return self._inner.judge_calls

    @property
    def judge_settings(self) -> Settings | None:
        return self._inner.judge_settings

    @property
    def priced(self) -> bool:
        return self._inner.priced
