"""Records the code that a run is made with, and decides whether a later session may go on."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from pathlib import Path

from digline.checks.base import Check
from digline.checks.user_code import code_of, file_of, names_of
from digline.core.lifecycle import code_outline, modes
from digline.core.lifecycle.code_outline import Outline
from digline.core.lifecycle.modes import Mending
from digline.core.lifecycle.promotion.blockers import is_stale
from digline.core.records.documents import Code, Header, Run
from digline.store import provenance
from digline.store.run_files.run_lock import still_running
from digline.store.suite_store import SuiteStore
from digline.suites.suite import CASE_FILES, Suite, distinct_checks
from digline.system.paths import relative


def starting_code(suite: Suite, project: Path, header: Header) -> Code:
    """What a run starts with: the files that declare it and its checks, and uncommitted ones."""
    found = filter(None, (file_of(code) for check in _checks(suite) for code in code_of(check)))
    declaring = {header.source or "", *provenance.own_files(project, found)}
    uncommitted = provenance.changed_since(project, "HEAD") if header.changes else None
    outlines = _outlines(project, declaring)
    return Code(
        provenance.file_digests(project, declaring.union(uncommitted or ())),
        {path: outline.digests for path, outline in outlines.items()},
    )


def mending_of(
    suite: Suite, suite_store: SuiteStore, stored: Run, current: Header
) -> Mending | None:
    """What changed in the checks and cases since `stored`, and None when nothing did.

    Refuses a run whose answers the application might no longer give.
    """
    if stored.header.running:
        raise still_running(stored.header.key)
    modes.check_same_plan(stored, current, suite.planned)
    project, file = suite_store.store.project, suite_store.run_file(stored.header.key)
    then = Code(file.code(), file.definitions())
    case_files = {relative(path, project) for path in CASE_FILES}
    edited = provenance.edited_since(project, then.files, stored.header, current)
    edited = [path for path in edited if path not in case_files]
    outlines = _outlines(project, then.files) if edited else {}
    check_names = {id(check): _names(check) for check in _checks(suite)}
    answering = code_outline.target_definitions(
        outlines.values(), set().union(*check_names.values())
    )
    edited_names: set[str] = set()
    harmful = []
    for path in edited:
        names = {code_outline.REST}
        if path in then.definitions and path in outlines:
            names = code_outline.edited_names(then.definitions[path], outlines[path])
        if code_outline.REST in names or names & answering:
            harmful.append(path)
        edited_names |= names
    modes.check_same_code(stored.header, harmful)
    if not (edited_names or is_stale(stored.header, current)):
        return None
    modes.check_answers_kept(stored.header)
    rewritten = {
        check
        for check, names in check_names.items()
        if names and edited_names & code_outline.reachable_names(names, outlines.values())
    }
    every = (pair for each in suite.planned.values() for pair in each.checks)
    return Mending(
        edited_checks=frozenset(rule.digest for rule, check in every if id(check) in rewritten),
        edited_cases={
            case_id: each.given
            for case_id, each in suite.planned.items()
            if each.blank.digest != stored.cases[case_id].digest
        },
    )


def _checks(suite: Suite) -> Iterable[Check]:
    return [check for _, check in distinct_checks(suite.planned.values())]


def _names(check: Check) -> set[str]:
    return {name for code in code_of(check) for name in names_of(code)}


def _outlines(project: Path, paths: Iterable[str]) -> dict[str, Outline]:
    """Of the Python and TOML files that can be read. An edit to any other is taken as harmful."""
    outlines = {}
    for path in paths:
        try:
            if path.endswith(".py"):
                outlines[path] = code_outline.outline_of(ast.parse((project / path).read_bytes()))
            elif path.endswith(".toml"):
                import tomllib

                tables = tomllib.loads((project / path).read_text("utf-8-sig"))
                outlines[path] = code_outline.toml_outline(tables)
        except (OSError, SyntaxError, ValueError, RecursionError):
            continue
    return outlines
