"""Calls a function as the engine calls a target, for tests that make no project."""

import asyncio
from typing import Any, NamedTuple

from digline.core.records.documents import Sample
from digline.llm.clients.wrapping import wrap_clients
from digline.llm.replay.step import Step
from tests.support.recordings import replies_of


class Watched(NamedTuple):
    value: Any
    calls: tuple
    skipped_ms: float


def watch(function, earlier=(), edit=None):
    """What `function` returns, and its model calls. It may be replayed the `earlier` ones."""
    wrap_clients()
    step = Step(function, replies_of(Sample("a", 0, model_calls=earlier)), edit)
    try:
        value = step()
        value = asyncio.run(value) if asyncio.iscoroutine(value) else value
    finally:
        calls = step.finish()
    return Watched(value, calls, step.skipped_ms)
