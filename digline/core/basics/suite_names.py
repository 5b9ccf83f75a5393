"""What a person or an agent means by a suite's name."""

from __future__ import annotations

import re


def answers_to(asked: str | None, tenant: str, suite: str) -> bool:
    """`asked` may begin with "tenant/". With no [variant] it means all, and None means any."""
    own = suite, suite.partition("[")[0]
    return asked is None or asked in (*own, *(f"{tenant}/{name}" for name in own))


def item_name(suite: str) -> str:
    """What stands for a TOML suite in a node id, which cannot hold every character."""
    return re.sub(r"[:\[\]]", "_", suite)
