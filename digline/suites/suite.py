"""A suite: its cases, its checks and its settings, validated and digested."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from digline.checks.aggregates import Aggregate
from digline.checks.base import Check
from digline.core.basics import values
from digline.core.basics.refusal import SettingPhrase, UsageError
from digline.core.basics.words import listed
from digline.core.formats.baselines import config_hash
from digline.core.formats.format1 import former_hash
from digline.core.gate.aggregates import NEED_LABELS
from digline.core.records.case import Case, in_conversation
from digline.core.records.conversation import make_message
from digline.core.records.documents import (
    AggregateRule,
    Artifact,
    CaseInput,
    CaseResult,
    CheckRule,
    Disclosure,
    Rules,
)
from digline.core.records.keys import keyed_digest, keying
from digline.core.records.response import convert_to
from digline.core.records.settings.volatile import check_patterns, pattern_digests
from digline.core.stats import noise
from digline.core.stats.alarm_budget import even_part
from digline.suites.case_files.columns import Vars
from digline.suites.check_rules import assign_rules, distinct
from digline.suites.simulated_user import SimulatedUser
from digline.system.files import read_bytes
from digline.system.paths import relative
from digline.targets.base import Target
from digline.transport.secrets import has_variables

if TYPE_CHECKING:
    from digline.llm.providers.provider import Provider

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

#: Every file of cases that this process has read. An edit to one shows in its cases' digests.
CASE_FILES: set[Path] = set()


class PlannedCase(Struct, frozen=True, gc=False):
    """A case, its result before it has run, each check that applies to it, and its payload."""

    case: Case
    blank: CaseResult
    checks: tuple[tuple[CheckRule, Check], ...]
    given: CaseInput
    user: SimulatedUser | None = None

    @property
    def needs_reference(self) -> bool:
        return any(rule.needs_reference for rule, _ in self.checks)

    @property
    def calls(self) -> int:
        """The most calls that one answer takes: of the target, and of a simulated user."""
        if self.case.calibration:
            return 0
        return max(self.case.most_turns, 1) * (2 if self.user else 1)


@dataclass(frozen=True, eq=False)
class Suite:
    """See `digline.suite` for the parameters. `folder` is what paths are relative to.

    `target` is set when it is a ready-made one, which can say more of itself than a function.
    """

    cases: Sequence[Case]
    checks: Sequence[Any]
    _: KW_ONLY
    name: str
    folder: Path = Path()
    tenant: str = "default"
    environment: str = "local"
    samples: int = 1
    false_alarm: float = 0.05
    min_agreement: float | None = None
    aggregates: Sequence[Aggregate] = ()
    suspended: Mapping[str, str] = field(default_factory=dict)
    artifacts: Paths = ()
    pinned: Paths = ()
    concurrency: int = 1
    shared_fixtures: bool = False
    timeout: float = 120
    preflight: Callable[[], object] | None = None
    record_responses: bool = True
    disclosure: Disclosure | None = None
    answers: str = "local"
    replay: bool = False
    see_model_calls: bool = True
    gateway: bool = False
    volatile: Sequence[str] = ()
    target: Target | None = None

    rules: Rules = field(init=False, repr=False)
    planned: dict[str, PlannedCase] = field(init=False, repr=False)
    files: tuple[Artifact, ...] = field(init=False, repr=False)
    texts: dict[str, str] = field(init=False, repr=False)
    config_hash: str = field(init=False, repr=False)
    former_hash: str | None = field(init=False, repr=False)

    def __post_init__(self) -> None:
        put = partial(object.__setattr__, self)
        self._validate_settings()
        listed_checks = _listed(self.checks, "checks")
        shared = assign_rules([c for c in listed_checks if not isinstance(c, Aggregate)])
        put("planned", self._plan(shared))
        aggregates = [c for c in listed_checks if isinstance(c, Aggregate)]
        aggregates += _listed(self.aggregates, "aggregates")
        rules = Rules(
            tuple(rule for rule, _ in shared),
            self.samples,
            self.false_alarm,
            self.min_agreement,
            tuple(distinct([self._aggregate_rule(each) for each in aggregates])),
            pattern_digests(self.volatile),
        )
        put("rules", rules)
        self._check_references()
        self._check_noise_budget()
        self._read_artifacts()
        blanks = [self.planned[id].blank for id in sorted(self.planned)]
        put("config_hash", config_hash(rules, blanks))
        put("former_hash", former_hash(rules, blanks))

    @property
    def priced(self) -> bool:
        """False when the target is known not to report what its calls cost."""
        users_priced = all(provider.priced for provider in self._user_models())
        return users_priced and (self.target is None or self.gateway or self.target.priced)

    def _user_models(self) -> list[Provider]:
        users = [e.user for e in self.planned.values() if e.user and e.blank.state == "pending"]
        return [user.provider for user in users if user.provider]

    def preflights(self, *, calls_target: bool) -> list[Callable[[], object]]:
        """What must return before the first call is paid for."""
        own = [self.preflight, self.target.preflight if self.target else None] * calls_target
        own += [provider.preflight for provider in self._user_models() if calls_target]
        active = (each for each in self.planned.values() if each.blank.state == "pending")
        checks = (check for _, check in distinct_checks(active))
        eager = (check for check in checks if type(check).preflight is not Check.preflight)
        return [*filter(None, own), *(check.preflight for check in eager)]

    def _validate_settings(self) -> None:
        put = partial(object.__setattr__, self)
        values.name(self.name, SettingPhrase("a suite's name", "name"))
        values.name(self.environment, "environment")
        if not re.fullmatch(r"\w[\w .-]{0,99}(?<![ .])", values.name(self.tenant, "tenant")):
            raise UsageError(
                "tenant names a folder: use letters, digits, spaces, '.', '_' and '-'", key="tenant"
            )
        values.count(self.samples, "samples", most=noise.MOST_SAMPLES)
        values.count(self.concurrency, "concurrency", most=1024)
        values.number(self.timeout, "timeout", positive=True)
        values.flag(self.shared_fixtures, "shared_fixtures")
        values.flag(self.record_responses, "record_responses")
        values.flag(self.see_model_calls, "see_model_calls")
        values.flag(self.replay, "replay")
        put("volatile", check_patterns(self.volatile))
        for needed in ("see_model_calls", "record_responses"):
            if self.replay and not getattr(self, needed):
                raise UsageError(f"replay needs {needed}, which is turned off", key="replay")
        if values.flag(self.gateway, "gateway") and not self.see_model_calls:
            raise UsageError("gateway needs see_model_calls, which is turned off", key="gateway")
        self._validate_answers()
        put("false_alarm", values.ratio(self.false_alarm, "false_alarm"))
        if not 0.0001 <= self.false_alarm < 1:
            raise UsageError("false_alarm must be at least 0.0001, and below 1", key="false_alarm")
        if self.min_agreement is not None:
            put("min_agreement", values.ratio(self.min_agreement, "min_agreement"))
        if self.preflight is not None and not callable(self.preflight):
            raise UsageError("preflight must be a function with no parameters", key="preflight")
        if not isinstance(self.disclosure, Disclosure | None):
            raise UsageError("disclosure must be a digline.Disclosure", key="disclosure")
        put("disclosure", convert_to(self.disclosure, Disclosure, "disclosure"))
        if not isinstance(self.suspended, Mapping):
            raise UsageError("suspended must map case ids to reasons", key="suspended")

    def _validate_answers(self) -> None:
        place = values.name(self.answers, "answers")
        if place not in ("local", "repository"):
            if not (has_variables(place, "answers") or "://" in place):
                sentence = (
                    'answers must be "local", "repository" or a URL such as s3://bucket/folder'
                )
                raise UsageError(sentence, key="answers")
            if re.search(r"://[^/@:]*:(?!\$\{\w+\}@)[^/@]*@", place):
                sentence = "answers holds a password, and is committed: write ${NAME} in its place"
                raise UsageError(sentence, key="answers")
        if place != "local" and not self.record_responses:
            raise UsageError("answers cannot be shared with record_responses off", key="answers")

    def _plan(self, shared: tuple[tuple[CheckRule, Check], ...]) -> dict[str, PlannedCase]:
        planned: dict[str, PlannedCase] = {}
        under_key = keying()
        for case in self.cases:
            if not isinstance(case, Case):
                raise UsageError(f"cases must be digline.Case objects, not a {type(case).__name__}")
            if case.id in planned:
                raise UsageError(f"suite {self.name} has two cases with the duplicate id {case.id}")
            listed_checks = _with_checks_of_turns(case) if case.turns else case.checks
            own = assign_rules(listed_checks, shared) if listed_checks else ()
            user = SimulatedUser(case) if case.goal else None
            checks = shared + own
            if not checks:
                raise UsageError(f"case {case.id} has no check, so it cannot fail")
            band = None
            if calibration := case.calibration:
                band = calibration.low, calibration.high
                checks = tuple(pair for pair in checks if pair[0].name == calibration.check)
                if not checks:
                    raise UsageError(f"case {case.id} calibrates a check that it does not have")
            reason = case.suspended
            if case.id in self.suspended:
                reason = values.text(self.suspended[case.id], f"the reason to suspend {case.id}")
            if self.target and reason is None and not calibration:
                self.target.require_fields(_at_first_turn(case))
            payload, digest = _digested(case, user)
            blank = CaseResult(
                case.id,
                under_key(digest),
                "pending" if reason is None else "suspended",
                case.group,
                case.label,
                case.canary,
                band,
                tuple(rule for rule, _ in own) if own else (),
                reason=reason,
            )
            planned[case.id] = PlannedCase(case, blank, checks, payload, user)
        if not planned:
            raise UsageError(f"suite {self.name} has no case")
        if unknown := [str(id) for id in self.suspended if id not in planned]:
            raise UsageError(
                "suspended names a case that is not there", key="suspended", private=listed(unknown)
            )
        return planned

    def _aggregate_rule(self, aggregate: Aggregate) -> AggregateRule:
        if not isinstance(aggregate, Aggregate):
            raise UsageError("aggregates must be made from the aggregates in digline.checks")
        counted = [
            (each.case, rule)
            for each in self.planned.values()
            for rule, _ in each.checks
            if rule.name == aggregate.over and not (each.case.canary or each.case.calibration)
        ]
        if not counted:
            raise UsageError(
                f"{aggregate.label} is over {aggregate.over}, which names no check",
                key="over",
                owner=aggregate,
            )
        active = (case for case, _ in counted if self.planned[case.id].blank.state == "pending")
        if aggregate.type in NEED_LABELS and (bare := [c.id for c in active if not c.label]):
            raise UsageError(
                f"{aggregate.label} needs a label on each case: {listed(bare)}", owner=aggregate
            )
        case, rule = counted[0]
        own = rule in self.planned[case.id].blank.checks
        return aggregate.rule(aggregate.over) if own else aggregate.rule(rule.digest, rule.former)

    @cached_property
    def needs_references(self) -> bool:
        return any(rule.needs_reference for rule, _ in distinct_checks(self.planned.values()))

    def _check_references(self) -> None:
        if not self.needs_references:
            return
        what = "a check that judges against a reference answer"
        if self.samples == 1:
            raise UsageError(f"{what} needs more than one sample: use samples=5", key="samples")
        if not self.record_responses:
            raise UsageError(f"{what} needs record_responses", key="record_responses")
        if any(each.blank.band and each.needs_reference for each in self.planned.values()):
            raise UsageError(f"a calibration has no reference, so it cannot watch {what}")

    def _check_noise_budget(self) -> None:
        if self.samples == 1:
            return
        active = [each for each in self.planned.values() if each.blank.state == "pending"]
        verdicts = sum(len(each.checks) for each in active if not each.blank.band)
        alpha = even_part(self.false_alarm, verdicts)
        needed = noise.samples_needed(alpha / 2 if any(e.case.canary for e in active) else alpha)
        if self.samples < needed:
            raise UsageError(
                f"with {self.samples} samples, no drop in one of {verdicts:,} verdicts could ever "
                f"be confirmed at a false_alarm of {self.false_alarm:g}: use samples={needed}",
                key="samples",
            )

    def _read_artifacts(self) -> None:
        pinned = _paths(self.pinned, "pinned")
        files, texts = [], {}
        prompts = [relative(f, self.folder) for f in self.target.files] if self.target else []
        for path in sorted({*_paths(self.artifacts, "artifacts"), *pinned, *prompts}):
            data = read_bytes(self.folder / path)
            label = relative(self.folder / path, self.folder)
            files.append(Artifact(label, keyed_digest(values.digest_bytes(data)), path in pinned))
            texts[label] = data[:1_000_000].decode("utf-8-sig", "replace")
        object.__setattr__(self, "files", tuple(files))
        object.__setattr__(self, "texts", texts)


def distinct_checks(cases: Iterable[PlannedCase]) -> list[tuple[CheckRule, Check]]:
    """Each check of these cases, once. Those with no check of their own share one tuple."""
    lists = list(map(attrgetter("checks"), cases))
    different = dict(zip(map(id, lists), lists, strict=True)).values()
    return list({id(check): (rule, check) for each in different for rule, check in each}.values())


def calls_of(cases: Sequence[PlannedCase]) -> tuple[int, int]:
    """The calls to the target, and those to judges, that one sample of each case takes."""
    judged = 0
    if any(check.judge_calls for _, check in distinct_checks(cases)):
        judged = sum(check.judge_calls for each in cases for _, check in each.checks)
    return sum(each.calls for each in cases), judged


def _at_first_turn(case: Case) -> Case:
    """The case as its target will be given it, in form if not in words."""
    return in_conversation(case, [make_message("user", "...")], "...") if case.most_turns else case


def _with_checks_of_turns(case: Case) -> list[Any]:
    from digline.checks.at_turn import checks_of_turns

    return [*case.checks, *checks_of_turns(case)]


def case_input(case: Case, user: SimulatedUser | None = None) -> CaseInput:
    """The payload of a case, as plain values."""
    return CaseInput(
        values.plain(dict(case.vars), "a case's vars") if case.vars else {},
        values.plain(case.expected, "a case's expected"),
        tuple(case.context),
        values.plain(dict(case.metadata), "a case's metadata") if case.metadata else {},
        case.script if case.turns else (),
        case.goal,
        user.digest if user else None,
        tuple(case.history),
    )


def _digested(case: Case, user: SimulatedUser | None) -> tuple[CaseInput, str]:
    """The payload of a case, and the digest of all that makes it the case that it is."""
    try:
        payload = case_input(case, user)
        calibration = values.plain(case.calibration, "a calibration")
    except UsageError as exc:
        raise UsageError(f"case {case.id}", cause=exc) from None
    same = payload
    if isinstance(case.vars, Vars):
        same = replace(payload, vars={key.lower(): v for key, v in payload.vars.items()})
    return payload, values.digest([same, case.group, case.label, case.canary, calibration])


def _listed(items: object, what: str) -> list[Any]:
    if not isinstance(items, list | tuple):
        raise UsageError(f"{what} must be a list", key=what)
    return list(items)


def _paths(paths: object, what: str) -> list[str]:
    every = [paths] if isinstance(paths, str | os.PathLike) else _listed(paths, what)
    if not all(isinstance(path, str | os.PathLike) for path in every):
        raise UsageError(f"{what} must be a list of paths", key=what)
    return [os.path.normpath(path) for path in every]
