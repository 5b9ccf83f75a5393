"""Projections: a run without its payload, and with a token in place of each name.

Every document here is built field by field, so a field that is added later stays home until
somebody lists it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from functools import cache, partial
from operator import attrgetter
from typing import Literal, Protocol, get_args, get_type_hints

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.basics.refusal import Failure, RefusedError
from digline.core.formats import baselines, codec
from digline.core.gate.aggregates import aggregates_of
from digline.core.gate.model_changes import models_of
from digline.core.gate.outcomes import OUTCOMES
from digline.core.lifecycle.promotion.blockers import PromotionBlocker, promotion_blockers
from digline.core.records.documents import (
    RUN_KEY,
    AggregateResult,
    AggregateRule,
    Artifact,
    CaseResult,
    CheckRule,
    Header,
    PerCall,
    ProjectionMark,
    Rules,
    Run,
    Summary,
    Verdict,
)
from digline.core.records.model_calls import CallChange
from digline.core.records.response import Settings

Kind = Literal[
    "case id", "group", "check name", "check digest", "artifact path", "target setting key",
    "target setting value", "judge setting key", "judge setting value", "judge identity",
    "metadata key", "variant",
]  # fmt: skip

#: 128 bits in url-safe base64, which leaves two bits for the last character.
TOKEN = re.compile(r"[A-Za-z0-9_-]{21}[AQgw]")

_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z")
_DIGEST = re.compile(r"[0-9a-f]{16}")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BLOCKERS = get_args(get_type_hints(PromotionBlocker)["kind"])
_STOPPED = "a projection does not say why"
_by_name, _by_check = attrgetter("name"), attrgetter("check")


class Names(Protocol):
    """An open name table. `table` is its own token, which marks the projections that it mints."""

    table: str

    def token(self, kind: Kind, text: str) -> str:
        """The token of this text as this kind of name, minted if it has none."""


def as_reference(run: Run, names: Names) -> Run:
    """Project a promoted run, and refuse any other."""
    if reasons := _not_a_reference(run):
        raise RefusedError(
            f"run {run.header.key} cannot be a reference, since {'; '.join(reasons)}. "
            "Project the baseline, or use project_served"
        )
    return _Projector(names).run(run, "reference", {})


def as_served(run: Run, names: Names, answers: Mapping[str, int] | None = None) -> Run:
    """Project any run. An error keeps its status, and a case the number of its `answers`."""
    if run.header.projection:
        raise RefusedError(f"run {run.header.key} is a projection already")
    return _Projector(names).run(run, "served", answers or {})


def project_suite(suite: str, names: Names) -> str:
    """A suite's name, with a token for its `[variant]`."""
    base, bracket, rest = suite.partition("[")
    return f"{base}[{names.token('variant', rest.removesuffix(']'))}]" if bracket else suite


def dump_projection(run: Run) -> bytes:
    """The file that `load_projection` reads."""
    return codec.dump(_sealed(run))


def load_projection(lines: Iterable[bytes], file: object) -> Run:
    """Read an exported projection, and refuse it unless it is just as digline wrote it."""
    lines = list(lines)
    run = None if baselines.is_baseline_file(lines) else codec.load(lines, file)
    if run is None or (mark := run.header.projection) is None:
        raise RefusedError(f"{file} is not a projection: make one with `digline export`")
    if flaw := _flaw(run, mark):
        raise RefusedError(f"{file} is not a projection as digline wrote it: {flaw}")
    return run


def _not_a_reference(run: Run) -> list[str]:
    """The kinds of promotion's refusals stand for their sentences, which quote names."""
    blockers = dict.fromkeys(blocker.kind for blocker in promotion_blockers(run))
    reasons = [f"promotion refuses it ({', '.join(blockers)})"] if blockers else []
    if not run.header.promoted_at:
        reasons.append("it was never promoted")
    if any(case.answers is not None for case in run.cases.values()):
        reasons.append("it counts its answers")
    return reasons


def _sealed(run: Run) -> Run:
    assert run.header.projection
    mark = replace(run.header.projection, seal=None)
    seal = values.digest_bytes(codec.dump(Run(replace(run.header, projection=mark), run.cases)))
    return Run(replace(run.header, projection=replace(mark, seal=seal)), run.cases)


def _flaw(run: Run, mark: ProjectionMark) -> str | None:
    header = run.header
    forms = (
        ("name table's id", TOKEN, [mark.table]),
        ("run key", RUN_KEY, [header.key, header.rejudged_from]),
        ("timestamp", _TIME, [header.started_at, header.finished_at, header.promoted_at]),
        ("config_hash", _DIGEST, [header.config_hash]),
        ("commit", _COMMIT, [header.commit]),
    )
    for what, form, texts in forms:
        if not all(text is None or form.fullmatch(text) for text in texts):
            return f"a {what} has the wrong form"
    # Projecting a projection with its own tokens changes nothing, unless it holds something more.
    seen = _SeenTokens(mark.table)
    counts = {id: case.answers for id, case in run.cases.items() if case.answers is not None}
    again = _Projector(seen).run(run, mark.way, counts)
    if seen.flaw:
        return seen.flaw
    if again.cases != run.cases or replace(again.header, projection=mark) != header:
        return "it holds something that a projection leaves out"
    unmarked = Run(replace(header, projection=None), run.cases)
    if mark.way == "reference" and (reasons := _not_a_reference(unmarked)):
        return f"it calls itself a reference, but {'; '.join(reasons)}"
    if _sealed(run).header.projection != mark:
        return "it was edited after it was exported"
    return None


class _SeenTokens:
    """Stands in for the table that the reader lacks, and notes a token that cannot be from one."""

    def __init__(self, table: str) -> None:
        self.table = table
        self.flaw: str | None = None
        self._kinds: dict[str, Kind] = {}

    def token(self, kind: Kind, text: str) -> str:
        if not TOKEN.fullmatch(text):
            self.flaw = f"a {kind} is not a token"
        elif self._kinds.setdefault(text, kind) != kind:
            self.flaw = f"one token is both a {self._kinds[text]} and a {kind}"
        return text


class _Projector:
    """Rows are put in the order of their tokens, since the order of names says something too."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._token = names.token
        # These are asked for once a verdict or a case, and mostly have few values.
        self._check = cache(partial(names.token, "check name"))
        model = partial(names.token, "target setting value")
        self._models = cache(lambda models: tuple(sorted(map(model, models))))
        self._known_verdicts = cache(self._verdicts)
        self._group = cache(lambda group: None if group is None else names.token("group", group))

    def run(self, run: Run, way: Literal["reference", "served"], answers: Mapping[str, int]) -> Run:
        cases = [
            self._case(case, answers.get(id), models_of(run.header, case))
            for id, case in run.cases.items()
        ]
        cases.sort(key=attrgetter("id"))
        return Run(self._header(run, way), {case.id: case for case in cases})

    def _header(self, run: Run, way: Literal["reference", "served"]) -> Header:
        old, token = run.header, self._token
        artifacts = (
            Artifact(token("artifact path", a.path), None, a.pinned) for a in old.artifacts
        )
        # A finished run has its aggregates, and then a header can be projected without its cases.
        results = map(self._result, old.aggregates or aggregates_of(run))
        return Header(
            format=old.format,
            key=old.key,
            tenant=old.tenant,
            suite=project_suite(old.suite, self._names),
            environment=old.environment,
            started_at=old.started_at,
            config_hash=old.config_hash,
            size=old.size,
            rules=self._rules(old.rules),
            artifacts=tuple(sorted(artifacts, key=attrgetter("path"))),
            commit=old.commit,
            quick=old.quick,
            running=old.running,
            depth=old.depth,
            replay=old.replay,
            rejudged_from=old.rejudged_from,
            shard=old.shard,
            finished_at=old.finished_at,
            stopped=old.stopped and Failure(_STOPPED, unexpected=old.stopped.unexpected),
            settings=self._settings(old.settings, judge=False),
            totals=old.totals,
            aggregates=tuple(sorted(results, key=_by_name)),
            summary=old.summary and self._summary(old.summary),
            promoted_at=old.promoted_at,
            changed_only=old.changed_only,
            projection=ProjectionMark(way, self._names.table),
        )

    def _rules(self, old: Rules) -> Rules:
        token = self._token
        aggregates = (
            AggregateRule(
                self._check(rule.name),
                token("check digest", rule.digest),
                rule.kind,
                self._check(rule.over),
                rule.threshold,
                rule.tolerance,
                rule.by_group,
                former=rule.former and token("check digest", rule.former),
            )
            for rule in old.aggregates
        )
        return Rules(
            self._checks(old.checks),
            old.samples,
            old.false_alarm,
            old.min_agreement,
            tuple(sorted(aggregates, key=_by_name)),
            tuple(sorted(token("check digest", digest) for digest in old.volatile)),
        )

    def _checks(self, rules: tuple[CheckRule, ...]) -> tuple[CheckRule, ...]:
        checks = (
            CheckRule(
                self._check(rule.name),
                self._token("check digest", rule.digest),
                rule.threshold,
                rule.tolerance,
                rule.strict,
                rule.unit,
                judge=self._settings(rule.judge, judge=True),
                former=rule.former and self._token("check digest", rule.former),
                needs_reference=rule.needs_reference,
            )
            for rule in rules
        )
        return tuple(sorted(checks, key=_by_name))

    def _settings(self, settings: Settings | None, *, judge: bool) -> Settings | None:
        if settings is None:
            return None
        pairs = []
        for key, value in settings.items():
            kind: Kind = "judge setting value" if judge else "target setting value"
            if judge and key in ("provider", "model", "function"):
                kind = "judge identity"
            name = self._token("judge setting key" if judge else "target setting key", key)
            pairs.append((name, self._token(kind, str(value))))
        return dict(sorted(pairs))

    def _result(self, old: AggregateResult) -> AggregateResult:
        check, group = self._check(old.check), self._group(old.group)
        return AggregateResult(check, old.status, old.score, old.counted, old.errors, group)

    def _summary(self, old: Summary) -> Summary:
        return Summary(
            old.exit_code,
            {outcome: count for outcome, count in old.counts.items() if outcome in OUTCOMES},
            dict(sorted((self._check(k), score) for k, score in old.scores.items())),
            tuple(blocker for blocker in old.blockers if blocker in _BLOCKERS),
        )

    def _case(self, old: CaseResult, answers: int | None, models: tuple[str, ...]) -> CaseResult:
        tokens = self._models(models)
        try:
            own, verdicts = self._known_verdicts(old.checks, old.verdicts)
        except TypeError:  # metrics and a judge's settings are dicts, which have no hash
            own, verdicts = self._verdicts(old.checks, old.verdicts)
        return CaseResult(
            self._token("case id", old.id),
            None,
            old.state,
            self._group(old.group),
            canary=old.canary,
            band=old.band,
            checks=own,
            verdicts=verdicts,
            answers=answers,
            renewed=tuple(sorted(map(self._verdict, old.renewed), key=_by_check)),
            per_call=PerCall(models=tokens) if tokens else None,
            call_change=old.call_change and CallChange(old.call_change.cause),
        )

    def _verdicts(
        self, checks: tuple[CheckRule, ...], old: tuple[Verdict, ...]
    ) -> tuple[tuple[CheckRule, ...], tuple[Verdict, ...]]:
        """A case's own checks, and its verdicts, with those of the suite's checks first."""
        verdicts = sorted(map(self._verdict, old), key=_by_check)
        if not checks:
            return (), tuple(verdicts)
        own = self._checks(checks)
        last = {rule.name for rule in own}
        return own, tuple(sorted(verdicts, key=lambda verdict: verdict.check in last))

    def _verdict(self, old: Verdict) -> Verdict:
        """What was `measured` stays home: with the score, it would give away a budget's cap."""
        metrics = old.metrics and self._metrics(old.metrics)
        return Verdict(
            self._check(old.check),
            old.status,
            old.score,
            old.samples,
            old.confirmation,
            old.errors,
            declined=old.declined,
            metrics=metrics,
            replayed=old.replayed,
            replies=old.replies,
            repeated_fall=old.repeated_fall,
            reference=old.reference,
            outcome=old.outcome if old.outcome in OUTCOMES else None,
        )

    def _metrics(self, old: dict[str, float | bool]) -> dict[str, float | bool]:
        return dict(sorted((self._token("metadata key", key), n) for key, n in old.items()))
