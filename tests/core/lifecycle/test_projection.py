"""Projection as a function of documents: what it does to each field, and what it preserves."""

import collections
import random
import secrets

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import inspect
from msgspec.structs import replace

from digline.core.gate.aggregates import NEED_LABELS, with_aggregates
from digline.core.gate.suite import compare
from digline.core.lifecycle.projection import TOKEN, as_served, dump_projection, load_projection
from digline.core.lifecycle.promotion.entries import to_baseline
from digline.core.records.documents import (
    AggregateRule,
    CaseResult,
    CheckRule,
    Grade,
    Header,
    Rules,
    Run,
)
from digline.core.records.verdicts import fold

#: What becomes of each field that can hold free text. A new field must be added here.
FATES = {
    "kept": """
        Header.key Header.tenant Header.suite Header.environment Header.started_at
        Header.finished_at Header.promoted_at Header.config_hash Header.commit Header.rejudged_from
        Verdict.replies Verdict.reference
    """,
    "token": """
        CaseResult.id CaseResult.group CheckRule.name CheckRule.digest CheckRule.judge
        AggregateRule.name AggregateRule.digest AggregateRule.over AggregateResult.check
        AggregateResult.group Artifact.path Verdict.check Verdict.metrics Header.settings
        Summary.scores ProjectionMark.table CheckRule.former AggregateRule.former PerCall.models
        Rules.volatile
    """,
    "dropped": """
        Header.note Verdict.outcome Header.store_notes
        Header.former_hash Header.answers Header.key_check CaseResult.answers_digest
        Origin.run Origin.promoted_at Origin.checks Origin.commit Origin.settings
        CaseResult.digest CaseResult.label CaseResult.reason Artifact.digest Header.source
        Header.function Header.variant Header.changes Header.against Disclosure.metadata
        Failure.sentence Failure.kind Failure.locations Failure.reproduce Failure.public
        Failure.message Failure.traceback Summary.counts Summary.blockers ProjectionMark.seal
        RequestDifference.part RequestDifference.removed RequestDifference.added
        RequestDifference.lead RequestDifference.tail
        Cause.kind Cause.locations
    """,
}


class Names:
    def __init__(self):
        self.table = secrets.token_urlsafe(16)
        self.tokens = collections.defaultdict(lambda: secrets.token_urlsafe(16))

    def token(self, kind, text):
        return self.tokens[kind, text]

    def clear(self, token):
        return next((text for (_, text), each in self.tokens.items() if each == token), None)


def filled(shape, field, planted):
    """A value of this type, with each string naming the field that it is in."""
    match shape:
        case inspect.StructType():
            name = shape.cls.__name__
            return shape.cls(
                **{
                    each.name: filled(each.type, f"{name}.{each.name}", planted)
                    for each in shape.fields
                }
            )
        case inspect.UnionType():
            texts = [each for each in shape.types if isinstance(each, inspect.StrType)]
            return filled((texts or shape.types)[0], field, planted)
        case inspect.VarTupleType():
            return (filled(shape.item_type, field, planted),)
        case inspect.TupleType():
            return tuple(filled(each, field, planted) for each in shape.item_types)
        case inspect.DictType():
            return {
                filled(shape.key_type, field, planted): filled(shape.value_type, field, planted)
            }
        case inspect.LiteralType():
            return next(value for value in shape.values if value != "error")
        case inspect.StrType():
            planted.add(field)
            return f"<{'AggregateRule.name' if field == 'AggregateResult.check' else field}>"
    return {inspect.IntType: 1, inspect.FloatType: 1.0, inspect.BoolType: True}[type(shape)]


def test_every_string_field_is_classified_and_meets_its_fate():
    planted, names = set(), Names()
    header, case = (filled(inspect.type_info(each), "", planted) for each in (Header, CaseResult))
    fates = {fate: set(fields.split()) for fate, fields in FATES.items()}
    assert planted == set().union(*fates.values())

    run = as_served(Run(replace(header, projection=None), {case.id: case}), names)
    text = msgspec.json.encode(run).decode()
    assert {field for field in planted if f"<{field}>" in text} == fates["kept"]
    minted = {name.strip("<>") for _, name in names.tokens}
    assert minted == fates["token"] - {"ProjectionMark.table", "AggregateResult.check"}
    assert all(TOKEN.fullmatch(token) and token in text for token in names.tokens.values())


def random_run(chance, shape, seed):
    """`shape` seeds what two runs of a suite share, and `chance` draws what differs."""
    shared = random.Random(shape)
    samples = shared.choice([1, 1, 5, 8])

    def check(name):
        threshold = shared.choice([0.5, 1.0]) if chance.random() < 0.9 else 0.7
        shown = name if chance.random() < 0.9 else f"renamed {name}"
        return CheckRule(shown, f"digest of {name}", threshold, shared.choice([0.0, 0.2]))

    def verdict(rule, band, level):
        rates = random.Random(f"{shape} {level} {rule.digest}")
        rate = rates.choice([1, 1, 0.8, 0.5]) if chance.random() < 0.7 else chance.choice([0, 0.3])
        top = rates.choice([1.0, 0.8])
        drawn = [top * (chance.random() < rate) for _ in range(samples + 40)]
        grades = [Grade(rule.name, "pass", score) for score in drawn[:samples]]
        folded = fold(rule, [None] if seed and chance.random() < 0.03 else grades, band=band)
        confirming = seed and samples > 1 and folded.score is not None and chance.random() < 0.7
        return replace(folded, confirmation=tuple(drawn[samples:])) if confirming else folded

    checks = tuple(check(f"check {n}") for n in range(shared.randint(1, 3)))
    kind = shared.choice(["pass_rate", "mean", "accuracy", "recall"])
    aggregate = AggregateRule("total", "of total", kind, checks[0].name, 0.3, 0.0, True)
    cases = {}
    for number in range(shared.randint(1, 10)):
        id = f"case {number}"
        case = CaseResult(id, f"digest of {id}", group=shared.choice([None, "a", "b", id]))
        case = replace(case, label=shared.choice(["positive", "negative"]))
        role = shared.choice(["plain"] * 5 + ["canary", "band", "own"])
        case = replace(case, canary=role == "canary", band=(0.4, 1.0) if role == "band" else None)
        case = replace(case, checks=(check("a case's own"),) if role == "own" else ())
        rules = checks[:1] if case.band else checks + case.checks
        state = chance.choice(["judged"] * 25 + ["suspended", "absent", *["pending"] * seed])
        if state == "judged":
            cases[id] = replace(case, verdicts=tuple(verdict(r, case.band, id) for r in rules))
        elif state != "absent":
            cases[id] = replace(case, state=state)
    key, now = f"20260101-000000-000{seed}", "2026-01-01T00:00:00Z"
    rules = Rules(checks, samples, aggregates=(aggregate,))
    return Run(Header(1, key, "default", "s", "local", now, "0" * 16, len(cases), rules), cases)


def outcomes(comparison, named):
    changes = [(case.result.id, each) for case in comparison.cases for each in case.changes]
    return {
        "cases": {named(case.result.id): case.outcome for case in comparison.cases},
        "verdicts": {(named(id), named(c.rule.name)): (c.outcome, c.wanted) for id, c in changes},
        "drifts": {named(each.check): (each.outcome, each.after) for each in comparison.drifts},
        "rules": sorted(change.needs_promotion for change in comparison.rule_changes),
        "unguarded": {(named(id), named(check)) for id, check in comparison.unguarded},
    }


def test_comparing_projections_gives_the_outcomes_of_the_comparison_in_clear():
    seen = set()

    @settings(max_examples=300, derandomize=True, deadline=None, database=None)
    @given(st.integers(), st.integers())
    def holds(shape, luck):
        chance, names = random.Random(luck), Names()
        baseline = to_baseline(random_run(chance, shape, 0), None, "2026-01-01T00:00:00Z")
        run = random_run(chance, shape, 1)
        sides = run, with_aggregates(baseline, run)
        files = (dump_projection(as_served(each, names)) for each in sides)
        projected = compare(*(load_projection(file.splitlines(), "file") for file in files))
        clear = compare(run, baseline)
        assert outcomes(projected, names.clear) == outcomes(clear, str)

        aggregates = {names.clear(each.after.group): each for each in projected.aggregates}
        undecided = False
        for change in clear.aggregates:
            outcome = aggregates[change.after.group].outcome
            # Labels stay home, so a figure that needs them may be left open, but is never wrong.
            left_open = outcome == "unconfirmed" and change.rule.kind in NEED_LABELS
            assert outcome == change.outcome or left_open
            undecided |= left_open
        assert projected.exit_code == clear.exit_code or (undecided and projected.exit_code)
        sampled = run.header.rules.samples > 1
        seen.update((sampled, case.outcome) for case in clear.cases)
        seen.update((sampled, f"drift {each.outcome}") for each in clear.drifts)

    holds()
    common = {"worse", "failing", "moved", "error", "known", "better", "new", "unchanged"}
    assert seen >= {(sampled, outcome) for sampled in (False, True) for outcome in common}
    assert seen >= {(True, "noise"), (True, "unconfirmed"), (True, "drift worse")}
