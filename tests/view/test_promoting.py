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
