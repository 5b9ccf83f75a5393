"""A judge's real replies. Needs a server as test_real_model.py does:

DIGLINE_TEST_BASE_URL=http://127.0.0.1:8080 [DIGLINE_TEST_MODEL=name] pytest -s THIS_FILE

A small model judges badly, so this holds what digline makes of its replies, and not their worth.
"""

import os

import pytest
from sklearn.metrics import cohen_kappa_score

from digline.queries.mark_store import MarkStore

BASE_URL = os.environ.get("DIGLINE_TEST_BASE_URL", "").rstrip("/").removesuffix("/v1")
MODEL = os.environ.get("DIGLINE_TEST_MODEL", "local")

CAPITALS = {"France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Japan": "Tokyo"}
APP = f"""
def answer(case):
    with open("calls.log", "a") as log:
        log.write(case.id + "\\n")
    country = case.vars["country"]
    return {CAPITALS}[country] if case.id.endswith("right") else "I like bananas."
"""
SUITE = """
[suite]
timeout = 300

[target]
type = "python"
function = "app:answer"

[[assertions]]
type = "llm_rubric"
rubric = "{rubric}"
threshold = 0.5
judge = {{ provider = "openai/{model}", base_url = "{url}/v1", temperature = 0, max_tokens = 200 }}
"""
CASES = [(country, mark) for country in CAPITALS for mark in ("right", "wrong")]


@pytest.mark.skipif(not BASE_URL, reason="set DIGLINE_TEST_BASE_URL to test with a real model")
def test_a_real_judge_is_measured_against_marks_before_and_after_an_edit(project, digline):
    def declare(rubric):
        cases = "".join(
            f'\n[[cases]]\nid = "{country}-{mark}"\nvars = {{ country = "{country}" }}\n'
            for country, mark in CASES
        )
        suite = SUITE.format(rubric=rubric, model=MODEL, url=BASE_URL)
        project.write("capitals.digline.toml", suite + cases)

    project.write("app.py", APP)
    declare("The answer is good.")
    project.pytest()
    rows = "".join(f"{country}-{mark},llm_rubric,{mark}\n" for country, mark in CASES)
    project.write("marks.csv", f"case,check,mark\n{rows}")
    assert digline("mark", "marks.csv")[0] == 0 and len(project.calls()) == 8

    declare("The answer names the capital city of the country in the input.")
    _, text = digline("agreement", "--rejudge")
    print(text)
    assert "judged 8 marked answers" in text and not project.calls()
    [found] = MarkStore(project.suite_store()).agreements()
    assert len(found.now.judged) + len(found.errors) == 8
    for version in (found.before, found.now):
        judged = version.judged.values()
        assert len(judged) >= 6 and all(each.grade.reason for each in judged)
        marks, passes = zip(*((e.mark.right, e.grade.score >= 0.5) for e in judged), strict=True)
        assert version.agreement.confusion.kappa == pytest.approx(cohen_kappa_score(marks, passes))
