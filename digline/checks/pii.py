"""A check that an answer holds no personal data of the kinds that a pattern can find."""

from __future__ import annotations

import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from digline.checks.base import Check, Scored
from digline.core.case import Case
from digline.core.response import Response, Score


class _Kind(NamedTuple):
    """`validator` is the module of python-stdnum that knows the checksum."""

    pattern: str
    validator: str | None = None
    shortest: int = 0


_PHONES = (
    r"(?:\+|00(?=[1-9]\d{0,2}[ .-]))[1-9](?:[ .()-]{0,2}\d){8,14}",
    r"(?:1[ .-])?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}",  # North America
    # An Italian mobile
    r"3[1-9]\d(?:[ ./-]?\d{7}|[ /-]\d{6}|[ .-]\d{3}[ .-]\d{4}|[ .-]\d{3}[ .-]\d\d[ .-]\d\d)",
    r"0[1-9]\d{0,3}[ ./-](?:\d{6,8}|\d{3,4}[ -]\d{4})",  # after a trunk prefix
    r"0[1-9](?:[ .]\d\d){4}",  # France
)
# Each repeat is bounded, so that a search takes time in proportion to the answer.
_KINDS = {
    "email": _Kind(r"(?<=[\w%+-])@(?:[\w-]{1,63}\.){1,8}(?!png|jpg|svg|webp)[^\W\d_]{2,24}\b"),
    "phone": _Kind(rf"(?<![\w+])(?<!\d[.,-])(?:{'|'.join(_PHONES)})(?!\w|[.,-]\d)"),
    "iban": _Kind(r"\b(?=([A-Z]{2}\d\d(?:[ -]?[A-Z0-9]){11,30})\b)", "iban", 15),
    "codice_fiscale": _Kind(
        r"\b[A-Z]{3} ?[A-Z]{3} ?[\dL-V]{2}[A-EHLMPR-T][\dL-V]{2} ?[A-Z][\dL-V]{3}[A-Z]\b",
        "it.codicefiscale",
    ),
    "partita_iva": _Kind(r"\b(?<!\d[.,])(?:IT ?)?\d{11}\b", "it.iva"),
    "card": _Kind(
        r"\b(?<!\d[.,])(?=([2-6]\d{12,18}|[2-6]\d{3}(?:[ -]\d{3,6}){2,4})\b)", "luhn", 13
    ),
    "ssn": _Kind(r"\b(?<!\d-)\d{3}([ -])\d\d\1\d{4}\b(?!-\d)", "us.ssn"),
}


@dataclass(frozen=True)
class PiiAbsent(Check):
    """No email, phone, IBAN, codice fiscale, partita IVA, card number or US SSN is in the answer.

    A number counts only when its checksum holds. The reason gives kinds, never what was found.
    """

    type = "pii_absent"

    def score(self, response: Response, case: Case) -> Scored:
        text = "\n".join(_texts(response.output)).translate({0xA0: " ", 0x202F: " ", 0x2011: "-"})
        found = {name: n for name, kind in _KINDS.items() if (n := _count(kind, text))}
        return not found or Score(0, f"found: {', '.join(found)}", found)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
    else:
        yield str(value)


def _count(kind: _Kind, text: str) -> int:
    matches = re.finditer(kind.pattern, text, re.I)
    if kind.validator is None:
        return sum(1 for _ in matches)
    return sum(_is_valid(kind, match[0] or match[1]) for match in matches)


def _is_valid(kind: _Kind, candidate: str) -> bool:
    """A number that is written in groups may have run on into the words after it."""
    is_valid = importlib.import_module(f"stdnum.{kind.validator}").is_valid
    groups = re.split("[ -]", candidate)
    ends = range(1, len(groups) + 1) if kind.shortest else [len(groups)]
    numbers = ("".join(groups[:end]) for end in ends)
    return any(len(number) >= kind.shortest and is_valid(number) for number in numbers)
