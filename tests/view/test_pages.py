import html
import re
import shutil

import pytest

MARKED = "marked[zqxjkvariant]"


def rows(page):
    """The text of each row of a list of runs, by key."""
    cells = (re.sub(r"<[^>]*>", " ", row) for row in re.findall(r"<tr.*?</tr>", page.html, re.S))
    return {found[0]: row for row in cells if (found := re.search(r"\d{8}-\d{6}-\w{4}", row))}


def cases(page):
    return [html.unescape(id).strip() for id in re.findall(r'class="name">([^<]*)', page.html)]


def snippet(page, name):
    return html.unescape(re.search(f'<pre id="{name}">(.*?)</pre>', page.html, re.S)[1])


def test_the_list_shows_each_run_s_result_and_what_bars_its_promotion(clear, marked):
    page = clear.get("/", suite=MARKED)
    expected = {
        "approved": ["baseline"],
        "worse": ["1 worse"],
        "rejudged": ["barred: rejudged"],
        "partial": ["no worse", "3 deselected"],
        "errored": ["not judged", "barred: incomplete, error"],
        "uncalibrated": ["barred: calibration lost"],
        "interrupted": ["unfinished", "barred: incomplete"],
        "damaged": ["cannot be read", "is damaged at line 2"],
    }
    for mood, words in expected.items():
        for word in words:
            assert word in rows(page)[marked.keys[mood]]
    assert "barred" not in rows(page)[marked.keys["worse"]]
    charts = [each["aria-label"] for _, each in page.elements if each.get("role") == "img"]
    assert "zqxjkcheck: from 1.000 to 0.667 over 5 runs" in charts
    assert charts[-1].startswith("cost of a run: from $0.0060")


def test_damaged_files_take_down_no_list(copy, serve, marked):
    folder = copy / ".digline" / "default"
    (folder / "baselines" / "odd.jsonl").write_text("<<<<<<< HEAD\n")
    for number, content in enumerate([b"", b"\xff\x00\n", b'{"type":"header","format":9}\n']):
        (folder / "runs" / "odd" / f"20990101-000000-000{number}.jsonl").write_bytes(content)
    for options in ([], ["--projected"]):
        served = serve(copy, *options)
        page = served.get("/", suite="odd")
        assert served.get("/").status == page.status == 200
        assert page.text.count("cannot be read") == 4 and "2 worse" in page.text
        [run] = [link for link in page.links("/compare") if "2099" not in link][:1]
        assert served.get(run).status == 409
        assert ("merge conflict" in served.get(run).text) == (not options)


def test_a_comparison_leads_with_what_got_worse_and_shows_why(clear):
    page = clear.get("/compare", suite=MARKED)
    assert cases(page)[:2] == ["zqxjkartifactpath.txt", "zqxjkrefund"]
    assert "<del>zqxjkneedle zqxjkapprovedanswer</del>" in page.html
    assert "<ins>zqxjkworseanswer</ins>" in page.html
    assert "<ins>zqxjknewartifacttext</ins>" in page.html
    for said in ("zqxjkvar about zqxjkrefund", "zqxjkjudgereason", "zqxjktool", "pass → fail"):
        assert said in page.text
    assert "pytest test_zqxjkfile.py --digline-promote --digline-run=" in page.text


def test_a_sampled_verdict_shows_the_samples_behind_it(clear):
    page = clear.get("/compare", suite="odd")
    assert "5/5 → 0/15" in page.text
    assert f"before {'✓ ' * 5}now {'✕ ' * 5}to confirm {'✕ ' * 10}" in page.text
    [last] = [link for link in page.links("/run") if link.endswith("long?sample=7")]
    assert "sample 8 of 15" in clear.get(last).text


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ({"outcome": "worse", "group": "odd"}, ["long"]),
        ({"outcome": "unchanged", "group": "odd"}, ["a/b", "50%2F?x=1#y"]),
        ({"outcome": "worse", "check": "contains"}, []),
        ({"outcome": "worse", "check": "calm", "search": "LON"}, ["long"]),
        ({"search": "東"}, ["città 東京"]),
    ],
)
def test_a_comparison_filters_by_outcome_group_check_and_id(clear, wanted, found):
    assert cases(clear.get("/compare", suite="odd", **wanted)) == found


def test_a_run_can_be_compared_with_any_other(clear, marked):
    keys = marked.keys
    page = clear.get("/compare", suite=MARKED, run=keys["approved"], against=keys["worse"])
    assert "1 better" in page.text and "--digline-promote" not in page.text


def test_a_partial_run_is_not_called_simply_no_worse(clear, marked):
    page = clear.get("/compare", suite=MARKED, run=marked.keys["partial"])
    assert "No worse than the baseline, in 2 of 5 cases" in page.text


def test_any_id_has_working_links(clear):
    page = clear.get("/compare", suite="odd")
    links = [link for link in page.links("/run") if link.count("/") == 5 and "?" not in link]
    for id, link in zip(cases(page), links, strict=True):
        history = clear.get(clear.get(link).links("/case")[0])
        assert history.text.startswith(f"History of {id} ")


def test_markup_in_an_id_an_answer_or_a_reason_stays_text(clear):
    page = clear.get("/compare", suite="odd", search="<script>")
    pages = [page, *(clear.get(page.links(start)[-1]) for start in ("/run", "/case", "/suspend"))]
    for each in pages:
        tags = [tag for tag, _ in each.elements]
        assert tags.count("script") == 1 and "img" not in tags
        assert '<script>document.title="ran"</script>' in each.text


def test_a_long_answer_is_cut_near_its_change_and_can_be_downloaded(clear):
    page = clear.get("/compare", suite="odd", search="long")
    assert "<ins>sorry</ins>" in page.html and page.html.count("parcel") < 1_000
    whole = clear.client.get(page.links("/answer")[-1])
    assert whole.text == "parcel " * 2_000 + "sorry"
    assert whole.headers["content-type"].startswith("text/plain")


def test_a_case_s_history_is_a_chart_and_a_row_a_run(clear, marked):
    page = clear.get(f"/case/default/{MARKED}/zqxjkrefund")
    charts = [each["aria-label"] for _, each in page.elements if each.get("role") == "img"]
    assert charts[0].startswith("zqxjkcheck: from 1.000 to 0.000")
    for mood, word in (("worse", "fail"), ("errored", "error"), ("damaged", "cannot be read")):
        assert word in rows(page)[marked.keys[mood]]


def test_a_fresh_clone_shows_its_baseline(copy, serve):
    shutil.rmtree(copy / ".digline" / "default" / "runs")
    pages = serve(copy).crawl()
    assert {page.status for page in pages.values()} == {200}
    assert any("answers are not on this machine" in page.text for page in pages.values())


def test_long_lists_are_paged_and_keep_their_filter(project, serve):
    project.suite(ids=[f"case{number:03}" for number in range(120)])
    project.pytest()
    served = serve(project.path)
    pages = [served.get("/compare", search="case0")]
    while links := [each["href"] for _, each in pages[-1].elements if each.get("rel") == "next"]:
        pages.append(served.get("/compare" + links[0]))
    assert [id for page in pages for id in cases(page)] == [f"case{n:03}" for n in range(100)]


AWKWARD = 'it\'s "a.b" \\ 東京'
TOML = """
[suite]
name = "support"

[target]
type = "python"
function = "app:answer"

[[assertions]]
type = "length"
minimum = 1
"""


def test_the_python_snippets_work_when_pasted(project, serve):
    project.suite(ids=("parcel", AWKWARD, "refund"))
    project.promote()
    served = serve(project.path)
    page = served.get(served.get(served.get("/compare").links("/run")[2]).links("/suspend")[0])
    project.suite(ids=("parcel", AWKWARD, "refund"), settings=snippet(page, "python"))
    project.promote()
    entry = snippet(served.get("/suspend/default/support/refund", reason="a'\"\nb"), "python-entry")
    both = snippet(page, "python").replace("{", "{" + entry)
    project.suite(ids=("parcel", AWKWARD, "refund"), settings=both)
    project.promote()
    reasons = {
        case.id: case.reason for case in project.suite_store().run("latest").in_state("suspended")
    }
    assert reasons == {AWKWARD: "Under investigation", "refund": "a'\"\nb"}


def test_the_toml_snippets_work_when_pasted_and_the_page_promotes_the_suite(project, serve):
    project.write("app.py", "def answer(case):\n    return 'Hello'\n")
    inline = "".join(f"\n[[cases]]\nid = '''{id}'''\n" for id in ("parcel", AWKWARD, "refund"))
    text = TOML + inline
    project.write("support.digline.toml", text)
    project.promote()
    served = serve(project.path, "--allow-promote")
    page = served.get(served.get(served.get("/compare").links("/run")[2]).links("/suspend")[0])
    entry = snippet(served.get("/suspend/default/support/refund", reason="a'\"\nb"), "toml-entry")
    project.write("support.digline.toml", f"{text}{snippet(page, 'toml')}\n{entry}")
    project.pytest()
    review = served.get("/compare")
    form = {name: review.fields(name)[0] for name in ("suite", "run", "reviewed")}
    assert served.post("/promote", **form).status == 200
    suspended = project.suite_store().baseline().run.in_state("suspended")
    assert {case.id for case in suspended} == {AWKWARD, "refund"}


def test_history_keeps_an_outcome_after_its_baseline_is_gone(project, serve):
    project.suite()
    project.promote()
    for quality in ("0.9", "0.75"):
        project.answers(refund=f"Northwind quality={quality}")
        project.pytest()
    project.promote()
    served = serve(project.path)

    def outcomes():
        texts = rows(served.get("/case/default/support/refund")).values()
        return [re.search(r"(\w+)\s+0\.\d+\b", text)[1] for text in texts]

    assert outcomes() == ["worse", "worse", "unchanged", "new"]
    for path in project.suite_store().runs_folder.iterdir():  # as runs of format 1 are
        path.write_text(re.sub(r',"outcome":"\w+"', "", path.read_text()))
    assert outcomes() == ["unchanged", "unchanged", "better", "better"]
    assert "4 older runs kept none" in served.get("/case/default/support/refund").text
