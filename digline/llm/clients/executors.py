"""Makes the work that a step sends to a thread pool, or starts as a task, that step's own."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from digline.llm.replay.background import IN_EXECUTOR
from digline.llm.replay.step import CURRENT, current_step
from digline.transport.watching import IF_LIVE, REPLAYING, SENDING, TO_APPLICATION

#: Only digline's own variables travel, so the application behaves as it does without digline.
_CARRIED: tuple[ContextVar[Any], ...] = (CURRENT, REPLAYING, IF_LIVE, TO_APPLICATION, SENDING)


def carry_step(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, made to run as part of the caller's step on whichever thread calls it."""
    step = current_step()
    if step is None:
        return function
    values = [variable.get() for variable in _CARRIED]
    code = getattr(function, "__code__", None) or type(function)
    work = None if SENDING.get() else step.background.add_function(code)

    def run_in_step(*args: Any, **kwargs: Any) -> Any:
        tokens = [variable.set(value) for variable, value in zip(_CARRIED, values, strict=True)]
        outer, IN_EXECUTOR.work = IN_EXECUTOR.work, work
        try:
            return function(*args, **kwargs)
        finally:
            IN_EXECUTOR.work = outer
            for token in tokens:
                token.var.reset(token)
            if work:
                step.background.end(work)

    return run_in_step


def wrap_thread_pool(module: Any) -> None:
    submit = module.ThreadPoolExecutor.submit

    @functools.wraps(submit)
    def submit_in_step(pool: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        # A pool of interpreters is a subclass, and has to pickle its functions.
        if not any(kind.__name__ == "InterpreterPoolExecutor" for kind in type(pool).__mro__):
            function = carry_step(function)
        return submit(pool, function, *args, **kwargs)

    module.ThreadPoolExecutor.submit = submit_in_step


def wrap_event_loop(module: Any) -> None:
    create_task = module.BaseEventLoop.create_task

    @functools.wraps(create_task)
    def create_task_in_step(loop: Any, coro: Any, **options: Any) -> Any:
        task = create_task(loop, coro, **options)
        # The tasks in which a client connects are not the application's.
        if (step := current_step()) and not SENDING.get():
            step.background.add_task(task, getattr(coro, "cr_code", None) or type(coro))
        return task

    module.BaseEventLoop.create_task = create_task_in_step
