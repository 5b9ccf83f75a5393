"""Checks on the text of an answer."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import msgspec

from digline.checks import normalize
from digline.checks.base import Check, Scored
from digline.checks.patterns import matches
from digline.core.basics import values
from digline.core.basics.cells import ListCell, WrittenFloat
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.response import Response, Score
from digline.transport.secrets import HIDDEN, mask_secrets


@dataclass(frozen=True)
class _TextCheck(Check):
    """A check that takes text alone."""

    kinds = ("text",)


def accepted_texts(case: Case) -> list[str]:
    """The case's `expected`, which may list several. Empty unless each is text or a number."""
    texts = [_written(each) for each in _listed(case.expected)]
    return [text for text in texts if text] if all(texts) else []


def _listed(wanted: object) -> list[Any]:
    """The answers that `wanted` accepts. A number that a file wrote as 1.50 is also 1.5."""
    if isinstance(wanted, ListCell):
        return wanted.texts
    plain = values.plain(wanted, "a case's expected")
    written = wanted if isinstance(wanted, (list, tuple)) else [wanted]
    spellings = [each for each in written if isinstance(each, WrittenFloat)]
    return [*spellings, *plain] if isinstance(plain, (list, tuple)) else [*spellings, plain]


def expected_text(case: Case) -> str | None:
    """The case's `expected`, when that is text or a number."""
    if isinstance(case.expected, WrittenFloat):
        return repr(case.expected)
    return _written(values.plain(case.expected, "a case's expected"))


def _written(value: object) -> str | None:
    if type(value) in (int, float, WrittenFloat):
        return str(value).removesuffix(".0")
    return value if isinstance(value, str) and value else None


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
    """The answer equals the case's `expected`. Beside a JSON value, text is read as JSON.

    :param strip: Space at either end of a text does not count.
    """

    type = "equals"

    case_sensitive: bool = True
    strip: bool = False

    def validate(self) -> None:
        values.flag(self.case_sensitive, self.about("case_sensitive"))
        values.flag(self.strip, self.about("strip"))

    def lacks(self, case: Case) -> str | None:
        return "expected value" if case.expected is None else None

    def reads_transcript(self, response: Response, case: Case) -> bool:
        if self.accepts is None and not isinstance(_as_json(case.expected), list | tuple):
            return False
        return super().reads_transcript(response, case)

    def score(self, response: Response, case: Case) -> Scored:
        expected = values.plain(case.expected, "a case's expected")
        if isinstance(case.expected, ListCell) and not isinstance(response.output, str):
            expected = case.expected.texts
        pair = [response.output, expected]
        parsed = [_as_json(each) for each in pair]
        # Two texts are compared as text, so that "1.10" is not "1.1", unless they hold structures.
        texts = all(isinstance(each, str) for each in pair)
        if not texts or all(isinstance(each, dict | list) for each in parsed):
            pair = parsed
        return same_json(*map(self._as_read, pair)) or Score(0, f"expected {expected!r}")

    def _as_read(self, value: object) -> object:
        if isinstance(value, dict):
            return {
                normalize.compose_accents(key): self._as_read(item) for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self._as_read(item) for item in value]
        if not isinstance(value, str):
            return value
        text = normalize.normalize_text(value, case_sensitive=self.case_sensitive)
        return text.strip() if self.strip else text


def _as_json(value: object) -> Any:
    """The value that a text spells. A spreadsheet spells true as TRUE, and pandas as True."""
    if not isinstance(value, str):
        return value
    if (word := value.strip().lower()) in ("true", "false"):
        return word == "true"
    try:
        return values.plain(msgspec.json.decode(value), "JSON text")
    except (msgspec.DecodeError, UnicodeError, RecursionError, UsageError):
        return value


@dataclass(frozen=True)
class Contains(_TextCheck):
    """The answer holds `needle`, or else the case's `expected`, or one of them if it is a list.

    :param whole_words: A part of a longer word or number does not count. It never does for an
        `expected` that is a number.
    """

    type = "contains"

    needle: str | None = None
    case_sensitive: bool = True
    whole_words: bool = False

    def validate(self) -> None:
        values.flag(self.case_sensitive, self.about("case_sensitive"))
        values.flag(self.whole_words, self.about("whole_words"))
        if self.needle is not None:
            _filled(self, "needle")

    def lacks(self, case: Case) -> str | None:
        return None if self.needle or accepted_texts(case) else "expected text"

    def _needles(self, case: Case, output: str) -> list[Any]:
        if type(self.needle) is str:
            return [self.needle]
        # Where the answer is a list too, the cell is that answer and not a choice of answers.
        if isinstance(case.expected, ListCell) and re.search(r"""\[\s*['"]""", output):
            return [str(case.expected)]
        return _listed(self.needle or case.expected)

    def _is_in(self, output: str, needle: object) -> bool:
        text, wanted = normalize.read_alike(
            output, _written(needle) or "", case_sensitive=self.case_sensitive
        )
        if self.whole_words or not isinstance(needle, str):
            return normalize.holds_whole(text, wanted)
        return wanted in text

    def score(self, response: Response, case: Case) -> Scored:
        needles = self._needles(case, response.output)
        for needle in needles:
            if self._is_in(response.output, needle):
                return True
        return Score(0, " or ".join(f'"{needle}"' for needle in needles) + " is missing")


@dataclass(frozen=True)
class NotContains(Contains):
    """The answer holds nothing that `Contains`, with the same parameters, looks for."""

    type = "not_contains"

    def score(self, response: Response, case: Case) -> Scored:
        # The mask's own text is how a suite looks for a leaked key without holding the key.
        output = mask_secrets(response.output) if self.needle == HIDDEN else response.output
        found = [needle for needle in self._needles(case, output) if self._is_in(output, needle)]
        return not found or Score(0, f'"{found[0]}" is there')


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
        text, affix = normalize.read_alike(
            response.output, self.affix, case_sensitive=self.case_sensitive
        )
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
        compiled = re.compile(self.pattern)
        if (pattern := normalize.pattern_as_read(compiled.pattern)) is None:
            pattern, text = compiled.pattern, response.output
        else:
            text = normalize.normalize_text(response.output)
        return matches(pattern, text, compiled.flags) or Score(
            0, f"no match for {compiled.pattern}"
        )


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
        text = normalize.compose_accents(response.output)
        size = normalize.count_words(text) if self.unit == "words" else len(text)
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

    def lacks(self, case: Case) -> str | None:
        return None if expected_text(case) else "expected text"

    def score(self, response: Response, case: Case) -> Scored:
        from rapidfuzz.distance.Levenshtein import distance

        text, expected = map(normalize.normalize_text, (response.output, expected_text(case) or ""))
        edits = distance(text, expected)
        closeness = 1 - edits / max(len(text), len(expected), 1)
        return Score(closeness, f"{edits} edits from the expected text", {"distance": edits})
