"""Marking answers from a file, and how a judge agrees with the marks."""

import csv
import subprocess

import pytest

from digline.queries.mark_store import MarkStore

ANSWERS = {"parcel": "On its way", "refund": "Wait, fool", "password": "=We guarantee it"}
JUDGE = """
def judge(prompt):
    with open(HERE / "judged.log", "a") as log:
        log.write("judged\\n")
    if os.environ.get("DOWN") and "fool" in prompt:
        raise RuntimeError("the judge is down")
    promises = "guarantee" in prompt and "promises nothing" in prompt
    return {"score": 0.1 if "fool" in prompt or promises else 0.9, "reason": "So it seems"}
"""
MARKS = "case,check,mark\nparcel,tone,right\nrefund,tone,Wrong\npassword,tone,wrong\n"


def declare(project, rubric="Polite", **more):
    checks = f"[LlmRubric({rubric!r}, judge, threshold=0.7, name='tone')]"
    project.suite(checks=checks, marks=JUDGE, **more)


def judged(project):
    log = project.path / "judged.log"
    count = len(log.read_text().split()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


def marks_of(project):
    marks = MarkStore(project.suite_store()).marks().values()
    return {mark.answer.response.output: mark.right for mark in marks}


@pytest.fixture
def ran(project):
    project.answers(**ANSWERS)
    declare(project)
    project.pytest()
    project.write("marks.csv", MARKS)
    return project


def test_an_edited_rubric_is_tried_on_marks_that_outlived_their_run(ran, digline, monkeypatch):
    assert digline("mark", "marks.csv") == (0, "marked 3 answers: 1 right, 2 wrong\n")
    ran.answers()
    ran.pytest()
    digline("prune", "--keep=1")
    code, text = digline("agreement")
    assert code == 0 and "Cohen's kappa         0.40" in text and "too few marks" in text
    assert "password: marked wrong, and it passes with 0.9\n    answer  =We guarantee it" in text

    declare(ran, "Polite, and promises nothing", ids=("parcel", "refund"))
    ran.calls(), judged(ran)
    monkeypatch.setenv("DOWN", "1")
    code, text = digline("agreement", "--rejudge")
    assert code == 2 and "the judge is down" in text and "1 mark left out" in text
    monkeypatch.delenv("DOWN")
    assert judged(ran) == 3
    code, text = digline("agreement", "--rejudge")
    assert code == 0 and judged(ran) == 1 and not ran.calls()
    assert "Cohen's kappa 0.40 1.00" in " ".join(text.split())
    assert "it agrees with 1 more and 0 no longer" in text
    assert len(ran.suite_store().run_keys()) == 1

    ran.write("test_support.py", "import nothing_of_this_name")
    code, text = digline("agreement", "--rejudge")
    assert code == 64 and "nothing_of_this_name" in text


def test_a_later_run_scores_the_same_answers_and_no_others(ran, digline):
    digline("mark", "marks.csv")
    declare(ran, "Polite, and promises nothing")
    ran.answers(**{**ANSWERS, "parcel": "Another answer"})
    ran.pytest()
    text = " ".join(digline("agreement")[1].split())
    assert "marks scored 3 2" in text and "every mark is wrong" in text
    assert "1 mark left out" in text and "digline agreement --suite support --rejudge" in text


def test_a_blank_sheet_has_no_score_and_can_be_filled_in(ran, digline):
    assert digline("mark", "--blank", "--check=tone", "blank.csv")[0] == 0
    sheet = ran.path / "blank.csv"
    text = sheet.read_text("utf-8-sig")
    assert "0.9" not in text and "So it seems" not in text and "'=We guarantee" in text
    assert sheet.stat().st_mode & 0o077 == 0
    rows = list(csv.DictReader(text.splitlines()))
    with sheet.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(
            {**row, "mark": "" if "fool" in row["answer"] else "right"} for row in rows
        )
    assert digline("mark", "--blank", "--check=tone", "blank.csv")[0] == 64
    digline("mark", "blank.csv")
    assert marks_of(ran) == {"On its way": True, "=We guarantee it": True}
    assert "wrote 1 answer" in digline("mark", "--blank", "--check=tone", "rest.csv")[1]


def test_a_row_finds_its_answer_by_its_text_in_an_older_run(ran, digline):
    ran.answers(parcel="Newer")
    ran.pytest()
    ran.write("marks.csv", "Case,Answer,Mark\nparcel,On its way ,wrong\nparcel,Newer,right\n")
    digline("mark", "marks.csv", "--check=tone")
    assert marks_of(ran) == {"On its way": False, "Newer": True}


def test_one_wrong_row_refuses_the_file(ran, digline):
    assert "has no marks: make some" in digline("agreement")[1]
    for row, why in (
        ("parcel,tone,maybe", "line 5: a mark is right or wrong"),
        ("parcel,tone,wrong", "line 5: an earlier row marks the same answer the other way"),
        ("nobody,tone,right", "line 5: no stored run has that answer"),
        ("parcel,other,right", "line 5: no stored run has that answer"),
        ("parcel,tone,right,more", "line 5: the row has more cells"),
    ):
        ran.write("marks.csv", MARKS + row)
        code, text = digline("mark", "marks.csv")
        assert code == 64 and why in text
    assert not marks_of(ran)


def test_samples_that_differ_must_be_told_apart(project, digline):
    declare(project, settings="samples=5", body="return str(os.urandom(8))")
    project.pytest()
    project.write("marks.csv", MARKS)
    assert "several answers: give answer, or sample" in digline("mark", "marks.csv")[1]
    project.write("marks.csv", "case,check,sample,mark\nparcel,tone,1,right\nparcel,tone,5,wrong")
    assert digline("mark", "marks.csv")[1] == "marked 2 answers: 1 right, 1 wrong\n"


@pytest.mark.parametrize("where", ["local", "repository", "url"])
def test_marks_are_kept_where_the_answers_are(project, digline, tmp_path_factory, where):
    setting = tmp_path_factory.mktemp("bucket").as_uri() if where == "url" else where
    project.answers(**ANSWERS)
    declare(project, settings=f"answers={setting!r}")
    project.promote()
    project.write("marks.csv", MARKS)
    digline("mark", "marks.csv")
    subprocess.run(
        "git init -q && git add .digline && git clean -qfdx .digline", shell=True, check=True
    )
    assert not project.suite_store().run_keys()
    assert len(marks_of(project)) == (0 if where == "local" else 3)
    assert ("Cohen's kappa         0.40" in digline("agreement")[1]) == (where != "local")
