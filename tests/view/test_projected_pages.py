"""Nothing that is projected holds a name or case data, and the same pages in clear do."""

import re
from pathlib import Path

import pytest
from msgspec.structs import replace

import digline
from digline.cli import execute
from digline.core.lifecycle.projection import as_reference
from digline.store.case_data.name_table import NameTable

MARKER = re.compile(r"zqxjk[a-z]+")
PLANTED = set(MARKER.findall(Path(__file__).with_name("marked_suite.txt").read_text("utf-8")))
PLANTED |= {"zqxjkfile", "zqxjkartifacttext", "zqxjknewartifacttext", "zqxjkdamage"}
#: A label and a setting's key come from closed sets, so they cannot be marked.
UNMARKED = {"positive", "temperature"}


def leaks(text):
    return {*MARKER.findall(text), *(word for word in UNMARKED if word in text)}


def digests(marked):
    run = marked.suite_store.run(marked.keys["worse"])
    owners = (*run.cases.values(), *run.header.rules.checks, *run.header.rules.aggregates)
    return {each.digest for each in (*owners, *run.header.artifacts)}


def suite_of(served):
    """The marked suite's name, as this viewer shows it."""
    [link] = served.get("/").links("/?suite=default/marked")
    return served.get(served.get(link).links("/compare")[0]).fields("suite")[0]


def error_pages(served, marked):
    suite, worse = suite_of(served), marked.keys["worse"]
    return [
        served.get("/zqxjkrefund"),
        served.get("/", suite="marked[zqxjkgroup]"),
        served.get("/compare", suite=suite, run="zqxjkrefund"),
        served.get("/compare", suite=suite, run=marked.keys["damaged"]),
        served.get("/compare", suite=suite, run=worse, against=marked.keys["damaged"]),
        served.get(f"/run/{suite}/{worse}/zqxjkgroup"),
        served.get(f"/case/{suite}/zqxjkgroup"),
        served.get(f"/suspend/{suite}/zqxjkgroup"),
        served.get(f"/answer/{suite}/{worse}/zqxjkgroup/0"),
        served.post("/promote", suite=suite, run=worse),
    ]


def everything(served, marked):
    pages, errors = served.crawl(), error_pages(served, marked)
    assert {address.split("/")[1].partition("?")[0] for address in pages} >= {
        *("", "compare", "run", "case", "suspend")
    }
    broken = [address for address, page in pages.items() if page.status != 200]
    assert all(marked.keys["damaged"] in address for address in broken)
    assert all(400 <= page.status < 500 for page in errors)
    return "".join(f"{page.headers}{page.html}" for page in [*pages.values(), *errors])


def printed(capsys, marked, *arguments):
    assert execute([*arguments, "--suite", marked.suite_store.suite]) == 0
    return capsys.readouterr().out


@pytest.fixture
def in_the_project(marked, monkeypatch):
    monkeypatch.chdir(marked.folder)


def test_a_crawl_in_clear_finds_every_marker(clear, marked):
    assert leaks(everything(clear, marked)) == PLANTED | UNMARKED


def test_a_crawl_of_projected_pages_finds_none(projected, marked):
    text = everything(projected, marked)
    assert not leaks(text)
    assert not [digest for digest in digests(marked) if digest in text]
    assert str(marked.folder) not in text
    assert "<script>document" not in text and "&lt;script" not in text


def test_a_name_that_is_guessed_opens_nothing_and_is_not_echoed(projected, marked):
    suite, worse = suite_of(projected), marked.keys["worse"]
    for address in (
        "/?suite=marked[zqxjkvariant]",
        f"/case/{suite}/zqxjkrefund",
        f"/run/{suite}/{worse}/zqxjkrefund",
        f"/answer/{suite}/{worse}/zqxjkrefund/0",
    ):
        page = projected.get(address)
        assert page.status == 404 and not leaks(page.html)
    for guess in ({"search": "zqxjkrefund"}, {"group": "zqxjkgroup"}, {"check": "zqxjkcheck"}):
        page = projected.get("/compare", suite=suite, **guess)
        assert "0 of 5 cases" in page.text and not leaks(page.html)


def test_projected_reports_and_both_exports_hold_no_marker(marked, in_the_project, capsys):
    texts = [printed(capsys, marked, "export")]
    for key in set(marked.keys.values()) - {marked.keys["damaged"]}:
        texts.append(printed(capsys, marked, "export", "--run", key))
        texts.append(printed(capsys, marked, "report", "--projected", "--run", key))
    assert not leaks("".join(texts))
    assert not [digest for digest in digests(marked) if digest in "".join(texts)]
    in_clear = leaks(printed(capsys, marked, "report"))
    assert {"zqxjkrefund", "zqxjkworseanswer", "zqxjkapprovedanswer", "zqxjkvar"} <= in_clear


@pytest.mark.parametrize(
    ("mood", "shown", "why"),
    [
        ("stale", "the rules changed and nobody promoted", "never promoted"),
        ("rejudged", "it was rejudged from recorded answers", "rejudged"),
        ("partial", "in 2 of 5 cases", "never promoted"),
        ("interrupted", "it was interrupted", "incomplete"),
        ("errored", "1 case could not be judged", "errored"),
        ("uncalibrated", "left its calibration band", "calibration"),
    ],
)
def test_a_run_that_promotion_refuses_is_served_but_is_no_reference(
    projected, marked, mood, shown, why
):
    page = projected.get("/compare", suite=suite_of(projected), run=marked.keys[mood])
    assert page.status == 200 and shown in page.text
    with pytest.raises(digline.RefusedError, match=why):
        digline.project(marked.suite_store.suite, marked.keys[mood], folder=marked.folder)


def test_a_run_is_no_reference_for_having_a_promotion_s_stamp(marked):
    run = marked.suite_store.run(marked.keys["errored"])
    stamped = replace(run, header=replace(run.header, promoted_at=run.header.started_at))
    with NameTable(marked.suite_store).minting() as names, pytest.raises(digline.RefusedError):
        as_reference(stamped, names)


def test_a_projected_comparison_says_what_it_cannot_show(projected):
    page = projected.get("/compare", suite=suite_of(projected))
    assert "1 case got worse" in page.text
    assert "cannot show file changes, case edits or reasons" in page.text
    assert "1 answer withheld" in page.text


def test_the_projected_snippet_carries_a_token_and_the_command_that_resolves_it(
    projected, in_the_project, capsys
):
    comparison = projected.get("/compare", suite=suite_of(projected))
    page = projected.get(comparison.links("/suspend")[0])
    token = re.search(r"digline names resolve (\S+)", page.text)[1]
    assert f"suspended={{'{token}'" in page.text
    assert execute(["names", "resolve", token]) == 0
    assert capsys.readouterr().out == "zqxjkrefund\n"


def test_a_running_viewer_follows_an_erasure_and_a_promotion(project, serve):
    project.suite()
    project.promote()
    project.answers(refund="Sorry")
    project.pytest()
    served = serve(project.path, "--projected")
    [history] = served.get("/compare").links("/case")
    assert execute(["-C", str(project.path), "names", "erase", history.rpartition("/")[2]]) == 0
    page = served.get("/compare")
    assert "1 worse, 2 unchanged" in page.text and page.links("/case") != [history]
    assert served.get(history).status == 404
    project.promote()
    assert "No worse than the baseline" in served.get("/compare").text
