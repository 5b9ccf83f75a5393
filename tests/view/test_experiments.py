"""Runs beside each other, and a case across runs, in the system's Chromium."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from digline.store.workspace import Workspace

SUITE = """
import collections, os, digline
from digline.checks import Contains

TRY, drawn = os.environ["TRY"], collections.Counter()

@digline.suite([digline.Case(f"case{n:02}") for n in range(40)], [Contains("paid")], samples=5)
def test_tries(case):
    drawn[case.id] += 1
    passes = TRY == "large" or case.id >= "case20" or drawn[case.id] % 5 in (1, 2)
    if TRY == "terse" and case.id == "case07":
        passes = drawn[case.id] == 1
    if TRY == "polite":
        passes = case.id != "case00" or drawn[case.id] > 1
    return digline.Response(
        f"You will be {'paid' if passes else 'told'} soon",
        cost_usd=0.01 if TRY == "large" else 0.001,
        config={"model": "large" if TRY == "large" else "small"},
    )
"""


@pytest.fixture(scope="module")
def tries(tmp_path_factory, serve_for_the_module):
    """The baseline "large", then "terse", which is worse on 20 cases, and "polite", which dips."""
    folder = tmp_path_factory.mktemp("tries")
    (folder / "test_tries.py").write_text(SUITE)
    (folder / "pytest.ini").write_text("[pytest]\n")
    names = ("large", "terse", "polite")
    for name in names:
        flags = [f"--digline-note={name} try", *(["--digline-promote"] if name == "large" else [])]
        only = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "pytest_digline.plugin"}
        command, environment = [sys.executable, "-m", "pytest", *flags], {"TRY": name, **only}
        subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True)
    keys = reversed(Workspace(folder).pick(None).run_keys())
    served = serve_for_the_module(folder)
    return SimpleNamespace(folder=folder, served=served, **dict(zip(names, keys, strict=True)))


def test_chosen_runs_give_a_table_a_plot_and_answers_side_by_side(page, tries):
    page.goto(tries.served.links[0])
    expect(page.locator(".runs tbody tr").nth(1)).to_contain_text("terse try")
    expect(page.locator(".runs tbody tr").nth(1)).to_contain_text("± model large → small")
    for box in page.get_by_role("checkbox").all():
        box.check()
    page.get_by_role("button", name="Compare the chosen runs").click()
    expect(page.locator("h1")).to_have_text("C scores highest, and A cannot be told from it")
    expect(page.locator(".ranking tbody tr").nth(1)).to_contain_text("▼ 0.695")
    expect(page.locator(".ranking tbody tr").nth(2)).to_contain_text("$0.0100")
    dots = [dot.bounding_box() for dot in page.locator(".scatter circle").all()]
    assert (
        dots[0]["x"] == dots[1]["x"] < dots[2]["x"] and dots[2]["y"] < dots[0]["y"] < dots[1]["y"]
    )
    first = page.locator(".case").first
    expect(first.locator(".name")).to_have_text("case07")
    expect(first.locator(".answer .text")).to_have_text(
        ["You will be paid soon", "You will be told soon", "You will be paid soon"]
    )
    expect(first.get_by_text("✕ 0.2")).to_be_visible()
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("11–20 of 20 cases")).to_be_visible()
    expect(page.locator(".ranking tbody tr")).to_have_count(3)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_projected_table_has_the_same_result_and_no_note_or_answer(tries, serve):
    page = serve(tries.folder, "--projected").get("/diff", last=3)
    assert "A scores highest, and C cannot be told from it" in page.text and "$0.0100" in page.text
    assert not any(word in page.text for word in ("terse", "case07", "soon", "contains", "small"))


def test_two_runs_are_compared_by_the_two_way_test(page, tries):
    page.goto(tries.served.links[0])
    page.get_by_role("row", name="large try").get_by_role("link").click()
    page.get_by_label("Compare with").select_option(
        label=f"with {tries.terse} · terse try · small · model large → small"
    )
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("h1")).to_have_text("▲Better than the other run, on 20 cases")
    expect(page.locator(".chips label:visible")).to_have_text(
        ["all 40", "▲better 20", "=unchanged 20"]
    )
    page.get_by_role("link", name="Open on its own").first.click()
    expect(page.locator("h1")).to_have_text("case07 ▲better")

    def heading(run, against):
        return tries.served.get("/compare", run=run, against=against).text.partition(" · ")[0]

    assert heading(tries.terse, tries.large) == "Worse than the other run, on 20 cases"
    assert heading(tries.polite, tries.large) == "Cannot be told apart from the other run"


def test_history_does_not_fail_a_dip_that_the_gate_let_pass(page, tries):
    page.goto(tries.served.links[0])
    page.goto(f"{tries.served.origin}/case/default/tries/case00")
    row = page.get_by_role("row", name="polite try")
    expect(row.locator(".badge")).to_have_text(["≈within noise"])
    expect(page.get_by_role("row", name="terse try").locator(".badge")).to_have_text(["▼worse"])
    expect(page.locator(".plot path")).to_have_count(1)
