"""Tells an edit to a suite's checks and cases from one that could change its answers.

A suite's file often holds its target and its checks, so a digest of the whole file cannot tell.
A run therefore keeps a digest of each top-level definition. One that has changed is harmless to
the stored answers if the checks or the cases lead to it, by name, and nothing else does. Names
are matched without their module, which errs toward calling an edit harmful.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from digline.core.basics.values import digest_bytes

#: Stands for all of a file that is no plain definition: its other statements, and each function
#: that a decorator may have registered somewhere, such as a fixture or a suite's target.
REST = ""

#: The arguments of `digline.suite` that have no say in what the target answers.
_JUDGING = frozenset(
    {"cases", "checks", "aggregates", "suspended", "min_agreement", "false_alarm", "preflight"}
    | {"timeout", "concurrency", "columns"}
)
#: Stands for the lambdas among those arguments, as Python itself names each of them.
_LAMBDAS = "<lambda>"
_PLAIN_DECORATORS = frozenset({"check", "dataclass", "cache", "lru_cache"})


@dataclass
class Outline:
    """One file: each definition's digest and the names in it, and the names that judging uses."""

    digests: dict[str, str] = field(default_factory=dict)
    mentions: dict[str, set[str]] = field(default_factory=dict)
    judging: set[str] = field(default_factory=set)

    def add(self, name: str, node: ast.AST) -> None:
        """A name that is bound twice has both statements in its digest."""
        self.digests[name] = digest_bytes((self.digests.get(name, "") + ast.dump(node)).encode())
        self.mentions.setdefault(name, set()).update(_names_in(node))


def outline_of(module: ast.Module) -> Outline:
    """Comments and layout are no part of it. `module` loses the judging arguments of its suites."""
    outline = Outline({REST: ""}, {REST: set()})
    for node in list(ast.walk(module)):
        if isinstance(node, ast.Call) and _last_name(node.func) == "suite":
            judging = [*node.args[:2], *(each for each in node.keywords if each.arg in _JUDGING)]
            outline.judging.update(name for each in judging for name in _names_in(each))
            for inner in (inner for each in judging for inner in ast.walk(each)):
                if isinstance(inner, ast.Lambda):
                    outline.add(_LAMBDAS, inner)
            node.args = node.args[2:]
            node.keywords = [each for each in node.keywords if each.arg not in _JUDGING]
    for statement in module.body:
        for name, node in _definitions(statement):
            outline.add(name, node)
    outline.judging |= {"pytest_digline_checks", _LAMBDAS}
    return outline


def toml_outline(tables: Mapping[str, Any]) -> Outline:
    """A TOML suite has no definitions: its checks and its cases show in the suite's own digest."""
    rest = {key: table for key, table in tables.items() if key not in {*_JUDGING, "assertions"}}
    if isinstance(settings := rest.get("suite"), dict):
        rest["suite"] = {key: value for key, value in settings.items() if key not in _JUDGING}
    return Outline({REST: digest_bytes(ascii(rest).encode())})


def _definitions(statement: ast.stmt) -> list[tuple[str, ast.AST]]:
    match statement:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            plain = all(_last_name(each) in _PLAIN_DECORATORS for each in statement.decorator_list)
            return [(statement.name if plain else REST, statement)]
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return [(name, statement)]
        case ast.Import(names):
            return [(each.asname or each.name.partition(".")[0], each) for each in names]
        case ast.ImportFrom(module, names, level) if names[0].name != "*":
            return [(e.asname or e.name, ast.ImportFrom(module, [e], level)) for e in names]
    return [(REST, statement)]


def _last_name(node: ast.expr) -> str | None:
    """As in "suite" for `digline.suite`, for `suite` and for a call of either."""
    if isinstance(node, ast.Call):
        return _last_name(node.func) if not isinstance(node.func, ast.Call) else None
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _names_in(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name):
                names.add(name)
    return names


def reachable_names(names: Iterable[str], outlines: Iterable[Outline]) -> set[str]:
    """`names`, and all that their definitions lead to."""
    graphs = [outline.mentions for outline in outlines]
    found: set[str] = set()
    waiting = list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += (each for graph in graphs for each in graph.get(name, ()))
    return found


def target_definitions(outlines: Iterable[Outline], check_names: Iterable[str]) -> set[str]:
    """The names that the answers may rest on: all but those that only judging leads to."""
    outlines = list(outlines)
    judging = reachable_names(
        [*check_names, *(name for o in outlines for name in o.judging)], outlines
    )
    others = {name for outline in outlines for name in outline.digests} - judging
    return reachable_names(others, outlines)


def edited_names(then: Mapping[str, str], now: Outline) -> set[str]:
    """The definitions of one file that were added, changed or removed."""
    return {name for name in {*then, *now.digests} if then.get(name) != now.digests.get(name)}
