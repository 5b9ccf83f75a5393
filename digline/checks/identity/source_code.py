"""What a function's source says: how it reads, and which of its variables are settings.

Variables are named by their dotted path, as in `self.calls`. Without source, nothing is known.
"""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterator
from types import CodeType

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_MUTATORS = frozenset(
    {"append", "appendleft", "extend", "insert", "add", "update", "setdefault"}
    | {"pop", "popleft", "popitem", "remove", "discard", "clear"}
)
#: Calls whose result differs from one process to the next.
_UNSTEADY = frozenset(
    {"time", "time_ns", "monotonic", "perf_counter", "now", "utcnow", "today", "getpid", "id"}
    | {"hash", "next", "uuid1", "uuid4", "random", "randint", "token_hex", "mkdtemp"}
)


def normalized_source(code: CodeType) -> object:
    """The function's code, whatever its layout, its comments and the version of Python."""
    if nesting := _nesting(code, code.co_filename):
        return _spelled(nesting[-1])
    constants = [repr(each) for each in code.co_consts if isinstance(each, str | int | float)]
    return [code.co_names, constants, code.co_code.hex()]


def mutated_variables(code: CodeType) -> set[str]:
    """The variables that the function assigns or adds to, such as counters and caches."""
    nesting = _nesting(code, code.co_filename)
    changed = set()
    for node in ast.walk(nesting[-1]) if nesting else ():
        if isinstance(node, ast.Nonlocal):
            changed.update(node.names)
        elif isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            changed.add(_path(node))
        elif isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
            changed.add(_path(node.value))
    return changed


def volatile_attributes(code: CodeType) -> set[str]:
    """The variables that a constructor sets from neither its arguments nor a literal."""
    nesting = _nesting(code, code.co_filename)
    return _made_up(nesting[-1]) if nesting else set()


def volatile_closure_variables(code: CodeType) -> set[str]:
    """The same, of the functions that a closure is written in."""
    return {name for outer in _nesting(code, code.co_filename)[:-1] for name in _made_up(outer)}


def _made_up(function: Function) -> set[str]:
    """As `started = time.time()` is, and `limit = 5` and `limit = int(given)` are not."""
    nodes = list(ast.walk(function))
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    assignments = [node for node in nodes if isinstance(node, ast.Assign | ast.AnnAssign)]
    assigned = {_path(n) for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)}
    made_up: set[str] = set()
    for assignment in sorted(assignments, key=lambda node: node.lineno):
        parts = list(ast.walk(assignment.value)) if assignment.value else []
        read = {_path(part) for part in parts} - {"", "self"}
        called = {_last_name(part.func) for part in parts if isinstance(part, ast.Call)}
        computed = any(isinstance(part, ast.Call | ast.Attribute) for part in parts)
        given = read & (parameters | assigned)
        if called & _UNSTEADY or read & made_up or (computed and not given):
            targets = getattr(assignment, "targets", None) or [assignment.target]  # type: ignore[union-attr]
            made_up.update(map(_path, targets))
    # `limit = limit or default()` does not stop a parameter from being one.
    return made_up - parameters - {""}


def _last_name(node: ast.AST) -> str:
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def _path(node: ast.AST) -> str:
    """`self.seen[key]` is `self.seen`. What is no variable has an empty path."""
    if isinstance(node, ast.Subscript):
        return _path(node.value)
    if isinstance(node, ast.Attribute) and (owner := _path(node.value)):
        return f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _spelled(node: object) -> object:
    if isinstance(node, list):
        return [_spelled(item) for item in node]
    if not isinstance(node, ast.AST):
        return ascii(node)
    # Newer versions of Python add fields, which are empty in older code.
    fields = {key: value for key, value in ast.iter_fields(node) if value not in (None, [])}
    return [type(node).__name__, {key: _spelled(value) for key, value in fields.items()}]


@functools.lru_cache(maxsize=1024)
def _nesting(code: CodeType, file: str) -> tuple[Function, ...]:
    """The function of this code, after those that it is written in."""
    linecache.checkcache(file)
    starting = _functions_by_line("".join(linecache.getlines(file))).get(code.co_firstlineno, [])
    found = [each for each in starting if _is_source_of(each[-1], code)]
    return max(found, key=len, default=())


def _is_source_of(function: Function, code: CodeType) -> bool:
    if not isinstance(function, ast.Lambda):
        return function.name == code.co_name
    # Several lambdas may share a line. The instructions of each lie within its own body.
    body = function.body
    start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    places = [(line, at) for line, _, at, to in code.co_positions() if line and at and to]
    inside = all(start <= place <= end for place in places)
    return code.co_name == "<lambda>" and bool(places) and inside


@functools.lru_cache(maxsize=16)
def _functions_by_line(source: str) -> dict[int, list[tuple[Function, ...]]]:
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the file has changed since it was imported
        return {}
    by_line: dict[int, list[tuple[Function, ...]]] = {}
    for nesting in _functions(tree, ()):
        first = [*getattr(nesting[-1], "decorator_list", ()), nesting[-1]][0]
        by_line.setdefault(first.lineno, []).append(nesting)
    return by_line


def _functions(node: ast.AST, outer: tuple[Function, ...]) -> Iterator[tuple[Function, ...]]:
    if isinstance(node, Function):
        outer = (*outer, node)
        yield outer
    for child in ast.iter_child_nodes(node):
        yield from _functions(child, outer)
