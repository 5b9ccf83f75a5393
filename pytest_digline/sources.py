"""Where a suite's answers come from: the target, or a stored run to reuse, finish or rejudge."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from digline.core.documents import FORMAT, CaseResult, Header, Plan, Run, Sample
from digline.core.gate import UNJUDGED, Gate
from digline.core.promotion import is_stale
from digline.core.refusal import RefusedError, UsageError
from digline.core.values import name
from digline.core.words import listed
from digline.store import clock
from digline.store.provenance import file_digests, git_state
from digline.store.run_file import RunFile
from digline.store.suite_store import SuiteStore
from digline.suites.suite import calls_of
from pytest_digline.collection import Variant
from pytest_digline.messages import Opened
from pytest_digline.options import Options


def stored_run(suite_store: SuiteStore, options: Options) -> RunFile | None:
    """The run of this suite that the flags mean, if it has one."""
    if options.rejudge == "latest":
        files = map(suite_store.run_file, suite_store.run_keys())
        return next((file for file in files if not file.header().rejudged_from), None)
    if key := options.run or options.rejudge:
        return suite_store.find(key)
    if not options.resume:
        return None
    # A finished run of the whole suite makes all before it pointless.
    for key in suite_store.run_keys():
        header = (file := suite_store.run_file(key)).header()
        whole = header.shard or not (header.summary and "deselected" in header.summary.counts)
        if (
            not header.rejudged_from
            and header.shard == options.shard
            and (whole or _unfinished(header))
        ):
            return file
    return None


def _unfinished(header: Header) -> bool:
    summary = header.summary
    return not summary or bool(summary.counts.keys() & UNJUDGED) or "errored" in summary.blockers


def to_resume(suite_stores: Mapping[Variant, SuiteStore], options: Options) -> list[Variant]:
    """The suites of the latest session that left a run unfinished.

    Those that it finished are among them, so that the resumed session keeps their results.
    """
    files = {
        variant: stored_run(suite_store, options) for variant, suite_store in suite_stores.items()
    }
    headers = {variant: file.header() for variant, file in files.items() if file}
    start = max((each.started_at for each in headers.values() if _unfinished(each)), default=None)
    return [variant for variant, header in headers.items() if header.started_at == start]


@dataclass(frozen=True)
class Source:
    """`header` is what a new run of the suite gets, and `stored` the run that `file` holds."""

    header: Header
    plan: Plan
    gate: Gate
    approved: RunFile | None
    file: RunFile | None
    stored: Run | None
    options: Options

    @property
    def samples(self) -> int:
        return 1 if self.header.quick else self.header.rules.samples

    def finished(self, case_id: str) -> CaseResult | None:
        """The stored result that stands for this case, which is then not called."""
        result = self.stored.cases.get(case_id) if self.stored else None
        if self.options.run:
            return result or CaseResult(case_id, None, "deselected")
        if result is None or self.options.rejudge or result.state != "judged":
            return None
        judged = self.gate.compare_case(result)
        return None if any(change.outcome in UNJUDGED for change in judged.changes) else result

    def earlier(self, case_id: str) -> dict[int, Sample]:
        if self.file is None or self.stored is None:
            return {}
        result = self.stored.cases.get(case_id)
        # Samples that only disagreed would disagree again.
        split = result and any(v.status == "error" and not v.errors for v in result.verdicts)
        return {} if split and self.options.resume else self.file.samples(case_id)

    def opened(self, variant: Variant) -> Opened:
        pending = [case.id for case in self.plan.cases if case.state == "pending"]
        todo = [variant.suite.planned[id] for id in pending if not self.finished(id)]
        asked, judged = calls_of(todo)
        reused = self.stored if not self.options.rejudge else None
        return Opened(
            self.header,
            self.plan,
            0 if self.options.rejudge else asked * self.samples,
            judged * self.samples,
            stored=reused.header.key if reused else None,
            resumed=bool(
                reused and self.options.resume and (todo or not reused.header.finished_at)
            ),
        )


def open_source(
    variant: Variant,
    selected: Collection[str],
    suite_store: SuiteStore,
    options: Options,
    project: Path,
    source: str,
) -> Source:
    """Read what the store has for a suite, and refuse a stored run that cannot serve."""
    suite = variant.suite
    baseline = suite_store.baseline()
    file = stored_run(suite_store, options)
    stored = suite_store.run(file.path.stem) if file else None
    header = Header(
        FORMAT,
        clock.new_key(),
        suite.tenant,
        variant.name,
        name(options.env, "--digline-env") if options.env else suite.environment,
        clock.now(),
        suite.config_hash,
        len(suite.planned),
        suite.rules,
        source=source,
        function=variant.function,
        variant=variant.label,
        artifacts=suite.files,
        against=baseline.digest,
        quick=suite.samples > 1 and (stored.header.quick if stored else options.quick),
        rejudged_from=stored.header.key if stored and options.rejudge else None,
        shard=options.shard,
        recorded=suite.record_responses,
        disclosure=suite.disclosure,
    )
    if stored and options.rejudge and not stored.header.recorded:
        raise UsageError(f"run {stored.header.key} kept no answers: it had record_responses off")
    if stored and file and options.resume:
        _check_resumable(stored.header, header, file, project)
    blanks = (each.blank for each in suite.planned.values())
    plan = tuple(
        blank if blank.id in selected or blank.state == "suspended" else _deselected(blank)
        for blank in blanks
    )
    return Source(
        header,
        Plan(plan, suite.texts if suite.record_responses else {}),
        Gate(stored.header.rules if stored and options.run else suite.rules, baseline.run),
        suite_store.find(baseline.run.header.key) if baseline.run else None,
        file,
        stored,
        options,
    )


def _deselected(blank: CaseResult) -> CaseResult:
    return replace(blank, state="deselected")


def _check_resumable(stored: Header, current: Header, file: RunFile, project: Path) -> None:
    code = file.code()
    edited = [path for path, digest in file_digests(project, code).items() if code[path] != digest]
    commit, changes = git_state(project)
    if is_stale(stored, current):
        what = "the suite's cases, rules or artifacts"
    elif edited:
        what = f"the code ({listed(edited)})"
    elif commit and stored.commit and (commit, changes) != (stored.commit, stored.changes):
        what = "the code (the git commit, or a file that git tracks)"
    else:
        return
    raise RefusedError(
        f"run {stored.key} of {stored.suite} cannot be resumed: {what} changed since. "
        "Run the suite without --digline-resume"
    )
