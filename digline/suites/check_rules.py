"""Gives each of a suite's checks a rule with a name and a digest of its own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from msgspec.structs import replace

from digline.checks.base import Check
from digline.checks.function import as_check
from digline.checks.identity.built_from import code_of
from digline.checks.identity.source_code import normalized_source
from digline.core.basics import values
from digline.core.records.documents import AggregateRule, CheckRule
from digline.core.records.keys import keyed_digest

AnyRule = TypeVar("AnyRule", CheckRule, AggregateRule)
Ruled = tuple[tuple[CheckRule, Check], ...]


def assign_rules(candidates: Sequence[Any], shared: Ruled = ()) -> Ruled:
    """Each check with its rule. A case's own checks come after the suite's `shared` ones."""
    checks = [as_check(candidate) for candidate in candidates]
    rules = [_keyed(check.rule()) for check in checks]
    holding = [check for check in checks if check.built_from.functions]
    holding += [check for _, check in shared] if holding else []
    alike = {id(check) for group in lookalikes(holding) for check in group}
    for at, check in enumerate(checks):
        if id(check) in alike:
            digest = values.digest([rules[at].digest, distinguishing_suffix(check)])
            rules[at] = replace(rules[at], digest=digest, former=rules[at].first_digest)
    return tuple(zip(distinct(rules, [rule for rule, _ in shared]), checks, strict=True))


def _keyed(rule: CheckRule) -> CheckRule:
    return replace(
        rule, digest=keyed_digest(rule.digest), former=rule.former and keyed_digest(rule.former)
    )


def lookalikes(checks: Iterable[Check]) -> list[list[Check]]:
    """The groups of checks that call different functions, and yet have one digest."""
    by_digest = defaultdict(list)
    for check in checks:
        if check.built_from.functions:
            by_digest[check.rule().digest].append(check)
    groups = by_digest.values()
    return [
        group
        for group in groups
        if any(c.built_from.functions != group[0].built_from.functions for c in group)
    ]


def distinguishing_suffix(check: Check) -> str:
    """What tells a check from its lookalikes wherever it stands: its name, or else its code."""
    codes = filter(None, map(code_of, check.built_from.functions))
    return check.name or values.digest([normalized_source(code) for code in codes])


def distinct(rules: Sequence[AnyRule], taken: Sequence[AnyRule] = ()) -> list[AnyRule]:
    """Number the names, and vary the digests, that are there already."""
    names = _numbered([rule.name for rule in rules], {rule.name for rule in taken})
    digests = _varied([rule.digest for rule in rules], {rule.digest for rule in taken})
    firsts = _varied([r.first_digest for r in rules], {r.first_digest for r in taken})
    return [
        replace(rule, name=name, digest=digest, former=None if first == digest else first)
        for rule, name, digest, first in zip(rules, names, digests, firsts, strict=True)
    ]


def _numbered(names: list[str], taken: set[str]) -> Iterable[str]:
    last: dict[str, int] = {}  # each search goes on from where the last one for that name ended
    for name in names:
        free, number = name, last.get(name, 1)
        while free in taken:
            number += 1
            free = f"{name}_{number}"
        last[name] = number
        taken.add(free)
        yield free


def _varied(digests: list[str], taken: set[str]) -> Iterable[str]:
    last: dict[str, str] = {}
    for digest in digests:
        free = last.get(digest, digest)
        while free in taken:
            free = values.digest(free)
        last[digest] = free
        taken.add(free)
        yield free
