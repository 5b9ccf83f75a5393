"""Replay, held by counting the requests that a model on loopback gets."""

import itertools
import re

import pytest

from tests.support.model_server import Raw

CALL = 0.0035
SAMPLED = "replay=True, samples=5"
JUDGED = '[Contains("Northwind"), LlmRubric("Polite", threshold=0.5, judge="openai/gpt-4o-mini")]'


def asked_about(model):
    return sorted(re.search(r"Question: (\w+)", each.text)[1] for each in model.requests())


def as_judge_too(asked):
    return '{"reason": "fine", "score": 1}' if "verdict" in asked.text else "Hello from Northwind"


def approve(project, model, *options):
    project.promote(*options)
    model.requests()


def baseline_bytes(project):
    return project.suite_store().baseline_path.read_bytes()


def test_an_unchanged_application_asks_nothing_and_says_so(project, app, model):
    app.suite(SAMPLED)
    approve(project, model)
    model.stop()
    result = project.pytest("--digline-max-usd=0.001")
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [
            "support: 3 unchanged · $0.00*",
            "  replayed 15 of 15 model calls, which saved $0.05*; the replies are under a minute "
            "old, and --digline-live asks the model again",
        ]
    )
    assert app.run().header.totals.cost_usd == 0


def test_nothing_is_replayed_unless_the_suite_asks(project, app, model):
    approve(project, model)
    result = project.pytest()
    assert len(model.requests()) == 3
    result.stdout.no_fnmatch_line("  replayed*")


def test_each_sample_gets_its_own_reply(project, app, model):
    numbers = itertools.count()
    model.answer = lambda asked: f"Northwind {next(numbers)}"
    app.suite(f"{SAMPLED}, concurrency=4")
    approve(project, model)
    approved = [sample.response.output for sample in app.samples("refund")]
    project.pytest()
    assert [sample.response.output for sample in app.samples("refund")] == approved
    assert len(set(approved)) == 5


def test_only_the_cases_whose_passage_changed_are_paid_for_and_only_once(project, app, model):
    app.suite(SAMPLED)
    approve(project, model)
    app.change(passages={"refund": "Refunds take 30 days."})
    result = project.pytest()
    assert asked_about(model) == ["refund"] * 5
    assert app.run().header.totals.cost_usd == pytest.approx(5 * CALL)
    result.stdout.fnmatch_lines(["  replayed 10 of 15 model calls*"])
    result.stdout.no_fnmatch_line("*nearly every*")
    assert project.pytest().ret == 0
    assert model.requests() == []


def test_a_broken_parser_is_red_at_no_cost(project, app, model):
    app.suite(SAMPLED, cases="[Case('parcel')]")
    approve(project, model)
    app.change(longest=5)
    result = project.pytest()
    result.stdout.fnmatch_lines(["*got worse", "*same replies*"])
    assert (result.ret, model.requests()) == (1, [])


def test_a_swapped_model_is_hidden_by_replay_and_caught_live(project, app, model):
    app.suite("replay=True")
    approve(project, model)
    model.answer = lambda asked: "No idea"
    assert project.pytest().ret == 0
    result = project.pytest("--digline-live")
    assert (result.ret, len(model.requests())) == (1, 3)
    result.stdout.fnmatch_lines(["*same request, another reply*"])


def test_an_added_check_costs_no_call_of_the_targets_model(project, app, model):
    model.answer = as_judge_too
    app.suite("replay=True")
    approve(project, model)
    app.suite("replay=True", checks=JUDGED)
    project.promote()
    assert [asked.body["model"] for asked in model.requests()] == ["gpt-4o-mini"] * 3
    assert project.pytest().ret == 0
    assert model.requests() == []


def test_a_canary_is_never_replayed(project, app, model):
    app.suite("replay=True", cases="[Case('parcel'), Case('watch', canary=True)]")
    approve(project, model)
    project.pytest()
    assert asked_about(model) == ["watch"]


def test_a_request_that_rests_on_the_server_is_never_replayed(project, app, model):
    asked = "model='gpt-4o', input='Hi', previous_response_id='resp_1'"
    app.suite("replay=True", body=f"return app.CLIENT.responses.create({asked}).output_text")
    approve(project, model)
    result = project.pytest()
    assert len(model.requests()) == 3
    result.stdout.fnmatch_lines(["  3 model calls cannot be replayed*"])


@pytest.mark.parametrize("reply", [Raw(400), "not JSON"], ids=["an error", "an unusable reply"])
def test_a_reply_that_a_target_failed_on_is_replayed_but_no_error(project, app, model, reply):
    app.suite("replay=True", body="return json.loads(app.ask(case.id))")
    model.answer = lambda asked: reply
    assert project.pytest().ret == 1
    model.answer = lambda asked: '"Northwind"'
    assert project.pytest().ret == (0 if isinstance(reply, Raw) else 1)
    assert project.pytest("--digline-live").ret == project.pytest().ret == 0


def test_budgets_judge_the_recorded_cost_and_time(project, app, model):
    model.delay = 0.2
    app.suite("replay=True, concurrency=3")
    approve(project, model)
    app.suite("replay=True, concurrency=3", checks="[CostBudget(0.001), LatencyBudget(190)]")
    project.pytest()
    assert model.requests() == []
    cost, latency = app.run().cases["refund"].verdicts
    assert (cost.status, cost.measured, latency.status) == ("fail", CALL, "fail")
    assert app.run().header.totals.cost_usd == 0


def test_an_application_that_became_slow_breaks_its_budget_under_replay(project, app, model):
    only = {"checks": "[LatencyBudget(600)]", "cases": "[Case('parcel')]"}
    app.suite("replay=True", **only)
    approve(project, model)
    app.suite("replay=True", body="return time.sleep(0.6) or app.ask(case.id)", **only)
    assert project.pytest().ret == 1
    assert model.requests() == []


def test_promoting_a_replayed_run_leaves_the_baseline_alone(project, app, model):
    app.suite(SAMPLED, checks='[Contains("Northwind"), LatencyBudget(60_000), CostBudget(1)]')
    approve(project, model)
    before = baseline_bytes(project)
    result = project.promote()
    assert (baseline_bytes(project), model.requests()) == (before, [])
    result.stdout.fnmatch_lines(["  replayed 15 of 15*"])


def test_a_replayed_case_is_unchanged_beside_a_deeper_baseline(project, app, model):
    # The first five samples all fail, which the other fifteen make look like a collapse.
    replies = iter(["No idea"] * 5 + ["Northwind"] * 15)
    model.answer = lambda asked: next(replies)
    same = {"checks": '[Contains("Northwind", threshold=0.7)]', "cases": "[Case('parcel')]"}
    app.suite("replay=True, samples=20", **same)
    approve(project, model)
    app.suite(SAMPLED, **same)
    result = project.pytest()
    result.stdout.fnmatch_lines(["support: 1 unchanged*"])
    assert model.requests() == []


def test_when_nearly_everything_misses_the_summary_shows_what_they_share(project, app, model):
    app.suite("replay=True")
    app.change(system="Be brief. Today is 2026-03-01.")
    approve(project, model)
    app.change(system="Be brief. Today is 2026-03-02.")
    result = project.pytest()
    assert result.ret == 0
    result.stdout.fnmatch_lines(
        [
            "  replayed 0 of 3 model calls",
            "  nearly every case missed: the request changed in 3 cases",
            "  changed in 3 cases: system prompt",
            "    - Be brief. Today is 2026-03-01.",
            "    + Be brief. Today is 2026-03-02.",
        ]
    )


def test_a_difference_that_is_new_in_each_case_is_shown_by_an_example(project, app, model):
    app.suite("replay=True", body="return app.ask(str(time.time_ns()))")
    approve(project, model)
    project.pytest().stdout.fnmatch_lines(["  changed in 3 cases: user message", "    - Ask *"])


TOML = """
[suite]
replay = true
[target]
type = "provider"
provider = "anthropic/claude-haiku-4-5"
api_key_env = "TEAM_KEY"
prompt = "{prompt} Question: {{id}}"
[[assertions]]
type = "llm_rubric"
rubric = "Polite"
threshold = 0.5
judge = "openai/gpt-4o-mini"
[[cases]]
id = "parcel"
vars = {{ id = "parcel" }}
"""


def test_a_provider_target_and_its_judge_replay_with_no_key(project, model, monkeypatch):
    model.answer = as_judge_too
    project.write("support.digline.toml", TOML.format(prompt="Answer."))
    monkeypatch.setenv("TEAM_KEY", "a-made-up-key")
    approve(project, model)
    monkeypatch.delenv("TEAM_KEY")
    result = project.pytest()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["  replayed 2 of 2 model calls*"])
    for options, prompt in ((["--digline-live"], "Answer."), ([], "Reply.")):
        project.write("support.digline.toml", TOML.format(prompt=prompt))
        result = project.pytest(*options)
        assert result.ret != 0
        result.stdout.fnmatch_lines(["*needs a key*TEAM_KEY*"])
    assert model.requests() == []


def test_an_http_target_always_reaches_its_application(project, model):
    suite = """
        [suite]
        replay = true
        [target]
        type = "http"
        url = "${MODEL_URL}/v1/chat/completions"
        body = { model = "gpt-4o", messages = [] }
        output_path = "choices.0.message.content"
        [[assertions]]
        type = "contains"
        needle = "Northwind"
        [[cases]]
        id = "parcel"
    """
    project.write("support.digline.toml", suite)
    approve(project, model)
    assert project.pytest().ret == 0
    assert len(model.requests()) == 1


@pytest.mark.parametrize("setting", ["see_model_calls", "record_responses"])
def test_replay_with_nothing_to_replay_from_is_refused(project, app, model, setting):
    app.suite(f"replay=True, {setting}=False")
    result = project.pytest()
    assert (result.ret != 0, model.requests()) == (True, [])
    result.stdout.fnmatch_lines([f"*replay needs {setting}*"])


def test_a_long_prompt_is_stored_once(project, app, model):
    app.suite(SAMPLED)
    app.change(system=" ".join(f"Rule number {n} of the handbook." for n in range(700)))
    approve(project, model)
    assert project.suite_store().run_file("latest").path.read_text().count("number 350 ") == 1
    assert project.pytest().ret == 0
    assert model.requests() == []


def test_a_reply_that_cannot_be_priced_is_still_paid_for_once(project, app, model, monkeypatch):
    def broken(*arguments):
        raise ImportError("DLL load failed")

    monkeypatch.setattr("digline.llm.replay.live_call.call_cost", broken)
    app.suite("replay=True")
    assert "$" not in project.pytest().stdout.str()
    assert len(model.requests()) == 3
    project.pytest()
    assert model.requests() == []
