import ast
import re
from pathlib import Path

import pytest

import digline
from digline.core.basics.refusal import RefusedError, describe
from digline.core.basics.values import ratio
from tests.support.facts import failure_facts

MARKER = "zq-secret-41"


def caught(action):
    try:
        action()
    except BaseException as exc:
        return exc
    raise AssertionError("nothing was raised")


def throw(exc):
    raise exc


@pytest.mark.parametrize(
    "exc",
    [
        ValueError(MARKER),
        digline.RefusedError(MARKER),
        digline.UsageError(MARKER),
        SystemExit(MARKER),
        ModuleNotFoundError(f"No module named '{MARKER}'"),
        ImportError(MARKER, name="json"),
        ExceptionGroup("several", [ValueError(MARKER)]),
    ],
    ids=lambda exc: type(exc).__name__,
)
def test_a_message_raised_by_user_code_reaches_only_the_person(exc):
    failure = describe(caught(lambda: throw(exc)), loading=True)
    facts = failure_facts(failure)
    assert MARKER in str(failure)
    assert MARKER not in str(facts)
    assert facts["kind"] == type(exc).__name__
    assert "test_refusal.py:" in facts["locations"][-1]


def test_an_own_refusal_travels_whole_also_when_wrapped():
    inner = caught(lambda: ratio("two thirds", "threshold"))
    assert "threshold must be" in failure_facts(describe(inner))["sentence"]
    wrapped = failure_facts(RefusedError("the suite does not load", cause=inner).failure)
    assert "threshold must be" in wrapped["message"]


def test_private_detail_reaches_only_the_person():
    refusal = RefusedError("line 3 is ragged", private=MARKER)
    assert MARKER in str(refusal)
    assert MARKER not in str(failure_facts(refusal.failure))


def test_an_exit_code_travels():
    assert failure_facts(describe(caught(lambda: throw(SystemExit(3)))))["exit_code"] == 3


@pytest.mark.parametrize(
    "source",
    [
        "import no_such_thing",
        "import no_such_thing.inner",
        "from json import (\n    loads,\n    no_such_thing,\n)",
        "import importlib\nimportlib.import_module('json.no_such_thing')",
    ],
)
def test_a_missing_import_is_named_only_while_loading(source):
    exc = caught(lambda: exec(compile(source, "suite.py", "exec"), {}))
    assert "no_such_thing" in failure_facts(describe(exc, loading=True))["message"]
    assert "no_such_thing" not in str(failure_facts(describe(exc)))


@pytest.mark.parametrize(
    "line",
    [
        "importlib.import_module('json.' + name)",
        "__import__(name)",
        "pkgutil.resolve_name(name)",
        "exec(f'import {name}')",
        "exec(f'from json import {name}')",
        "raise ModuleNotFoundError(f'No module named {name!r}', name=name)",
    ],
)
def test_the_name_of_a_missing_module_stays_home_when_it_was_built(line):
    source = f"import importlib, pkgutil\nname = 'zq_secret'\n{line}"
    failure = describe(caught(lambda: exec(compile(source, "suite.py", "exec"), {})), loading=True)
    assert "zq_secret" in str(failure)
    assert "zq_secret" not in str(failure_facts(failure))


LAYERS = """\
import json
def find(text): return json.loads(text)
def answer(text): return find(text)
def route(text): return answer(text)
def serve(text): return route(text)
serve("not JSON")
"""


@pytest.mark.parametrize("module", ["app", "queue"])
def test_locations_keep_the_projects_innermost_lines_and_the_line_that_raised(module):
    exc = caught(lambda: exec(compile(LAYERS, "app.py", "exec"), {"__name__": module}))
    outermost, *inner, raised = describe(exc).locations
    assert "test_refusal.py:" in outermost
    assert inner == ["app.py:3", "app.py:2"]
    assert "decoder.py:" in raised


def test_a_group_and_a_cause_give_their_inner_kinds_and_places():
    def lookup():
        try:
            {}[MARKER]
        except KeyError as exc:
            raise RuntimeError(MARKER) from exc

    members = [caught(lookup) for _ in range(50)] + [caught(lambda: 1 / 0)]
    group = ExceptionGroup(MARKER, [ExceptionGroup(MARKER, members)])
    facts = failure_facts(describe(caught(lambda: throw(group))))
    kinds = [cause["kind"] for cause in facts["causes"]]
    assert kinds == ["RuntimeError", "ZeroDivisionError", "KeyError"]
    assert facts["causes"][2]["locations"] == [f"{__file__}:{lookup.__code__.co_firstlineno + 2}"]
    assert MARKER not in str(facts)


def test_a_chain_of_causes_may_be_a_circle():
    one, other = ValueError(), KeyError()
    one.__cause__, other.__cause__ = other, one
    assert [cause.kind for cause in describe(one).causes] == ["KeyError"]


def test_a_syntax_error_gives_its_place_and_keeps_its_text():
    exc = caught(lambda: compile("\nf(secret_key=1, secret_key=2)", "suite.py", "exec"))
    facts = failure_facts(describe(exc, loading=True))
    assert "line 2, column 17" in facts["sentence"]
    assert "secret_key" not in str(facts)


def test_another_exception_inside_digline_is_its_bug():
    from digline.core.records.verdicts import mean

    assert describe(caught(lambda: mean([]))).unexpected
    assert not describe(caught(lambda: 1 / 0)).unexpected
    assert not describe(caught(lambda: digline.Suit)).unexpected


#: These are no refusals, so wire withholds whatever they say.
FOREIGN = {"pytest.UsageError", "ConnectionError", "_Unreachable"}
REFUSALS = {
    *("RefusedError", "UsageError", "StopSuite", "Unusable", "Rejected", "SettingError"),
    *("Failure", "Finding", "Error", "describe", "refusal", "damaged"),
}


def exceptions_in(scope):
    """The names that hold an exception in a handler, or in a function that is handed one."""
    if isinstance(scope, ast.ExceptHandler):
        return [scope.name] if scope.name else []
    if not isinstance(scope, ast.FunctionDef | ast.AsyncFunctionDef):
        return []
    typed = (each for each in scope.args.args + scope.args.kwonlyargs if each.annotation)
    return [
        each.arg
        for each in typed
        if re.search(r"(Exception|\wError)\b", ast.unparse(each.annotation))
    ]


def wraps(source):
    """Lines where an exception's text goes into the words of a refusal."""
    for scope in ast.walk(ast.parse(source)):
        for name in exceptions_in(scope):
            raised = [n.exc for n in ast.walk(scope) if isinstance(n, ast.Raise) and n.exc]
            named = [n for n in ast.walk(scope) if called(n) in REFUSALS]
            texts = {
                target.id
                for node in ast.walk(scope)
                if isinstance(node, ast.Assign) and holds_text(node.value, name)
                for target in node.targets
                if isinstance(target, ast.Name) and called(node.value) not in REFUSALS
            }
            for call in {*raised, *named}:
                if isinstance(call, ast.Call) and ast.unparse(call.func) not in FOREIGN:
                    words = [*call.args, *(k.value for k in call.keywords if k.arg != "private")]
                    if any(holds_text(word, name, texts) for word in words):
                        yield call.lineno


def holds_text(tree, name, texts=()):
    return any(is_text(n, name) or getattr(n, "id", None) in texts for n in ast.walk(tree))


def called(node):
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else None


def is_text(node, name):
    def bare(part):
        return isinstance(part, ast.Name) and part.id == name

    return (
        (isinstance(node, ast.FormattedValue) and bare(node.value))
        or (isinstance(node, ast.Attribute) and node.attr == "headline")
        or (isinstance(node, ast.BinOp) and bare(node.right))
        or (called(node) in {"str", "repr", "format"} and any(map(bare, node.args)))
        or (
            isinstance(node, ast.Attribute)
            and bare(node.value)
            and node.attr in {"args", "msg", "message"}
        )
    )


def test_no_refusal_is_built_from_the_text_of_an_exception():
    root = Path(digline.__file__).parent.parent
    files = [
        path
        for package in ("digline", "pytest_digline", "digline_mcp")
        for path in (root / package).rglob("*.py")
    ]
    assert len(files) > 10
    assert [(path, line) for path in files for line in wraps(path.read_text("utf-8"))] == []


@pytest.mark.parametrize(
    "text",
    ["f'{exc}'", "str(exc)", "repr(exc)", "exc.args[0]", "'%s' % exc", "exc.failure.headline"],
)
def test_the_wrap_test_sees_a_planted_wrap(text):
    assert list(wraps(f"try: pass\nexcept OSError as exc: raise UsageError({text})")) == [2]
    assert list(wraps(f"def refuse(exc: OSError):\n    return Failure({text})")) == [2]
    assert list(wraps(f"def refuse(exc: OSError):\n    said = {text}\n    t.refusal(said)")) == [3]
