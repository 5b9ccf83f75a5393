"""Marking answers by keyboard, in the system's Chromium."""

from playwright.sync_api import expect

from digline.cli import execute
from digline.queries.mark_store import MarkStore

CHECKS = "[LlmRubric('Ok', lambda _: {'score': 0.875, 'reason': 'Own reason'}, threshold=0.5)]"


def test_a_person_marks_by_keyboard_without_seeing_the_score(page, project, serve):
    project.suite(checks=CHECKS, body="return f'About {case.id}'")
    project.pytest()
    page.goto(serve(project.path, "--allow-mark").links[0])
    page.get_by_role("link", name="Agreement").click()
    page.get_by_role("link", name="Mark answers").click()

    def press(key):
        page.wait_for_load_state()
        assert "0.875" not in page.content() and "Own reason" not in page.content()
        answer = page.locator(".answer .text").all_inner_texts()
        with page.expect_navigation():
            page.keyboard.press(key)
        return answer

    [first], [second] = press("r"), press("r")
    press("b")
    expect(page.locator("h2 .badge")).to_have_text("marked right")
    assert press("w") == [second]
    press("s")
    expect(page.locator("h1")).to_have_text("No more answers to mark")
    expect(page.get_by_role("status")).to_have_text("1 marked right, 1 wrong")
    marks = MarkStore(project.suite_store()).marks().values()
    assert {m.answer.response.output: m.right for m in marks} == {first: True, second: False}

    page.get_by_role("link", name="see how the check agrees").click()
    expect(page.get_by_role("row", name="Marked wrong")).to_have_text(
        "Marked wrong0 caught1 missed"
    )
    expect(page.get_by_role("row", name="Cohen")).to_contain_text("0.00")
    expect(page.locator(".case")).to_contain_text("Own reason")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Unmark").click()
    expect(page.get_by_text("every mark is right")).to_be_visible()


def test_only_a_viewer_in_clear_has_marks_and_only_with_the_flag_makes_them(
    clear, projected, marked, capsys
):
    assert clear.get("/agreement", suite="odd").status == 200
    assert clear.get("/mark", suite="odd").status == clear.post("/mark").status == 404
    assert projected.get("/agreement", suite="odd").status == 404
    assert not projected.get("/", suite="odd").links("/agreement")
    assert execute(["-C", str(marked.folder), "view", "--projected", "--allow-mark"]) == 64
    assert "--allow-mark needs a viewer in clear" in capsys.readouterr().err


def test_before_has_the_threshold_that_the_earlier_rubric_last_had(project):
    def run(rubric, threshold):
        project.suite(checks=CHECKS.replace("Ok", rubric).replace("0.5", threshold))
        project.pytest()

    run("Ok", "0.5")
    project.write("marks.csv", "case,check,mark\nrefund,llm_rubric,wrong\n")
    assert execute(["mark", "marks.csv"]) == 0
    run("Ok", "0.9")
    run("Polite", "0.9")
    [found] = MarkStore(project.suite_store()).agreements()
    assert (found.before.agreement.threshold, found.changed(to_agree=True)) == (0.9, 0)
