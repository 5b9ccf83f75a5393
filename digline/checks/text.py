"""Checks on the text of an answer."""

from __future__ import annotations

import re
from dataclasses import dataclass

from digline.checks.base import Check, Scored
from digline.core import values
from digline.core.case import Case
from digline.core.refusal import UsageError
from digline.core.response import Response, Score


@dataclass(frozen=True)
class _TextCheck(Check):
    kinds = ("text",)


def _expected_text(case: Case) -> str:
    if not isinstance(case.expected, str) or not case.expected:
        raise UsageError("the case has no expected text")
    return case.expected


def _filled(check: Check, parameter: str) -> None:
    value = getattr(check, parameter)
    if not isinstance(value, str) or not value:
        raise UsageError(f"{check.about(parameter)} must be text that is not empty", key=parameter)


def same_json(a: object, b: object) -> bool:
    """Equality as JSON means it: unlike in Python, true is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_json(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same_json, a, b))
    return a == b and isinstance(a, bool) == isinstance(b, bool)


@dataclass(frozen=True)
class Equals(Check):
    """The answer equals the case's `expected`."""

    type = "equals"

    def score(self, response: Response, case: Case) -> Scored:
        if case.expected is None:
            raise UsageError("the case has no expected value")
        expected = values.plain(case.expected, "a case's expected")
        return same_json(response.output, expected) or Score(0, f"expected {expected!r}")


@dataclass(frozen=True)
class Contains(_TextCheck):
    """The answer holds `needle`, or the case's `expected` when there is no needle."""

    type = "contains"

    needle: str | None = None
    case_sensitive: bool = True

    def validate(self) -> None:
        values.flag(self.case_sensitive, self.about("case_sensitive"))
        if self.needle is not None:
            _filled(self, "needle")

    def _find(self, output: str, case: Case) -> tuple[str, bool]:
        needle = self.needle or _expected_text(case)
        found = needle in output if self.case_sensitive else needle.casefold() in output.casefold()
        return needle, found

    def score(self, response: Response, case: Case) -> Scored:
        needle, found = self._find(response.output, case)
        return found or Score(0, f'"{needle}" is missing')


@dataclass(frozen=True)
class NotContains(Contains):
    """The answer does not hold `needle`, or the case's `expected` when there is no needle."""

    type = "not_contains"

    def score(self, response: Response, case: Case) -> Scored:
        needle, found = self._find(response.output, case)
        return not found or Score(0, f'"{needle}" is there')


@dataclass(frozen=True)
class Affix(_TextCheck):
    """The answer has `affix` `at` its "start" or its "end"."""

    type = "affix"

    affix: str
    at: str = "start"
    case_sensitive: bool = True

    def validate(self) -> None:
        values.choice(self.at, self.about("at"), "start", "end")
        values.flag(self.case_sensitive, self.about("case_sensitive"))
        _filled(self, "affix")

    @property
    def default_name(self) -> str:
        return f"{self.at}s_with"

    def score(self, response: Response, case: Case) -> Scored:
        text, affix = response.output, self.affix
        if not self.case_sensitive:
            text, affix = text.casefold(), affix.casefold()
        found = text.startswith(affix) if self.at == "start" else text.endswith(affix)
        return found or Score(0, f'it does not {self.at} with "{self.affix}"')


@dataclass(frozen=True)
class Regex(_TextCheck):
    """`pattern` matches somewhere in the answer."""

    type = "regex"

    pattern: str | re.Pattern[str]

    def validate(self) -> None:
        if not isinstance(self.pattern, re.Pattern):
            _filled(self, "pattern")
        try:
            compiled = re.compile(self.pattern)
        except (re.error, OverflowError, RecursionError) as exc:
            at = getattr(exc, "pos", None)
            place = "" if at is None else f" at character {at + 1}"
            sentence = f"{self.about('pattern')} is not a regular expression{place}"
            raise UsageError(sentence, key="pattern", private=str(exc)) from None
        if compiled.pattern in {".*", "^", "$", "^.*", ".*$", "(?s).*"}:
            raise UsageError(
                f"{self.about('pattern')} matches everything, so it cannot fail", key="pattern"
            )

    def score(self, response: Response, case: Case) -> Scored:
        shown = getattr(self.pattern, "pattern", self.pattern)
        return bool(re.search(self.pattern, response.output)) or Score(0, f"no match for {shown}")


@dataclass(frozen=True)
class Length(_TextCheck):
    """The answer's length, in "characters" or "words", lies within inclusive bounds."""

    type = "length"

    minimum: int | None = None
    maximum: int | None = None
    unit: str = "characters"

    def validate(self) -> None:
        values.choice(self.unit, self.about("unit"), "characters", "words")
        if self.minimum is not None:
            values.count(self.minimum, self.about("minimum"), least=0)
        if self.maximum is not None:
            values.count(self.maximum, self.about("maximum"), least=0)
            if self.maximum < (self.minimum or 0):
                raise UsageError(f"{self.about('maximum')} is below its minimum", key="maximum")
        elif not self.minimum:
            raise UsageError(f"{self.label} cannot fail: give it a minimum or a maximum")

    def score(self, response: Response, case: Case) -> Scored:
        size = len(response.output.split() if self.unit == "words" else response.output)
        if self.minimum is not None and size < self.minimum:
            return Score(0, f"{size} {self.unit}, under {self.minimum}", {"length": size})
        if self.maximum is not None and size > self.maximum:
            return Score(0, f"{size} {self.unit}, over {self.maximum}", {"length": size})
        return True


@dataclass(frozen=True)
class Levenshtein(_TextCheck):
    """How close the answer is to the case's `expected`: 1 - edit distance / the longer length."""

    type = "levenshtein"

    threshold: float = 0.9

    def score(self, response: Response, case: Case) -> Scored:
        from rapidfuzz.distance.Levenshtein import distance

        expected = _expected_text(case)
        edits = distance(response.output, expected)
        closeness = 1 - edits / max(len(response.output), len(expected))
        return Score(closeness, f"{edits} edits from the expected text", {"distance": edits})
