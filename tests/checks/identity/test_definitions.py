"""What a check's digest follows, and what it must never follow."""

import dataclasses
import functools
import itertools
import os
import re
import threading
import time
import uuid
from types import SimpleNamespace
from unittest import mock

import openai
import pydantic
import pytest

import digline
from digline import Case, checks
from digline.checks import Check, LlmRubric, Repeated
from digline.suites.suite import Suite
from digline.suites.warnings import suite_warnings, variant_warnings


def rules(*given):
    return Suite([Case("a", expected="1", context="c")], given, name="s").rules.checks


def digest(check):
    return rules(check)[0].digest


def max_words(n):
    def short(output):
        return len(output.split()) <= n

    return short


@dataclasses.dataclass(slots=True)
class MaxWords:
    n: int

    def __call__(self, output):
        return len(output.split()) <= self.n


class Policy:
    def __init__(self, n):
        self._limit = int(n)

    def allows(self, output):
        return len(output) <= self._limit


class Limits(pydantic.BaseModel):
    n: int


@dataclasses.dataclass(frozen=True)
class Holding(Check):
    functions: object


def within(output, policy):
    return True


def logged(function):
    @functools.wraps(function)
    def wrapper(output):
        return function(output)

    return wrapper


BUILT = {
    "closure": max_words,
    "object": MaxWords,
    "method": lambda n: Policy(n).allows,
    "default": lambda n: lambda output, most=n: len(output) <= most,
    "pattern's method": lambda n: re.compile(f"a{{{n}}}").search,
    "decorated": lambda n: logged(functools.cache(max_words(n))),
    "repeated": lambda n: Repeated(max_words(n), 3),
    "subclass": lambda n: Holding(Policy(n)),
    "partial of an object": lambda n: functools.partial(within, policy=Policy(n)),
    "partial of a model": lambda n: functools.partial(within, policy=Limits(n=n)),
    "nested values": lambda n: max_words({"a": [SimpleNamespace(b={n, "x"})]}),
    "closure of a closure": lambda n: max_words(max_words(n)),
    "closure of a check": lambda n: max_words(checks.Length(maximum=n)),
    "judge": lambda n: LlmRubric("short", max_words(n), threshold=0.5),
    "judge's partial": lambda n: LlmRubric("r", functools.partial(within, policy=n), threshold=1),
}


@pytest.mark.parametrize("name", BUILT)
def test_the_values_that_a_check_was_built_from_define_it(name):
    make = BUILT[name]
    assert digest(make(5)) == digest(make(5)) != digest(make(500))


class Counting:
    made = itertools.count()

    def __init__(self, n, client, api_key):
        self.n, self.helper, self.api_key = n, client, api_key
        self.calls = 0
        self.seen = []
        self.started = time.time()
        self.number = next(self.made)
        self.lock = threading.Lock()

    def __call__(self, output):
        self.calls += 1
        self.seen.append(output)
        return True


@dataclasses.dataclass
class CountingRecord:
    n: int
    helper: object
    token: str
    calls: int = 0
    run: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def __call__(self, output):
        self.calls += 1
        return True


def counting_closure(n, helper, base_url):
    calls, seen, totals = 0, [], {"calls": 0}
    run = uuid.uuid4().hex
    tag = f"{n}-{run}-{os.getpid()}"
    place = repr(object())

    def counting(output):
        nonlocal calls
        calls += 1
        totals["calls"] += 1
        seen.append((output, helper, base_url, tag, place, counting))
        return n > 0

    return counting


def counting_partial(n, helper, api_key):
    def counting(output, n, helper, api_key, seen):
        seen.append(output)

    return functools.partial(counting, n=n, helper=helper, api_key=api_key, seen=[])


class SearchClient:
    def __init__(self, index):
        self.index = index


@pytest.mark.parametrize("make", [Counting, CountingRecord, counting_closure, counting_partial])
def test_clients_credentials_counters_and_addresses_never_move_a_digest(make):
    clients = [openai.OpenAI(api_key="a"), SearchClient("b"), mock.Mock(), object(), None]
    digests = set()
    for calls, client in enumerate(clients):
        check = make(5, client, f"secret {calls}")
        for _ in range(calls):
            check("answer")
        digests.add(digest(check))
    assert len(digests) == 1
    assert digest(make(500, None, "")) not in digests


def test_checks_that_share_a_name_keep_their_digests_in_any_order():
    def score(output):
        return len(output) > 5

    one = score

    def score(output):
        return len(output) < 5

    other = score
    shorter, longer = (lambda o: len(o) < 5), (lambda o: len(o) > 5)
    for a, b in [(shorter, longer), (one, other), (max_words(1), max_words(2))]:
        forward, backward = ([rule.digest for rule in rules(*pair)] for pair in ((a, b), (b, a)))
        assert forward == backward[::-1]
    assert digest(shorter) == rules(longer, shorter)[1].digest
    assert digest(one) != rules(other, one)[0].digest


def test_a_lambda_is_known_by_its_code_unless_it_has_a_name():
    [spaced] = [
        lambda o: len(o)  # the layout does not count
        > 5
    ]  # fmt: skip
    assert digest(spaced) == digest(lambda o: len(o) > 5) != digest(lambda o: len(o) > 500)
    named = [digline.check(each, name="long") for each in (spaced, lambda o: len(o) >= 6)]
    assert digest(named[0]) == digest(named[1])


RELEASED = {
    "Equals()": "cc3d3f7dfb363841",
    "Contains()": "88996f0475ddc3d0",
    "Contains('a', False)": "a6ce708977be3dcc",
    "NotContains('a')": "f9bc2131619a2f66",
    "Affix('a', 'end')": "cfa07ab4ed17e537",
    "Regex('a+')": "d0c89073dfe47cd7",
    "Regex(re.compile('a', re.I))": "8cb2f6bc094bf2b9",
    "Length(1, 2, 'words')": "9e9276ae0e82b37c",
    "Levenshtein()": "bcd22a487158524c",
    "IsJson('array')": "ccc5a7c062328cf0",
    "JsonSchema({'type': 'object'})": "59532dd85f2383db",
    "PiiAbsent()": "5345cc5c068912f5",
    "PiiAbsent(accepts=['text'])": "9b0a523ff28614c9",
    "ToolsCalled(['a'])": "6ae5fe7e4448d65f",
    "CostBudget(1)": "922e27d0901c094c",
    "LlmRubric('r', 'openai/m', threshold=1)": "6ba567472114b2ac",
    "Faithfulness(within, threshold=1)": "2b5cf5ad9fd95b8f",
    "Repeated(Equals(), 2)": "59a89b39e82746a3",
    "within": "90a3aa05e634a4d5",
    "logged(within)": "90a3aa05e634a4d5",
    "max_words(5)": "9c1b8ed9128c5917",
    "lambda output: True": "495a60667b0c0f4f",
    "functools.partial(within, policy=1)": "d239bec1a52ffe31",
    "Repeated(max_words(5), 2)": "43d6bc9ac9115c04",
}


@pytest.mark.parametrize("written", RELEASED)
def test_a_released_digest_stays_or_is_carried_as_the_former_one(written):
    [rule] = rules(eval(written, {**globals(), **vars(checks)}))
    if "max_words" in written or "partial" in written or "lambda" in written:
        assert rule.former == RELEASED[written]
    else:
        assert (rule.digest, rule.former) == (RELEASED[written], None)


def warnings_of(cases, *given):
    return list(suite_warnings(Suite(cases, given, name="s")))


def test_what_a_digest_should_not_rest_on_is_warned_of(tmp_path):
    question = "When will my refund be paid?"
    for cases, given, said in [
        ([Case("a")], [max_words(tmp_path)], "check short is built from an absolute path"),
        ([Case("a")], [Repeated(max_words(str(tmp_path)), 2)], "from an absolute path"),
        ([Case("a", vars={"files": [tmp_path]})], [within], "case a holds an absolute path"),
        ([Case(question, vars={"q": question})], [within], "a case's id is its whole input"),
        ([Case("a")], [max_words(object()), max_words(object())], "only their order tells"),
    ]:
        [warning] = warnings_of(cases, *given)
        assert said in warning
        assert str(tmp_path) not in warning and question not in warning
    sound = [Case("asked after the deadline has passed", vars={"route": "/orders/7/items"})]
    assert warnings_of(sound, max_words("/help"), within, within) == []


@pytest.mark.parametrize(
    ("value", "id", "said"),
    [
        ({"model": "a"}, "config0", "the position of config"),
        ("You are a helpful\nsupport agent", "You are a helpful\\nsupport agent", "the whole text"),
        (__file__, __file__, "an absolute path"),
        ("You are a helpful support agent", "helpful", None),
        ("config1", "config1", None),
        ("small", "small", None),
    ],
    ids=range(6),
)
def test_what_a_baseline_s_name_should_not_rest_on_is_warned_of(value, id, said):
    warnings = list(variant_warnings({"config": value}, id))
    assert [said in warning for warning in warnings] == ([True] if said else [])


def test_the_warnings_are_in_the_summary(project):
    marks = "import pytest\n@pytest.mark.parametrize('config', [{}])"
    project.suite(marks=marks, cases="[Case('a', vars={'file': __file__})]")
    source = project.path / "test_support.py"
    source.write_text(
        source.read_text().replace("(case):\n    return ask", "(case, config):\n    return ask")
    )
    project.pytest().stdout.fnmatch_lines(
        ["*warning: case a holds an absolute path*", "*warning: *the position of config*"]
    )
