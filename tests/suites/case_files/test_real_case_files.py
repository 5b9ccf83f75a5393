"""Cases as people have them: under their own names, and in their own formats."""

import csv
import datetime
import io
import json
import sys

import openpyxl
import pytest

import digline
from digline import Case, UsageError
from digline.core.basics.refusal import describe
from tests.suites.case_files.test_case_files import read
from tests.support.facts import failure_facts

ROWS = [
    {"qid": 1, "Question": "Sky?", "Best Answer": "Blue", "label": "colour"},
    {"qid": 2, "Question": "Two, and two?", "Best Answer": "4", "label": "sum"},
]
COLUMNS = {"expected": "Best Answer", "id": "qid"}
CASES = [
    Case("1", vars={"question": "Sky?", "label": "colour"}, expected="Blue"),
    Case("2", vars={"question": "Two, and two?", "label": "sum"}, expected="4"),
]
TABLE = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]


def as_csv(table):
    text = io.StringIO()
    csv.writer(text).writerows(table)
    return text.getvalue()


def workbook(table, **formats):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in table:
        book.active.append(row)
    for cell, shown in formats.items():
        book.active[cell].number_format = shown
    book.save(data)
    return data.getvalue()


FILES = {
    "a.csv": as_csv(TABLE),
    "pandas.csv": as_csv([[at, *row] for at, row in zip(["", 0, 1], TABLE, strict=True)]),
    "a.xlsx": workbook([[], *TABLE, [None]]),
    "a.json": json.dumps(ROWS),
    "wrapped.json": json.dumps({"name": "set", "examples": ROWS}),
    "a.jsonl": "\n".join(map(json.dumps, ROWS)),
    "a.yaml": "- {qid: 1, Question: 'Sky?', Best Answer: Blue, label: colour}\n"
    "- qid: 2\n  Question: Two, and two?\n  Best Answer: '4'\n  label: sum\n",
}


@pytest.mark.parametrize("name", FILES)
def test_the_same_rows_give_the_same_cases_in_any_format(tmp_path, name):
    assert read(tmp_path, name, FILES[name], columns=COLUMNS) == CASES
    first, _ = read(tmp_path, name, FILES[name])
    assert (first.vars["Best Answer"], first.expected, first.label) == ("Blue", None, None)


def test_columns_reaches_into_a_value_and_renames_a_var(tmp_path):
    row = {"id": "x", "uid": "a", "context": [["t", ["s"]]], "answers": {"text": ["Rome", "Roma"]}}
    columns = {"id": "uid", "expected": "answers.text", "passages": "context"}
    assert read(tmp_path, "a.json", json.dumps([row]), columns=columns) == [
        Case("a", vars={"id": "x", "passages": [["t", ["s"]]]}, expected=["Rome", "Roma"])
    ]


def test_a_label_column_can_be_the_expected_answer_or_a_label(tmp_path):
    [spam] = read(tmp_path, "a.csv", "text,label\nWin,spam\n", columns={"expected": "label"})
    assert (spam.expected, dict(spam.vars)) == ("spam", {"text": "Win"})
    [flagged] = read(tmp_path, "a.jsonl", '{"text": "Win", "Label": "Positive"}')
    assert (flagged.label, dict(flagged.vars)) == ("positive", {"text": "Win"})


def test_a_workbook_s_cells_are_text(tmp_path):
    cells = [15.0, 0.1 + 0.2, True, datetime.date(2024, 2, 1), 7, 0.15, "007", None]
    data = workbook([list("abcdefgh"), cells], E2="000", F2="0%")
    [case] = read(tmp_path, "a.xlsx", data)
    assert list(case.vars.values()) == ["15", "0.3", "TRUE", "2024-02-01", "007", "15%", "007", ""]


def test_of_several_sheets_only_one_named_cases_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    book.create_sheet("empty")
    sheet = book.create_sheet("data")
    for row in TABLE:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(UsageError, match="has 2 sheets"):
        digline.read_cases(tmp_path / "a.xlsx")
    sheet.title = "Cases"
    book.save(tmp_path / "a.xlsx")
    assert digline.read_cases(tmp_path / "a.xlsx", columns=COLUMNS) == CASES


def test_yaml_keeps_what_was_typed(tmp_path):
    text = """
    - vars: &shared {a: no, b: 010, c: 2024-02-01, d: 1:30, e: 1.5, f: true, g: ~, h: 1_000}
      assertions: [{type: length, maximum: 5}]
    - vars: {<<: *shared, a: yes}
    """
    first, second = read(tmp_path, "a.yml", text)
    assert list(first.vars.values()) == [
        "no",
        "010",
        "2024-02-01",
        "1:30",
        1.5,
        True,
        None,
        "1_000",
    ]
    assert (first.checks[0].maximum, second.vars) == (5, {**first.vars, "a": "yes"})


POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
BOMB = "- &a0 [zq]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
REFUSED = {
    **{f"lfs.{end}": (POINTER, "Git LFS pointer") for end in ("csv", "jsonl", "xlsx", "yaml")},
    "old.json": ('{"schema_version": 16, "results": [{"zq": 1}]}', "the published digline"),
    "promptfoo.csv": ("q,__expected\nzq,contains: zq\n", "promptfoo's __expected"),
    "promptfoo.yaml": ("- vars: {q: zq}\n  assert: []\n", "line 1: .* promptfoo's assert"),
    "stray.csv": ("id,q,\na,b,\nc,d,zq\ne,f,\n", "line 3, column 3: this cell is in a column"),
    "stray.xlsx": (workbook([["q"], ["a"], ["b", None, "zq"]]), "line 3, column 3: this cell"),
    "unnamed.csv": (",q\nzq,a\nzq2,b\n", "line 1, column 1: the column has no name"),
    "title.xlsx": (workbook([["zq"], ["id", "q"], ["a", "b"]]), "line 1: this looks like a title"),
    "formula.xlsx": (workbook([["q"], ["=zq"]]), "line 2, column 1: a formula has no saved"),
    "text.xlsx": ("zq", "is not an Excel workbook"),
    "syntax.yaml": ("- a: zq: b\n", "line 1, column 8: this is not valid YAML"),
    "twice.yaml": ("- zq: 1\n  zq: 2\n", "line 2: an object has the same key twice"),
    "slot.yaml": ("- q: {{zq}}\n", "line 1: a key must be text"),
    "tag.yaml": ("- q: !zq a\n", "line 1: a value has a tag"),
    "loop.yaml": ("- &zq [*zq]\n", "nested too deeply"),
    "aliases.yaml": (BOMB, "aliases repeat too many values"),
    "case.jsonl": ('{"zq": 1, "ZQ": 2}', "line 1: two keys have the same name"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_is_named_for_what_it_is(tmp_path, name, monkeypatch):
    monkeypatch.setattr("digline.suites.case_files.yaml_files._MOST_REPEATED", 1000)
    content, said = REFUSED[name]
    with pytest.raises(UsageError, match=said) as refusal:
        read(tmp_path, name, content)
    assert "zq" not in str(failure_facts(describe(refusal.value))).lower()


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"expected": "Answer"}, "no column of the name that columns gives for expected"),
        ({"expectd": "Best Answer"}, "did you mean expected"),
        (["expected"], "columns gives the file's name"),
        ({"label": "label"}, "line 2: a case's label must be one of"),
    ],
)
def test_wrong_columns_are_refused(tmp_path, columns, said):
    with pytest.raises(UsageError, match=said):
        read(tmp_path, "a.csv", FILES["a.csv"], columns=columns)


@pytest.mark.parametrize(("module", "extra"), [("openpyxl", "xlsx"), ("ruamel.yaml", "yaml")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(UsageError, match=rf"digline-harness\[{extra}\]"):
        read(tmp_path, f"a.{extra}", FILES[f"a.{extra}"])


def test_columns_works_in_python_and_in_toml(project):
    project.write("cases.csv", FILES["a.csv"])
    project.write("app.py", "def answer(case): return 'Blue' if case.id == '1' else 5")
    project.write(
        "toml.digline.toml",
        """
        suite = { cases = "cases.csv", columns = { expected = "Best Answer", id = "qid" } }
        target = { type = "python", function = "app:answer" }
        assertions = [{ type = "equals" }]
        """,
    )
    settings = f"columns={COLUMNS}"
    project.suite(cases='"cases.csv"', checks="[Equals()]", settings=settings, body="return 4")
    result = project.pytest("-rp")
    result.assert_outcomes(passed=4, failed=2)
    result.stdout.fnmatch_lines(["PASSED *test_support[[]2]", "PASSED *toml[[]1]"])
    with pytest.raises(UsageError, match="columns applies to files"):
        digline.suite(CASES, columns=COLUMNS)
