"""A suite from a TOML file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from digline.core.basics.refusal import RefusedError
from digline.core.records.case import Case
from digline.llm.providers.tools import Tool
from digline.suites.case_files.columns import checked_columns
from digline.suites.case_files.loading import load_cases, make_cases
from digline.suites.catalogue import Catalogue
from digline.suites.declare import Function, declare
from digline.suites.simulated_user import with_user
from digline.suites.suite import Suite
from digline.suites.table import SettingsTable, parameters_of
from digline.suites.toml_file import read_toml
from digline.system.files import require_file
from digline.targets import Command, Http, Prompt
from digline.targets.base import Target
from digline.targets.function import import_function, import_target

_SETTINGS = (
    *("name", "tenant", "environment", "cases", "samples", "min_agreement", "artifacts", "pinned"),
    *("record_responses", "false_alarm", "concurrency", "shared_fixtures", "timeout", "suspended"),
    *("replay", "see_model_calls"),
    *("gateway", "volatile"),
    "answers",
    "columns",
    "user",
)
_PROMPT_KEYS = ("prompt", "prompt_file", "system", "system_file")
_CONCURRENCY = 8


def may_be_suite(path: Path) -> bool:
    """Whether a TOML file has a [suite] table, or is too broken to tell."""
    try:
        return any(key.lower() == "suite" for key in read_toml(path).data)
    except RefusedError:
        return True


def read_suite(path: Path, project: Path, catalogue: Catalogue) -> Function:
    """The function that pytest collects. The paths in the file must stay inside `project`."""
    return _SuiteLoader(path, project, catalogue).suite()


@dataclass(frozen=True)
class _SuiteLoader:
    """Builds a suite from one TOML file."""

    path: Path
    project: Path
    catalogue: Catalogue

    def suite(self) -> Function:
        top = read_toml(self.path)
        top.allow("suite", "target", "assertions", "cases")
        table = top.table("suite")
        if "disclosure" in table.data:
            sentence = "disclosure is refused: only a Python suite can release data to agents"
            raise table.refusal(sentence, "disclosure")
        table.allow(*_SETTINGS)
        if "target" not in top.data:
            raise top.refusal("[target] is missing")
        rules = [(each, self.catalogue.rule(each)) for each in top.tables("assertions")]
        cases = self._cases(top, table)
        target = self._target(top.table("target"))
        settings = {
            "name": self.path.name.removesuffix(".toml").removesuffix(".digline"),
            "concurrency": 1 if top.data["target"]["type"] == "python" else _CONCURRENCY,
            "timeout": max(Suite.timeout, _own_timeout(top.table("target"))),
            **table.without("cases", "columns", "user").data,
            **{key: self._paths(table, key) for key in ("artifacts", "pinned")},
        }
        try:
            checks = [rule for _, rule in rules]
            return declare(target, cases, checks, folder=self.path.parent, **settings)
        except RefusedError as exc:
            made = [*rules, (top.table("target"), target)]
            with next((place for place, each in made if each is exc.owner), table).placing():
                raise

    def _cases(self, top: SettingsTable, table: SettingsTable) -> list[Case]:
        cases = []
        files = self._paths(table, "cases")
        with table.placing("columns"):
            columns = checked_columns(table.data.get("columns"))
        if columns and not files:
            raise table.refusal(
                "columns applies to the files in cases, and there is none", "columns"
            )
        user = self.catalogue.model(table, "user") if "user" in table.data else None
        for file in files:
            path = self.path.parent / file
            cases += load_cases(path, self.catalogue, columns, has_user=user is not None)
        if inline := top.tables("cases"):
            cases += make_cases(((each, each.data) for each in inline), self.catalogue)
        if not cases:
            raise table.refusal("there are no cases: name their file in cases, or add [[cases]]")
        with table.placing("user"):
            return list(with_user(cases, user))

    def _target(self, table: SettingsTable) -> Target | Function:
        kind = table.choose("type", ("http", "provider", "command", "python"))
        table = table.without("type")
        folder = self.path.parent
        if kind in ("http", "command"):
            maker = Http if kind == "http" else Command
            table.allow(*(key for key in parameters_of(maker) if key != "folder"))
            return table.build(maker, folder=folder)
        if kind == "python":
            table.allow("function")
            with table.placing("function"):
                return import_target(table.data.get("function"), folder, self.project)
        provider = self.catalogue.provider(table, *_PROMPT_KEYS, "tools", "max_steps")
        for key in ("prompt_file", "system_file"):
            if key in table.data:
                self._path(table, key, table.data[key])
        with table.placing():
            given = {k: table.data[k] for k in (*_PROMPT_KEYS, "max_steps") if k in table.data}
            tools = [self._tool(each) for each in table.tables("tools")]
            return Prompt(provider, folder=folder, tools=tools, **given)

    def _tool(self, table: SettingsTable) -> Tool:
        if "function" not in table.data:
            return table.build(Tool)
        with table.placing("function"):
            function = import_function(table.data["function"], self.path.parent, self.project)
        return table.build(Tool, function=function)

    def _paths(self, table: SettingsTable, key: str) -> list[str]:
        given = table.data.get(key, [])
        return [
            self._path(table, key, each) for each in (given if type(given) is list else [given])
        ]

    def _path(self, table: SettingsTable, key: str, given: Any) -> str:
        if not (isinstance(given, str) and given.strip() and "\0" not in given):
            raise table.refusal(f"{key} takes a file's path, in quotes", key)
        path = self.path.parent / given
        with table.placing(key):
            require_file(path)
        if not any(
            path.resolve().is_relative_to(top.resolve()) for top in (self.project, self.path.parent)
        ):
            raise table.refusal(f"{key} names {given}, which is outside the project", key)
        return given


def _own_timeout(target: SettingsTable) -> float:
    """A suite's default time-out must not cut short the one that its target asks for."""
    seconds = target.data.get("timeout")
    return seconds if isinstance(seconds, int | float) else 0
