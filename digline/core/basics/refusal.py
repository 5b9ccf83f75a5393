"""Refusals, and the one function that decides who wrote an exception's text."""

from __future__ import annotations

import traceback
from collections import deque
from collections.abc import Iterable

from msgspec import Struct, structs

from digline.core.basics.frames import (
    OURS,
    RUNNERS,
    Frame,
    foreign,
    frames_of,
    is_library,
    missing_import,
    module_of,
    package_of,
    places_of,
    raised_inside,
)

_LONGEST_TEXT = 20_000
_MOST_CAUSES = 5


class Cause(Struct, frozen=True, omit_defaults=True):
    """An exception behind another, or inside an exception group: its class and its place."""

    kind: str
    locations: tuple[str, ...] = ()


class Failure(Struct, frozen=True, omit_defaults=True):
    """What went wrong, as a value that can be stored and sent between processes.

    `message` and `traceback` may quote case data, and are for the operator. `public` is the part
    of `message` that digline wrote. `unexpected` marks a bug in digline.
    """

    sentence: str
    kind: str | None = None
    exit_code: int | None = None
    locations: tuple[str, ...] = ()
    reproduce: str | None = None
    public: str | None = None
    message: str | None = None
    traceback: str | None = None
    unexpected: bool = False
    causes: tuple[Cause, ...] = ()

    @property
    def headline(self) -> str:
        """The sentence with the whole message, for the operator."""
        unsaid = self.public is None and self.kind and self.kind not in self.sentence
        return _joined(self.sentence, self.kind if unsaid else None, self.message) or ""

    def __str__(self) -> str:
        places = [self.traceback] if self.traceback else [f"  at {at}" for at in self.locations]
        again = [f"  to see it again: {self.reproduce}"] if self.reproduce else []
        return "\n".join([self.headline, *places, *again])


class SettingPhrase(str):
    """How a sentence names a setting, as in "the threshold of contains", with the setting's key."""

    key: str

    def __new__(cls, phrase: str, key: str) -> SettingPhrase:
        made = super().__new__(cls, phrase)
        made.key = key
        return made


class RefusedError(Exception):
    """digline declines to go on, and says why.

    :param sentence: Quotes names, never a value and never an exception's text.
    :param cause: The exception behind it. Its text keeps its author.
    :param private: Detail that quotes data, shown to the operator alone.
    :param loading: `cause` came from importing code, so a missing module may be named.
    :param key: The setting that is wrong, by which a data file finds its line.
    :param owner: The check or the target that has that setting, when a suite refuses it.
    """

    def __init__(
        self,
        sentence: str,
        *,
        cause: BaseException | None = None,
        private: str | None = None,
        locations: Iterable[str] = (),
        reproduce: str | None = None,
        loading: bool = False,
        key: str | None = None,
        owner: object = None,
    ) -> None:
        super().__init__(sentence)
        self.key = key.key if isinstance(key, SettingPhrase) else key
        self.owner = owner
        base = Failure(sentence) if cause is None else describe(cause, sentence, loading=loading)
        self.failure = structs.replace(
            base,
            message=_joined(base.message, private),
            locations=(*locations, *base.locations),
            reproduce=reproduce or base.reproduce,
        )
        self.sentence = self.failure.sentence
        self.kind = self.failure.kind
        self.exit_code = self.failure.exit_code
        self.locations = self.failure.locations
        self.reproduce = self.failure.reproduce
        self.message = self.failure.message

    def __str__(self) -> str:
        return str(self.failure)


class UsageError(RefusedError):
    """A suite, a file or a command is written wrongly."""


class StopSuite(RefusedError):
    """No later call can succeed either, as with a refused key, so the suite makes no more."""


def is_ours(exc: BaseException) -> bool:
    """Whether digline wrote this exception's text: a refusal, raised in its own code."""
    return isinstance(exc, RefusedError) and raised_in(exc).partition(".")[0] in OURS


def raised_in(exc: BaseException) -> str:
    """The module of the innermost frame, and "" for an exception that was never raised."""
    frames = frames_of(exc)
    return module_of(frames[-1][0]) if frames else ""


def describe(exc: BaseException, sentence: str | None = None, *, loading: bool = False) -> Failure:
    """Turn a caught exception into a Failure.

    :param sentence: What digline was doing, when it knows that it called code that may raise.
    :param loading: The exception came from importing code.
    """
    frames = frames_of(exc)
    kind = type(exc).__name__
    places = places_of(foreign(frames))
    if isinstance(exc, RefusedError) and is_ours(exc):
        callers = places_of([(f, line) for f, line in foreign(frames) if not is_library(f)])
        own = structs.replace(exc.failure, locations=exc.failure.locations or callers)
        if sentence is None:
            return own
        return structs.replace(
            own,
            sentence=sentence,
            kind=own.kind or kind,
            public=_joined(own.sentence, own.public),
            message=own.headline,
        )
    if sentence is None and raised_inside(frames):
        return Failure(
            "digline itself failed; please report this as a bug",
            kind=kind,
            locations=places_of(frames[-3:]),
            message=_text(exc),
            traceback="".join(traceback.format_exception(exc)).rstrip(),
            unexpected=True,
        )
    sentence = sentence or f"{kind} was raised" + (" while loading" if loading else "")
    if loading and isinstance(exc, SyntaxError) and str(exc.filename).endswith(".py"):
        sentence += f" (the code does not parse at line {exc.lineno}, column {exc.offset})"
        places = (*places, f"{exc.filename}:{exc.lineno}")
    if frames and not places and package_of(frames[-1][0]) in OURS:
        places = places_of(frames[-1:])
    code = exc.code if isinstance(exc, SystemExit) and type(exc.code) is int else None
    return Failure(
        sentence,
        kind=kind,
        exit_code=code,
        locations=places,
        public=missing_import(exc, _text(exc) or "") if loading else None,
        message=_text(exc) if code is None else f"exit code {code}",
        traceback=_user_traceback(exc, frames),
        causes=_causes(exc),
    )


def os_refusal(action: str, path: object, exc: OSError) -> RefusedError:
    """The refusal for a file that digline itself could not read or write."""
    return RefusedError(f"cannot {action} {path}: {exc.strerror or type(exc).__name__}")


def _joined(*parts: str | None) -> str | None:
    return ": ".join(part for part in parts if part) or None


def _causes(exc: BaseException) -> tuple[Cause, ...]:
    """What a traceback would show behind `exc`, the nearest first and each kind and place once."""
    causes: dict[Cause, None] = {}
    seen, waiting = {id(exc)}, deque(_behind(exc))
    while waiting and len(causes) < _MOST_CAUSES:
        inner = waiting.popleft()
        if id(inner) not in seen:
            seen.add(id(inner))
            waiting += _behind(inner)
            places = places_of(foreign(frames_of(inner)))
            if not isinstance(inner, BaseExceptionGroup):
                causes[Cause(type(inner).__name__, places)] = None
    return tuple(causes)


def _behind(exc: BaseException) -> list[BaseException]:
    members = exc.exceptions if isinstance(exc, BaseExceptionGroup) else ()
    earlier = exc.__cause__ if exc.__suppress_context__ else exc.__context__
    return [*members] if earlier is None else [*members, earlier]


def _text(exc: BaseException) -> str | None:
    try:
        return str(exc)[:_LONGEST_TEXT] or None
    except Exception:
        return None


def _user_traceback(exc: BaseException, frames: list[Frame]) -> str:
    whole = traceback.TracebackException.from_exception(exc)
    hidden = {f.f_code.co_filename for f, _ in frames if package_of(f) in OURS | RUNNERS}
    whole.stack[:] = [entry for entry in whole.stack if entry.filename not in hidden]
    text = "".join(whole.format()).rstrip()
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]}\n...\n{text[-half:]}"
