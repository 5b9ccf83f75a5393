"""What a suite gains from seeing its application's model calls, with no adapter."""

import json
import re

import pytest

from digline import ToolCall, Usage
from tests.support.model_server import Raw, Tool

#: gpt-4o's list price of the 1,000 and 100 tokens that the model on loopback reports.
CALL = 0.0035

AGENT = """
def agent(question):
    sent = [{"role": "user", "content": question}]
    while True:
        reply = app.CLIENT.chat.completions.create(model="gpt-4o", messages=sent).choices[0].message
        if not reply.tool_calls:
            return reply.content
        result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": "3 days"}
        sent += [reply, result]
"""


def test_a_bare_answer_works_with_budgets_and_tool_checks(project, app, model):
    model.answer = lambda asked: "Soon" if asked.has_tool_result else Tool("track", {"order": 7})
    checks = '[CostBudget(0.01), ToolsCalled(["track"]), ToolCalledWith("track", {"order": 7})]'
    app.suite(checks=checks, body="return agent(case.id)", more=AGENT)
    result = project.pytest()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["support: 3 new · $0.02*"])
    [sample] = app.samples("parcel")
    assert len(sample.model_calls) == 2
    assert sample.response.tool_calls == [ToolCall("track", {"order": 7}, "3 days")]
    assert (sample.response.usage, sample.response.cost_usd) == (Usage(2000, 200), 2 * CALL)
    assert app.run().header.settings["model"] == "gpt-4o"


def test_a_cap_on_spending_holds_for_a_bare_answer(project, app, model):
    result = project.pytest("--digline-max-usd=0.005")
    assert len(model.requests()) == 2
    result.stdout.fnmatch_lines(["*$0.0070 was spent against a cap of $0.0050*"])


def test_a_target_that_fails_after_its_call_has_paid_for_it(project, app, model):
    app.suite(body="return json.loads(app.ask(case.id))")
    project.pytest()
    assert app.run().header.totals.cost_usd == pytest.approx(3 * CALL)


def test_usage_with_a_known_model_is_priced(project):
    usage = "usage={'input_tokens': 1000, 'output_tokens': 100}"
    project.suite(body=f"return Response('Northwind', {usage}, config={{'model': 'gpt-4o'}})")
    project.pytest()
    assert project.suite_store().run("latest").header.totals.cost_usd == pytest.approx(3 * CALL)


def test_a_judge_inside_a_function_check_is_counted(project, app, model):
    more = "def polite(output): return 'Hello' in app.ask(output)"
    app.suite(checks="[polite]", body="return Response('Hi', cost_usd=0)", more=more)
    project.pytest()
    totals = app.run().header.totals
    assert (totals.cost_usd, totals.usage) == (pytest.approx(3 * CALL), Usage(3000, 300))
    assert len(app.samples("parcel")[0].grades[0].model_calls) == 1


def test_a_suite_can_turn_seeing_off(project, app, model):
    app.suite("see_model_calls=False")
    project.pytest()
    [sample] = app.samples("parcel")
    assert (sample.model_calls, sample.response.cost_usd) == ((), None)


TWICE_AT_ONCE = """
async def twice(question):
    async with openai.AsyncOpenAI() as client:
        sent = {"model": "gpt-4o", "messages": [{"role": "user", "content": question}]}
        in_a_thread = asyncio.to_thread(app.ask, question)
        await asyncio.gather(client.chat.completions.create(**sent), in_a_thread)
    return "Northwind"
"""


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("return app.ask(case.id) + app.ask(case.id)", []),
        ("return await twice(case.id)", []),
        ("return await twice(case.id)", ["--digline-concurrency=1"]),
        ("return app.ask(case.id) + app.ask(case.id)", ["-n", "2"]),
    ],
    ids=["threads", "asyncio", "asyncio one at a time", "xdist"],
)
def test_calls_land_on_the_right_sample(project, app, model, body, options):
    model.delay = 0.01
    cases = "[Case(f'question-{n}.') for n in range(6)]"
    app.suite("concurrency=6", body=body, cases=cases, more=TWICE_AT_ONCE)
    assert project.pytest(*options).ret == 0
    for id in app.run().cases:
        [sample] = app.samples(id)
        assert [id in call.request for call in sample.model_calls] == [True, True]


IN_A_THREAD = """
def threaded(question):
    thread = threading.Thread(target=app.ask, args=[question])
    thread.start()
    thread.join()
    return app.ask(question)
"""


def test_a_call_from_the_applications_own_thread_is_live_noted_and_counted(project, app, model):
    app.suite("replay=True", body="return threaded(case.id)", more=IN_A_THREAD)
    project.promote()
    model.requests()
    result = project.pytest()
    assert len(model.requests()) == 3
    result.stdout.fnmatch_lines(
        ["*a call came from a thread*send the work to a ThreadPoolExecutor*"]
    )
    assert app.run().header.totals.cost_usd == pytest.approx(3 * CALL)
    # The part of the cost that is known to be the sample's must not pass a budget.
    assert app.samples("parcel")[0].response.cost_usd is None


def test_a_fixtures_call_is_not_the_suites(project, app, model):
    more = "import pytest\n@pytest.fixture(autouse=True)\ndef warm(): app.ask('warm')"
    app.suite(more=more)
    project.pytest()
    assert (len(model.requests()), app.run().header.totals.model_calls.live) == (6, 3)


def test_no_key_and_no_header_is_stored(project, app, model):
    app.suite(more="app.CLIENT = app.CLIENT.with_options(default_headers={'x-team': 'blue-team'})")
    model.answer = lambda asked: Raw(200, b"{}") if "refund" in asked.text else "Northwind"
    project.pytest()
    stored = project.suite_store().run_file("latest").path.read_text()
    assert "Question: parcel" in stored
    assert not any(text in stored for text in ("made-up", "x-team", "blue-team", "127.0.0.1"))


def test_without_record_responses_the_cost_is_kept_and_no_text(project, app, model):
    app.suite("record_responses=False")
    project.pytest()
    assert "Be brief" not in project.suite_store().run_file("latest").path.read_text()
    assert app.samples("parcel")[0].model_calls[0].cost_usd == CALL


def test_a_change_that_all_cases_share_is_shown_once(project, app, model):
    project.promote()
    model.answer = lambda asked: "Hi" if "terse" in asked.text else "Northwind"
    app.change(system="Be terse.")
    result = project.pytest("--tb=short", "-rN")
    result.stdout.fnmatch_lines(
        ["*the request changed", "*system prompt", "*- Be brief.", "*+ Be terse."], consecutive=True
    )
    result.stdout.fnmatch_lines(["*system prompt: as in parcel", "*request changed (3 cases)"])
    assert result.stdout.str().count("Be terse.") == 1


def test_a_failure_tells_the_model_from_the_code_after_it(project, app, model):
    project.promote()
    app.change(longest=5)
    result = project.pytest()
    result.stdout.fnmatch_lines(["*same replies, so the change is in the code after the model*"])
    app.change()
    model.answer = lambda asked: "No idea"
    result = project.pytest()
    result.stdout.fnmatch_lines(["*same request, another reply, so the change is in the model"])


def test_only_the_operator_is_shown_a_requests_text(project, app, model, digline):
    app.suite("replay=True")
    project.promote()
    model.answer = lambda asked: "Hi"
    app.change(system="Be MARKER.")
    result = project.pytest("--digline-markdown=summary.md", "--digline-html=report.html")
    assert "MARKER" in result.stdout.str() and "+ Be MARKER." in digline("compare")[1]
    assert "<ins>MARKER</ins>" in (project.path / "report.html").read_text()
    compared = digline("compare", "--json")[1]
    assert compared["causes"] == {"request_changed": 3}
    exported = digline("export", "--run", "latest")[1]
    assert '"call_change":{"cause":"request_changed"}' in exported
    markdown = (project.path / "summary.md").read_text()
    assert "replayed 0 of 3 model calls" in markdown
    digline("report", "--projected", "--output", "projected.html")
    projected = (project.path / "projected.html").read_text()
    assert "the request changed" in projected
    for text in (json.dumps([compared, digline("show", "--json")]), exported, markdown, projected):
        assert "MARKER" not in text and "Be brief" not in text


def test_a_page_shows_both_sequences_of_calls_aligned(project, app, model):
    app.suite(body="return app.ask('guard') and app.ask(case.id)")
    project.promote()
    app.suite(body="return app.ask(case.id)[:2]")
    project.pytest("-k", "refund", "--digline-html=report.html")
    page = (project.path / "report.html").read_text()
    sides = re.findall(r"(Before|Now): (?:<bdi>)?(gpt-4o|no such call)", page)
    assert [model for _, model in sides] == ["gpt-4o", "no such call", "gpt-4o", "gpt-4o"]
    assert [when for when, _ in sides] == ["Before", "Now"] * 2
