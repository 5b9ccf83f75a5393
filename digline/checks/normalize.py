"""Text as a person reads it: which characters count as the same, and where a word ends."""

from __future__ import annotations

import re
import unicodedata

from digline.core.basics.refusal import UsageError

#: Typographic marks, and what a keyboard gives in their place.
_KEYBOARD = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u02bc", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f", '"'),
    **dict.fromkeys("\u00a0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00ad\u200b\u2060\ufeff", ""),
}
_TRANSLATION = str.maketrans(_KEYBOARD)
_MARK = f"[{''.join(_KEYBOARD)}]"

_HAN_AND_KANA = (
    "\u3005\u3041-\u3096\u30a1-\u30fa\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff66-\uff9d"
    "\U00020000-\U0003ffff"
)
#: Thai, Lao, Tibetan, Burmese and Khmer, whose words only a dictionary can tell apart.
_UNSPACED = "\u0e01-\u0e3a\u0e40-\u0e4e\u0e81-\u0ece\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3"
#: Korean has spaces, but joins its endings to the word before them.
_HANGUL = "\uac00-\ud7a3"


def compose_accents(text: str) -> str:
    """With each letter and its accent as one character."""
    return unicodedata.normalize("NFC", text)


def normalize_text(text: str, *, case_sensitive: bool = True) -> str:
    """The one spelling of all texts that read the same."""
    if not text.isascii():
        text = compose_accents(text.translate(_TRANSLATION))
    return text if case_sensitive else compose_accents(text.casefold())


def read_alike(text: str, wanted: str, *, case_sensitive: bool) -> tuple[str, str]:
    """`text` and what is looked for in it, both spelled for comparing.

    Whoever looks for a bare mark, such as a curly quote, means that very mark.
    """
    if not any(map(str.isalnum, wanted)):
        return text, wanted
    return (
        normalize_text(text, case_sensitive=case_sensitive),
        normalize_text(wanted, case_sensitive=case_sensitive),
    )


def pattern_as_read(pattern: str) -> str | None:
    """A regular expression for `as_read` text, or None when it is about characters themselves."""
    # A mark inside a word or a phrase, as in "can’t", is only how the pattern was typed.
    typed = re.sub(
        rf"(?<=\w){_MARK}(?=\w)", lambda mark: _KEYBOARD[mark[0]], compose_accents(pattern)
    )
    return None if re.search(rf"{_MARK}|\\[xuUN]| -~", typed) else typed


def holds_whole(text: str, wanted: str) -> bool:
    """Whether `wanted` is in `text`, and not only as a part of a longer word or number."""
    start = text.find(wanted)
    while start >= 0:
        end = start + len(wanted)
        before, after = text[max(0, start - 3) : start], text[end : end + 2]
        negated = wanted[0].isdigit() and re.search(r"(?<!\w)[-−]\Z", before)
        if not (negated or _joined(before, wanted) or _joined(wanted, after)):
            return True
        start = text.find(wanted, start + 1)
    return False


def _joined(left: str, right: str) -> bool:
    """Whether one word or number runs on from the end of `left` into `right`."""
    if not left or not right:
        return False
    if re.fullmatch(r"\d[.,]\d", left[-2:] + right[0]) or re.fullmatch(
        r"\d[.,]\d", left[-1] + right[:2]
    ):
        return True
    return _is_in_word(left[-1]) and _is_in_word(right[0])


def _is_in_word(character: str) -> bool:
    if re.match(f"[{_HAN_AND_KANA}{_UNSPACED}{_HANGUL}]", character):
        return False
    return character.isalnum() or unicodedata.category(character).startswith("M")


def count_words(text: str) -> int:
    """As a word processor counts: in Chinese and Japanese, each character is a word."""
    if re.search(f"[{_UNSPACED}]", text):
        raise UsageError('words cannot be counted in this script: use unit = "characters"')
    words = 0
    for chunk in text.split():
        between = re.split(f"[{_HAN_AND_KANA}]", chunk)
        if len(between) == 1:
            words += 1
        else:
            words += len(between) - 1 + sum(bool(re.search(r"[^\Wー]", part)) for part in between)
    return words
