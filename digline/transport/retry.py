"""The one policy for calls that fail: what is tried again, and what stops the suite."""

from __future__ import annotations

import email.utils
import itertools
import math
import random
import re
import time
from collections.abc import Callable, Mapping

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import counted
from digline.transport.connection import one_request
from digline.transport.deadline import seconds_left
from digline.transport.faults import Lost as Lost
from digline.transport.faults import ServerReply, refuse_if_final
from digline.transport.faults import Unusable as Unusable
from digline.transport.secrets import Secrets

ATTEMPTS = 4
FIRST_WAIT = 0.25
DEFAULT_TIMEOUT = 120.0

#: The wait doubles this many times, to 8 s, so that the end of a rate limit is not missed by much.
_MOST_DOUBLINGS = 5
_BUSY = (429, 529)
_jitter = random.Random()  # the global generator is the user's, and may be seeded


def time_allowed(timeout: float | None) -> float:
    """Seconds for a call. It ends just before the engine's deadline, to give the real cause."""
    left = seconds_left(math.inf)
    if left == math.inf:
        return timeout or DEFAULT_TIMEOUT
    return max(0.001, min(timeout or math.inf, left - min(0.1, left / 10), 1e6))


def with_retries(
    send: Callable[[float], ServerReply], who: str, secrets: Secrets, timeout: float | None
) -> tuple[ServerReply, float]:
    """A 2xx reply, and the milliseconds that the attempt which got it took.

    A busy server is tried until the deadline, and one that fails `ATTEMPTS` times.

    :param send: Makes one attempt within so many seconds, or raises TimeoutError or
        ConnectionError. A time-out is final, since the server may be billing for that attempt.
    """
    allowed = time_allowed(timeout)
    deadline = time.monotonic() + allowed
    failures = 0
    for attempt in itertools.count(1):
        started = time.monotonic()
        wait = FIRST_WAIT * 2 ** min(attempt - 1, _MOST_DOUBLINGS) * _jitter.uniform(0.75, 1)
        try:
            with one_request(max(0.001, deadline - started)) as seconds:
                reply = send(seconds)
        except TimeoutError:
            if attempt > 1 and deadline - started < allowed / 2:
                break  # the attempts before it had used up its time
            raise RefusedError(f"{who} timed out after {allowed:.3g} s") from None
        except ConnectionError as exc:
            problem, said = f"the connection to {who} failed", secrets.excerpt(str(exc))
            failures += 1
        else:
            if 200 <= reply.status < 300:
                return reply, round((time.monotonic() - started) * 1000, 3)
            problem, said = f"{who} answered HTTP {reply.status}", secrets.excerpt(reply.body)
            refuse_if_final(reply, problem, said, secrets.has_key)
            wait = max(wait, _retry_after(reply.headers))
            if reply.status not in _BUSY:
                failures += 1
        if failures >= ATTEMPTS or time.monotonic() + wait >= deadline:
            break
        time.sleep(wait)
    late = "" if failures >= ATTEMPTS else f", and a wait of {wait:.3g} s would pass the time-out"
    raise Lost(f"{problem} after {counted(attempt, 'attempt')}{late}", private=said)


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
