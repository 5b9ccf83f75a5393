"""What the checks that apply another check share."""

from __future__ import annotations

from collections.abc import Awaitable, Iterable
from dataclasses import dataclass, field
from typing import Any

from digline.checks.base import Check, Scored
from digline.checks.function import as_check
from digline.core.records.case import Case, with_reference
from digline.core.records.documents import CheckRule
from digline.core.records.response import Response, Settings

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
    def needs_reference(self) -> bool:
        return self._inner.needs_reference

    @property
    def judge_calls(self) -> int:
        return self._inner.judge_calls

    @property
    def judge_settings(self) -> Settings | None:
        return self._inner.judge_settings

    @property
    def priced(self) -> bool:
        return self._inner.priced


@dataclass(frozen=True)
class _BesideReference(Wrapping):
    """`inner`, which is handed the case's reference. The target never is."""

    reference: Response

    def attempt(self, response: Response, case: Case) -> Scored | Awaitable[Scored]:
        return self._inner.attempt(response, with_reference(case, self.reference))


def beside_reference(
    checks: Iterable[tuple[CheckRule, Check]], reference: Response
) -> tuple[tuple[CheckRule, Check], ...]:
    """A case's checks, of which those that need its reference get it."""
    return tuple(
        (rule, _BesideReference(check, reference) if rule.needs_reference else check)
        for rule, check in checks
    )


def innermost(check: Check) -> Check:
    """The check that does the judging, under any that only apply it."""
    return innermost(check.inner) if isinstance(check, Wrapping) else check
