"""The calls that a target or a check made to a model's API, and what they add up to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from digline.core.basics.money import sum_known
from digline.core.records.doubts import Doubt
from digline.core.records.response import Usage

#: The digests of a request's URL, headers and body. Format 2 has the body itself.
Identity = tuple[str, str, str | None]

#: How many calls a target or a check had begun, and how many of its tasks had not ended.
Overlap = tuple[int, int]

#: Where a failing case first parts from its approved answer: in what the model was sent, in what
#: it replied, or in neither, and so in the code after the model or in a check.
Cause = Literal["request_changed", "another_reply", "same_replies"]

#: What a part of a request is, without any name that the application chose.
PartKind = Literal[
    "system prompt", "user message", "assistant message", "tool call", "tool result", "message",
    "input", "tools", "model", "settings", "calls", "URL", "headers", "JSON",
]  # fmt: skip


class _Stored(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """The options of every stored document."""


class ModelCall(_Stored, frozen=True):
    """One request to a model, and its reply.

    A URL or a header may hold a key, so only their digests are kept.

    :param api: The name of one of `llm.apis.catalogue.APIS`.
    :param request: The body as JSON text, in its own key order.
    :param reply: The body as JSON text, or the packed events of a `streamed` one. There is none
        for an error, or for a reply that could not be read.
    :param status: None when no reply came.
    :param dropped: The connection could not be made, or broke. A time-out is not that.
    :param made_at: When the model gave this reply, in seconds since 1970.
    :param start_ms: How long its target or check had been running by then.
    :param replayed: Where the reply was taken from, when it was `age` seconds old.
    :param unattributed: It came from a thread of the application's own, so it may be another
        sample's. It is kept for the count and the cost, without its text.
    :param reply_values: In a file, the ids and counts that were taken out of `reply`, so that the
        rest of it is the same as in other calls.
    :param body_digest: That of what in `request` may change the reply. Format 2 has none.
    :param stub: The kind of in-process transport that gave the reply, in place of a server.
    :param masked_url_digest: That of the URL without its volatile text, if it has any.
    :param masked: It was replayed to a request that differs from it in volatile text.
    :param empty: The reply holds no answer.
    :param calls_no_tool: The reply is known to ask for none, and so need not be read for that.
    :param resolved_model: The model that the reply names, where it `calls_no_tool`.
    :param has_extras: It is charged for more than tokens of text.
    :param doubt: It is only a mark that the calls beside it are in doubt, and says why. A `billed`
        mark stands for a call that digline could not read.
    :param overlap: What had happened when the reply came, if anything did meanwhile.
    :param longest_wait_ms: The longest that a stream kept its client waiting for a piece.
    """

    api: str
    url_digest: str = ""
    headers_digest: str = ""
    model: str | None = None
    request: str | None = None
    reply: str | None = None
    streamed: bool = False
    status: int | None = 200
    dropped: bool = False
    replayable: bool = True
    made_at: int = 0
    start_ms: float = 0.0
    duration_ms: float = 0.0
    usage: Usage | None = None
    cost_usd: float | None = None
    replayed: Literal["approved", "local"] | None = None
    age: int = 0
    unattributed: bool = False
    reply_values: tuple[str, ...] = ()
    body_digest: str = ""
    stub: str | None = None
    masked_url_digest: str = ""
    masked: bool = False
    empty: bool = False
    calls_no_tool: bool = False
    resolved_model: str | None = None
    has_extras: bool = False
    doubt: Doubt | None = None
    overlap: Overlap | None = None
    longest_wait_ms: float | None = None
    #: The id under which it is recorded. A file may have that in place of its texts.
    recording: str | None = None

    @property
    def identity(self) -> Identity:
        """What two requests must share to get the same reply."""
        return self.url_digest, self.headers_digest, self.body_digest or self.request

    @property
    def billed(self) -> bool:
        """The provider took the request on, so it charges for it."""
        return self.status is not None and 200 <= self.status < 300

    @property
    def lost(self) -> bool:
        """It ended in a 429, a 5xx or a dropped connection, which are the provider's doing."""
        return self.dropped or self.status == 429 or (self.status or 0) >= 500


class CallCounts(_Stored, frozen=True):
    """A run's model calls. `live` includes the `unattributed` and the `unreplayable` ones.

    `saved_usd` is what the replayed calls once cost, as far as that is known, and `oldest` and
    `newest` are the ages of their replies in seconds.
    """

    live: int = 0
    replayed: int = 0
    unattributed: int = 0
    unreplayable: int = 0
    saved_usd: float | None = None
    oldest: int | None = None
    newest: int | None = None
    #: How many of the `replayed` matched only without their volatile text.
    masked: int = 0
    #: Why the calls of some samples are in doubt.
    doubts: tuple[Doubt, ...] = ()


class RequestDifference(_Stored, frozen=True):
    """Words of a request that were `removed` and `added` in one `part` of it, such as a tool.

    `lead` and `tail` are the words around them, which may differ from case to case.
    """

    part: str
    removed: str = ""
    added: str = ""
    lead: str = ""
    tail: str = ""

    @property
    def identity(self) -> tuple[str, str, str]:
        """What is equal when two cases have the same difference."""
        return self.part, self.removed, self.added


class RequestPlace(_Stored, frozen=True):
    """The kind of a request's part, and the turn that it belongs to or was first sent in."""

    part: PartKind
    turn: int


class CallChange(_Stored, frozen=True):
    """How a case's model calls differ from the approved ones.

    The `differences` are payload, and `left_out` counts those beyond them. `places` has them all.
    """

    cause: Cause
    differences: tuple[RequestDifference, ...] = ()
    left_out: int = 0
    places: tuple[RequestPlace, ...] = ()


class Bill(NamedTuple):
    """A cost and its tokens. None means unknown."""

    cost_usd: float | None = None
    usage: Usage | None = None


def in_doubt(calls: Iterable[ModelCall]) -> bool:
    """Whether whoever made `calls` may have made others, or not all of these."""
    return any(call.doubt or call.unattributed for call in calls)


def without_text(call: ModelCall) -> ModelCall:
    return replace(call, request=None, reply=None)


def add_bills(bills: Sequence[Bill]) -> Bill:
    """One unknown cost makes the sum of costs unknown, and likewise for tokens."""
    if len(bills) == 1:
        cost, usage = bills[0]
        return Bill(None if cost is None else round(float(cost), 12), usage)
    usages = [bill.usage for bill in bills if bill.usage is not None]
    counted = bool(usages) and len(usages) == len(bills)
    return Bill(
        sum_known(bill.cost_usd for bill in bills), sum(usages[1:], usages[0]) if counted else None
    )


def bill_of(calls: Iterable[ModelCall]) -> Bill:
    """What `calls` cost when they were made. One that the provider did not take on is free."""
    bills = [Bill(call.cost_usd, call.usage) for call in calls if call.billed]
    return add_bills(bills) if bills else Bill(0.0)


def is_billed(stated: Bill, calls: Sequence[ModelCall]) -> bool:
    """Whether a check, or a target that failed, is known to have used a model."""
    return stated != Bill() or any(call.billed for call in calls)


def paid_share(stated: Bill, calls: Sequence[ModelCall]) -> Bill:
    """The part of a target's or a check's `stated` bill that was paid for this time.

    The stated cost wins over the list prices of its `calls`, which then only give the share.
    """
    all_live = not any(call.replayed for call in calls)
    if all_live and stated.cost_usd is not None:
        return stated
    live = [call for call in calls if call.billed and not call.replayed]
    listed = bill_of(live)
    if all_live:
        return Bill(listed.cost_usd, stated.usage or listed.usage) if live else stated
    if stated.cost_usd is None or not live:
        return listed
    every = bill_of(calls)
    if every.cost_usd and listed.cost_usd is not None:
        share = listed.cost_usd / every.cost_usd
    elif every.usage and listed.usage and _tokens(every.usage):
        share = _tokens(listed.usage) / _tokens(every.usage)
    else:
        share = len(live) / sum(call.billed for call in calls)
    return Bill(round(stated.cost_usd * share, 12), listed.usage)


def _tokens(usage: Usage) -> int:
    cached = usage.cache_read_tokens + usage.cache_write_tokens
    return usage.input_tokens + usage.output_tokens + cached


def with_calls(counts: CallCounts, stated: Bill, calls: Sequence[ModelCall]) -> CallCounts:
    """`counts`, and the `calls` of one target or check whose bill is `stated`."""
    live, unattributed, unreplayable = counts.live, counts.unattributed, counts.unreplayable
    doubts, replayed = counts.doubts, []
    for call in calls:
        if call.doubt:
            doubts = tuple(sorted({*doubts, call.doubt}))
            if not call.billed:  # it is only a mark
                continue
        if call.replayed:
            replayed.append(call)
        else:
            live += 1
        unattributed += call.unattributed
        unreplayable += _is_unreplayable(call)
    counts = replace(
        counts, live=live, unattributed=unattributed, unreplayable=unreplayable, doubts=doubts
    )
    return _with_replayed(counts, stated, calls, replayed) if replayed else counts


def _with_replayed(
    counts: CallCounts, stated: Bill, calls: Sequence[ModelCall], replayed: Sequence[ModelCall]
) -> CallCounts:
    if stated.cost_usd is None:
        saved = bill_of(replayed).cost_usd
    else:
        saved = stated.cost_usd - (paid_share(stated, calls).cost_usd or 0.0)
    ages = [call.age for call in replayed]
    ages += [age for age in (counts.oldest, counts.newest) if age is not None]
    return replace(
        counts,
        replayed=counts.replayed + len(replayed),
        saved_usd=counts.saved_usd if saved is None else round((counts.saved_usd or 0) + saved, 12),
        oldest=max(ages),
        newest=min(ages),
        masked=counts.masked + sum(call.masked for call in replayed),
    )


def _is_unreplayable(call: ModelCall) -> bool:
    return call.billed and not (call.replayable or call.unattributed or call.doubt)


def waited_ms(calls: Iterable[ModelCall]) -> float:
    """How long at least one of `calls` was under way: calls that overlapped count once."""
    total = reached = 0.0
    for start, duration in sorted((call.start_ms, call.duration_ms) for call in calls):
        total += max(0.0, start + duration - max(start, reached))
        reached = max(reached, start + duration)
    return total
