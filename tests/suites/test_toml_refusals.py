"""The TOML reader gives a suite, or a refusal with its place."""

import copy
import sys
import tomllib

import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from digline import RefusedError
from digline.core.basics.refusal import describe
from digline.suites.catalogue import Catalogue
from digline.suites.toml_suite import read_suite
from tests.support.facts import failure_facts

# Nothing here is ever called. A line that ends in "#!" is the one that its refusal must name.
CHECK = '[[assertions]]\ntype = "is_json"\n'
CASE = '[[cases]]\nid = "a"\nvars.q = """\n[x]\nq = 1"""  # [\n'
HTTP = '[target]\ntype = "http"\nurl = "${APP_URL}"\noutput_path = "a"\n'
MODEL = '[target]\ntype = "provider"\nprovider = "openai/m"\nbase_url = "${APP_URL}"\n'
PROMPT = MODEL + 'prompt = "{q}"\n'
JUDGED = '[[assertions]]\ntype = "faithfulness"\nthreshold = 1\n'


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder = tmp_path / "project/evals"
    folder.mkdir(parents=True)
    (tmp_path / "outside.txt").write_text("{q}")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    (folder / "loop.txt").symlink_to("loop.txt")
    (folder.parent / "prompt.txt").write_text("{q}")
    (folder / "more.csv").write_text("id,q,label\nb,Why?,positive\n")

    def read(text):
        (folder / "faq.digline.toml").write_bytes(text.encode("utf-8", "surrogatepass"))
        return read_suite(folder / "faq.digline.toml", folder.parent, Catalogue()).digline_suite

    return read


def test_the_defaults(read):
    suite = read(HTTP + "timeout = 300\n" + CHECK + CASE)
    assert (suite.name, suite.tenant, suite.concurrency, suite.timeout) == (
        "faq",
        "default",
        8,
        300,
    )
    python = read('target = {type = "python", function = "pprint:pformat"}\n' + CHECK + CASE)
    assert (python.concurrency, python.timeout, python.record_responses) == (1, 120, True)


def test_cases_come_from_files_and_tables_and_a_path_may_climb_inside_the_project(read):
    text = (
        '[suite]\ncases = ["more.csv"]\n' + MODEL + 'prompt_file = "../prompt.txt"\n' + CHECK + CASE
    )
    suite = read(text)
    assert (list(suite.planned), suite.files[0].path) == (["b", "a"], "../prompt.txt")
    assert read("\ufeff" + text.replace("\n", "\r\n")).config_hash == suite.config_hash


def test_a_retired_key_is_accepted_with_a_warning(read):
    text = HTTP + CHECK + "floor_standard_errors = 2\n" + CASE
    with pytest.warns(UserWarning, match="line 7.*floor_standard_errors is ignored"):
        assert read(text).config_hash == read(HTTP + CHECK + CASE).config_hash


WRONG = [
    ("[suit]#!", "unknown key (did you mean suite?)"),
    ("[[suite]]#!", "suite must be a table"),
    ("[suite]\nsampels = 2#!", "did you mean samples?"),
    ("[suite]\nzq = 2#!", "the keys are name, tenant"),
    ("[suite]\nname = 'n'\nsamples = '3'#!", "samples must be a whole number"),
    ("[suite]\nsamples = 0#!", "samples must be a whole number"),
    ("[suite]\nmin_agreement = '3/2'#!", "min_agreement must be a number from 0 to 1"),
    ("[suite]\ntenant = '../zq'#!", "tenant names a folder"),
    ("[suite]\ntimeout = inf#!", "must be finite"),
    ("[suite]\nname = 2024-01-01#!", "must be in quotes"),
    ("[suite]\nrecord_responses = 'no'#!", "must be true or false"),
    ("[suite]\ndisclosure = {}#!", "disclosure is refused"),
    ("[suite]\ncases = 3#!", "cases takes a file's path"),
    ("[suite]\ncases = 'none.csv'#!", "there is no such file"),
    ("[suite]\nartifacts = ['../../outside.txt']#!", "outside the project"),
    ("[suite]\npinned = ['link.txt']#!", "outside the project"),
    ("[suite]\npinned = ['loop.txt']#!", "there is no such file"),
    ("[suite]\n[suite.suspended]#!\nb = 'zq'", "suspended names a case that is not there"),
    ("[suite]\nname = 'zq#!", "not valid TOML"),
    ("[suite]\nzq = 1\nzq = 2#!", "not valid TOML"),
    ("zq = " + "[" * 5000 + "#!", "nested too deeply"),
    ("zq." * 50_000 + "a = 1#!", "nested too deeply"),
    ("[target]#!\nurl = 'zq'", "type is missing"),
    ("[target]\ntype = 'htp'#!", "did you mean http?"),
    ("[target]#!\ntype = 'http'\noutput_path = 'a'", "url is missing"),
    ("[target]\ntype = 'http'\noutput_path = 'a'\nurl = 'zq:1'#!", "url must be an address"),
    (HTTP + "cost_path = 'a..zq'#!", "cost_path must be a dotted path"),
    (HTTP + "headers = {A = 1}#!", "each value in headers"),
    (HTTP + "headers = {A = '${zq'}#!", "not of the form ${NAME}"),
    (HTTP + "body = {q = 'case.var.zq'}#!", "looks like a reference"),
    (HTTP + "body = {q = 'case.vars.zq'}#!", "the vars of case a lack"),
    (HTTP + "expect_config = {model = 'zq'}#!", "needs config_path"),
    (PROMPT + "api_key = 'zq'#!", "api_key is refused"),
    (PROMPT + "api_key_env = 'sk-zq'#!", "the name of an environment variable"),
    (PROMPT + "model = 'zq'#!", "unknown key"),
    (PROMPT + "temperature = 3#!", "from 0 to 2"),
    (PROMPT + "[target.pricing]#!\ninput_per_mtok = 1", "pricing: output_per_mtok is missing"),
    (MODEL + "prompt = '{zq}'#!", "prompt names a var that case a lacks"),
    (MODEL + "prompt_file = 'link.txt'#!", "outside the project"),
    ("[target]\ntype = 'provider'\nprovider = 'zq'#!", '"openai/MODEL"'),
    ("[target]\ntype = 'command'\ncommand = 'node zq'#!", "a list of words"),
    ("[target]\ntype = 'command'\ncommand = ['a']\nfolder = '/'#!", "unknown key"),
    ("[target]\ntype = 'python'\nfunction = 'no_such_app:f'#!", "No module named 'no_such_app'"),
    ("[target]\ntype = 'python'\nfunction = 'operator:add'#!", "must take the case"),
    ("[[assertions]]\ntype = 'contain'#!", "did you mean contains?"),
    (CHECK + CHECK + "treshold = 1#!", "assertions #2: unknown key (did you mean threshold?)"),
    (CHECK + "threshold = 0#!", "cannot fail"),
    (CHECK + "accepts = ['zq']#!", "must be one of"),
    ("[[assertions]]\ntype = 'regex'\npattern = '(?P<zq zq>a)'#!", "not a regular expression"),
    ("[[assertions]]\ntype = 'json_schema'\nschema.type = 'zq'#!", "not a valid JSON Schema"),
    (
        "[[assertions]]#!\ntype = 'llm_rubric'\nrubric = 'zq'\njudge = 'openai/m'",
        "threshold is missing",
    ),
    (JUDGED + "judge = 3#!", "judge must be written"),
    (
        JUDGED + "[assertions.judge]\nprovider = 'openai/m'\nmax_tokens = 0#!",
        "#1, judge: max_tokens",
    ),
    ("[[assertions]]\ntype = 'repeated'\nsamples = 2\ninner = 'zq'#!", "inner must be a table"),
    ("[[assertions]]\ntype = 'mean'\nthreshold = 1\nover = 'x'#!\n" + CHECK, "names no check"),
    ("[[assertions]]#!\ntype = 'f1'\nthreshold = 1\nover = 'is_json'\n" + CHECK, "needs a label"),
    (CASE + "[[cases]]#!\nid = 'a'", "the duplicate id a, as on cases #1"),
    ("[[cases]]#!\nzq = 1", "go under vars"),
    ("[[cases]]#!\nassertions = [{type = 'length', zq = 1}]", "assertions #1: unknown key"),
    ("[[cases]]#!\nassertions = [{type = 'mean', over = 'a', threshold = 1}]", "an aggregate"),
]


@pytest.mark.parametrize(("part", "said"), WRONG, ids=[said for _, said in WRONG])
def test_a_wrong_file_is_refused_with_its_line_and_no_value(read, part, said):
    others = [each for each in (HTTP, CHECK, CASE) if each.partition("\n")[0] not in part]
    text = part + "\n" + "".join(others) if part.startswith("zq") else "".join(others) + part + "\n"
    line = text[: text.index("#!")].count("\n") + 1
    with pytest.raises(RefusedError, match=rf"faq\.digline\.toml, line {line}\b") as refusal:
        read(text)
    facts = failure_facts(describe(refusal.value))
    travels = f"{facts['sentence']}: {facts.get('message')}"
    assert said in travels
    assert "zq" not in travels.rpartition(".toml")[2]


def test_a_huge_file_is_refused_unread(read):
    with pytest.raises(RefusedError, match="larger than 10 MB"):
        read("#" * 10_000_001)


FULL = """
[suite]
name = "n"
tenant = "t"
environment = "e"
cases = ["more.csv"]
samples = 5
false_alarm = 0.1
min_agreement = "2/3"
concurrency = 2
shared_fixtures = true
timeout = 9
artifacts = ["more.csv"]
pinned = ["more.csv"]
record_responses = true
suspended = {b = "why"}

[[cases]]
id = "a"
vars = {q = "x"}
expected = "y"
context = ["p"]
metadata = {m = 1}
group = "g"
label = "positive"
canary = false
assertions = [
  {type = "contains", needle = "a", case_sensitive = true, accepts = ["text"], strict = true},
  {type = "affix", affix = "a", at = "end", name = "ends", tolerance = 0.1, threshold = 1},
  {type = "regex", pattern = "a"},
  {type = "length", minimum = 1, maximum = 2, unit = "words"},
  {type = "json_schema", schema = {type = "object", required = ["a"]}},
  {type = "tools_called", expected = ["a"], match = "exact"},
  {type = "tool_called_with", tool = "a", arguments = {a = 1}, match = "subset"},
  {type = "tool_not_called", tool = "a"},
  {type = "max_steps", maximum = 1},
  {type = "cost_budget", max_usd = 1},
  {type = "latency_budget", max_ms = 1},
]

[[cases]]
id = "c"
calibration = {output = "o", check = "llm_rubric", low = 0.1, high = 0.9, input = "i"}

[[assertions]]
type = "repeated"
samples = 2
min_agreement = 1
inner = {type = "llm_rubric", rubric = "r", threshold = 1, judge = {provider = "openai/m"}}

[[assertions]]
type = "recall"
over = "llm_rubric"
threshold = 0.5
tolerance = 0.1
by_group = true
name = "r"
"""
PATHS = """
cost_path = "a"
latency_from_response = "a"
usage_path = "a"
tools_path = "a"
tool_calls_path = "a"
config_path = "a"
expect_config = {model = "m"}
timeout = 1
"""
TARGETS = [
    HTTP + PATHS + 'headers = {A = "b"}\nbody = {q = ["case.vars.q"]}\n',
    '[target]\ntype = "command"\ncommand = ["a"]\noutput_path = "a"' + PATHS,
    PROMPT.replace("openai", "anthropic")
    + """system_file = "../prompt.txt"
max_tokens = 1
temperature = 1
api_key_env = "KEY"
token_param = "auto"
response_format = {type = "json_schema", json_schema = {schema = {type = "object"}}}
extra_body = {seed = 1}
pricing = {input_per_mtok = 1, output_per_mtok = 1, cache_read_per_mtok = 1}
""",
]
DOCUMENTS = [tomllib.loads(FULL + target) for target in TARGETS]


def places(value, keys=()):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*keys, key)
            yield from places(item, (*keys, key))


def edited(document, keys, value):
    document = parent = copy.deepcopy(document)
    for key in keys[:-1]:
        parent = parent[key]
    if value is None:
        del parent[keys[-1]]
    else:
        parent[keys[-1]] = value
    return tomli_w.dumps(document)


def suite_or_refusal(read, text):
    try:
        return read(text)
    except RefusedError as exc:
        assert not describe(exc).unexpected
        assert "not accepted" not in str(exc), "a built-in class failed to validate a value"
        assert "faq.digline.toml" in str(exc) or "more.csv" in str(exc)
        return None


PLACES = [(DOCUMENTS[0], keys) for keys in places(DOCUMENTS[0])]
PLACES += [(d, keys) for d in DOCUMENTS[1:] for keys in places(d["target"], ("target",))]
FREE = {"vars", "expected", "metadata", "output", "arguments", "body", "extra_body", "schema"}


def test_each_setting_refuses_a_value_of_another_type(read):
    assert all(read(tomli_w.dumps(document)) for document in DOCUMENTS)
    accepted = [
        keys
        for document, keys in PLACES
        if suite_or_refusal(read, edited(document, keys, [[True]]))
        and not FREE & {*keys, "response_format" in keys and "schema"}
    ]
    assert accepted == []


seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
VALUES = st.recursive(
    st.booleans()
    | st.integers()
    | st.floats()
    | st.dates()
    | st.text(max_size=8)
    | st.sampled_from(["", ".", "..", "${A}", "1/0", "\0", "a" * 5000, 10**400, "http://[", "a/b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=3,
)


@settings(seeded, max_examples=400)
@given(place=st.sampled_from(range(len(PLACES))), value=st.none() | VALUES)
def test_any_value_anywhere_gives_a_suite_or_a_refusal(read, place, value):
    suite_or_refusal(read, edited(*PLACES[place], value))


@settings(seeded, max_examples=200)
@given(
    at=st.integers(0, len(FULL)),
    cut=st.integers(0, 20),
    text=st.text("[]{}\"'#\\\n\r.=, a\0\ud800", max_size=5),
)
def test_any_slip_in_the_text_gives_a_suite_or_a_refusal(read, at, cut, text):
    suite_or_refusal(read, FULL[:at] + text + FULL[at + cut :] + HTTP)
