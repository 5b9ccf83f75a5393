"""Opens the runs of a session, and refuses what cannot work before anything is paid for."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.refusal import UsageError
from digline.core.basics.words import counted, listed
from digline.core.gate.depth import check_depth
from digline.core.lifecycle import modes
from digline.core.lifecycle.modes import Mode, RunRequest
from digline.core.lifecycle.promotion.blockers import changed_cases
from digline.core.records.documents import FORMAT, Header, Plan, Run
from digline.core.records.keys import check_same_key, key_check
from digline.core.records.samples.references import REFERENCE
from digline.core.records.samples.sample_parts import has_answer
from digline.engine.budget import UNPRICED
from digline.engine.sample_parts import still_needed
from digline.runs.references import calls_to_renew, check_references
from digline.runs.resuming import mending_of
from digline.runs.suite_run import Opening, SuiteRun
from digline.store.provenance import git_state
from digline.store.recordings.importing import import_recordings
from digline.store.run_files.run_file import RunFile
from digline.store.suite_store import ReadBaseline, SuiteStore
from digline.suites.rubrics import rubrics_of
from digline.suites.suite import PlannedCase, Suite, calls_of
from digline.system import clock


class Selection(NamedTuple):
    """A suite, where it is declared, and the cases of it that were chosen. See `Header`."""

    suite: Suite
    suite_store: SuiteStore
    source: str
    function: str | None
    variant: str | None
    case_ids: Collection[str]
    variants: tuple[str, ...] = ()


def open_runs(selections: Sequence[Selection], request: RunRequest) -> list[SuiteRun | None]:
    """A run for each selection, and None for a suite that the request leaves out."""
    if (request.promote or request.key) and not selections:
        raise UsageError("no suite was selected, so there is no run to use or to promote")
    stored = [stored_run(each.suite_store, request) for each in selections]
    if request.mode is Mode.RESUMED:
        # The suites that its session finished are resumed too, so that their results count.
        session = modes.session_to_resume([run for run in stored if run])
        stored = [run if run and run.header.started_at == session else None for run in stored]
    git = cache(git_state)
    runs: list[SuiteRun | None] = []
    for selection, run in zip(selections, stored, strict=True):
        if run or request.mode is Mode.FRESH:
            state = git(selection.suite_store.store.project)
            runs.append(_open(selection, request, run, state))
        elif request.key == "latest":
            name = selection.suite_store.suite
            raise UsageError(f"suite {name} has no run on this machine: run it first")
        else:  # a key names one suite's run, and so selects that suite
            runs.append(None)
    if request.key and not any(runs):
        names = listed(each.suite_store.suite for each in selections)
        raise UsageError(f"there is no run {request.key} of {names}: `digline list` shows the keys")
    if request.mode is Mode.RESUMED and not any(run and run.writes for run in runs):
        raise UsageError("there is no unfinished run to resume")
    return runs


def stored_run(suite_store: SuiteStore, request: RunRequest) -> Run | None:
    """The run of this suite that the request means, if it has one."""
    if request.file:
        header = RunFile(Path(request.file)).header()
        if (header.tenant, header.suite) != (suite_store.tenant, suite_store.suite):
            return None
        suite_store.import_run(Path(request.file))
        import_recordings(suite_store, RunFile(Path(request.file)))
        return suite_store.run(header.key)
    runs = map(suite_store.run, suite_store.run_keys() if request.mode is not Mode.FRESH else ())
    if request.mode is Mode.RESUMED:
        return modes.run_to_resume(runs, request.shard)
    if request.mode is Mode.REJUDGED and request.key == "latest":
        return next((run for run in runs if not run.header.rejudged_from), None)
    return suite_store.run(request.key) if request.key and suite_store.find(request.key) else None


def _open(
    selection: Selection,
    request: RunRequest,
    stored: Run | None,
    git: tuple[str | None, str | None],
) -> SuiteRun:
    suite, suite_store = selection.suite, selection.suite_store
    read = suite_store.baseline(settling=request.promote)
    key = stored.header.key if stored else None
    header = Header(
        format=FORMAT,
        key=suite_store.store.new_key(),
        tenant=suite.tenant,
        suite=suite_store.suite,
        environment=values.name(request.environment or suite.environment, "--digline-env"),
        started_at=clock.now(),
        config_hash=suite.config_hash,
        former_hash=suite.former_hash,
        size=len(suite.planned),
        rules=suite.rules,
        source=selection.source,
        function=selection.function,
        variant=selection.variant,
        artifacts=suite.files,
        commit=git[0],
        changes=git[1],
        against=read.digest,
        quick=suite.samples > 1 and (stored.header.quick if stored else request.quick),
        depth=_depth(suite, request, stored),
        rejudged_from=key if request.mode is Mode.REJUDGED else None,
        shard=request.shard,
        recorded=suite.record_responses,
        replay=suite.replay and not request.live,
        live=request.live and suite.see_model_calls,
        disclosure=suite.disclosure,
        note=request.note and values.name(request.note, "--digline-note"),
        answers=None if suite.answers == "local" else suite.answers,
        key_check=key_check(),
        changed_only=request.changed_only,
    )
    if stored:
        check_same_key(header, stored.header)
    if stored and request.mode is Mode.REJUDGED:
        if not stored.header.recorded:
            raise UsageError(f"run {key} kept no answers: it had record_responses off")
        suite_store.run_file(stored.header.key).check()
    mode, mending = request.mode, None
    if stored and mode is Mode.RESUMED:
        mending = mending_of(suite, suite_store, stored, header)
    if stored and mending:
        mode, header = Mode.MENDED, _continuing(stored.header, header)
    declared = Run(header, {id: each.blank for id, each in suite.planned.items()})
    baseline = baseline_for(header, read, promote=request.promote)
    chosen = set(selection.case_ids)
    if stored and request.mode is Mode.RESUMED:  # what the run left out is not missing from it
        chosen -= {case.id for case in stored.in_state("deselected")}
    if request.changed_only:
        chosen &= changed_cases(declared, baseline.run)
    cases = {
        id: case if id in chosen or case.state == "suspended" else replace(case, state="deselected")
        for id, case in declared.cases.items()
    }
    if request.promote and request.mode is not Mode.REUSED:
        from digline.runs.promoting import check_promotable

        check_promotable(suite_store, Run(header, cases), baseline.run)
    texts, rubrics = (suite.texts, rubrics_of(suite)) if suite.record_responses else ({}, {})
    plan = Plan(tuple(cases.values()), texts, rubrics, selection.variants)
    opening = Opening(header, plan, mode, key, request.promote, mending, records=suite.replay)
    run = SuiteRun(suite_store, opening, baseline)
    run = _with_references(suite, run) if suite.needs_references else run
    if stored and request.promote and run.cases_to_call():
        from digline.runs.promoting import check_kept

        check_kept(run, stored.header)
    return run


def _with_references(suite: Suite, run: SuiteRun) -> SuiteRun:
    """`run`, if it has the references that it needs. Promoting a stored one may draw new ones."""
    opening, stored = run.opening, run.stored
    if stored and run.mode is Mode.REUSED and opening.promote:
        renewing = SuiteRun(run.suite_store, replace(opening, mode=Mode.RENEWED), run.baseline)
        if renewing.cases_to_call():
            from digline.runs.promoting import check_renewable

            check_renewable(run.suite_store, stored, opening.header, opening.plan, run.baseline.run)
            return renewing
    if run.approved:
        check_references(
            run.approved, run.gate, map(suite.planned.__getitem__, run.cases_to_call())
        )
    return run


def _depth(suite: Suite, request: RunRequest, stored: Run | None) -> int | None:
    """The samples to plan for each case, where that is more than the suite asks for."""
    asked = request.samples if request.samples and request.samples > suite.samples else None
    if stored and asked and asked != stored.header.depth:
        raise UsageError(
            f"run {stored.header.key} draws {counted(stored.header.samples, 'sample')} a case: "
            "finish it without --digline-samples"
        )
    if stored:
        return stored.header.depth if (stored.header.depth or 0) > suite.samples else None
    if asked:
        check_depth(asked, suite.rules, [each.blank for each in suite.planned.values()])
    return asked


def _continuing(stored: Header, current: Header) -> Header:
    """The header of a mended run, which stays in the session of the run that it goes on from."""
    return replace(
        current,
        started_at=stored.started_at,
        environment=stored.environment,
        note=current.note or stored.note,
        changed_only=stored.changed_only,
        replay=current.replay and stored.replay,
    )


def baseline_for(header: Header, read: ReadBaseline, *, promote: bool) -> ReadBaseline:
    """What a run is gated by. A promotion that brings in a DIGLINE_KEY starts a new baseline."""
    if read.run and promote and header.key_check and not read.run.header.key_check:
        return ReadBaseline(None, read.digest)
    if read.run:
        check_same_key(header, read.run.header)
    return read


def planned_calls(suite: Suite, run: SuiteRun) -> tuple[int, int]:
    """The calls to the target, and those to judges, before any confirmation."""
    planned = [suite.planned[id] for id in run.cases_to_call()]
    if run.mode is Mode.RENEWED:
        return calls_to_renew(planned, run.samples)
    to_target, to_judges = _calls_for_samples(planned, run)
    if suite.needs_references and run.mode.calls_target:
        new = [e for e in planned if e.needs_reference and not run.gate.has_reference(e.blank)]
        to_target += sum(
            e.calls for e in new if not has_answer(run.kept_samples(e.case.id).get(REFERENCE))
        )
    return to_target, to_judges


def _calls_for_samples(planned: Sequence[PlannedCase], run: SuiteRun) -> tuple[int, int]:
    if run.mode not in (Mode.RESUMED, Mode.MENDED):
        to_target, to_judges = calls_of(planned)
        return to_target * run.samples if run.mode.calls_target else 0, to_judges * run.samples
    to_target = to_judges = 0
    for each in planned:
        kept = run.kept_samples(each.case.id)
        for number in range(run.samples):
            answered, checks = still_needed(kept.get(number), each.checks)
            to_target += 0 if answered else each.calls
            to_judges += sum(check.judge_calls for _, check in checks)
    return to_target, to_judges


def check_caps(
    runs: Sequence[tuple[Suite, SuiteRun]], max_calls: int | None, max_usd: float | None
) -> None:
    paying = [(suite, run) for suite, run in runs if not run.replays]  # the others stop at the cap
    if max_calls is not None and (n := sum(sum(planned_calls(*run)) for run in paying)) > max_calls:
        could_be_quick = any(run.samples > 1 for _, run in runs)
        raise UsageError(
            f"the run would make {counted(n, 'call')}, and max_calls is {max_calls}: raise it, "
            + (
                "choose fewer cases, or make it quick"
                if could_be_quick
                else "or choose fewer cases"
            )
        )
    for suite, run in runs if max_usd else ():
        to_target, to_judges = planned_calls(suite, run)
        checks = (check for each in suite.planned.values() for _, check in each.checks)
        if (to_target and not suite.priced) or (to_judges and not all(c.priced for c in checks)):
            raise UsageError(f"{UNPRICED}, as in suite {run.suite_store.suite}: set its pricing")
