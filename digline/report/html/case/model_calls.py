"""A sample's model calls beside those of an earlier one, call by call and part by part."""

from __future__ import annotations

from typing import NamedTuple

from digline.core.basics.money import dollars
from digline.core.records.documents import Sample
from digline.core.records.doubts import explain_doubt
from digline.core.records.model_calls import ModelCall
from digline.llm.replay.call_replies import reply_text
from digline.llm.replay.changes import CallPair, align_calls, call_change
from digline.llm.replay.request_parts import request_parts
from digline.report.html.case.evidence import Evidence
from digline.report.html.word_diff import MarkedText, fold_text, word_diff

#: In a list of cases, how many calls are shown. Of more than that, those that differ.
_MOST_IN_BRIEF = 6
_HIDDEN = {
    "URL": "The URL changed. It may hold a key, so only its digest is kept.",
    "headers": "A header changed. Headers may hold keys, so only their digest is kept.",
    "JSON": "The parts read the same, and their order, their wrapping or an id changed.",
}


class CallView(NamedTuple):
    """One call as a page shows it, with the named parts of its request, and its reply."""

    title: str
    facts: str
    parts: list[tuple[str, MarkedText]]


class CallRow(NamedTuple):
    """A call and its counterpart, of which one may be missing.

    `hidden` names what differs in the two requests, and is in none of their parts.
    """

    number: int
    before: CallView | None
    after: CallView | None
    hidden: list[str]


class CallTable(NamedTuple):
    """The calls of two samples. Without an earlier sample, nothing is `compared`.

    Of all the `calls`, some are `changed`, and those that are `left_out` of the rows may be too.
    """

    rows: list[CallRow]
    compared: bool
    calls: int
    changed: int
    left_out: int


def table(evidence: Evidence, *, whole: bool) -> CallTable | None:
    """The shown sample's calls beside those of its earlier twin. In brief, only what differs."""
    old, new = map(_by_maker, evidence.with_requests())
    pairs = [
        (maker, pair)
        for maker in {**new, **old}
        for pair in align_calls(old.get(maker, ()), new.get(maker, ()))
    ]
    gravity = [_gravity(pair) for _, pair in pairs]
    changed = sorted((at for at in range(len(pairs)) if gravity[at]), key=lambda at: -gravity[at])
    all_fit = whole or len(pairs) <= _MOST_IN_BRIEF
    shown = list(range(len(pairs))) if all_fit else sorted(changed[:_MOST_IN_BRIEF])
    # Another answer changes its judges' requests too, which says nothing more.
    if not whole and any(pairs[at][0] is None for at in changed):
        shown = [at for at in shown if pairs[at][0] is None]
    rows = [_row(at + 1, *pairs[at], evidence.room // 4, every_part=whole) for at in shown]
    left_out = len(set(changed).difference(shown))
    return CallTable(rows, bool(old), len(pairs), len(changed), left_out) if pairs else None


def _gravity(pair: CallPair) -> int:
    """2 when the requests differ, 1 when only the replies do, and 0 when nothing does."""
    old, new = pair
    if old is None or new is None or old.model != new.model or _hidden(old, new):
        return 2
    was, now = _texts(old), _texts(new)
    other_reply = was.pop("reply", None) != now.pop("reply", None)
    return 2 if was != now else int(other_reply)


def _hidden(old: ModelCall, new: ModelCall) -> list[str]:
    change = call_change([old], [new])
    parts = {each.part for each in change.differences} if change else set()
    parts |= {"headers"} if old.headers_digest != new.headers_digest else set()
    return [sentence for part, sentence in _HIDDEN.items() if part in parts]


def _by_maker(sample: Sample | None) -> dict[str | None, tuple[ModelCall, ...]]:
    """The target's calls under None, and each check's under its name."""
    if sample is None:
        return {}
    every = [(None, sample.model_calls), *((g.check, g.model_calls) for g in sample.grades)]
    return {maker: calls for maker, calls in every if calls}


def _row(number: int, check: str | None, pair: CallPair, room: int, *, every_part: bool) -> CallRow:
    old, new = pair
    was, now = _texts(old), _texts(new)
    before, after = [], []
    for name in sorted({**now, **was}, key=lambda name: name == "reply"):
        if old and new:
            marked = word_diff(was.get(name, ""), now.get(name, ""), room)
        else:
            marked = (fold_text(was.get(name) or now.get(name) or "", room),) * 2
        if every_part or name == "reply" or any(each.has_changes for each in marked):
            before += [(name, marked[0])] if name in was else []
            after += [(name, marked[1])] if name in now else []
    return CallRow(
        number,
        _side(check, old, before) if old else None,
        _side(check, new, after) if new else None,
        _hidden(old, new) if old and new else [],
    )


def _texts(call: ModelCall | None) -> dict[str, str]:
    if call is None:
        return {}
    texts = {name: part.text for name, part in request_parts(call, ids=False).items()}
    texts.pop("model", None)
    return {**texts, "reply": reply} if (reply := reply_text(call)) else texts


def _side(check: str | None, call: ModelCall, parts: list[tuple[str, MarkedText]]) -> CallView:
    if call.doubt:
        return CallView("In doubt", explain_doubt(call.doubt), parts)
    facts = [f"{call.duration_ms:,.0f} ms"]
    if call.cost_usd is not None:
        facts.append(dollars(call.cost_usd))
    if not call.billed:
        facts.append(f"HTTP {call.status}" if call.status else "no reply")
    if call.replayed:
        facts.append("replayed")
    if call.unattributed:
        facts.append("perhaps another sample’s")
    title = (call.model or call.api) + (f", for {check}" if check else "")
    return CallView(title, " · ".join(facts), parts)
