import json
import re

import pytest

from digline.cli import execute


@pytest.fixture
def asking(copy, serve):
    """A viewer whose client is the reader `auditor`, and the form for the case that got worse."""
    served = serve(copy, "--projected", "--reader", "supplier", "--reader", "auditor")
    runs = served.get(served.get("/").links("/?suite=default/marked")[0])
    page = served.get(runs.links("/compare")[0])
    form = {name: page.fields(name)[0] for name in ("suite", "run", "case")}
    return served, {**form, "reason": "To mend it"}


def log_of(folder):
    return folder / ".digline" / "default" / "disclosures.jsonl"


def test_a_disclosure_is_logged_and_shows_that_case_alone(asking, copy, capsys):
    served, form = asking
    assert len(set(served.links)) == 3
    page = served.post("/disclose", **{**form, "reason": "Ticket 12:\n<b>why</b>\x1b[2J"})
    assert page.status == 200 and page.headers["cache-control"] == "no-store"
    shown = set(re.findall(r"zqxjk[a-z]+", page.html))
    assert {"zqxjkrefund", "zqxjkvar", "zqxjkworseanswer", "zqxjkjudgereason"} <= shown
    others = {"zqxjkparcel", "zqxjkcanary", "zqxjksuspension", "zqxjkcalibrationtext"}
    assert not shown & {*others, "zqxjkapprovedanswer", "zqxjkartifacttext", "zqxjkvariant"}
    assert "<b>why</b>" in page.text

    [entry] = map(json.loads, log_of(copy).read_text().splitlines())
    assert (entry["reader"], entry["run"], entry["token"]) == ("auditor", form["run"], form["case"])
    assert log_of(copy).stat().st_mode & 0o077 == 0
    assert execute(["-C", str(copy), "names", "disclosures"]) == 0
    [line] = capsys.readouterr().out.splitlines()
    assert line.startswith(f"{entry['at']}\tauditor\t")
    assert line.endswith(f"{form['case']}\tTicket 12: <b>why</b>\\x1b[2J")

    pages = [served.get(link) for link in page.links("/")]
    assert not any("zqxjk" in each.html for each in pages)


def test_the_reason_is_the_reader_s_own_even_for_a_case_that_got_worse(asking):
    served, form = asking
    assert served.get("/compare", suite=form["suite"], outcome="worse").fields("reason") == [""]


def test_a_disclosure_that_is_refused_shows_and_logs_nothing(asking, copy):
    served, form = asking

    def refused(status, **changes):
        page = served.post("/disclose", **{**form, **changes})
        assert page.status == status and "zqxjk" not in page.html

    refused(400, reason="")
    refused(400, reason=" \n\t")
    refused(404, case="zqxjkrefund")
    refused(404, run="20200101-000000-0009")
    assert served.get("/disclose", **form).status == 404

    log_of(copy).mkdir()  # which not even root can append to
    refused(409)
    log_of(copy).rmdir()

    served.client.get(served.links[0])
    refused(403)
    assert not served.get("/compare", suite=form["suite"]).fields("reason")

    served.client.get(served.links[1])
    assert execute(["-C", str(copy), "names", "erase", form["case"]]) == 0
    refused(404)
    assert not log_of(copy).exists()


def test_a_torn_line_in_the_log_hides_no_later_entry(asking, copy, capsys):
    served, form = asking
    log_of(copy).write_text('{"format":1,"at":"20')
    assert served.post("/disclose", **form).status == 200
    assert execute(["-C", str(copy), "names", "disclosures"]) == 64
    output = capsys.readouterr()
    assert form["case"] in output.out and "line 1 of" in output.err
