"""Private parts of pytest and its plugins are used in one module."""

import ast
from pathlib import Path

import pytest_digline

NAMED_TUPLE = {"_replace", "_asdict", "_fields"}


def private_uses(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "os"):
            if node.attr[0] == "_" and node.attr[1] != "_" and node.attr not in NAMED_TUPLE:
                yield node.attr
        elif isinstance(node, ast.ImportFrom) and node.module.startswith("_pytest"):
            yield node.module


def test_only_one_module_uses_private_parts():
    files = Path(pytest_digline.__file__).parent.rglob("*.py")
    assert [file.name for file in files if any(private_uses(file.read_text()))] == ["internals.py"]
