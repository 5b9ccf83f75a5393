"""Cases with turns, and cases with a simulated user, in real runs."""

import json
import sys

import pytest

from tests.support.loopback import Reply, completion

TURNS = "[Case('chat', turns=['one', digline.Turn('two', checks=[Contains('2')]), 'three'])]"
NUMBERED = "ask(case); return Response(f'reply {len(case.messages) // 2 + 1}', cost_usd=0.01)"


def said(*texts):
    return [
        {"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)
    ]


def stored(project):
    store = project.suite_store()
    key = store.run_keys()[0]
    return store.run(key).header.totals, store.run_file(key).samples("chat")


@pytest.mark.parametrize("concurrency", [1, 4])
def test_the_target_is_called_once_a_turn_with_the_conversation_so_far(project, concurrency):
    body = (
        "print(json.dumps([case.conversation_id, case.message, case.messages]) + '\\n', end='', "
        "file=open('seen.log', 'a')); reply = f'reply {len(case.messages) // 2 + 1}'; "
        "case.messages.clear(); return Response(reply, cost_usd=0.01)"
    )
    settings = f"samples=3, concurrency={concurrency}"
    project.suite(cases=TURNS, checks="[Contains('reply 3')]", settings=settings, body=body)
    project.promote().stdout.fnmatch_lines(["*plans 9 calls*", "support: 1 new · $0.09*"])
    by_id = {}
    for line in (project.path / "seen.log").read_text().splitlines():
        id, *seen = json.loads(line)
        by_id.setdefault(id, []).append(seen)
    whole = said("one", "reply 1", "two", "reply 2", "three", "reply 3")
    expected = [["one", whole[:1]], ["two", whole[:3]], ["three", whole[:5]]]
    assert list(by_id.values()) == [expected] * 3
    totals, samples = stored(project)
    assert (totals.calls, samples[0].response.output) == (9, whole)


def test_a_failure_names_the_turn_and_shows_the_conversation(project):
    project.suite(cases=TURNS, checks="[]", body=NUMBERED)
    project.promote()
    project.suite(cases=TURNS, checks="[]", body=NUMBERED.replace("// 2 + 1", "// 2 * 2 + 1"))
    project.pytest().stdout.fnmatch_lines(
        ['  turn 2 contains  pass → fail   "2" is missing', "*- *reply 2", "*+ *reply 3"]
    )


@pytest.mark.parametrize(
    ("fault", "sentence"),
    [("1 / 0", "the target failed in turn 2*"), ("time.sleep(5)", "*timed out * in turn 2*")],
)
def test_a_turn_that_fails_ends_the_conversation_and_is_named(project, fault, sentence):
    body = f"case.message == 'two' and {fault}; {NUMBERED}"
    project.suite(cases=TURNS, checks="[]", marks="import time", body=body, settings="timeout=0.3")
    project.pytest().stdout.fnmatch_lines([f"support[[]chat] could not be judged: {sentence}"])
    totals, _ = stored(project)
    assert (project.calls(), totals.calls, totals.cost_usd) == (["chat"], 2, 0.01)


def test_each_turn_has_the_whole_time_out(project):
    body = f"time.sleep(0.4); {NUMBERED}"
    project.suite(cases=TURNS, checks="[]", marks="import time", body=body, settings="timeout=1")
    assert project.pytest().ret == 0


def test_a_cap_on_spending_stops_between_turns_and_the_run_resumes(project):
    project.suite(cases=TURNS, checks="[]", body=NUMBERED)
    assert project.pytest("--digline-max-usd=0.02").ret == 1
    assert (len(project.calls()), stored(project)[0].cost_usd) == (2, 0.02)
    assert project.pytest("--digline-resume").ret == 0


def test_stored_conversations_are_rejudged_unless_their_turns_were_edited(project):
    project.suite(cases=TURNS, checks="[]", body=NUMBERED)
    project.pytest()
    project.calls()
    project.suite(cases=TURNS.replace("'2'", "'two'"), checks="[]", body=NUMBERED)
    project.pytest("--digline-rejudge=latest").stdout.fnmatch_lines(['*"two" is missing'])
    project.suite(cases=TURNS.replace("'one'", "'uno'"), checks="[]", body=NUMBERED)
    project.pytest("--digline-rejudge=latest").stdout.fnmatch_lines(["*case has been edited*"])
    assert project.calls() == []


def test_no_turn_is_kept_when_responses_are_not_recorded(project):
    project.suite(cases=TURNS, checks="[]", body=NUMBERED, settings="record_responses=False")
    project.promote()
    kept = "".join(file.read_text() for file in project.path.glob(".digline/**/*.jsonl"))
    assert "three" not in kept and "reply 1" not in kept


TOML = """
target = {target}

[[cases]]
id = "chat"
vars = {{ shop = "Aster" }}
turns = ["one", {{ text = "two", assertions = [{{ type = "contains", needle = "Hello" }}] }}]
"""
HTTP = 'type = "http", url = "${APP_URL}/chat", output_path = "text"'


def sent_by(project, server, target):
    server.reply(lambda r: {"text": "Hello"} if r.path == "/chat" else completion(r))
    project.write("s.digline.toml", TOML.format(target=f"{{ {target} }}"))
    result = project.pytest()
    assert result.ret == 0, result.stdout.str()
    return [request.body for request in server.requests]


def test_an_http_target_sends_the_conversation(project, server):
    first, second = sent_by(project, server, HTTP)
    assert second == {
        "shop": "Aster",
        "messages": said("one", "Hello", "two"),
        "message": "two",
        "conversation_id": first["conversation_id"],
    }
    body = 'body = { q = "case.message", thread = "t-{case.conversation_id}" }'
    one, two = sent_by(project, server, f"{HTTP}, {body}")
    assert (one["q"], two["q"]) == ("one", "two")
    assert one["thread"] == two["thread"] != f"t-{first['conversation_id']}"


def test_a_body_that_would_send_no_turn_is_refused(project, server):
    target = f'{{ {HTTP}, body = {{ shop = "case.vars.shop" }} }}'
    project.write("s.digline.toml", TOML.format(target=target))
    project.pytest().stdout.fnmatch_lines(["*case chat has turns, and body names no*"])
    assert server.requests == []


def test_a_provider_target_sends_the_conversation(project, server):
    _, second = sent_by(project, server, 'type = "provider", provider = "anthropic/m"')
    assert second["messages"] == said("one", "Hello", "two")
    wrapping = 'provider = "openai/m", system = "Of {shop}", prompt = "Q: {case.message}"'
    _, second = sent_by(project, server, f'type = "provider", {wrapping}')
    system = {"role": "system", "content": "Of Aster"}
    assert second["messages"] == [system, *said("Q: one", "Hello", "Q: two")]


def test_a_command_is_given_the_conversation(project, server):
    project.write("app.py", "print(input(), file=open('seen.log', 'a')); print('Hello')")
    sent_by(
        project, server, f'type = "command", command = {json.dumps([sys.executable, "app.py"])}'
    )
    first, second = map(json.loads, (project.path / "seen.log").read_text().splitlines())
    assert second["messages"] == said("one", "Hello", "two")
    assert first["conversation_id"] == second["conversation_id"]


def simulated(project, user, most=4, settings="", checks="[CostBudget(0.035)]"):
    cases = f"[Case('chat', goal='Get a refund', user={user}, max_turns={most})]"
    imports = "from digline.targets import OpenAI, Pricing"
    project.suite(cases=cases, checks=checks, body=NUMBERED, settings=settings, marks=imports)


def test_a_function_plays_the_user_until_it_is_done_or_out_of_turns(project):
    user = "lambda goal, messages: f'{goal} {len(messages)}' if len(messages) < 4 else None"
    simulated(project, user)
    project.pytest().stdout.fnmatch_lines(["*plans 8 calls*"])
    totals, samples = stored(project)
    assert samples[0].response.output == said(
        "Get a refund 0", "reply 1", "Get a refund 2", "reply 2"
    )
    assert (totals.calls, totals.unpriced) == (5, 0)
    project.calls()
    simulated(project, "lambda messages: 'More'", most=3)
    assert (project.pytest().ret, len(project.calls())) == (0, 3)


def user_model(request):
    return completion(request, "[DONE]" if "reply 2" in str(request.body) else "Refund, please")


def test_a_model_s_calls_as_the_user_are_counted_apart_and_replayed(project, server):
    server.reply(user_model)
    simulated(project, "OpenAI('m', pricing=Pricing(100, 100, 100))", settings="replay=True")
    project.promote()
    totals, samples = stored(project)
    answer = samples[0].response
    assert (answer.cost_usd, answer.config, len(answer.turns)) == (0.02, {}, 2)
    assert (totals.calls, totals.cost_usd, len(server.requests)) == (5, 0.35, 3)
    system, *turns = server.requests[1].body["messages"]
    assert "Get a refund" in system["content"]
    assert turns[1:] == said("", "Refund, please", "reply 1")[1:]
    assert project.pytest().ret == 0
    assert (len(server.requests), stored(project)[0].cost_usd) == (3, 0.02)


@pytest.mark.parametrize(
    "user",
    [
        "lambda messages: 1 / (2 - len(messages)) and 'Hi'",
        "lambda: None",
        "lambda: 5",
        "'openai/m'",
    ],
)
def test_a_user_that_fails_is_an_error_and_the_application_is_not_blamed(project, server, user):
    server.reply(Reply(400, {"error": {"message": "no"}}))
    simulated(project, user)
    result = project.pytest()
    result.stdout.fnmatch_lines(["*could not be judged: the simulated user failed*"])
    assert "the target" not in result.stdout.str()


def test_a_user_with_no_key_stops_the_suite_before_any_call(project, server, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    simulated(project, "'openai/m'")
    project.pytest().stdout.fnmatch_lines(["*needs a key*"])
    assert project.calls() == []


@pytest.mark.parametrize(
    "last", ["Yes, cancel. [DONE]", "<think>Go</think>**[DONE]** Yes, cancel."]
)
def test_the_last_words_of_the_suites_user_reach_the_application(project, last):
    project.write("goals.csv", "id,goal\nchat,Cancel order 7\n")
    project.suite(
        cases="'goals.csv'",
        checks="[Contains('Got Yes, cancel.')]",
        settings=f"user=lambda goal, messages: {last!r} if messages else goal",
        body="return f'<think>Hm.</think>Got {case.message}'",
    )
    project.promote().assert_outcomes(passed=2)
    sample = stored(project)[1][0]
    whole = said("Cancel order 7", "Got Cancel order 7", "Yes, cancel.", "Got Yes, cancel.")
    assert (sample.response.output, sample.response.metadata) == (whole, {"reasoning": "Hm."})


def test_a_toml_suites_user_plays_each_goal_that_has_none(project, server):
    server.reply(lambda request: completion(request, f"I am {request.body['model']} [DONE]"))
    project.write(
        "shop.digline.toml",
        """
        suite = { user = "openai/usual" }
        target = { type = "provider", provider = "openai/shop" }
        assertions = [{ type = "contains", needle = "shop" }]
        cases = [{ id = "a", goal = "Buy" }, { id = "b", goal = "Sell", user = "openai/own" }]
        """,
    )
    project.promote()
    models = sorted(request.body["model"] for request in server.requests)
    assert models == ["own", "shop", "shop", "usual"]


def test_an_answer_of_nothing_but_reasoning_is_an_error(project):
    project.suite(ids=["chat"], body="return '<think>Northwind, and then'")
    project.pytest().stdout.fnmatch_lines(["*could not be judged*nothing but reasoning*"])
