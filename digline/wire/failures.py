"""Failures, without the text that digline did not write."""

from __future__ import annotations

from digline.core.basics.refusal import Failure
from digline.core.gate.suite import BUG, REFUSED
from digline.core.lifecycle.results import CONCLUSIONS, Conclusion
from digline.wire.facts import Facts

WITHHELD = "the message may quote case data; the command in `reproduce` shows it to a person"


class InnerError(Facts, frozen=True, kw_only=True):
    """An exception that caused another, or is a member of an exception group."""

    kind: str
    locations: tuple[str, ...] = ()


class Error(Facts, frozen=True, kw_only=True):
    """A failure, without foreign text.

    `kind` is the exception's class. `unexpected` marks a bug in digline.
    """

    sentence: str
    kind: str | None = None
    exit_code: int | None = None
    message: str | None = None
    locations: tuple[str, ...] = ()
    causes: tuple[InnerError, ...] = ()
    withheld: str | None = None
    reproduce: str | None = None
    unexpected: bool = False


class Refused(Facts, frozen=True, kw_only=True):
    """The reply to a request that has no other."""

    verdict: Conclusion
    exit_code: int
    errors: tuple[Error, ...]


def withholds(failure: Failure) -> bool:
    """Whether the operator would be told more than a program is."""
    if failure.exit_code is not None:
        return False
    return failure.message != failure.public or bool(failure.traceback and not failure.public)


def error(failure: Failure, reproduce: str | None = None) -> Error:
    return Error(
        sentence=failure.sentence,
        kind=failure.kind,
        exit_code=failure.exit_code,
        message=failure.public,
        locations=failure.locations,
        causes=tuple(InnerError(kind=c.kind, locations=c.locations) for c in failure.causes),
        withheld=WITHHELD if withholds(failure) else None,
        reproduce=failure.reproduce or reproduce,
        unexpected=failure.unexpected,
    )


def refusal_reply(failure: Failure, reproduce: str | None = None) -> Refused:
    """`reproduce` is the command that makes the same request as a person."""
    code = BUG if failure.unexpected else REFUSED
    errors = (error(failure, reproduce if withholds(failure) else None),)
    return Refused(verdict=CONCLUSIONS[code], exit_code=code, errors=errors)
