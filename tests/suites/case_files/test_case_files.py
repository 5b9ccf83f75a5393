import json

import pytest

import digline
from digline import Case, UsageError
from digline.core.basics.refusal import describe
from tests.support.facts import failure_facts

LONG = "x" * 300_000
CLEAN = f'id,question,expected\na,"Où, and\nwhen?",007\nb,{LONG},\n'
CASES = [
    Case("a", vars={"question": "Où, and\nwhen?"}, expected="007"),
    Case("b", vars={"question": LONG}),
]
ENTRIES = [{"id": c.id, "vars": c.vars, "expected": c.expected} for c in CASES]
SAME = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": CLEAN.replace(",", ";").replace("Où;", "Où,"),
    "hinted.csv": "sep=;\n" + CLEAN.replace(",", ";").replace("Où;", "Où,"),
    "tabs.tsv": CLEAN.replace(",", "\t").replace("Où\t", "Où,"),
    "header.CSV": CLEAN.replace("id,question,expected", " ID , Question ,EXPECTED"),
    "blank.csv": "\n,,\n" + CLEAN.replace("007\n", "007\n\n , ,\n") + "\n\n",
    "typed.csv": f'id, question, expected\na, "Où, and\nwhen?", 007\nb, {LONG},\n',
    "padded.csv": f'id,question,expected,,\na,"Où, and\nwhen?",007,,\nb,{LONG},,,\n',
    "trailing.csv": f'id,question,expected\na,"Où, and\nwhen?",007,\nb,{LONG},,\n',
    "clean.json": "\ufeff" + json.dumps(ENTRIES, indent=2).replace("\n", "\r\n"),
    "clean.jsonl": "\n\n".join(map(json.dumps, ENTRIES)),
}


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return digline.read_cases(tmp_path / name, **options)


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_people_save_it_gives_the_clean_cases(tmp_path, name):
    assert read(tmp_path, name, SAME[name]) == CASES


REFUSED = {
    "title.csv": ("zq cases\nid,q\na,b\n", "line 1: this looks like a title"),
    "padded_title.csv": ("zq cases,\nid,q\na,b\n", "line 1: this looks like a title"),
    "wide_title.csv": ("zq cases, March\nid,q\na,b\n", "line 1: this looks like a title"),
    "semicolon_title.csv": ("zq cases\nq;r\na;b\n", "line 1: this looks like a title"),
    "one_column.csv": ("zq cases\nquestion\nWhy?\n", "line 1: this may be a title"),
    "one_word.csv": ("zq\n\nquestion\nWhy?\n", "line 1: this may be a title"),
    "short.csv": ("id,q,r\na,zq\n", "line 2: the row has 2 cells"),
    "long.csv": ('id,q\na,"two\nlines"\nb,zq,more\n', "line 4: the row has 3 cells"),
    "split.csv": ("id,q,group\na,b,\nc,Hello, zq,\n", "line 3: the row has 4 cells"),
    "twice.csv": ("id,q\na,zq\na,zq2\n", "line 3: the case has the duplicate id a, as on line 2"),
    "same_vars.csv": ("q\nzq\nzq\n", "line 3: the case has no id, and duplicate vars"),
    "columns.csv": ("zq,ZQ\na,b\n", "line 1, column 2: two columns have the same name"),
    "quote.csv": ('id,q\na,"zq\nb,c\n', "line 2: a quoted cell is not closed"),
    "repeated.csv": ("id,q\na,zq\nid,q\n", "line 3: the header is repeated"),
    "false.csv": ("id,suspended\na,FALSE\n", "line 2, column 2: suspended holds the reason"),
    "label.csv": ("id,label\na,positive\nzz,postive\n", "line 3: a case's label must be one of"),
    "latin.csv": ("\ufeffid,q\na,zq".encode() + b"\xe8\n", "not UTF-8 at byte offset 12"),
    "wide.csv": ("id,q\na,zq\n".encode("utf-16-le"), "NUL at line 1"),
    "header_only.csv": ("id,q\n", "holds no case"),
    "syntax.json": ('[{"id": zq}]', "line 1, column 9: this is not valid JSON"),
    "key.json": ('[{"vars": {}, "zq": 1}]', "entry 1: the case has an unknown key"),
    "keys.jsonl": ('\n{"vars": {"zq": 1, "zq": 2}}', "line 2: an object has the same key twice"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "cases.ods": ("", "a cases file ends in"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_an_ambiguous_file_is_refused_with_its_place_and_no_cell(tmp_path, name):
    content, said = REFUSED[name]
    with pytest.raises(UsageError, match=said) as refusal:
        read(tmp_path, name, content)
    assert name in str(refusal.value)
    assert "zq" not in str(failure_facts(describe(refusal.value))).lower()


def test_a_space_that_only_some_cells_start_with_is_kept(tmp_path):
    cases = read(tmp_path, "a.csv", "id, q\na, indented\nb,plain\n")
    assert [case.vars["q"] for case in cases] == [" indented", "plain"]


def test_another_encoding_can_be_named(tmp_path):
    assert read(tmp_path, "a.csv", CLEAN.encode("cp1252"), encoding="cp1252") == CASES


def test_a_case_with_no_id_keeps_it_when_rows_move(tmp_path):
    one, two = read(tmp_path, "a.csv", "q\nfirst\nsecond\n")
    assert [two.id, one.id] == [case.id for case in read(tmp_path, "b.csv", "Q\n\nsecond\nfirst\n")]
    assert "first" not in one.id


def test_a_var_is_found_as_its_header_was_written(tmp_path):
    [case] = read(tmp_path, "a.csv", "Question,userName\nwhy,ada\n")
    assert case.vars["Question"] == case.vars["question"] == "why"
    assert dict(case.vars) == {"question": "why", "userName": "ada"}
