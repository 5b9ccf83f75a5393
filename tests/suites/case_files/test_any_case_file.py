"""Seeded properties of the case readers."""

import csv
import io
import json

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from digline import RefusedError, read_cases
from digline.checks import IsJson
from digline.core.basics.refusal import describe
from digline.suites.suite import Suite

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)
KEYS = st.sampled_from(
    [
        *("id", "vars", "expected", "context", "metadata", "suspended", "label", "group", "canary"),
        *("calibration", "assertions", "type", "needle", "\ud800"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | KEYS | st.just("contains"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)
PIECES = [*(bytes([each]) for each in b',;\t\n\r"[]{}: a1\0\xff'), b"id", b"label", b"sep=;\n"]


def cases_or_refusal(file, content):
    file.write_bytes(content)
    try:
        assert Suite(read_cases(file), [IsJson()], name="any").planned
    except RefusedError as exc:
        assert not describe(exc).unexpected


@seeded
@given(
    suffix=st.sampled_from(["csv", "tsv", "json", "jsonl", "yaml", "xlsx"]),
    content=st.lists(st.sampled_from(PIECES), max_size=20).map(b"".join) | st.binary(max_size=20),
)
def test_any_bytes_give_cases_or_a_refusal(tmp_path, suffix, content):
    cases_or_refusal(tmp_path / f"cases.{suffix}", content)


@seeded
@given(entries=st.lists(st.dictionaries(KEYS, VALUES, max_size=2), min_size=1, max_size=2))
def test_any_json_gives_cases_or_a_refusal(tmp_path, entries):
    cases_or_refusal(tmp_path / "cases.json", json.dumps(entries).encode())


@seeded
@given(
    cells=st.lists(st.text(',;\t\n" aé0\u2028', max_size=6), min_size=1, max_size=4),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_spreadsheet_writes_comes_back_unchanged(tmp_path, cells, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows(
        [("id", "q"), *enumerate(cells)]
    )
    (tmp_path / "cases.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
    assert [case.vars["q"] for case in read_cases(tmp_path / "cases.csv")] == cells


@seeded
@given(depth=st.integers(1, 1200))
def test_any_depth_gives_cases_or_a_refusal(tmp_path, depth):
    nested = '{"vars": {"q": ' + "[" * depth + "]" * depth + "}}"
    cases_or_refusal(tmp_path / "cases.jsonl", nested.encode())
