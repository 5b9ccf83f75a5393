"""The one policy for calls that fail: what is tried again, and what stops the suite."""

from __future__ import annotations

import email.utils
import itertools
import math
import random
import re
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from digline.calls.connection import one_request
from digline.calls.deadline import seconds_left
from digline.calls.secrets import Secrets
from digline.core.refusal import RefusedError, StopSuite
from digline.core.response import Usage
from digline.core.words import counted

ATTEMPTS = 4
ATTEMPTS_WHEN_LIMITED = 6
FIRST_WAIT = 0.25
DEFAULT_TIMEOUT = 120.0

_SPENT = re.compile(rb"insufficient_quota|billing_(hard_limit|error|not_active)|credit balance is")
_jitter = random.Random()  # the global generator is the user's, and may be seeded


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Rejected(RefusedError):
    """The server understood the request, and will not serve it in this form."""


class Unusable(RefusedError):
    """A model replied, and the reply cannot be used. It may have been paid for all the same."""

    cost_usd: float | None = None
    usage: Usage | None = None


def time_allowed(timeout: float | None) -> float:
    """Seconds for a call. It ends just before the engine's deadline, to give the real cause."""
    left = seconds_left(math.inf)
    if left == math.inf:
        return timeout or DEFAULT_TIMEOUT
    return max(0.001, min(timeout or math.inf, left - min(0.1, left / 10), 1e6))


def with_retries(
    send: Callable[[float], Reply], who: str, secrets: Secrets, timeout: float | None
) -> tuple[bytes, float]:
    """The body of a 2xx reply, and the milliseconds that the attempt which got it took.

    :param send: Makes one attempt within so many seconds, or raises TimeoutError or
        ConnectionError. A time-out is final, since the server may be billing for that attempt.
    """
    allowed = time_allowed(timeout)
    deadline = time.monotonic() + allowed
    for attempt in itertools.count(1):
        started = time.monotonic()
        wait = FIRST_WAIT * 2 ** (attempt - 1) * _jitter.uniform(0.75, 1)
        most = ATTEMPTS
        try:
            with one_request(max(0.001, deadline - started)) as seconds:
                reply = send(seconds)
        except TimeoutError:
            raise RefusedError(f"{who} timed out after {allowed:.3g} s") from None
        except ConnectionError as exc:
            problem, said = f"the connection to {who} failed", secrets.excerpt(str(exc))
        else:
            if 200 <= reply.status < 300:
                return reply.body, round((time.monotonic() - started) * 1000, 3)
            problem, said = f"{who} answered HTTP {reply.status}", secrets.excerpt(reply.body)
            _refuse_if_final(reply, problem, said, secrets.has_key)
            wait = max(wait, _retry_after(reply.headers))
            most = ATTEMPTS_WHEN_LIMITED if reply.status == 429 else ATTEMPTS
        if attempt >= most or time.monotonic() + wait >= deadline:
            break
        time.sleep(wait)
    late = "" if attempt >= most else f", and a wait of {wait:.3g} s would pass the time-out"
    raise RefusedError(f"{problem} after {counted(attempt, 'attempt')}{late}", private=said)


def _refuse_if_final(reply: Reply, problem: str, said: str | None, has_key: bool) -> None:
    status = reply.status
    if status == 402 or (status in (400, 403, 429) and _SPENT.search(reply.body)):
        raise StopSuite(f"{problem}, so its quota is spent", private=said)
    if status == 401 or (status == 403 and has_key):  # with no key, a 403 is about this case
        raise StopSuite(f"{problem}, so it refuses the key", private=said)
    if status in (400, 422):
        raise Rejected(problem, private=said)
    if status not in (408, 429) and status < 500:
        moved = ", and redirects are not followed" if status < 400 else ""
        raise RefusedError(problem + moved, private=said)


def _retry_after(headers: Mapping[str, str]) -> float:
    """The wait that the server asks for: in seconds, as a date, or in OpenAI's milliseconds."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text := headers.get(name, "").strip()):
            return float(text) * unit
    try:
        date = email.utils.parsedate_tz(text)
        return email.utils.mktime_tz(date) - time.time() if date else 0
    except (ValueError, OverflowError):
        return 0
