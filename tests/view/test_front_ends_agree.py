"""The terminal, JUnit, --json, Markdown, the report and the viewer render one result."""

import re

import pytest

from tests.support.repositories import git

SKIPS = (
    "import pytest\ndef skipping(case): return pytest.skip() if ask(case) == 'skip' else ask(case)"
)
ALL_SKIPPED = dict.fromkeys(("parcel", "refund", "password"), "skip")
SORRY, CI = {"refund": "Sorry"}, ("--digline-ci",)

#: Whether there is a baseline, the answers and the flags; the conclusion, the counts, a heading.
RUNS = {
    "unchanged": (True, {}, (), "no worse", "3 unchanged", "No worse than the baseline"),
    "worse": (True, SORRY, (), "worse", "1 worse, 2 unchanged", "1 case got worse"),
    "first": (False, {}, (), "no baseline", "3 new", "No threshold missed"),
    "first in CI": (False, {}, CI, "not judged", "3 new", "The suite could not be judged"),
    "all skipped": (True, ALL_SKIPPED, (), "nothing judged", "3 skipped", "Nothing was judged"),
    "one skipped in CI": (
        *(True, {"refund": "skip"}, CI),
        *("not judged", "2 unchanged, 1 skipped", "The suite could not be judged"),
    ),
    "error": (
        *(True, {"refund": None}, ()),
        *("not judged", "1 could not be judged, 2 unchanged", "1 case could not be judged"),
    ),
}
CODES = {"worse": 1, "not judged": 2}


@pytest.mark.parametrize("row", RUNS)
def test_every_front_end_gives_a_run_the_same_result(project, digline, serve, row):
    approved, answers, flags, conclusion, counts, heading = RUNS[row]
    code = CODES.get(conclusion, 0)
    project.suite(body="return skipping(case)", marks=SKIPS)
    if approved:
        project.promote()
    project.answers(**answers)
    files = ("--junitxml=junit.xml", "--digline-markdown=s.md", "--digline-html=r.html")
    terminal = project.pytest(*flags, *files)

    terminal.stdout.fnmatch_lines([f"support: {counts}"])
    assert bool(terminal.ret) == bool(code)
    junit = project.junit()
    assert (bool(junit["failures"]), bool(junit["errors"])) == (code == 1, code == 2)
    markdown = (project.path / "s.md").read_text("utf-8")
    assert markdown.startswith(f"## digline: {conclusion}\n") and counts in markdown
    exit_code, compared = digline("compare", "--json")
    assert (exit_code, compared["exit_code"], compared["verdict"]) == (code, code, conclusion)
    assert digline("list", "--json")[1]["runs"][0]["verdict"] == conclusion
    assert digline("show", "--json")[1]["verdict"] == conclusion
    assert f"support: {counts}" in digline("compare")[1]
    digline("report", "-o", "later.html")
    for report in ("r.html", "later.html"):
        assert f"<title>{heading} ·" in (project.path / report).read_text("utf-8")
    viewer = serve(project.path, *(["--projected"] if flags else []))
    assert f"<title>{heading} ·" in viewer.get("/compare").html
    assert re.search(r"Cost \S (.*?) \d\d \w{3} \d{4}", viewer.get("/").text)[1] == conclusion


def test_the_run_of_a_baseline_with_a_failing_case_is_listed_as_promoted(project, digline):
    project.suite()
    project.answers(**SORRY)
    project.promote()
    assert digline("list", "--json")[1]["runs"][0]["verdict"] == "promoted"
    assert digline("show", "--json")[1]["verdict"] == "promoted"
    assert digline("compare")[0] == 0


def test_a_reason_about_another_sample_than_the_one_shown_says_so(project, digline, serve):
    checks = '[Contains("Northwind", strict=True), Contains("10 days", strict=True)]'
    answers = 'ANSWERS = iter(["In 10 days.", "Northwind", "Northwind in 10 days."])'
    project.suite(("refund",), checks, "samples=3", "return next(ANSWERS)", marks=answers)
    terminal = project.pytest("--digline-html=r.html").stdout.str()
    report = (project.path / "r.html").read_text("utf-8").replace("&#34;", '"')
    for text in (terminal, digline("compare")[1], report, serve(project.path).get("/compare").text):
        assert "In 10 days." in text and '"Northwind" is missing' in text
        assert 'in sample 2: "10 days" is missing' in text


def title_of(html):
    return re.search("<title>(.*?) ·", html)[1]


def test_a_run_that_is_red_for_what_a_projection_hides_is_red_everywhere(project, digline, serve):
    project.suite(cases="[Case('refund', vars={'q': 'When?'})]")
    project.promote()
    project.suite(cases="[Case('refund', vars={'q': 'How?'})]")
    assert project.pytest().ret == 1
    failed = "The suite failed as a whole"
    assert title_of(digline("report")[1]) == title_of(digline("report", "--projected")[1]) == failed
    assert "case edited" in digline("report")[1]
    viewer = serve(project.path, "--projected")
    assert title_of(viewer.get("/compare").html) == failed
    alone = viewer.get("/run/default/support/latest").html
    assert title_of(alone) == "No threshold missed, and the gate said: worse"


def test_a_branch_that_deletes_a_suite_guards_less_everywhere(project, digline):
    project.suite(name="other")
    (project.path / "test_support.py").rename(project.path / "test_other.py")
    project.suite()
    project.promote()
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Approve"]):
        git(project.path, *command)
    git(project.path, "rm", "-q", "test_other.py", ".digline/default/baselines/other.jsonl")
    files = ("--digline-markdown=s.md", "--digline-html=r.html")
    terminal = project.pytest("--digline-base=main", *files).stdout.str()
    markdown, report = ((project.path / name).read_text("utf-8") for name in ("s.md", "r.html"))
    later = digline("report", "--suite=support", "--base=main")[1]
    assert markdown.startswith("## digline: guards less, approved\n")
    assert title_of(report) == title_of(later) == "Guards less, approved"
    for text in (terminal, markdown, report, later):
        assert "deletes the baseline of suite other" in text
