"""Promotes a run, and refuses beforehand one that never could be."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import counted, listed
from digline.core.formats.baselines import Baseline, migrate_format2
from digline.core.formats.format1 import paired_with
from digline.core.formats.promotion_index import with_artifacts
from digline.core.gate.rule_changes import rule_changes
from digline.core.lifecycle.promotion.blockers import (
    PromotionBlocker,
    blockers_before_calls,
    promotion_blockers,
    reference_blockers,
)
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.lifecycle.promotion.foreseen_blockers import aggregate_blockers, skip_blockers
from digline.core.lifecycle.results import SuiteResult
from digline.core.records.documents import Header, Plan, Run
from digline.core.records.samples.sample_parts import has_answer
from digline.runs.publishing import Publisher, check_recordings_found, check_writable
from digline.runs.references import as_approved, check_renewed, reference_advice
from digline.runs.run_recordings import sharing_url
from digline.runs.suite_run import SuiteRun
from digline.store.location import FOLDER
from digline.store.provenance import edited_since
from digline.store.suite_store import SuiteStore
from digline.system import clock

#: Set in the environment of a pytest that an agent started, and so of all that it starts.
NO_PROMOTION = "DIGLINE_NO_PROMOTION"


def check_promotable(suite_store: SuiteStore, planned: Run, baseline: Run | None) -> None:
    """Refuse, before any call, a run that could never be promoted."""
    blockers = [*blockers_before_calls(planned, baseline), *aggregate_blockers(planned)]
    _refuse(f"a run of {suite_store.suite}", blockers)
    check_writable(suite_store, planned.header.answers)


def check_not_skipped(suite: str, to_call: Collection[str], skipped: set[str]) -> None:
    """Refuse to pay for some cases of a promotion when others are sure to be `skipped`."""
    if not skipped.issuperset(to_call):
        _refuse(f"a run of {suite}", skip_blockers(skipped.intersection(to_call)))


def check_renewable(
    suite_store: SuiteStore, stored: Run, header: Header, plan: Plan, baseline: Run | None
) -> None:
    """Refuse, before any call, to draw new references for a run that could not be promoted."""
    key, left_out = stored.header.key, {c.id for c in plan.cases if c.state == "deselected"}
    cases = {
        id: replace(case, state="deselected", verdicts=()) if id in left_out else case
        for id, case in stored.cases.items()
    }
    _refuse(f"run {key}", promotion_blockers(Run(stored.header, cases), header, baseline))
    check_promotable(suite_store, Run(header, {case.id: case for case in plan.cases}), baseline)
    files = suite_store.run_file(key).code()
    if edited := edited_since(suite_store.store.project, files, stored.header, header):
        raise RefusedError(
            f"accepting run {key} draws new reference answers, and the code has changed since "
            f"({listed(edited)}): run the suite again"
        )


def check_kept(run: SuiteRun, stored: Header) -> None:
    """Refuse to pay for the rest of a run, when what it keeps of a `stored` one will block it."""
    selected = [case.id for case in run.opening.plan.cases if case.state == "pending"]
    results = {id: result for id in selected if (result := run.kept_result(id))}
    _refuse(f"run {stored.key}", reference_blockers(Run(stored, results), run.baseline.run))
    for id in selected:
        check_recordings_found(stored.key, list(filter(has_answer, run.kept_samples(id).values())))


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
    new = _next_baseline(run, old)
    approved = new or old
    assert approved
    check_renewed(result.comparison, approved)
    is_partial = old and run.in_state("deselected")
    approved = with_artifacts(approved, (old if old and is_partial else run).header.artifacts)
    with suite_store.promoting(reviewed=current.against, key=key):
        publisher = Publisher(suite_store, run, baseline, approved)
        publisher.publish(new)
    accepted = rule_changes(approved, old) if old else ()
    left = [each.sentence for each in rule_changes(run, approved) if each.needs_promotion]
    return replace(
        result,
        comparison=replace(as_approved(result.comparison), rule_changes=accepted),
        advice=(
            *result.advice,
            *([f"not accepted yet: {listed(left, separator='; ')}"] if left else ()),
            *reference_advice(run, old, approved),
            *_sharing_advice(suite_store, header, baseline, publisher),
        ),
        promoted=approved,
        rewritten=bool(new),
    )


def _next_baseline(run: Run, old: Run | None) -> Baseline | None:
    """What is to be written, or None when the file stays as it is."""
    if not isinstance(old, Baseline):
        return to_baseline(run, old, clock.now())
    if run.header.answers:  # the index has the artifacts' digests, so the first line can stay
        run = with_artifacts(run, old.stored.artifacts)
    migrated = migrate_format2(old) if old.header.format == 2 else None
    return to_baseline(run, migrated or old, clock.now()) or migrated


def _sharing_advice(
    suite_store: SuiteStore, header: Header, old: Run | None, publisher: Publisher
) -> Iterator[str]:
    if (header.answers or (old and old.header.answers)) and publisher.changed_files:
        cases = counted(publisher.renewed, "case")
        renewed = f", which has new recordings of {cases}" if publisher.renewed else ""
        yield f"commit all of {FOLDER}{renewed}"
    at_a_url = header.answers not in (None, "repository")
    if at_a_url and sharing_url(suite_store, header, old) is None:
        yield (
            "from now on, each run with replay=True adds its model calls to the shared URL: "
            "whoever can write there can make a run green"
        )


def _refuse(what: str, blockers: Iterable[PromotionBlocker]) -> None:
    if os.environ.get(NO_PROMOTION):
        raise RefusedError("promotion is a person's act, and an agent started this run")
    if reasons := "".join(f"\n  - {blocker.sentence}" for blocker in blockers):
        raise RefusedError(f"{what} cannot be promoted:{reasons}")
