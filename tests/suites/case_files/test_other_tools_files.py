"""Files as pandas, Excel and other evaluation tools save them."""

import csv
import io
import json
import re

import openpyxl
import pytest

from digline import Response, UsageError, read_cases
from digline.checks import Contains, Equals, NotContains, RecallAtK, ToolsCalled
from digline.core.records.templates import Template
from digline.suites.case_files.number_formats import show_number
from digline.suites.suite import Suite
from digline.suites.warnings import suite_warnings

CHAT = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": "I am Ada."},
    {"role": "assistant", "content": "Hello."},
    {"role": "user", "content": "Who am I?"},
]
WHO = {"system": "system", "user": "human", "assistant": "gpt"}
SHAREGPT = [{"from": WHO[each["role"]], "value": each["content"]} for each in CHAT]
PYDANTIC_EVALS = """\
# yaml-language-server: $schema=cases_schema.json
name: capitals
cases:
- name: france
  inputs:
    question: What is the capital of France?
  metadata: null
  expected_output: Paris
  evaluators:
  - Contains: Paris
evaluators:
- IsInstance: str
report_evaluators: []
"""


@pytest.fixture
def read(tmp_path):
    def read(name, content, **columns):
        if isinstance(content, dict) and name.endswith(".csv"):
            csv.writer(text := io.StringIO()).writerows([content, content.values()])
            content = text.getvalue()
        (tmp_path / name).write_text(
            content if isinstance(content, str) else json.dumps(content), "utf-8"
        )
        return read_cases(tmp_path / name, columns=columns)

    return read


def suite_of(cases):
    return Suite(cases, [Contains("a")], name="s")


@pytest.mark.parametrize(
    ("cell", "passages"),
    [
        ('["a", "b"]', ("a", "b")),
        ("""['a\\n"x" it\\'s', "b's"]""", ('a\n"x" it\'s', "b's")),
        ("['a b' 'c'\n 'd']", ("a b", "c", "d")),
        ("[np.str_('a'), np.str_('b')]", ("a", "b")),
        ("array(['a', 'b'], dtype=object)", ("a", "b")),
        ("[{'text': 'a', 'id': None}]", ("a",)),
        ("[]", ()),
        ("['a\nb', 'c']", ("a\nb", "c")),
        ('["a\n\tb"]', ("a\n\tb",)),
        *((text, (text,)) for text in ("[1] See above", "[1, 2]", '["Hi," she said]', '{"a": 1}')),
    ],
)
def test_a_context_cell_may_hold_a_list(read, cell, passages):
    assert read("a.csv", {"id": "a", "context": cell})[0].context == passages
    assert read("a.jsonl", {"q": "a", "c": cell}, context="c")[0].context == passages


@pytest.mark.parametrize(
    "cell",
    [
        "[{'title': 'a', 'body': 'b'}]",
        "[['a', 'b'], ['c']]",
        "['a', None]",
        "['a', nan]",
        "('a', 'b')",
        "[Document(metadata={}, page_content='a')]",
    ],
)
def test_a_list_that_is_read_as_one_passage_to_retrieve_is_warned_of(read, cell):
    cases = read("a.csv", {"id": "a", "context": cell})
    [warning] = suite_warnings(Suite(cases, [RecallAtK()], name="s"))
    assert "the context of case a looks like a list, and is read as one passage" in warning
    assert not list(suite_warnings(suite_of(cases)))


@pytest.mark.parametrize("cell", ["[1] See above", "(a) Refunds", '["Hi," she said]', '["a"]'])
def test_a_passage_that_begins_with_a_bracket_is_not_warned_of(read, cell):
    cases = read("a.csv", {"id": "a", "context": cell})
    assert not list(suite_warnings(Suite(cases, [RecallAtK()], name="s")))


@pytest.mark.parametrize("text", ["- {id: 1.10, q: a}", "- {id: 1.10, vars: {q: a}}"])
def test_an_id_that_looks_like_a_number_is_what_the_file_shows(read, text):
    assert read("a.yaml", text)[0].id == "1.10"
    assert read("a.yaml", text.replace("1.10", "7"))[0].id == "7"


def test_checks_that_take_a_list_read_one_in_a_cell(read):
    [case] = read("a.csv", {"id": "a", "expected": "['Paris', 'Lutetia']"})
    assert suite_of([case]).planned["a"].given.expected == "['Paris', 'Lutetia']"
    answers = ["In Lutetia.", "In Rome.", "['Paris', 'Lutetia']", "['Paris']"]
    assert [bool(Contains()(answer, case)) for answer in answers] == [True, False, True, False]
    assert not NotContains()("In Paris.", case)
    assert Equals()(["Paris", "Lutetia"], case)
    assert ToolsCalled()(Response("", tool_calls=["Paris", "Lutetia"]), case)


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (15, '0"%"', "15%"),
        (15, "0\\%", "15%"),
        (0.125, "0.0%", "12.5%"),
        (1.5, "0.00", "1.50"),
        (2.675, "0.00", "2.68"),
        (0.5, "#.##", ".5"),
        (3, "0.##", "3"),
        (1234567.5, '"$"#,##0.00', "$1,234,567.50"),
        (-1234, "#,##0_);[Red](#,##0)", "-1,234"),
        (-9.9, "#,##0.00\\ [$€-407]", "-9.90 €"),
        (1500, '0.0,"k"', "1500"),
        (12345678, "000-00-0000", "012-34-5678"),
        (5, 'General" kg"', "5 kg"),
        (0, '0;-0;"-"', "0"),
        (-0.05, "+0.0%;-0.0%", "-5.0%"),
        (0, "+0;-0;0", "0"),
        (-5, '0" CR";0" DR"', "-5 DR"),
        (-5, '"$"0;\\("$"0\\)', "-$5"),
        (-5, '0" kg";', "-5 kg"),
        (1200.0, "0.00E+00", "1200"),
        (0.5, "# ?/?", "0.5"),
        (1e300, "@", "1e+300"),
    ],
)
def test_a_number_is_what_its_format_shows(value, number_format, shown):
    assert show_number(value, number_format) == shown


def test_a_merged_cell_stands_in_each_row_and_an_error_is_refused(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in (["id", "policy"], ["a", "Ten days"], ["b"], [], ["c"]):
        book.active.append(row)
    book.active.merge_cells("B2:B4")
    book.save(path)
    assert [case.vars["policy"] for case in read_cases(path)] == ["Ten days", "Ten days", ""]
    book.active["B5"] = "#N/A"
    book.save(path)
    with pytest.raises(UsageError, match="line 5, column 2: the cell shows an error"):
        read_cases(path)


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.yaml", "- {id: a, v: N, expected: N}"), ("a.json", '[{"id":"a", "v":N, "expected":N}]')],
)
def test_a_number_keeps_its_spelling_and_its_case_keeps_its_digest(read, name, text):
    [case], [shorter] = (read(name, text.replace("N", number)) for number in ("3.10", "3.1"))
    assert Template("Python {v}", "prompt", None).fill(case) == f"Python {case.vars['v']}"
    assert (str(case.vars["v"]), case.vars["v"] * 2) == ("3.10", 6.2)
    assert [bool(Contains()(each, case)) for each in ("Use 3.10", "Use 3.11")] == [True, False]
    assert suite_of([case]).config_hash == suite_of([shorter]).config_hash


def test_a_toml_case_keeps_a_numbers_spelling(project):
    project.write("app.py", "def ask(case):\n    return f'Python {case.vars[\"v\"]}'")
    project.write(
        "a.digline.toml",
        """
        target = { type = "python", function = "app:ask" }
        assertions = [{ type = "contains", needle = "3.10", threshold = 0.50 }]
        [[cases]]
        vars = { v = 3.10 }
        expected = 3.10
        assertions = [{ type = "levenshtein", threshold = 0.10 }]
        """,
    )
    project.promote().assert_outcomes(passed=2)


def test_a_pydantic_evals_data_set_needs_only_a_mapping(read):
    mapping = {"id": "name", "expected": "expected_output", "question": "inputs.question"}
    [case] = read("a.yaml", PYDANTIC_EVALS, **mapping)
    assert (case.id, case.expected, case.vars["question"][:4]) == ("france", "Paris", "What")
    assert "evaluators in the file of cases are not run" in next(suite_warnings(suite_of([case])))


def test_a_star_takes_a_field_from_every_item(read):
    evidence = [{"text": "a", "pages": [1, 2]}, {"pages": [3]}, {"text": "b"}]
    for name, value in (("a.jsonl", evidence), ("a.csv", repr(evidence))):
        row = {"id": "a", "evidence": value}
        [case] = read(name, row, context="evidence.*.text", pages="evidence.*.pages.*")
        assert (case.context, case.vars) == (("a", "b"), {"pages": [1, 2, 3]})


@pytest.mark.parametrize("messages", [CHAT, SHAREGPT])
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_chat_messages_are_mapped_to_turns_or_history(read, name, messages):
    row = {"id": "a", "chat": json.dumps(messages) if name == "a.csv" else messages}
    assert read(name, row, turns="chat")[0].script == ("I am Ada.", "Who am I?")
    assert read(name, row, history="chat")[0].messages == CHAT
    [both] = read(name, row, history="chat", turns="chat")
    assert (list(both.history), both.script, both.vars) == (CHAT[1:3], ("Who am I?",), {})


def test_a_history_column_stays_a_var(read):
    [flat] = read("a.jsonl", {"history": CHAT, "turns": ["Hi"]})
    assert (flat.vars, flat.history) == ({"history": CHAT}, ())
    assert "the history column is a var" in next(suite_warnings(suite_of([flat])))
    assert read("a.csv", {"past": "Flu"}, history="past")[0].vars == {"history": "Flu"}


def test_json_lines_may_have_the_suffix_json(read):
    assert len(read("a.json", '{"q": 1}\n{"q": 2}\n')) == 2


@pytest.mark.parametrize(
    ("name", "content", "columns", "reason"),
    [
        ("a.csv", {"q": "a", "expected": "#N/A"}, {}, "line 2.*spreadsheet's error"),
        ("a.csv", {"q": "a", "context": "['a', 'b', 'c"}, {}, "begins as a list, and is cut off"),
        ("a.csv", {"q": "a", "context": "['a' 'b' ... 'z']"}, {}, "begins as a list"),
        ("a.csv", {"q": "a", "context": "[\u201ca\u201d, \u201cb\u201d]"}, {}, "curly"),
        ("a.json", [{"m": [{"role": "buyer", "content": "a"}]}], {"turns": "m"}, "role of message"),
        ("a.json", [{"e": [{"text": "a"}]}], {"context": "e.text"}, "leads nowhere in it"),
        ("a.json", [{"e": [{"t": "a"}]}], {"context": "e"}, "one field of each item"),
        ("a.json", {"train": [{"q": 1}], "test": [{"q": 2}]}, {}, "has 2 arrays of objects"),
        ("a.json", {"q": {"0": "a"}, "expected": {"0": "b"}}, {}, "of rows or of columns"),
        ("a.jsonl", '[\n{"q": 1}\n]', {}, "spread over several lines"),
        ("a.yaml", "q: 1\n---\nq: 2", {}, "line 2.*a second YAML document"),
    ],
)
def test_a_refusal_names_the_true_reason(read, name, content, columns, reason):
    with pytest.raises(UsageError) as refused:
        read(name, content, **columns)
    assert re.search(reason, str(refused.value), re.S)
