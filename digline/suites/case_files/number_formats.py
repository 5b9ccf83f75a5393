"""A number as a spreadsheet shows it under a format, such as `0.00`, `0"%"` or `$#,##0`."""

from __future__ import annotations

import re
from decimal import ROUND_HALF_UP, Context, Decimal

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|[eE][-+]|.', re.I | re.S)
_DIGITS = ("0", "#", "?")
_GENERAL = ("general", "@")
_NEGATIVE_SIGNS = ("-", "\u2212", "(", ")")
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)


def show_number(value: float, number_format: str) -> str:
    """A format with a fraction, an exponent, a scale or a condition gives the plain number."""
    tokens = _section(_TOKEN.findall(number_format), value)
    if re.search(r"\[[<>=]|[0#],(?![0#?])", number_format) or not _is_plain(tokens):
        return _general(value)
    sign = "-" if value < 0 else ""
    if any(token.lower() in _GENERAL for token in tokens):
        parts = (_general(abs(value)) if t.lower() in _GENERAL else _literal(t) for t in tokens)
        return sign + "".join(parts).strip()
    number = Decimal(_general(abs(value))) * 100 ** tokens.count("%")
    return sign + _fill(tokens, number).strip()


def _section(tokens: list[str], value: float) -> list[str]:
    """The part of `positive;negative;zero` that shows `value`, without its own way to say minus.

    A part that has no place for the number, such as a dash for zero, gives way to the first.
    """
    sections: list[list[str]] = [[]]
    for token in tokens:
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    at = 1 if value < 0 else 2 if value == 0 else 0
    if at == 0 or at >= len(sections) or not _is_plain(sections[at]):
        return sections[0]
    return [token for token in sections[at] if _literal(token) not in _NEGATIVE_SIGNS]


def _general(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _is_plain(tokens: list[str]) -> bool:
    """Whether it has a place for the number, and that is no fraction and has no exponent."""
    lower = {token.lower() for token in tokens}
    has_place = not lower.isdisjoint(("0", "#", *_GENERAL))
    return has_place and lower.isdisjoint(("/", "e+", "e-"))


def _fill(tokens: list[str], number: Decimal) -> str:
    places = [at for at, token in enumerate(tokens) if token in _DIGITS]
    point = tokens.index(".") if "." in tokens else places[-1] + 1
    whole, fraction = [at for at in places if at < point], [at for at in places if at > point]
    rounded = _EXACT.quantize(number, Decimal(10) ** -len(fraction))
    digits, _, decimals = f"{rounded:f}".partition(".")
    digits = digits.lstrip("0").zfill(sum(tokens[at] == "0" for at in whole))
    shown = ["" if token in (*_DIGITS, ",") else _literal(token) for token in tokens]
    if "," in tokens[places[0] : point][:-1] and whole:
        shown[whole[0]] = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", digits)
    else:  # from the right, as in 000-00-0000, and the first place takes what is left
        for at in reversed(whole[1:]):
            digits, shown[at] = digits[:-1], digits[-1:]
        first = whole[0] if whole else point
        shown[first] = digits + shown[first]
    needed = max(len(decimals.rstrip("0")), sum(tokens[at] == "0" for at in fraction))
    for at, digit in zip(fraction, decimals[:needed], strict=False):
        shown[at] = digit
    if not needed and "." in tokens:
        shown[point] = shown[point].removesuffix(".")
    text = "".join(shown)
    return text if rounded or re.search(r"\d", text) else "0"


def _literal(token: str) -> str:
    """What a token shows of itself. A colour, a locale and padding show nothing."""
    if token.startswith('"'):
        return token[1:-1]
    if token.startswith("["):
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if len(token) == 2:
        return token[1] if token.startswith("\\") else ""
    return token
