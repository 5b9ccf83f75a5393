"""Notices a one-sample suite whose verdicts flip between runs of the same code."""

from __future__ import annotations

import contextlib

from digline.core.analysis.run_changes import run_changes
from digline.core.basics.refusal import RefusedError
from digline.core.basics.words import listed
from digline.core.gate.suite import Comparison
from digline.core.records.documents import Run
from digline.store.suite_store import SuiteStore

ADVICE = "set samples=5 and promote, and digline will tell noise from a regression"

# A run that has none of these agrees with its baseline, and so with any other such run.
_MOVED = frozenset({"worse", "failing", "moved", "better"})


def flip_note(suite_store: SuiteStore, run: Run, comparison: Comparison) -> str | None:
    """The advice to sample, if `run` and the run before it differ in nothing but their verdicts."""
    header = run.header
    if header.rules.samples > 1 or header.depth or header.rejudged_from:
        return None
    with contextlib.suppress(RefusedError):  # an earlier run that cannot be read says nothing
        key = next((key for key in suite_store.run_keys() if key < header.key), None)
        if key is None:
            return None
        file = suite_store.run_file(key)
        then = file.header()
        if not (then.summary and _MOVED & {*then.summary.counts, *comparison.counts}):
            return None
        code = suite_store.run_file(header.key).code()
        if then.depth or then.rejudged_from or run_changes(header, then, code, file.code()):
            return None
        if not _requests_changed(run) and (flipped := _flipped(run, file.read())):
            same = "no code, rule or setting that digline can see has changed"
            return f"{listed(flipped, 3)} flipped since run {key}, though {same}: {ADVICE}"
    return None


def _requests_changed(run: Run) -> bool:
    changes = (case.call_change for case in run.cases.values())
    return any(change and change.cause == "request_changed" for change in changes)


def _flipped(run: Run, earlier: Run) -> list[str]:
    before = {(id, v.check): v.status for id, case in earlier.cases.items() for v in case.verdicts}
    return [
        id
        for id, case in run.cases.items()
        if any({v.status, before.get((id, v.check))} == {"pass", "fail"} for v in case.verdicts)
    ]
