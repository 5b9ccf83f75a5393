"""Runs made from tables of scores, for choosing between them."""

from msgspec.structs import replace

from digline.core.records.documents import (
    FORMAT,
    CaseResult,
    CheckRule,
    Header,
    Rules,
    Run,
    Verdict,
)


def run_with(**checks):
    """Each check has, for each case, its samples' scores, or None for an error."""
    rules = Rules(tuple(CheckRule(name, name, 1.0) for name in checks))
    cases = {}
    for number, row in enumerate(zip(*checks.values(), strict=True)):
        verdicts = tuple(
            Verdict(name, "fail", sum(scores) / len(scores), tuple(scores))
            if scores
            else Verdict(name, "error")
            for name, scores in zip(checks, row, strict=True)
        )
        cases[f"c{number:02}"] = CaseResult(f"c{number:02}", "d", verdicts=verdicts)
    return Run(Header(FORMAT, "key", "default", "s", "local", "", "h", len(cases), rules), cases)


def passing(count, of=40):
    return [[1]] * count + [[0]] * (of - count)


def crashing(scores, count):
    return [None] * count + scores[count:]


def with_rule(run, name, **changes):
    rules = run.header.rules
    checks = tuple(replace(rule, **changes) if rule.name == name else rule for rule in rules.checks)
    return Run(replace(run.header, rules=replace(rules, checks=checks)), run.cases)


def with_budget(run, name):
    return with_rule(run, name, unit="ms", threshold=0.5, tolerance=1.0)
