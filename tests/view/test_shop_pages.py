"""Pages that could mislead, of one project, in the system's Chromium."""

import re

from playwright.sync_api import expect

from digline.store.workspace import Workspace


def key_of(folder, suite, age=0):
    return Workspace(folder).pick(suite).run_keys()[age]


def test_a_disclosure_has_nothing_that_was_sent_to_a_model(shop_folder, shop_viewer, serve):
    private = re.compile(r"[A-Z]+_(?:PROMPT|RUBRIC|REQUEST)")
    reader, disclosed = serve(shop_folder, "--projected", "--reader", "supplier"), ""
    for suite in ("chat", "agent", "judged"):
        listing = reader.get("/compare", suite=suite)
        for token in {link.split("/")[-1].partition("?")[0] for link in listing.links("/run")[1:]}:
            form = {"suite": suite, "run": key_of(shop_folder, suite), "case": token}
            disclosed += reader.post("/disclose", **form, reason="To mend it").html
    assert not private.findall(disclosed) and "model call" not in disclosed
    for listed in ("Where is my kettle?", "München", "Well?", "ValueError", "Noted: Two"):
        assert listed in disclosed
    cases = (
        "chat/latest/moved",
        "chat/latest/transcript",
        "chat/latest/crash",
        "agent/latest/eight",
    )
    owner = "".join(shop_viewer.get(f"/run/default/{case}").html for case in cases)
    assert len(set(private.findall(owner))) == 5


def test_a_call_that_moved_shows_in_both_its_turns_and_the_failing_one_is_marked(page, shop):
    shop("/compare?suite=chat&search=moved")
    expect(page.locator(".earlier .turn").last).to_contain_text("Where is my kettle?")
    first, second, third = (page.locator(".case-body > .turns > .turn").nth(n) for n in range(3))
    expect(first.locator(".passages del")).to_have_text("10")
    expect(first.locator(".passages ins")).to_be_visible()
    expect(second.locator("h3").first).to_have_text("Turn 2 ±changed")
    expect(second.locator(".answer.ins .tools ins")).to_have_text("refund")
    expect(third.locator(".answer.del .tools del")).to_have_text("refund")
    expect(page.locator(".turn.failing > h3")).to_have_text(["Turn 3 ▼worse"])
    expect(third.locator(".verdicts th")).to_have_text(["turn 3 tools_called"])
    assert "The same answer" not in page.inner_text("main")


def test_the_turns_before_a_crash_are_shown(page, shop):
    shop("/run/default/chat/latest/crash")
    expect(page.locator(".turn .said .text")).to_have_text(["One", "Two", "Three"])
    expect(page.locator(".turn").nth(1)).to_contain_text("Noted: Two")
    expect(page.locator(".turn.failing > h3")).to_have_text(["Turn 3 !error"])


def test_a_transcript_has_each_tool_s_result_under_its_call(page, shop):
    shop("/run/default/chat/latest/transcript")
    turn = page.locator(".turn").last
    expect(turn.locator(".said .text")).to_have_text("Where is order 7?")
    expect(turn.locator(".answer.ins .tools b")).to_have_text("look")
    expect(turn.locator(".answer.ins .returned")).to_have_text('{"city": "München"}')
    expect(turn.locator(".answer.ins > .text")).to_have_text("Sorry, no idea.")


def test_a_hebrew_turn_starts_at_the_right_edge(page, shop):
    shop("/run/default/chat/latest/hebrew")
    gaps = page.locator(".turn .text").evaluate_all(
        """texts => texts.map(text => {
            const range = new Range();
            range.setStart(text.firstChild, 0);
            range.setEnd(text.firstChild, 1);
            return text.getBoundingClientRect().right - range.getBoundingClientRect().right;
        })"""
    )
    assert len(gaps) == 2 and max(gaps) < 2


def test_a_list_shows_the_model_call_that_changed_and_a_changed_header(page, shop):
    shop("/compare?suite=agent")
    eight, header = page.locator(".calls").all()
    expect(eight.locator("summary")).to_have_text("8 model calls, 1 changed")
    expect(eight.locator(".answer").last).to_contain_text("call 8")
    expect(eight.locator("ins")).to_have_text(["briefly"])
    expect(header.get_by_text("A header changed")).to_be_visible()


def test_an_answer_that_is_worse_than_its_reference_stands_beside_it(shop_viewer):
    text = shop_viewer.get("/compare", suite="referenced").text
    assert re.search("Reference .*Thorough This run .*Curt", text) and "threshold" not in text


def test_a_report_leads_with_the_gravest_and_says_all_that_a_branch_approves(page, shop_folder):
    page.goto((shop_folder / "review.html").as_uri())
    assert page.title() == "Worse, approved · digline"
    expect(page.locator(".headline").first).to_contain_text("deletes the baseline of suite doomed")
    expect(page.locator("tbody th a")).to_have_text(["desk", "judged"])
    review = page.locator(".review").first
    expect(review.locator(".case > summary .badge")).to_have_text(
        ["▼worse", "✕added, and fails", "±case edited"]
    )
    fitted = review.locator(".case").last
    expect(fitted.locator(".edits .text")).to_have_text(["10 days", "30 days"])
    expect(fitted.locator(".answer .text")).to_have_text(["It takes 10 days.", "It takes 30 days."])
    assert "**added, and failing:** `added`" in (shop_folder / "review.md").read_text("utf-8")


def test_an_approved_regression_opens_beside_the_good_answer(page, shop):
    page.set_viewport_size({"width": 1000, "height": 2000})
    shop("/case/default/desk/emptied")
    expect(page.locator(".history th").nth(1)).to_have_text("contains")
    expect(page.locator(".history .badge.bad")).to_be_in_viewport()
    page.locator(".history tr", has=page.locator(".badge.bad")).get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("emptied ▼worse")
    expect(page.locator(".answer .text")).to_have_text(["Hello there", "(empty)"])


def test_ticks_outlast_a_search_and_are_offered_only_where_they_work(page, shop):
    shop("/compare?suite=wide")
    expect(page.locator(".case.bad")).to_have_count(3)
    expect(page.get_by_role("checkbox")).to_have_count(2)  # the third fails a strict check
    page.get_by_label("Accept c001").check()
    page.get_by_role("searchbox").fill("c002")
    expect(page.locator(".case")).to_have_count(1)
    page.get_by_label("Accept c002").check()
    page.reload()
    expect(page.locator("#ticked")).to_have_text("Ticked: c001, c002")
    sent = page.locator("#accept").evaluate("form => new FormData(form).getAll('case')")
    assert sorted(sent) == ["c001", "c002"]


def test_a_filter_outlasts_the_tabs_even_past_the_200th_group(page, shop):
    shop("/compare?suite=wide")
    page.get_by_label("Group", exact=True).select_option("g205")
    expect(page.locator(".case")).to_have_count(1)
    for tab in ("The run alone", "Comparison"):
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_role("link", name=tab)).to_have_attribute("aria-current", "page")
        expect(page.get_by_label("Group", exact=True)).to_have_value("g205")
        expect(page.locator(".case .name")).to_have_text(["c205 g205"])


def test_a_megabyte_of_base64_opens(page, shop):
    shop("/run/default/wide/latest/c100")
    page.locator(".fold > summary").click()
    longest = page.locator(".fold").evaluate(
        "fold => Math.max(...fold.innerText.split('\\n').map(line => line.length))"
    )
    assert 1_000 < longest <= 2_000  # a browser takes quadratic time to wrap one long word


def test_a_table_of_variants_names_what_erred_and_what_it_leaves_out(page, shop):
    shop("/diff?run=models")
    expect(page.locator("h1")).to_contain_text("No run is plainly best: B scores highest")
    expect(page.locator(".ranking tbody a")).to_have_text(
        [f"models[{name}]" for name in ("large", "shaky", "small", "tiny")]
    )
    expect(page.locator("[data-title='erred on']")).to_have_text(["none", "2 cases", *["none"] * 2])
    notes = page.inner_text(".headline .notes")
    assert "models[gone] is left out, as the suite no longer has it" in notes
    assert "models[unrun] is left out, as it has no whole run" in notes
    expect(page.locator("[data-title=cost]").first).to_have_text("$0.10, 1 unpriced")
    places = page.locator(".scatter circle").evaluate_all(
        "all => all.map(c => c.getAttribute('cx'))"
    )
    assert places == ["100.0%", "50.0%", "25.0%", "0.0%"]
    expect(page.locator(".case").first.locator(".answer h3")).to_have_text(
        ["A · large", "B · shaky", "C · small", "D · tiny"]
    )


def test_marking_with_no_check_named_begins_with_the_first(shop_viewer):
    assert "HOUSE_RUBRIC is met." in shop_viewer.get("/mark", suite="judged").text


def test_marking_goes_on_after_a_partial_run_and_any_mark_can_be_undone(page, shop):
    def press(key):
        page.wait_for_load_state()
        with page.expect_navigation():
            page.keyboard.press(key)

    shop("/agreement?suite=judged")
    expect(page.get_by_label("Checks").get_by_role("link")).to_have_text(["tone", "price"])
    page.get_by_role("link", name="Mark answers").click()
    expect(page.locator(".rubric .text")).to_have_text("HOUSE_RUBRIC is met.")
    first = page.inner_text(".answer .text")
    for key in "wrrrbbbb":
        press(key)
    expect(page.get_by_role("status")).to_have_text("3 marked right, 1 wrong")
    expect(page.locator(".answer .text")).to_have_text(first)
    page.get_by_role("link", name="all marks").click()
    expect(page.locator(".case")).to_have_count(4)
    page.get_by_role("button", name="Unmark").first.click()
    expect(page.locator(".case")).to_have_count(3)
