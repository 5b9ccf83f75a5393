"""Keyed digests, from which nobody without `DIGLINE_KEY` can guess what was digested.

A case makes its own default id, wherever it is written, so this one setting is read here and not
handed in. It is all that `core` takes from outside.
"""

from __future__ import annotations

import hmac
from collections.abc import Callable
from os import environ

from digline.core.basics.refusal import RefusedError, UsageError
from digline.core.records.documents import Header

VARIABLE = "DIGLINE_KEY"
_SHORTEST = 16


def keyed_digest(digest: str) -> str:
    """`digest` under the key, or as it is when none is set."""
    return keying()(digest)


def keying() -> Callable[[str], str]:
    """`keyed` for many digests, with the key read once."""
    if not (key := environ.get(VARIABLE, "").strip()):
        return str
    if len(key) < _SHORTEST:
        raise UsageError(
            f"{VARIABLE} can be guessed: make it {_SHORTEST} or more random characters"
        )
    secret = key.encode(errors="replace")
    return lambda digest: hmac.digest(secret, digest.encode(), "sha256").hex()[: len(digest)]


def key_check() -> str | None:
    """What a document records of the key, by which another one shows."""
    plain = "0" * 16
    return None if keyed_digest(plain) == plain else keyed_digest(plain)


def check_same_key(run: Header, other: Header) -> None:
    """Under another key no digest would pair, and every case would look edited."""
    if run.key_check == other.key_check:
        return
    what = f"the baseline of {other.suite}" if other.promoted_at else f"run {other.key}"
    if other.key_check is None:
        way = "unset it, or promote the whole suite to key the baseline"
        raise RefusedError(f"{what} was made with no {VARIABLE}, and this run with one: {way}")
    had = "another" if run.key_check else "none"
    raise RefusedError(f"{what} was made with a {VARIABLE}, and this run with {had}: set that key")
