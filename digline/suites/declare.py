"""The `@digline.suite` decorator."""

from __future__ import annotations

import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from digline.checks.aggregates import Aggregate
from digline.core.basics.refusal import UsageError
from digline.core.records.case import Case
from digline.core.records.documents import Disclosure
from digline.suites.simulated_user import with_user
from digline.suites.suite import Paths, Suite
from digline.targets.base import Target

Function = Callable[..., Any]


def suite(
    cases: Iterable[Case] | Paths,
    checks: Sequence[Any] = (),
    *,
    name: str | None = None,
    columns: Mapping[str, str] | None = None,
    user: Any = None,
    tenant: str = "default",
    environment: str = "local",
    samples: int = 1,
    false_alarm: float = 0.05,
    min_agreement: float | None = None,
    aggregates: Sequence[Aggregate] = (),
    suspended: Mapping[str, str] | None = None,
    artifacts: Paths = (),
    pinned: Paths = (),
    concurrency: int = 1,
    shared_fixtures: bool = False,
    timeout: float = 120,
    preflight: Callable[[], object] | None = None,
    record_responses: bool = True,
    disclosure: Disclosure | None = None,
    answers: str = "local",
    replay: bool = False,
    see_model_calls: bool = True,
    gateway: bool = False,
    volatile: Sequence[str] = (),
) -> Callable[[Function], Function]:
    """Make a suite of a function, sync or async, that takes `case` and any fixtures.

    The function is the target: it returns text, a JSON value or a `Response`. A target from
    `digline.targets` can stand in its place, when the suite has a `name`.

    :param cases: `Case`s, or paths to files of cases, relative to the suite's file.
    :param checks: Applied to every case: functions, or checks from `digline.checks`.
    :param name: Defaults to the function's name without `test_`.
    :param columns: The files' own names for fields, as in `{"expected": "Best Answer"}`.
    :param user: The simulated user of each case that has a goal and no user of its own.
    :param tenant: Whose data it is. Tenants never mix.
    :param environment: A label, shown when it differs from the baseline's.
    :param samples: How often each case is asked. Above 1, drops are tested against noise.
    :param false_alarm: The share of runs of an unchanged application that may then fail.
    :param min_agreement: The share of samples that must agree, or the verdict is an error.
    :param aggregates: Figures over all cases, such as `Recall`.
    :param suspended: Reasons for not running cases, by id.
    :param artifacts: Files under test, such as prompts. A change is reported.
    :param pinned: Artifacts whose change fails until it is promoted.
    :param concurrency: How many calls may be under way at once.
    :param shared_fixtures: Set up function-scoped fixtures once for the suite.
    :param timeout: Seconds allowed to each call of the target or of a check.
    :param preflight: Called once before the first case. If it raises, no case is called.
    :param record_responses: Whether the local run keeps inputs, answers and reasons.
    :param disclosure: Releases metadata or artifact text to agents.
    :param replay: Give a model call its recorded reply when its request has not changed.
    :param see_model_calls: Whether the requests to model APIs are noticed, and kept.
    :param volatile: Patterns, such as a date's, that do not count when requests are matched.
    :param gateway: Serve the model APIs on loopback, to see the calls of other processes.
    :param answers: Where a promotion shares the approved answers: "local" for nowhere,
        "repository", or an fsspec URL, which may hold `${NAME}`.
    """
    module = sys._getframe(1).f_globals
    folder = Path(module.get("__file__", "suite.py")).absolute().parent
    loaded = with_user(_cases(cases, folder, columns, has_user=user is not None), user)

    def decorate(target: Function) -> Function:
        if isinstance(target, Target) and name is None:
            raise UsageError("a suite of a ready-made target needs a name")
        default = getattr(target, "__name__", type(target).__name__)
        collected = declare(
            target,
            loaded,
            checks,
            name=(default.removeprefix("test_") or default) if name is None else name,
            folder=folder,
            tenant=tenant,
            environment=environment,
            samples=samples,
            false_alarm=false_alarm,
            min_agreement=min_agreement,
            aggregates=aggregates,
            suspended=suspended or {},
            artifacts=artifacts,
            pinned=pinned,
            concurrency=concurrency,
            shared_fixtures=shared_fixtures,
            timeout=timeout,
            preflight=preflight,
            record_responses=record_responses,
            disclosure=disclosure,
            replay=replay,
            see_model_calls=see_model_calls,
            gateway=gateway,
            volatile=volatile,
            answers=answers,
        )
        if isinstance(target, Target):  # or pytest may pass it over as an imported test
            collected.__module__ = module.get("__name__", "")
        return collected

    return decorate


def declare(
    given: Function, cases: Sequence[Case], checks: Sequence[Any], **settings: Any
) -> Function:
    """The function that pytest collects. It is sync, so that no async plugin takes it over."""
    ready = given if isinstance(given, Target) else None
    declared = Suite(cases, checks, target=ready, **settings)
    target = (lambda case: given(case)) if ready else given
    if not inspect.isroutine(target) or "case" not in inspect.signature(target).parameters:
        raise UsageError(
            f"the target of {declared.name} must be a function with a `case` parameter"
        )

    @functools.wraps(target)
    def collected(*args: Any, **kwargs: Any) -> Any:
        return target(*args, **kwargs)

    # `__test__` has pytest collect it under any name, so that a suite is never passed over.
    vars(collected).update(digline_suite=declared, __test__=True)
    return collected


def _cases(
    cases: object, folder: Path, columns: Mapping[str, str] | None, has_user: bool
) -> list[Case]:
    if isinstance(cases, str | os.PathLike):
        cases = [cases]
    if not isinstance(cases, Iterable):
        raise UsageError(
            "cases must be a list of digline.Case, or paths; write @digline.suite(...)"
        )
    loaded: list[Case] = []
    from_files = False
    for entry in cases:
        if not isinstance(entry, Case) and isinstance(entry, str | os.PathLike):
            from digline.suites.case_files.loading import read_file  # it loads every check

            loaded += read_file(folder / entry, columns, has_user=has_user)
            from_files = True
        else:
            loaded.append(entry)
    if columns and not from_files:
        raise UsageError("columns applies to files in cases: give it to digline.read_cases instead")
    return loaded
