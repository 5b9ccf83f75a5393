"""Reads secrets from the environment, and keeps them out of what is stored or shown."""

from __future__ import annotations

import base64
import contextlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar, cast
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from msgspec import Struct, structs

from digline.core.basics.refusal import UsageError

Value = TypeVar("Value")

HIDDEN = "[secret]"

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_CREDENTIAL = re.compile("auth|key|token|secret|pass|cookie|session|sig|credential", re.I)
_ORIGIN = re.compile(r"https?://[^/?#@]+/?")
_SHORTEST_IN_ANSWERS = 8
_SHORTEST_IN_ERRORS = 4
_LONGEST_EXCERPT = 500
#: What people set for a server that wants no key, and a word that answers have too.
_DUMMY_KEY = re.compile(r"anything|something|whatever|placeholder|not.?(needed|required)", re.I)
_WORD = re.compile(r"[^\W\d_]{1,15}")

#: The secrets that some answer has held in this process, as it spelled them.
_leaked: set[str] = set()


def is_placeholder(key: str) -> bool:
    """Whether `key` is a plain word, as people set for a server that wants none."""
    return bool(_DUMMY_KEY.fullmatch(key) or (_WORD.fullmatch(key) and _has_one_case(key)))


def _has_one_case(word: str) -> bool:
    return word.islower() or word.isupper() or word.istitle()


def has_variables(text: str, what: str) -> bool:
    if "${" in _VARIABLE.sub("", text):
        raise UsageError(f"{what} has a ${{ that is not of the form ${{NAME}}", key=what)
    return "${" in text


def variable_phrase(name: str) -> str:
    """A key that was pasted in place of its variable's name must not be printed."""
    return (
        f"the environment variable {name}"
        if name.isupper()
        else "a lower-case environment variable"
    )


def expand(text: str, what: str) -> str:
    """`text` with each `${NAME}` replaced by that environment variable."""

    def read(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise UsageError(
                f"{what} reads {variable_phrase(found[1])}, which is not set", key=what
            )
        return value

    return _VARIABLE.sub(read, text)


class Secrets:
    """What one request carries that a server might send back.

    An error loses every part of the URL and every header's value at once. An answer is judged as
    it came, and only then loses its credentials and its values from the environment.

    :param written: The settings as the user wrote them, before `expand`.
    """

    def __init__(self, url: str, headers: Mapping[str, str], written: Iterable[str] = ()) -> None:
        parts = urlsplit(url)
        names = [name for text in written for name in _VARIABLE.findall(text)]
        read = [os.environ.get(name, "").strip() for name in names]
        read = [value for value in read if not _ORIGIN.fullmatch(value)]
        sure = [value for value in read if not _WORD.fullmatch(value)]
        if parts.username or parts.password:
            login = [unquote(part or "") for part in (parts.username, parts.password)]
            sure += [login[1] or login[0], base64.b64encode(":".join(login).encode()).decode()]
        maybe = [url, parts.query, *(s for s in unquote(parts.path).split("/") if len(s) >= 8)]
        for name, value in [*headers.items(), *parse_qsl(parts.query)]:
            cookies = [pair.partition("=")[2] for pair in value.split(";")]
            pieces = [value, value.rpartition(" ")[2], *cookies]
            (sure if _CREDENTIAL.search(name) else maybe).extend(pieces)
        self.has_key = bool(sure or read)
        real = [secret for secret in sure if not _DUMMY_KEY.fullmatch(secret)]
        self._in_answers = _spellings(real, _SHORTEST_IN_ANSWERS)
        self._in_errors = _spellings(sure + read + maybe, _SHORTEST_IN_ERRORS)

    def noted(self, value: Value) -> Value:
        """`value`, which a server answered. From now on `masked` hides the secrets in it."""

        def note(text: str) -> str:
            _leaked.update([secret for secret in self._in_answers if secret in text])
            return text

        if self._in_answers:
            _each_text(value, note)
        return value

    def excerpt(self, said: bytes | str) -> str | None:
        """The start of what a server or a library said, for the operator."""
        text = said.decode("utf-8", "replace") if isinstance(said, bytes) else said
        text = _without(self._in_errors, text).strip()
        return text[:_LONGEST_EXCERPT] + "..." * (len(text) > _LONGEST_EXCERPT) or None


@contextlib.contextmanager
def masking(*secrets: str) -> Iterator[None]:
    """Have `mask_secrets` hide these too, for a time."""
    _leaked.update(secrets)
    try:
        yield
    finally:
        _leaked.difference_update(secrets)


def has_leaked() -> bool:
    """Whether any answer has held a secret, which is rare."""
    return bool(_leaked)


def mask_secrets(value: Value) -> Value:
    """`value`, which is plain data or a struct, without any secret that an answer has held."""
    if not _leaked:
        return value
    secrets = sorted(_leaked.copy(), key=len, reverse=True)
    return cast(Value, _each_text(value, partial(_without, secrets)))


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {_each_text(key, change): _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_each_text(item, change) for item in value]
        return items if isinstance(value, list) else tuple(items)
    if isinstance(value, Struct):
        return structs.replace(
            value, **{k: _each_text(v, change) for k, v in structs.asdict(value).items()}
        )
    return value


def _spellings(secrets: Iterable[str], shortest: int) -> list[str]:
    """Each secret as a URL or a JSON text would write it too, the longest first."""
    every = set()
    for secret in secrets:
        if len(secret) >= shortest:
            raw, escaped = secret.encode("utf-8", "replace"), json.dumps(secret)[1:-1]
            every |= {secret, escaped, escaped.replace("/", "\\/")}
            every |= {quote(raw), quote(raw, safe=""), quote_plus(raw)}
    return sorted(every, key=len, reverse=True)


def _without(secrets: list[str], text: str) -> str:
    for secret in secrets:
        text = text.replace(secret, HIDDEN)
    return text
