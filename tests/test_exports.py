"""The names that a package loads on demand are those that a type checker is shown."""

import ast
import inspect

import pytest

import digline
import digline.checks
import digline.targets


@pytest.mark.parametrize("package", [digline, digline.checks, digline.targets])
def test_each_public_name_loads_and_is_known_to_type_checkers(package):
    [typed] = (node for node in ast.parse(inspect.getsource(package)).body if type(node) is ast.If)
    declared = {name.asname for statement in typed.body for name in statement.names}
    loaded = {}
    exec(f"from {package.__name__} import *", loaded)
    assert declared == loaded.keys() - {"__builtins__"} == set(dir(package))
    assert not hasattr(package, "Nothing")
