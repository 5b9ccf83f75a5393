from playwright.sync_api import expect

from digline.store.suite_store import Store


def form_of(page):
    return {name: page.fields(name)[0] for name in ("suite", "run", "reviewed")}


def test_the_page_promotes_one_variant_and_calls_no_target(project, serve):
    variants = 'import pytest\n@pytest.mark.parametrize("model", ["small", "large"])'
    project.suite(marks=variants)
    source = project.path / "test_support.py"
    plain = "\ndef test_plain():\n    open('plain ran', 'w').close()\n"
    source.write_text(source.read_text().replace("support(case)", "support(case, model)") + plain)
    project.pytest("-k", "not plain")
    project.calls()
    served = serve(project.path, "--allow-promote")
    page = served.post("/promote", **form_of(served.get("/compare", suite="support[small]")))
    assert page.status == 200 and "Promoted" in page.text
    assert "with 1 sample a case, this baseline sees every change" in page.text
    promoted = [
        suite_store.suite
        for suite_store in Store(project.path / ".digline").suites()
        if suite_store.baseline().run
    ]
    assert promoted == ["support[small]"]
    assert not project.calls() and not (project.path / "plain ran").exists()


def test_the_page_gives_promotion_s_own_refusals(project, serve):
    project.suite()
    project.promote()
    approved = project.suite_store().baseline().digest
    project.answers(refund="Sorry")
    project.pytest()
    served = serve(project.path, "--allow-promote")
    form = form_of(served.get("/compare"))

    project.suite(ids=("parcel", "refund"))
    stale = served.post("/promote", **form)
    assert stale.status == 409 and "cases or rules have changed since it ran" in stale.text

    project.write("test_support.py", "import nothing_of_this_name")
    broken = served.post("/promote", **form)
    assert broken.status == 409 and "nothing_of_this_name" in broken.text

    assert served.post("/promote", **{**form, "run": "--collect-only"}).status == 404
    assert project.suite_store().baseline().digest == approved


def test_a_page_that_showed_an_older_baseline_promotes_nothing(project, serve):
    project.suite()
    project.promote()
    project.answers(refund="Sorry")
    project.pytest()
    served = serve(project.path, "--allow-promote")
    form = form_of(served.get("/compare"))
    project.answers(refund="Northwind quality=1")
    project.promote()
    newer = project.suite_store().baseline().digest
    refused = served.post("/promote", **form)
    assert refused.status == 409 and "The baseline moved" in refused.text
    assert project.suite_store().baseline().digest == newer


def test_a_run_that_equals_the_baseline_claims_no_change(project, serve):
    project.suite()
    project.promote()
    project.pytest()
    served = serve(project.path, "--allow-promote")
    page = served.post("/promote", **form_of(served.get("/compare")))
    assert page.status == 200 and "Nothing to promote" in page.text and "Promoted" not in page.text


def test_chosen_cases_are_accepted_though_another_errored(page, project, serve):
    project.suite()
    project.promote()
    project.answers(refund="Sorry", parcel="Sorry", password=None)
    project.pytest()
    served = serve(project.path, "--allow-promote")
    stale = form_of(served.get("/compare"))
    assert served.post("/promote", **stale, only="chosen").status == 400
    page.goto(served.links[0])
    page.get_by_role("link", name="Review the latest run").click()
    expect(page.get_by_role("checkbox")).to_have_count(2)
    page.get_by_label("Accept refund").check()
    page.get_by_role("button", name="Accept the chosen cases").click()
    expect(page.get_by_text("The baseline now has 1 case of run")).to_be_visible(timeout=30_000)
    expect(page.locator(".findings a")).to_have_text(["refund"])
    cases = project.suite_store().baseline().run.cases
    assert [id for id, case in cases.items() if case.verdicts[0].status == "fail"] == ["refund"]
    assert "The baseline moved" in served.post("/promote", **stale, case="parcel").text
    assert "<del>Hello from Northwind</del>" in served.get("/compare").html


def test_a_refusal_leads_back_to_its_run_and_offers_no_promotion(project, serve):
    project.suite()
    project.promote()
    project.answers(refund="Sorry")
    project.pytest()
    served = serve(project.path, "--allow-promote")
    form = form_of(served.get("/compare"))
    project.write("conftest.py", "raise RuntimeError")
    for status, fields in ((409, {"case": "refund"}), (400, {"only": "chosen"})):
        page = served.post("/promote", **form, **fields)
        assert page.status == status and "The baseline is as it was" in page.text
        assert "--digline-promote" not in page.text and "Back to this run" in page.text
        assert page.links("/compare") == [f"/compare?suite=default/support&run={form['run']}"]
