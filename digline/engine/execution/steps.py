"""How the engine hands calls to whatever makes them: as the steps of a generator."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

from digline.core.basics.refusal import Failure
from digline.core.records.documents import Sample, UserCalls
from digline.core.records.model_calls import Bill, ModelCall
from digline.core.records.response import Response, Usage
from digline.transport.faults import Billed


class Raised(NamedTuple):
    """Sent in place of a step's value."""

    exception: BaseException


class CallTimeout(BaseException):
    """A call ran out of time. It is no Exception, so that a target's retry loop lets it out."""


class NoAnswer(NamedTuple):
    """Why a call gave no answer, and what it cost all the same."""

    failure: Failure
    cost_usd: float | None = None
    usage: Usage | None = None
    broken_off: Response | None = None


class TargetResult(NamedTuple):
    """What came of asking the target. The `answer` is None when the sample is not to be kept."""

    answer: Response | NoAnswer | None
    calls: tuple[ModelCall, ...] = ()
    turns: int = 0
    user: UserCalls | None = None
    #: There is no answer only because a provider lost the last call.
    lost: bool = False


def bill_on(exc: BaseException) -> Bill:
    """A reply that could not be used, such as a truncated one, is billed like any other."""
    return Bill(exc.cost_usd, exc.usage) if isinstance(exc, Billed) else Bill()


#: Yields functions to call, each under its own time-out. Returns None when no sample was drawn.
Steps = Generator[Callable[[], Any], Any, Sample | None]
