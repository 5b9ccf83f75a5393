"""The commands that close a summary. Each can be pasted where the person is."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from digline.core.basics.refusal import RefusedError
from digline.core.gate.suite import GOT_WORSE, NOT_JUDGED, Comparison, is_fixed
from digline.core.lifecycle.headline import headline_of, real_gains
from digline.core.lifecycle.modes import run_to_resume
from digline.core.lifecycle.promotion.blockers import promotion_blockers, reference_blockers
from digline.core.lifecycle.promotion.renewal import (
    cases_to_renew,
    find_blind_judge,
    was_stopped_by_blind_judge,
)
from digline.core.lifecycle.results import SuiteResult
from digline.store.suite_store import Store
from digline.system.shell import command_line, quoted
from digline.wire.advice.ci_runs import keeping_advice, run_to_promote
from digline.wire.advice.deepening import TO_SETTLE, settling_command
from digline.wire.advice.pytest_commands import cases_command, suite_file, typed_path
from digline.wire.advice.renewing import renewal_price

_MOST_NAMED = 10


def next_steps(result: SuiteResult, here: Path) -> Iterator[str]:
    """What to type now, with the most likely step last. A green suite may have none."""
    run, comparison, header = result.run, result.comparison, result.run.header
    pytest = f"pytest {quoted(suite_file(result, here))}"
    if command := settling_command(result, here):
        yield f"{TO_SETTLE}: {command}"
    if _has_edits_to_blame(result):
        yield f"to find the edit that did it: {_command_on_run(result, here, 'blame')}"
    shard = f" --digline-shard={header.shard[0]}/{header.shard[1]}" if header.shard else ""
    resume = f"{pytest}{shard} --digline-resume"
    unconfirmed = "unconfirmed" in comparison.counts and comparison.exit_code == NOT_JUDGED
    errored = any(case.errored for case in run.cases.values())
    if header.running:
        yield f"run {header.key} is running; details so far: {show_command(result, here)}"
    elif result.stale:
        if header.recorded and _would_be_resumed(result):
            yield f"if only checks or expected values changed, keep its answers: {resume}"
        yield f"run {header.key} is out of date: {pytest} -m digline"
    elif was_stopped_by_blind_judge(header):
        return  # the finding has said what to do, and no command helps before that
    elif (run.in_state("pending") or errored or unconfirmed) and _would_be_resumed(result):
        if errored:
            yield f"if the application needs mending, run it anew after that: {pytest} -m digline"
        yield f"{_why_finish(comparison)}finish run {header.key}: {resume}"
    elif blind := find_blind_judge(run, result.baseline):
        if not result.refusal:
            yield f"this run cannot be promoted: {blind}"
    elif "unreferenced" in comparison.counts and (
        blocker := next(reference_blockers(run, result.baseline), None)
    ):
        if not result.refusal:
            yield blocker.sentence
    else:
        keeping = keeping_advice(result, here)
        # Where answers are shared, that advice is the very promotion that would be offered.
        offered = keeping and header.answers and comparison.baseline and not real_gains(comparison)
        has_news = comparison.exit_code or _gained(comparison)
        if has_news and not (offered or promotion_blockers(run)):
            yield from _promotions(result, pytest, here)
        elif keeping:
            yield keeping


def _why_finish(comparison: Comparison) -> str:
    """More calls cannot make a red run green, and it cannot be resumed once the code is fixed."""
    if comparison.exit_code != GOT_WORSE:
        return ""
    or_approve = "" if comparison.run.quick else " or to approve it,"
    return f"it is red already; to see the rest before you fix it,{or_approve} "


def _would_be_resumed(result: SuiteResult) -> bool:
    """Whether this is the run that --digline-resume takes up, and not one that came after it."""
    suite_store, header = Store.holding(result), result.run.header
    assert suite_store
    with contextlib.suppress(RefusedError):
        run = run_to_resume(map(suite_store.run, suite_store.run_keys()), header.shard)
        return run is not None and run.header.key == header.key
    return False


def show_command(result: SuiteResult, here: Path) -> str:
    return _command_on_run(result, here, "show")


def _has_edits_to_blame(result: SuiteResult) -> bool:
    """With one edit the diff has said it all, and a run in CI is not on the reader's machine."""
    fell = () if result.ci or result.stale else headline_of(result.comparison).fell
    changes = filter(None, (result.run.cases[id].call_change for id in fell))
    return any(len(change.differences) > 1 for change in changes)


def _command_on_run(result: SuiteResult, here: Path, name: str) -> str:
    """The suite is named in full where its bare name could mean another."""
    suite_store, header = Store.holding(result), result.run.header
    assert suite_store
    store = suite_store.store
    elsewhere = [] if Store.near(here) == store else ["-C", typed_path(store.project, here)]
    shared = any(each.suite == header.suite and each != suite_store for each in store.suites())
    suite = f"{header.tenant}/{header.suite}" if shared else header.suite
    return command_line(["digline", *elsewhere, name, "--suite", suite, "--run", header.key])


def _promotions(result: SuiteResult, pytest: str, here: Path) -> Iterator[str]:
    comparison, header = result.comparison, result.run.header
    run, download = run_to_promote(result, here)
    renewing = cases_to_renew(comparison.cases)
    approve = "to approve this run" if renewing else "to approve this run at no cost"
    if renewing:
        yield renewal_price(result, renewing)
    if download:
        yield f"{approve}, first fetch it into your clone: {download}"
    elif result.ci:
        yield f"{approve}, download its file to the same place in your clone"
    flags = f"--digline-promote --digline-run={run}"
    rules_changed = comparison.baseline and comparison.baseline.rules != header.rules
    fixed = [case.result.id for case in real_gains(comparison, alone=True) if is_fixed(case)]
    if fixed and not rules_changed:
        yield f"accept what was fixed: {cases_command(result, fixed[:_MOST_NAMED], here)} {flags}"
    # A stored run may hold more cases than were selected now, and those were not shown.
    if header.summary and header.summary.counts.get("deselected") != comparison.counts.get(
        "deselected"
    ):
        pytest = cases_command(result, (case.id for case in result.run.in_state("judged")), here)
    question = "intended?" if comparison.exit_code and comparison.baseline else "approve it:"
    yield f"{question} {pytest} {flags}"


def _gained(comparison: Comparison) -> bool:
    if comparison.baseline is None or comparison.baseline.source != comparison.run.source:
        return True
    if comparison.other_model or _is_deeper(comparison):
        return True
    is_new = comparison.counts.keys() & {"new", "unreferenced"}
    return bool(comparison.rule_changes or is_new or real_gains(comparison))


def _is_deeper(comparison: Comparison) -> bool:
    """Whether the run was asked for more samples, and has more than the baseline."""
    stored = (each.stored or each for case in comparison.cases for each in case.changes)
    return bool(comparison.run.depth) and any(
        each.before and len(each.after.scores) > len(each.before.scores) for each in stored
    )
