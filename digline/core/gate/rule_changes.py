"""How a suite's rules differ from its baseline's, and which differences need a promotion."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from msgspec import Struct

from digline.core.records.documents import AggregateRule, CheckRule, Header, Rules, Run


class RuleChange(Struct, frozen=True):
    """One difference. Adding and tightening are the only ones that do not `need_promotion`."""

    sentence: str
    needs_promotion: bool = True
    #: An artifact that is not pinned has another text.
    is_edit: bool = False


def approves_artifacts(run: Header) -> bool:
    """Whether an edited artifact is reason enough to rewrite the baseline.

    With samples or replay it is not: there, promoting a green change only adds recordings.
    """
    return run.rules.samples == 1 and not run.replay


def rule_changes(run: Run, baseline: Run) -> tuple[RuleChange, ...]:
    old, new = baseline.header.rules, run.header.rules
    return (
        *_numbers(old, new),
        *_volatile(old, new),
        *_rules("check", old.checks, new.checks),
        *_rules("aggregate", old.aggregates, new.aggregates),
        *_artifacts(baseline.header, run.header),
        *_cases(baseline, run),
    )


def _numbers(old: Rules, new: Rules) -> Iterator[RuleChange]:
    for key in ("samples", "false_alarm", "min_agreement"):
        before, after = getattr(old, key), getattr(new, key)
        if before != after:
            # Setting min_agreement is not only a tightening: it also forgives errored samples.
            raised = before is not None and after is not None and after > before
            yield RuleChange(f"{key} went from {_shown(before)} to {_shown(after)}", not raised)


def _volatile(old: Rules, new: Rules) -> Iterator[RuleChange]:
    """A wide pattern would give every changed request its old reply."""
    if set(new.volatile) - set(old.volatile):
        yield RuleChange("volatile has a new pattern")
    if set(old.volatile) - set(new.volatile):
        yield RuleChange("volatile lost a pattern", False)


def _shown(number: float | None) -> str:
    return "unset" if number is None else f"{number:g}"


def _rules(
    noun: str,
    old: Sequence[CheckRule | AggregateRule],
    new: Sequence[CheckRule | AggregateRule],
    where: str = "",
) -> Iterator[RuleChange]:
    current = {rule.digest: rule for rule in new}
    known = {rule.digest for rule in old}
    added = {rule.name: rule for rule in new if rule.digest not in known}
    for before in old:
        after = current.get(before.digest)
        if after is None:
            fate = "edited" if added.pop(before.name, None) else "removed"
            yield RuleChange(f"{noun} {before.name}{where} was {fate}")
            continue
        what = f"{noun} {after.name}{where}"
        for key, looser in (("threshold", float.__lt__), ("tolerance", float.__gt__)):
            a, b = float(getattr(before, key)), float(getattr(after, key))
            if a != b:
                yield RuleChange(f"the {key} of {what} went from {a:g} to {b:g}", looser(b, a))
        for key in ("strict", "by_group"):
            if (was := getattr(before, key, False)) != getattr(after, key, False):
                yield RuleChange(f"{what} is {'no longer' if was else 'now'} {key}", was)
    for name in added:
        yield RuleChange(f"{noun} {name}{where} was added", False)


def _artifacts(old: Header, new: Header) -> Iterator[RuleChange]:
    before = {artifact.path: artifact for artifact in old.artifacts}
    after = {artifact.path: artifact for artifact in new.artifacts}
    for path in {**before, **after}:
        a, b = before.get(path), after.get(path)
        if a and b and a.digest != b.digest:
            noun = "pinned file" if b.pinned else "artifact"
            yield RuleChange(f"{noun} {path} changed", b.pinned, is_edit=not b.pinned)
        if a and a.pinned and not (b and b.pinned):
            yield RuleChange(f"{path} is no longer pinned")
        elif b and b.pinned and not (a and a.pinned):
            yield RuleChange(f"{path} is now pinned", False)
        elif not (a and b):
            yield RuleChange(f"artifact {path} was {'removed' if a else 'added'}", False)


def _cases(baseline: Run, run: Run) -> Iterator[RuleChange]:
    for id, before in baseline.cases.items():
        after = run.cases.get(id)
        if after is None:
            yield RuleChange(f"case {id} was removed")
            continue
        if after.digest != before.digest:
            yield RuleChange(f"case {id} was edited")
        if (after.state == "suspended") != (before.state == "suspended"):
            newly = after.state == "suspended"
            yield RuleChange(f"case {id} {'was' if newly else 'is no longer'} suspended", newly)
        if before.checks != after.checks:
            own = {rule.digest for rule in before.checks}
            lifted = tuple(rule for rule in run.header.rules.checks if rule.digest in own)
            yield from _rules("check", before.checks, after.checks + lifted, f" of case {id}")
    if added := sum(id not in baseline.cases for id in run.cases):
        yield RuleChange("1 case was added" if added == 1 else f"{added} cases were added", False)
