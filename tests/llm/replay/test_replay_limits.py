"""Where replay must not stand in for the model, and what a promotion keeps for it."""

import itertools
import shutil

ONE = "[Case('parcel')]"
MOSTLY = '[Contains("Northwind", threshold=0.8)]'


def test_a_replayed_run_is_promoted_over_a_baseline_that_has_moved_since(project, app, model):
    graded = "def quality(output):\n    return float(output)"
    app.suite("replay=True", "[digline.check(quality, threshold=0.5)]", cases=ONE, more=graded)
    model.answer = lambda asked: "0.9"
    project.promote()
    project.pytest()
    replayed = app.run().header.key
    app.change(system="Be rude.")
    model.answer = lambda asked: "0.6"
    project.promote()
    project.promote(f"--digline-run={replayed}")
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*0.9 → 0.6*"])


def test_a_quick_run_sees_a_broken_parser_though_the_first_sample_failed(project, app, model):
    first = iter(["No idea"])
    model.answer = lambda asked: next(first, "Hello from Northwind")
    app.suite("replay=True, samples=10", MOSTLY, cases=ONE)
    project.promote()
    model.requests()
    assert (project.pytest("--digline-quick").ret, model.requests()) == (0, [])
    app.change(longest=5)
    assert project.pytest("--digline-quick").ret == 1


def test_a_reply_that_the_client_would_no_longer_wait_for_is_not_replayed(project, app, model):
    model.delay = 0.3
    app.suite("replay=True", cases=ONE)
    project.promote()
    app.suite("replay=True", cases=ONE, more="app.CLIENT = app.CLIENT.with_options(timeout=0.05)")
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*APITimeoutError*"])


def test_a_deep_entry_keeps_its_scores_and_shares_the_new_replies(project, app, model):
    app.suite("replay=True, samples=5, answers='repository'", MOSTLY, cases=ONE)
    project.promote("--digline-samples=10")
    app.change(system="Be kind.")
    first = iter(["No idea"])
    model.answer = lambda asked: next(first, "Hello from Northwind")
    project.pytest()
    project.promote(f"--digline-run={app.run().header.key}")
    shutil.rmtree(project.path / ".digline/default/runs")
    model.requests()
    result = project.promote()
    assert model.requests() == []
    result.stdout.fnmatch_lines(["support: 1 dip within noise*", "*changes nothing*"])
    assert project.suite_store().baseline().run.cases["parcel"].verdicts[0].samples == (1,) * 10
    strict = '[Contains("Northwind", threshold=0.8, strict=True)]'
    app.suite("replay=True, samples=5, answers='repository'", strict, cases=ONE)
    assert project.pytest().ret == 1


def test_a_dip_on_the_approved_replies_is_not_passed_off_as_chance(project, app, model):
    replies = itertools.cycle(["Northwind"] * 4 + ["Hello there, from Northwind"])
    model.answer = lambda asked: next(replies)
    app.suite("replay=True, samples=5", cases=ONE)
    project.promote()
    assert project.pytest().ret == 0
    app.change(longest=10)
    project.pytest().stdout.fnmatch_lines(["*5/5 → 4/5*", "  same replies, so *", "*: 1 worse*"])


def test_a_deep_run_is_offered_for_approval_only_while_it_is_deeper(project, app):
    app.suite("replay=True, samples=5", cases="[Case('a')]")
    project.pytest("--digline-promote")
    assert "approve it" in project.pytest("--digline-samples=8").stdout.str()
    project.pytest("--digline-samples=8", "--digline-promote")
    assert "approve it" not in project.pytest("--digline-samples=8").stdout.str()
