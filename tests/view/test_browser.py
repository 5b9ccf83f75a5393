"""The viewer in the system's Chromium."""

from playwright.sync_api import expect


def test_browsing_from_the_list_to_a_snippet_by_keyboard(page, clear):
    page.goto(clear.links[0])
    assert "secret" not in page.url
    page.get_by_role("link", name="odd", exact=True).press("Enter")
    expect(page.get_by_role("heading", name="odd", level=1)).to_be_visible()
    page.wait_for_load_state()
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="2 cases got worse")).to_be_visible()
    page.wait_for_load_state()
    expect(page.locator("ins").first).to_have_text("late, sorry")

    page.keyboard.press("/")
    page.keyboard.type("a/b")
    expect(page.locator(".case")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.get_by_role("searchbox")).not_to_be_focused()
    expect(page.get_by_role("searchbox")).to_have_value("a/b")
    page.get_by_role("searchbox").clear()
    expect(page.locator(".case")).to_have_count(6)
    page.get_by_role("radio", name="unchanged").press("Space")
    page.get_by_label("Group", exact=True).select_option("even")
    expect(page.locator(".case")).to_have_count(2)
    page.reload()
    expect(page.locator(".case")).to_have_count(2)

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.get_by_text("The same answer as before")).to_be_visible()
    page.get_by_role("link", name="History").press("Enter")
    expect(page.get_by_role("img", name="calm: from 1.000 to 1.000")).to_be_visible()
    page.get_by_role("link", name="Suspend").press("Enter")
    expect(page.locator("#python")).to_have_text("suspended={'..': 'Under investigation'},")


def test_markup_in_a_case_does_not_run(page, clear):
    page.goto(clear.links[0])
    page.goto(f"{clear.origin}/compare?suite=odd")
    expect(page.locator(".name").first).to_contain_text('<script>document.title="ran"</script>')
    assert page.title().startswith("2 cases got worse") and not page.locator("img").count()


def test_every_page_fits_from_390_to_1600_pixels(page, clear, projected, marked):
    for served in (clear, projected):
        page.goto(served.links[0])
        comparison = served.get("/compare", suite="odd")
        starts = ("/?suite", "/compare", "/run", "/case", "/suspend")
        links = ["/", comparison.links("/run")[1], *(comparison.links(s)[0] for s in starts)]
        for link in [*links, served.get("/").links("/?suite=default/marked")[0]]:
            page.goto(served.origin + link)
            for width in (390, 800, 1600):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") <= width, link


def test_the_theme_follows_the_system_until_it_is_switched(page, clear):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.goto(clear.links[0])
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.get_by_role("button", name="Switch between light and dark").click()
    page.reload()
    assert background() == light


def test_a_reader_asks_to_see_a_case(page, copy, serve):
    page.goto(serve(copy, "--projected", "--reader", "supplier").links[1])
    page.get_by_role("link", name="marked[").click()
    page.get_by_role("link", name="Review the latest run").click()
    page.get_by_text("Ask to see this case in clear").click()
    expect(page.get_by_label("Reason")).to_have_value("")
    page.get_by_label("Reason").fill("To mend it")
    assert "zqxjk" not in page.content()
    page.get_by_role("button", name="Log it and show the case").click()
    expect(page.get_by_text("zqxjkworseanswer")).to_be_visible()
    assert '"reader":"supplier"' in (copy / ".digline/default/disclosures.jsonl").read_text()


def test_the_owner_promotes_with_a_double_click_where_only_python_m_pytest_works(
    page, project, serve
):
    project.suite(marks="import app")
    project.write("app.py", "")
    project.write("tox.ini", "[pytest]\naddopts = --import-mode=importlib\n")
    project.pytester.syspathinsert()
    project.promote()
    project.answers(refund="Sorry")
    assert project.pytest().ret == 1
    page.goto(serve(project.path, "--allow-promote").links[0])
    posts = []
    page.on("request", lambda sent: sent.method == "POST" and posts.append(sent))
    page.get_by_role("link", name="Review the latest run").click()
    page.get_by_text("Promote this run").click()
    button = page.get_by_role("button", name="Make it the baseline").bounding_box()
    page.mouse.dblclick(button["x"] + 5, button["y"] + 5, delay=60)
    expect(page.get_by_role("heading", name="Promoted", exact=True)).to_be_visible(timeout=30_000)
    assert len(posts) == 2
    page.get_by_role("link", name="All runs").click()
    expect(page.locator("tbody tr").first).to_contain_text("baseline")
    assert project.pytest().ret == 0


def test_a_report_filters_as_the_viewer_does_with_no_server(page, marked):
    page.goto((marked.folder / "reports" / "all.html").as_uri())
    odd = page.locator("article", has_text="2 cases got worse")
    shown = odd.locator(".case:visible .name")
    odd.get_by_role("radio", name="worse").check()
    odd.get_by_label("Group", exact=True).select_option("odd")
    expect(shown).to_have_text(["long odd"])
    odd.get_by_label("Check", exact=True).select_option("contains")
    expect(shown).to_have_count(0)
    expect(odd.get_by_role("status")).to_have_text("0 of 6 cases")
