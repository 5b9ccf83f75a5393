from digline import wire
from digline.wire import Page, comparisons, runs

CASES = "[Case('one', metadata={'topic': 'billing', 'name': 'zq-secret'})]"
CHECKS = "[lambda output: digline.Score(1, 'zq-secret', {'topic': 'tone', 'quote': 'zq-secret'})]"
BODY = "return Response('zq-secret', metadata={'topic': 'refunds', 'trace': 'zq-secret'})"


def test_a_disclosure_releases_what_it_names_and_nothing_else(project):
    project.write("prompt.txt", "Be kind")

    def reply(disclosure):
        settings = f"artifacts=['prompt.txt'], disclosure={disclosure}"
        project.suite(cases=CASES, checks=CHECKS, body=BODY, settings=settings)
        project.pytest()
        return wire.plain(runs.get_run(project.suite_store(), "latest", Page()))

    closed = reply(None)
    assert closed["artifacts"] == [{"path": "prompt.txt"}]
    assert "metadata" not in closed["cases"][0]
    opened = reply("digline.Disclosure(metadata=['topic'], artifacts=True)")
    assert opened["artifacts"] == [{"path": "prompt.txt", "text": "Be kind"}]
    assert opened["cases"][0]["metadata"] == {
        "case": {"topic": "billing"},
        "response": {"topic": "refunds"},
        "checks": {"lambda": {"topic": "tone"}},
    }
    assert "zq-secret" not in str([closed, opened])


def compared(project, page=Page()):  # noqa: B008
    return wire.plain(comparisons.comparison_facts(project.suite_store().result("latest"), page))


def test_changed_cases_come_gravest_first_and_in_pages(project):
    project.suite(["fixed", "errs", "same", "broke"], settings="samples=5")
    project.answers(fixed="no")
    project.promote()
    project.answers(errs=None, broke="no")
    project.pytest()
    first = compared(project, Page(0, 2))
    rest = compared(project, Page(first["next_offset"], 2))
    assert [case["id"] for case in first["changed"] + rest["changed"]] == ["broke", "errs", "fixed"]
    assert "next_offset" not in rest
    [check] = first["changed"][0]["checks"]
    assert check["before"]["passed"] == "5/5"
    assert int(check["after"]["passed"].removeprefix("0/")) > 5
    assert "checks" not in first["changed"][1], "a target's failure is told once"


def test_a_run_that_scored_nothing_is_not_called_no_worse(project):
    project.suite()
    project.promote()
    assert compared(project)["verdict"] == "no worse"
    project.suite(marks="import pytest\n@pytest.mark.skip")
    project.pytest()
    assert compared(project)["verdict"] == "nothing judged"
    assert runs.get_run(project.suite_store(), "latest", Page()).verdict == "nothing judged"


def test_what_is_worse_and_equal_errors_are_counted_beyond_the_page(project):
    cases = "[Case(f'c{n}', group='odd' if n % 2 else 'even') for n in range(30)]"
    body = "answer = ask(case); return {}[case.id] if answer == 'raise' else answer"
    project.suite(cases=cases, body=body)
    project.promote()
    answers = {f"c{n}": "no" if n < 5 else "raise" for n in range(28)}
    project.answers(**answers | {"c1": "no quality=0.1", "c29": None})
    project.pytest()
    reply = compared(project)
    assert reply["worse_by_check"] == {"contains": 5, "quality": 1}
    assert reply["worse_by_group"] == {"even": 3, "odd": 2}
    common, rare = reply["error_groups"]
    assert (common["cases"], common["error"]["kind"]) == (23, "KeyError")
    assert common["ids"] == ["c5", "c6", "c7", "c8", "c9"]
    assert common["error"]["reproduce"].endswith("--case=c5")
    assert rare["ids"] == ["c29"]


def test_diff_passes_over_partial_and_quick_runs_unless_they_are_named(project, digline):
    project.suite(settings="samples=2")
    for flags in ([], ["-k", "refund"], [], ["--digline-quick"]):
        project.pytest(*flags)
    quick, second, partial, first = project.suite_store().run_keys()

    def sides(*flags):
        reply = digline("diff", "--json", *flags)[1]
        return reply["run"]["key"], reply["against"]["key"], reply.get("skipped_runs")

    assert sides() == (second, first, [quick, partial])
    assert sides("--run", quick) == (quick, second, None)
    assert sides("--against", partial) == (quick, partial, None)
    assert f"passed over, being partial or quick: {quick}" in digline("diff")[1]
    project.suite_store().run_file(first).path.unlink()
    code, refusal = digline("diff")
    assert code == 64 and partial in refusal
