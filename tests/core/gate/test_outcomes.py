from importlib.resources import files
from typing import get_args

from digline.core.gate.outcomes import RED, ROWS, Outcome


def test_every_outcome_has_a_row():
    assert set(get_args(Outcome)) == set(ROWS)


def test_no_red_outcome_looks_calm_and_every_colour_is_in_the_style_sheet():
    css = (files("digline.report.html") / "assets/page.css").read_text("utf-8")
    assert {ROWS[outcome].tone for outcome in RED} == {"bad", "warn"}
    assert [row.tone for row in ROWS.values() if f".{row.tone}" not in css] == []
