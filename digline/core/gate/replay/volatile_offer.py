"""Offers a line of `volatile`, when requests missed only for a time or an id in them."""

from __future__ import annotations

from collections.abc import Sequence

from digline.core.records.documents import CaseResult, Header
from digline.core.records.model_calls import CallChange
from digline.core.records.settings.volatile import mask_text, pattern_digests

_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)?"
#: Of two that explain a difference the later is offered, since it will hold tomorrow too.
_KNOWN = (
    r"\b1\d{9}(\d{3}|\.\d+)?\b",
    r"\b[0-9a-f]{16,}\b",
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
    r"\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b",
    rf"({_MONTH} \d\d?,|\d\d? {_MONTH}) \d{{4}}",
    r"\d\d?/\d\d?/\d{4}",
    _TIME,
    r"\d{4}-\d\d-\d\d",
    rf"\d{{4}}-\d\d-\d\d[T ]{_TIME}",
)
_NEARLY_ALL = 0.8


def volatile_offer(header: Header, cases: Sequence[CaseResult]) -> str | None:
    """It quotes only digline's own patterns, and so may go to any reader."""
    changes = [c.call_change for c in cases if c.call_change and c.call_change.differences]
    # One case among many that has another date has more likely been edited.
    if not header.replay or len(changes) < min(2, len(cases)):
        return None
    explained = [change for change in changes if _is_explained(change, _KNOWN)]
    if not explained or len(explained) < _NEARLY_ALL * len(changes):
        return None
    needed = list(_KNOWN)
    for pattern in _KNOWN:
        fewer = [each for each in needed if each != pattern]
        if all(_is_explained(change, fewer) for change in explained):
            needed = fewer
    new = [each for each in needed if pattern_digests([each])[0] not in header.rules.volatile]
    if not new:
        return None
    is_toml = (header.source or "").endswith(".toml")
    listed = ", ".join(f"'{each}'" if is_toml else f"r'{each}'" for each in new)
    if header.rules.volatile:
        way = f"add to the suite's volatile: {listed}"
    else:
        way = "give the suite " + (f"volatile = [{listed}]" if is_toml else f"volatile=[{listed}]")
    return f"the requests differ only in what looks like a time or an id; to replay them, {way}"


def _is_explained(change: CallChange, patterns: Sequence[str]) -> bool:
    return not change.left_out and all(
        each.part != "model"
        and each.removed != each.added
        and mask_text(patterns, each.lead + each.removed + each.tail)
        == mask_text(patterns, each.lead + each.added + each.tail)
        for each in change.differences
    )
