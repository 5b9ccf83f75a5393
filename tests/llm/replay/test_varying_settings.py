"""A setting that differs from case to case is case data."""

import msgspec
import pytest

from digline import Response
from digline.core.records.documents import Origin, Sample
from digline.core.records.verdicts import Tally

CASES = "[Case(id, vars={'customer': n}) for id, n in (('one', 918273001), ('two', 918273002))]"
BODY = """number = case.vars["customer"]
    asked = {"messages": [{"role": "user", "content": "Hi"}], "temperature": 0.5}
    return app.CLIENT.chat.completions.create(model=f"ft:gpt-4o:{number}", seed=number, **asked)"""


def test_a_customers_number_reaches_neither_the_baseline_nor_a_program(project, app, digline):
    def shown():
        return "".join(str(digline(command, "--json")) for command in ("show", "compare", "list"))

    app.suite(body=BODY, cases=CASES)
    project.pytest("-k", "one")
    assert "9182730" in str(app.samples("one")) and "9182730" not in shown()
    assert project.pytest("--digline-promote").ret == 0
    settings = app.run().header.settings
    assert (settings["seed"], settings["model"], settings["temperature"]) == (
        "varies",
        "varies",
        0.5,
    )
    baseline = project.suite_store().baseline_path.read_text()
    assert "9182730" not in baseline + shown()

    assert " changed: " not in project.pytest("-k", "one").stdout.str()
    assert app.run().header.settings == settings and "9182730" not in shown()
    app.suite(body=BODY.replace("gpt-4o", "gpt-5"), cases=CASES)
    assert "another model answered" in project.pytest().stdout.str() and "9182730" not in shown()


def test_nor_does_it_in_the_history_of_its_case(project, app, digline):
    app.suite(body=BODY, cases=CASES)
    project.pytest("--digline-promote")
    project.pytest("-k", "one")
    code, reply = digline("history", "--case", "one", "--json")
    assert code == 0 and "9182730" not in str(reply)


@pytest.mark.parametrize("ending", ["raise ValueError", "__import__('pytest').skip()"])
def test_nor_does_it_when_the_other_cases_gave_no_answer(project, app, digline, ending):
    app.suite(body=f"if case.id == 'two':\n        {ending}\n    {BODY}", cases=CASES)
    project.pytest()
    reply = digline("show", "--json")[1]
    assert "cases" in reply and "9182730" not in str(reply)


@pytest.mark.parametrize(
    "before",
    [BODY.replace("ft:gpt-4o:{number}", "gpt-4o"), "return 'Northwind'"],
    ids=["fixed", "none"],
)
def test_nor_does_it_when_one_case_is_the_first_to_show_it(project, app, digline, before):
    app.suite(body=before, cases=CASES)
    project.promote()
    app.suite(body=BODY, cases=CASES)
    project.pytest("-k", "one", "--digline-markdown=summary.md")
    shown = [str(digline(command, "--json")) for command in ("show", "compare", "list")]
    project.promote("-k", "one")
    files = project.path / "summary.md", project.suite_store().baseline_path
    assert "9182730" not in "".join([*shown, *(file.read_text() for file in files)])


def settings_of(*configs):
    tally = Tally()
    for config in configs:
        tally.add(Sample("a", 0, Response("Hi", config=config)))
    return tally.settings


def test_a_setting_that_only_some_cases_have_varies():
    plain, seeded = {"model": "m"}, {"model": "m", "seed": 7}
    assert settings_of(plain, seeded) == settings_of(seeded, plain) == {**plain, "seed": "varies"}


def test_the_versions_of_one_model_are_names():
    configs = ({"model": "m", "resolved_model": name} for name in ("m-2", "m-1"))
    assert settings_of(*configs) == {"model": "m", "resolved_model": "m-1, m-2"}


def test_the_values_that_an_older_baseline_lists_are_not_shown():
    stored = b'{"run":"r","promoted_at":"t","checks":{},"settings":{"seed":"918273001, 918273002"}}'
    assert msgspec.json.decode(stored, type=Origin).settings == {"seed": "varies"}
