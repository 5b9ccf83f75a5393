"""What differs between two runs, other than their results: what a person tried."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from digline.core.basics.words import listed
from digline.core.records.documents import Header
from digline.core.records.response import Settings


def model_of(settings: Settings | None) -> str | None:
    """What an alias resolved to, where the provider said so."""
    model = settings and (settings.get("resolved_model") or settings.get("model"))
    return str(model) if model else None


def run_changes(
    run: Header, before: Header, code: Mapping[str, str], code_before: Mapping[str, str]
) -> list[str]:
    """Short phrases, which quote only names. `code` has the digests of source files by path."""
    files = {**code, **{each.path: each.digest for each in run.artifacts}}
    files_before = {**code_before, **{each.path: each.digest for each in before.artifacts}}
    edited = sorted(path for path in files if files_before.get(path, files[path]) != files[path])
    changes = [f"edited {listed(edited, 3)}"] if edited else []
    if {each.path for each in run.artifacts} != {each.path for each in before.artifacts}:
        changes.append("other artifacts")
    if run.commit and before.commit and run.commit != before.commit:
        changes.append("another commit")
    elif run.changes != before.changes and not edited:
        changes.append("other uncommitted changes")
    return [*changes, *_setting_changes(run, before), *_rule_changes(run, before)]


def _setting_changes(run: Header, before: Header) -> Iterator[str]:
    if run.environment != before.environment:
        yield f"environment {before.environment} → {run.environment}"
    if not (run.settings and before.settings):
        return
    old, new = before.settings, run.settings
    changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    if run.projection and changed:  # tokens for keys and values would say no more
        yield "other settings"
        return
    for key in changed:
        if key != "resolved_model" or "model" not in changed:
            yield f"{key} {old.get(key, 'unset')} → {new.get(key, 'unset')}"


def _rule_changes(run: Header, before: Header) -> Iterator[str]:
    old, new = ({rule.name: rule for rule in each.rules.checks} for each in (before, run))
    if checks := [name for name in {**old, **new} if old.get(name) != new.get(name)]:
        yield f"check {listed(checks, 3)}"
    if run.rules.samples != before.rules.samples:
        yield f"samples {before.rules.samples} → {run.rules.samples}"
    elif run.config_hash != before.config_hash and not checks:
        yield "other cases" if run.rules == before.rules else "other rules"
