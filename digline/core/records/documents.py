"""The stored documents: the records of a run, and the rules and results that a baseline shares."""

from __future__ import annotations

import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from digline.core.basics.refusal import Failure
from digline.core.records.model_calls import CallChange, CallCounts, ModelCall
from digline.core.records.response import Response, Settings, Usage
from digline.core.records.settings.varying import hide_listed_values

FORMAT = 3

#: A run's key: the date and time in UTC, and the fraction of the second in hex.
RUN_KEY = re.compile(r"[0-9]{8}-[0-9]{6}-[0-9a-f]{4}")

_status = attrgetter("status")

RunKey = Annotated[str, Meta(pattern=f"^{RUN_KEY.pattern}$")]
Ratio = Annotated[float, Meta(ge=0, le=1)]
Status = Literal["pass", "fail", "error"]
AggregateKind = Literal["precision", "recall", "accuracy", "f1", "pass_rate", "mean"]

#: pending: selected, and not finished. deselected: left out by `-k`, a node id or a shard.
State = Literal["judged", "suspended", "skipped", "pending", "deselected"]


class Document(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A stored value.

    Documents form trees, never cycles, so the garbage collector need not visit them.
    """


class Record(Document, frozen=True, tag_field="type"):
    """One line of a stored file."""


class Disclosure(Document, frozen=True):
    """Releases payload to agents and programs. Nothing releases answers or reasons.

    :param metadata: Keys of a case's, a response's or a score's metadata.
    :param artifacts: The text of the suite's artifacts.
    """

    metadata: tuple[str, ...] = ()
    artifacts: bool = False


class CheckRule(Document, frozen=True):
    """A check as the gate sees it. `unit` is that of its verdicts' `measured`.

    `former` is the digest that it has in format 1, where that is another.
    """

    name: str
    digest: str
    threshold: Ratio
    tolerance: Ratio = 0.0
    strict: bool = False
    unit: Literal["usd", "ms"] | None = None
    judge: Settings | None = None
    former: str | None = None
    #: It judges answers beside the case's reference, and its threshold is 0.
    needs_reference: bool = False
    #: For such a check, the most calls to a judge that one answer takes.
    judge_calls: int = 0

    @property
    def first_digest(self) -> str:
        return self.former or self.digest


class AggregateRule(Document, frozen=True):
    """A figure over all cases of the check named `over`."""

    name: str
    digest: str
    kind: AggregateKind
    over: str
    threshold: Ratio
    tolerance: Ratio = 0.0
    by_group: bool = False
    former: str | None = None

    @property
    def first_digest(self) -> str:
        return self.former or self.digest


class Rules(Document, frozen=True):
    """All that decides a suite's outcome, but for the checks of single cases."""

    checks: tuple[CheckRule, ...]
    samples: Annotated[int, Meta(ge=1)] = 1
    false_alarm: Ratio = 0.05
    min_agreement: Ratio | None = None
    aggregates: tuple[AggregateRule, ...] = ()
    #: The digests of the patterns that do not count when requests are matched.
    volatile: tuple[str, ...] = ()


class Artifact(Document, frozen=True):
    """A file under test. `path` is relative to the suite's file."""

    path: str
    digest: str | None
    pinned: bool = False


class RepeatedFall(Document, frozen=True):
    """Repeats showed that the code after the model gives promoted replies lower scores.

    :param entry: The scores of the baseline's verdict that the run met.
    :param promoted: What the same replies scored when they were promoted.
    """

    entry: tuple[Ratio, ...]
    promoted: Annotated[tuple[Ratio, ...], Meta(min_length=1)]


class Verdict(Document, frozen=True):
    """One check on one case, over all its samples.

    `samples` holds the planned scores when there were several, `confirmation` those drawn
    afterwards to test a suspect, and `errors` counts the samples that gave no score. `replies` has
    a digest of the replies behind each planned score. A `replayed` verdict scores the replies of
    an entry that has no such digest. In a run's file,
    `outcome` is the gate's, against the baseline that the run met.
    """

    check: str
    status: Status
    score: Ratio | None = None
    samples: tuple[Ratio, ...] = ()
    confirmation: tuple[Ratio, ...] = ()
    errors: int = 0
    measured: float | None = None
    metrics: dict[str, float | bool] | None = None
    failure: Failure | None = None
    replayed: bool = False
    outcome: str | None = None
    #: The places, among the planned and the confirming scores, of answers that declined.
    declined: tuple[int, ...] = ()
    replies: str | None = None
    repeated_fall: RepeatedFall | None = None
    #: The run that drew the reference which the samples were judged against.
    reference: RunKey | None = None
    #: Whether the judge preferred that reference to its own first quarter, if it was asked.
    told_apart: bool | None = None

    def __post_init__(self) -> None:
        if (self.score is None) != (self.status == "error"):
            raise ValueError("a verdict has a score unless it is an error")

    @property
    def scores(self) -> tuple[float, ...]:
        """The planned scores, however many there were."""
        return self.samples or (() if self.score is None else (self.score,))


class Origin(Document, frozen=True):
    """The promotion that an entry of a baseline came from, which may have been `partial`.

    `checks` has the digests of the suite's checks by name, as they were then.
    """

    run: str
    promoted_at: str
    checks: dict[str, str]
    commit: str | None = None
    settings: Settings | None = None
    partial: bool = False

    def __post_init__(self) -> None:
        if self.settings:
            force_setattr(self, "settings", hide_listed_values(self.settings))


class PerCall(Document, frozen=True):
    """What one call to the target took for a case, on average, and the models that answered."""

    cost_usd: float | None = None
    latency_ms: float | None = None
    models: tuple[str, ...] = ()
    #: The target was seen to call a model.
    asked: bool = False


class CaseResult(Record, frozen=True, tag="case"):
    """A case and its verdicts.

    `checks` are the rules of its own checks, and `band` is a calibration's. `reason` says why it
    was suspended or skipped, and `failure` why the target gave no answer. A served projection
    has the number of `answers` in place of the answers. `call_change` is there when the case is
    red, or could not be replayed. In a baseline it has an `origin`, and an `answers_digest` if
    its answers are shared.
    """

    id: str
    digest: str | None
    state: State = "judged"
    group: str | None = None
    label: str | None = None
    canary: bool = False
    band: tuple[Ratio, Ratio] | None = None
    checks: tuple[CheckRule, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    reason: str | None = None
    failure: Failure | None = None
    answers: int | None = None
    call_change: CallChange | None = None
    answers_digest: str | None = None
    origin: Origin | None = None
    per_call: PerCall | None = None
    #: The verdicts against a reference that this run drew, which a promotion approves.
    renewed: tuple[Verdict, ...] = ()

    @property
    def errored(self) -> bool:
        return "error" in map(_status, self.verdicts)


class CaseInput(Document, frozen=True):
    """The payload of a case, as it was when it ran. `user` is a digest of a simulated one."""

    vars: dict[str, Any] = {}
    expected: Any = None
    context: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    turns: tuple[str, ...] = ()
    goal: str | None = None
    user: str | None = None
    history: tuple[dict[str, Any], ...] = ()

    @property
    def asked(self) -> object:
        """The part that an answer is the answer to."""
        return self.vars, self.turns, self.goal, self.user, self.history


class Grade(Document, frozen=True):
    """One check on one answer. True when it passes."""

    check: str
    status: Status
    score: Ratio | None = None
    reason: str | None = None
    measured: float | None = None
    metadata: dict[str, Any] | None = None
    cost_usd: float | None = None
    usage: Usage | None = None
    failure: Failure | None = None
    model_calls: tuple[ModelCall, ...] = ()
    #: The answer was refused, or gave this check nothing to judge.
    declined: bool = False
    #: The run that drew the reference which the answer was judged against.
    reference: RunKey | None = None

    def __bool__(self) -> bool:
        return self.status == "pass"


class UserCalls(Document, frozen=True):
    """What a simulated user spent on one conversation, which is no part of the answer's cost."""

    count: int
    cost_usd: float | None = None
    usage: Usage | None = None
    model_calls: tuple[ModelCall, ...] = ()


class Sample(Record, frozen=True, tag="sample"):
    """One answer and its grades. This is where a run keeps its payload.

    A `confirming` sample was drawn after the planned ones. The target was not `called` for a
    calibration or a rejudged answer. The first sample of a case carries what the case was `given`.
    `cost_usd` and `usage` are those of a reply that was billed and could not be used.
    `model_calls` are the target's. In a file, `input_digests` stand for a long `response.input`.
    """

    case: str
    index: int
    response: Response | None = None
    grades: tuple[Grade, ...] = ()
    failure: Failure | None = None
    given: CaseInput | None = None
    confirming: bool = False
    called: bool = True
    cost_usd: float | None = None
    usage: Usage | None = None
    model_calls: tuple[ModelCall, ...] = ()
    input_digests: str | None = None
    #: The provider lost the answer, or the last of these grades, and it was asked for again.
    redrawn: bool = False
    #: It is drawn again because replay had to give it up, and not for any fault of the provider's.
    stale: bool = False
    #: How often a conversation called the target.
    turns: int = 0
    user: UserCalls | None = None
    #: It is a case's reference, which this run drew.
    reference: RunKey | None = None
    #: A conversation as far as it got before its `failure`. It is shown, and never judged.
    broken_off: Response | None = None


class Text(Record, frozen=True, tag="text"):
    """A chunk of a long text, which the samples after it name by its digest."""

    digest: str
    text: str


class Plan(Record, frozen=True, tag="plan"):
    """Every case that the suite declared, before any ran, and the text of its artifacts."""

    cases: tuple[CaseResult, ...]
    texts: dict[str, str] = {}
    #: The rubrics of the judges, by their checks' digests.
    rubrics: dict[str, str] = {}
    #: The labels of all the variants that the suite had, whether or not they were selected.
    variants: tuple[str, ...] = ()


class Code(Record, frozen=True, tag="code"):
    """Digests of the project's source files that the run had loaded, by path."""

    files: dict[str, str]
    #: For the files that declare the suite and its checks: a digest of each definition in them.
    definitions: dict[str, dict[str, str]] = {}


class AggregateResult(Document, frozen=True):
    """An aggregate over the `counted` cases, of one `group` or of all, with `errors` left out."""

    check: str
    status: Status
    score: Ratio | None
    counted: int
    errors: int = 0
    group: str | None = None

    @property
    def name(self) -> str:
        return self.check if self.group is None else f"{self.check}[group={self.group}]"


class Totals(Document, frozen=True):
    """What a run spent. `cost_usd` leaves out the `unpriced` calls, whose cost is unknown."""

    calls: int = 0
    unpriced: int = 0
    cost_usd: float | None = None
    usage: Usage | None = None
    model_calls: CallCounts | None = None
    #: Calls that the provider lost, and that were made again.
    redrawn: int = 0


class Summary(Document, frozen=True):
    """How a run came out against the baseline that it ran against, for lists of runs.

    `counts` has the number of cases by outcome, `scores` each check's mean, and `blockers` the
    kinds of promotion's refusals that can be read from the run itself.
    """

    exit_code: int
    counts: dict[str, int]
    scores: dict[str, float]
    blockers: tuple[str, ...] = field(default=(), name="bars")


class ProjectionMark(Document, frozen=True):
    """Marks a projection: which of the two it is, and the name table that gave its tokens.

    `seal` is a digest of the rest of the document, by which an edit shows.
    """

    way: Literal["reference", "served"]
    table: str
    seal: str | None = None


class Header(Record, frozen=True, tag="header"):
    """All about a run but its cases. A run's file ends with a second, finished one.

    `source` is the suite's file, relative to the store's parent, and `function` the rest of its
    node id. `suite` ends in `[variant]` when it has one. `size` counts the declared cases.
    `changes` is a digest of what was not committed, `against` one of the baseline that the run
    met, and `stopped` says why calls ended early. With `replay`, recorded replies were used.
    """

    format: int
    key: str
    tenant: str
    suite: str
    environment: str
    started_at: str
    config_hash: str
    size: int
    rules: Rules
    source: str | None = None
    function: str | None = None
    variant: str | None = None
    artifacts: tuple[Artifact, ...] = ()
    commit: str | None = None
    changes: str | None = None
    against: str | None = None
    quick: bool = False
    rejudged_from: str | None = None
    shard: tuple[int, int] | None = None
    recorded: bool = True
    disclosure: Disclosure | None = None
    finished_at: str | None = None
    stopped: Failure | None = None
    settings: Settings | None = None
    totals: Totals | None = None
    aggregates: tuple[AggregateResult, ...] = ()
    summary: Summary | None = None
    promoted_at: str | None = None
    projection: ProjectionMark | None = None
    #: The `config_hash` that the same suite has in format 1, where that is another.
    former_hash: str | None = None
    replay: bool = False
    #: It was run with --digline-live, and saw its model calls.
    live: bool = False
    #: Some process is making the run now. It is found out on reading, and never stored.
    running: bool = False
    #: Where approved answers are shared: "repository" or a URL.
    answers: str | None = None
    #: Shows which DIGLINE_KEY the digests were made with.
    key_check: str | None = None
    #: Only the cases that were new or edited were selected.
    changed_only: bool = False
    #: A person's label for the run, which is case data.
    note: str | None = None
    #: The samples planned for each case, where that is more than the rules ask for.
    depth: Annotated[int, Meta(ge=2)] | None = None
    #: What the run found missing, damaged or out of reach in the store, with the way to mend it.
    store_notes: tuple[str, ...] = ()

    @property
    def samples(self) -> int:
        """How many are planned for each case."""
        return 1 if self.quick else self.depth or self.rules.samples

    def __post_init__(self) -> None:
        if self.settings:
            force_setattr(self, "settings", hide_listed_values(self.settings))
        if {each.check for each in self.aggregates} - {rule.name for rule in self.rules.aggregates}:
            raise ValueError("an aggregate has no rule")
        if self.shard and not 1 <= self.shard[0] <= self.shard[1]:
            raise ValueError("there is no such shard")


class Run(Struct, frozen=True):
    """A run, a baseline or a projection: every declared case by id, and no answers."""

    header: Header
    cases: dict[str, CaseResult]

    def ruled(self, case: CaseResult) -> Iterator[tuple[CheckRule, Verdict]]:
        """Each verdict of `case`, with the rule that it was judged by."""
        rules = {rule.name: rule for rule in self.header.rules.checks + case.checks}
        return ((rules[verdict.check], verdict) for verdict in case.verdicts)

    def in_state(self, *states: State) -> list[CaseResult]:
        return [case for case in self.cases.values() if case.state in states]
