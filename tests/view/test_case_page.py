"""Long and awkward text, filters and snippets, in the system's Chromium."""

import ast
import json

import pytest
from playwright.sync_api import expect


def visit(page, served, address):
    page.goto(served.links[0])
    page.goto(served.origin + address)


def disclose(page, reason, place=0):
    """Ask for a case on a projected comparison."""
    page.get_by_text("Ask to see this case in clear").nth(place).click()
    page.get_by_label("Reason").nth(place).fill(reason)
    page.get_by_label("Reason").nth(place).press("Enter")
    expect(page.get_by_text("Disclosed to")).to_be_visible()


def logged(folder, reason):
    lines = (folder / ".digline/default/disclosures.jsonl").read_text().splitlines()
    return [each["reader"] for each in map(json.loads, lines) if each["reason"] == reason]


def assert_all_of_the_agent_s_case_opens(page):
    hidden = ["inthevar", "inthecontext", "inthearguments"]
    assert not any(word in page.inner_text("main") for word in hidden)
    while (closed := page.locator("details:not([open]) > summary:visible")).count():
        closed.first.click()
    text = page.inner_text("main")
    assert all(
        word in text for word in [*hidden, "var13", "doc7", "delete_account", "  two\n    lines"]
    )
    expect(
        page.locator("details", has_text="Context, 9 passages").locator("ol > li").nth(8)
    ).to_have_text("Last passage")


def test_all_of_a_case_can_be_opened_on_its_own_page(page, awkward):
    visit(page, awkward, "/run/default/awkward/latest/agent")
    expect(page.locator(".answer.del del")).to_have_text(["Done", "9"])
    expect(page.locator(".answer.ins ins")).to_have_text(["Sadly done", "900", "delete_account"])
    assert ',\n "usd": 900\n}' in page.locator(".answer.ins").inner_text()
    assert_all_of_the_agent_s_case_opens(page)


def test_all_of_a_case_can_be_opened_in_a_disclosure(page, awkward_for_readers):
    for place in range(2):  # the order of tokens is random
        page.goto(awkward_for_readers.links[1])
        page.get_by_role("link", name="Review the latest run").click()
        disclose(page, "To read it all", place)
        if page.get_by_role("heading", name="agent").count():
            break
    assert_all_of_the_agent_s_case_opens(page)


@pytest.mark.parametrize("where", ["list", "own page", "report"])
def test_both_changes_of_a_long_answer_show_and_no_other(page, awkward, awkward_folder, where):
    if where == "report":
        page.goto((awkward_folder / "report.html").as_uri())
    else:
        visit(page, awkward, "/compare" if where == "list" else "/run/default/awkward/latest/long")
    answers = page.locator(".answers", has_text="Sentence 0")
    expect(answers.locator("del:visible")).to_have_text(["Yes", "Paid"])
    expect(answers.locator("ins:visible")).to_have_text(["Sadly no", "Refused"])


def test_a_changed_emoji_is_marked_and_a_hebrew_reason_runs_from_the_right(page, awkward):
    visit(page, awkward, "/run/default/awkward/latest/emoji")
    expect(page.locator("ins")).to_have_text("👍🏿")
    first, last = page.locator(".reason").evaluate(
        """reason => [0, reason.textContent.length - 1].map(at => {
            const range = new Range();
            range.setStart(reason.firstChild, at);
            range.setEnd(reason.firstChild, at + 1);
            return range.getBoundingClientRect().x;
        })"""
    )
    assert last < first


def test_on_a_phone_no_cell_of_the_list_of_runs_covers_another(page, awkward):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(awkward.links[0])
    row = page.locator(".runs tbody tr").first
    cost, *others = [cell.bounding_box() for cell in reversed(row.locator("td:visible").all())]
    assert "$1,234.50" in row.locator("td").last.inner_text()
    for other in others:
        beside = other["x"] + other["width"] <= cost["x"]
        assert beside or other["y"] + other["height"] <= cost["y"]


@pytest.mark.parametrize("where", ["viewer", "report"])
def test_the_outcomes_are_counted_for_the_chosen_check(page, awkward, awkward_folder, where):
    if where == "report":
        page.goto((awkward_folder / "report.html").as_uri())
    else:
        visit(page, awkward, "/compare")
    chips = page.locator(".chips label:visible")
    expect(chips).to_have_text(["all 3", "▼worse 2", "▲better 1"])
    page.get_by_label("Check", exact=True).select_option("quality")
    expect(chips).to_have_text(["all 3", "▼worse 2", "=unchanged 1"])
    page.get_by_label("Check", exact=True).select_option("warm")
    expect(chips).to_have_text(["all 3", "▲better 3"])
    page.get_by_role("radio", name="better").check()
    expect(page.locator(".case:visible")).to_have_count(3)


def test_the_way_back_from_a_case_keeps_the_filter(page, awkward):
    visit(page, awkward, "/compare")
    page.get_by_role("searchbox").fill("long")
    expect(page.locator(".case")).to_have_count(1)
    for back in (page.go_back, page.get_by_label("Breadcrumb").get_by_role("link").last.click):
        page.get_by_role("link", name="Open on its own").click()
        expect(page.get_by_role("heading", name="long", level=1)).to_be_visible()
        back()
        expect(page.get_by_role("searchbox")).to_have_value("long")
        expect(page.locator(".case")).to_have_count(1)


def test_after_back_a_report_lists_what_its_filters_say(page, awkward_folder):
    page.goto((awkward_folder / "report.html").as_uri())
    page.get_by_role("radio", name="better").check()
    expect(page.locator(".case:visible .name")).to_have_text(["emoji"])
    page.evaluate("history.replaceState(null, '')")  # makes the browser save the form at once
    page.goto("data:text/html,elsewhere")
    page.go_back()
    expect(page.get_by_role("radio", name="better")).to_be_checked()
    expect(page.locator(".case:visible .name")).to_have_text(["emoji"])


def test_each_tab_keeps_the_reader_whose_link_opened_it(page, awkward_for_readers, awkward_folder):
    page.goto(awkward_for_readers.links[1])
    other = page.context.new_page()
    other.goto(awkward_for_readers.links[2])
    for tab in (page, other):
        tab.reload()
        tab.get_by_role("link", name="Review the latest run").click()
        tab.get_by_role("radio", name="worse").check()
        expect(tab.locator(".case")).to_have_count(2)
        disclose(tab, "Two tabs")
    assert logged(awkward_folder, "Two tabs") == ["ann", "bob"]


def test_copy_takes_the_typed_reason_and_the_comma_that_it_needs(page, awkward):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    visit(page, awkward, "/suspend/default/awkward/long")
    page.get_by_label("Reason").fill("It's ticket 12")
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    [argument] = ast.parse(f"digline.suite(CASES, CHECKS{copied})").body[0].value.keywords
    assert ast.literal_eval(argument.value) == {"long": "It's ticket 12"}


def test_the_page_for_an_old_link_offers_no_link_to_itself(browser, awkward):
    with browser.new_page() as page:
        assert page.goto(f"{awkward.origin}/?secret=old").status == 403
        expect(page.get_by_text("Open the link that digline view printed")).to_be_visible()
        expect(page.locator("a[href^='/']")).to_have_count(0)


def test_history_has_the_gate_s_outcome_for_every_check(page, awkward):
    visit(page, awkward, "/case/default/awkward/long")
    newest = page.locator(".history tbody tr").first
    expect(newest.locator("td[data-title]")).to_have_text(["▼worse 0.75", *["▲better pass"] * 9])
    expect(page.locator(".chart")).to_have_count(10)
    expect(page.locator(".chart").first.locator("path")).to_have_count(1)


def test_a_disclosure_has_the_gate_s_outcome_and_is_logged_once(
    page, awkward_for_readers, awkward_folder
):
    page.goto(awkward_for_readers.links[1])
    page.get_by_role("link", name="Review the latest run").click()
    disclose(page, "Once")
    page.reload()
    expect(page.locator(".verdicts tr").first).to_contain_text("worse quality 0.9 → 0.75")
    assert logged(awkward_folder, "Once") == ["ann"]
    page.get_by_role("link", name="Back to the projected run").click()
    disclose(page, "Once")
    assert logged(awkward_folder, "Once") == ["ann", "ann"]
