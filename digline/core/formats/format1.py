"""Pairs the rules of a document of format 1 with those whose digest has become stricter since."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from msgspec.structs import replace

from digline.core.basics import values
from digline.core.records.documents import AggregateRule, CaseResult, CheckRule, Rules, Run

AnyRule = TypeVar("AnyRule", CheckRule, AggregateRule)


def paired_with(run: Run, other: Run) -> Run:
    """`other`, with the digests that its rules have in `run`, so that the two compare.

    In format 1 a function's digest covered only its name. Between a document of that kind and a
    later one, that is all there is to go by.
    """
    if run.header.format > 1 and other.header.format > 1:
        return other
    run_is_stricter, other_is_stricter = _has_former_digests(run), _has_former_digests(other)
    weaker = other if run_is_stricter else run
    if run_is_stricter == other_is_stricter or weaker.header.format > 1:
        return other
    ours, theirs = run.header.rules, other.header.rules
    rules = replace(
        theirs,
        checks=_renewed(theirs.checks, ours.checks),
        aggregates=_renewed(theirs.aggregates, ours.aggregates),
    )
    cases = dict(other.cases)
    for id, case in other.cases.items():
        if case.checks and id in run.cases:
            own = _renewed(case.checks, ours.checks + run.cases[id].checks)
            cases[id] = replace(case, checks=own)
    return replace(other, header=replace(other.header, rules=rules), cases=cases)


def former_hash(rules: Rules, cases: Sequence[CaseResult]) -> str | None:
    """The `config_hash` of format 1, if it is another. `cases` are in the order of their ids."""
    own = [rule for case in cases for rule in case.checks]
    if not any(rule.former for rule in (*rules.checks, *own)):
        return None
    first = replace(rules, checks=_as_first(rules.checks), aggregates=_as_first(rules.aggregates))
    return values.digest([first, [(c.id, c.digest, c.state, _as_first(c.checks)) for c in cases]])


def _as_first(rules: Sequence[AnyRule]) -> tuple[AnyRule, ...]:
    return tuple(replace(rule, digest=rule.first_digest, former=None) for rule in rules)


def _has_former_digests(run: Run) -> bool:
    own = (rule for case in run.cases.values() for rule in case.checks)
    return any(rule.former for rule in run.header.rules.checks) or any(rule.former for rule in own)


def _renewed(rules: Sequence[AnyRule], models: Sequence[AnyRule]) -> tuple[AnyRule, ...]:
    by_first_digest = {model.first_digest: model for model in models}
    renewed = []
    for rule in rules:
        model = by_first_digest.get(rule.first_digest, rule)
        renewed.append(replace(rule, digest=model.digest, former=model.former))
    return tuple(renewed)
