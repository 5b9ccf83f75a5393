"""Writes a promotion: first the answers that it shares, and then the baseline."""

from __future__ import annotations

import os
from collections.abc import Sequence

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import listed
from digline.core.formats.format1 import paired_with
from digline.core.gate.rule_changes import rule_changes
from digline.core.lifecycle.entries import to_baseline
from digline.core.lifecycle.promotion import (
    PromotionBlocker,
    blockers_before_calls,
    promotion_blockers,
)
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Run
from digline.store.case_data.answer_backends import RepositoryBackend, UrlBackend, backend_of
from digline.store.case_data.approved_answers import digests_of, share
from digline.store.suite_store import SuiteStore
from digline.system import clock

#: Set in the environment of a pytest that an agent started, and so of all that it starts.
NO_PROMOTION = "DIGLINE_NO_PROMOTION"


def check_promotable(suite_store: SuiteStore, planned: Run, baseline: Run | None) -> None:
    """Refuse, before any call, a run that could never be promoted."""
    _refuse(f"a run of {suite_store.suite}", blockers_before_calls(planned, baseline))
    if isinstance(place := backend_of(suite_store, planned.header.answers), UrlBackend):
        place.preflight()


def promote(
    suite_store: SuiteStore, result: SuiteResult, planned: Run, baseline: Run | None
) -> SuiteResult:
    """`result`, promoted. `planned` is the suite as it is now, and `baseline` what was reviewed."""
    current, key = planned.header, result.run.header.key
    run = paired_with(planned, result.run)
    header = replace(
        run.header,
        source=current.source,
        function=current.function,
        answers=current.answers if run.header.recorded else None,
        changed_only=run.header.changed_only or current.changed_only,
    )
    run = Run(header, run.cases)
    _refuse(f"run {key}", promotion_blockers(run, current, baseline))
    old = baseline and paired_with(run, baseline)
    place, file = backend_of(suite_store, header.answers), suite_store.run_file(key)
    new = to_baseline(run, old, clock.now(), digests_of(run, file) if place else None)
    approved = new or old
    assert approved
    with suite_store.promoting(reviewed=current.against, key=key):
        if place:
            share(place, (approved.cases[case.id] for case in run.in_state("judged")), file)
        if new:
            suite_store.write_baseline(new)
            shared = [case for case in new.cases.values() if case.answers_digest]
            RepositoryBackend(suite_store).keep_only(
                shared if header.answers == "repository" else ()
            )
    accepted = rule_changes(approved, old) if old else ()
    left = [each.sentence for each in rule_changes(run, approved) if each.needs_promotion]
    return replace(
        result,
        comparison=replace(result.comparison, rule_changes=accepted),
        advice=(f"not accepted yet: {listed(left, separator='; ')}",) if left else (),
        promoted=approved,
        rewritten=bool(new),
    )


def _refuse(what: str, blockers: Sequence[PromotionBlocker]) -> None:
    if os.environ.get(NO_PROMOTION):
        raise RefusedError("promotion is a person's act, and an agent started this run")
    if blockers:
        reasons = "".join(f"\n  - {blocker.sentence}" for blocker in blockers)
        raise RefusedError(f"{what} cannot be promoted:{reasons}")
