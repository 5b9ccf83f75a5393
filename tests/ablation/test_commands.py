"""`digline blame` and `digline coverage`, on a real application and a scripted model."""

import json

from tests.support.model_server import Raw
from tests.support.shop import SUITE

RULES = [f"Rule number {word} always holds." for word in ("one", "two", "three", "four")]
FIGURES = "Leave out figures unless asked."


def test_blame_names_the_line_and_a_second_time_is_free(shop, digline):
    shop.suite(["refund", "return", "hello"], "samples=5, concurrency=4")
    shop.prompt(*RULES)
    shop.fails_when(lambda prompt, case: FIGURES in prompt and case != "hello")
    shop.approve()
    shop.prompt("Be warm.", *RULES[:2], "Sign your name.", FIGURES, "Use no emoji.", RULES[3])
    assert shop.project.pytest().ret == 1
    stored = shop.project.suite_store().run_keys()
    shop.model.requests()

    code, capped = digline("blame", "--json", "--max-calls=3")
    assert (code, capped["culprits"], len(shop.model.requests())) == (2, [], 3)
    assert "cap of 3 calls" in capped["stopped"]["sentence"]

    code, said = digline("blame")
    paid = len(shop.model.requests())
    assert code == 0 and paid < 40
    assert digline("prune", "--keep=1")[0] == 0
    assert said.startswith(
        f"refund, and 1 more case, broke at prompt.txt:5\n  + {FIGURES}\n"
        f"  without it 5/5, with it 0/5 · {paid} calls, $"
    )
    assert "3 replayed" in said and "blame has 5 edits in 2 cases to try, and plans about" in said

    code, reply = digline("blame", "--json", "--max-calls=1")
    [culprit] = reply["culprits"]
    assert (code, shop.model.requests(), reply["spent"]["calls"]) == (0, [], 0)
    assert culprit == {
        "file": "prompt.txt",
        "line": 5,
        "part": "system prompt",
        "turn": 1,
        "change": "added",
        "cases": ["refund", "return"],
        "score_without": 1,
        "score_with": 0,
        "samples": 5,
    }
    assert "figures" not in json.dumps(reply)
    assert shop.project.suite_store().run_keys() == stored


def test_the_scores_of_a_removed_sentence_are_those_with_that_sentence_and_without(shop, digline):
    shop.suite(["refund"])
    shop.prompt(*RULES)
    shop.fails_when(lambda prompt, case: RULES[1] not in prompt)
    shop.approve()
    shop.prompt(RULES[0], *RULES[2:])
    assert shop.project.pytest().ret == 1
    assert digline("blame")[1].startswith(
        f"refund broke at prompt.txt:2\n  - {RULES[1]}\n  with it 5/5, without it 0/5 · "
    )


THREE_CALLS = """
post = CLIENT.post
CLIENT.post = lambda *path, **body: [post(*path, **body) for _ in range(3)][-1]
"""


def test_a_cap_counts_each_model_call_of_an_answer(shop, digline):
    shop.suite(["refund"], "samples=1, concurrency=4", more=THREE_CALLS)
    shop.prompt(*RULES)
    shop.fails_when(lambda prompt, case: FIGURES in prompt)
    shop.approve()
    shop.prompt("Be warm.", *RULES, FIGURES)
    assert shop.project.pytest().ret == 1
    shop.model.requests()
    for _ in range(2):  # what the second replays is not counted
        code, capped = digline("blame", "--json", "--max-calls=7")
        assert (code, capped["spent"]["calls"], len(shop.model.requests())) == (2, 6, 6)


FIXTURE = """
@pytest.fixture
def basket(case):
    with open("baskets.log", "a") as log:
        log.write(case.id + "\\n")
"""


def test_coverage_lists_what_no_case_notices_with_fresh_fixtures_for_each_sample(shop, digline):
    shop.suite(["refund", "hello"], "replay=True", "case, basket", FIXTURE)
    shop.prompt("# Rules", *RULES, "Say how long it takes. Never swear.")
    shop.fails_when(lambda prompt, case: "how long" not in prompt and case == "refund")
    shop.approve()
    log = shop.project.path / "baskets.log"
    log.unlink()

    code, said = digline("coverage")
    asked = [each.body["messages"][1]["content"] for each in shop.model.requests()]
    assert code == 0 and log.read_text().split() == asked
    assert "shop: cases guard 1 of 6 instructions" in said
    assert "  prompt.txt:6  Never swear.\n" in said and "real tools run" in said
    assert "  prompt.txt:6  Say how long it takes.  (refund " in said

    code, reply = digline("coverage", "--json")
    found = [(each["line"], each["guarded_by"]) for each in reply["instructions"]]
    assert found == [(2, None), (3, None), (4, None), (5, None), (6, "refund"), (6, None)]
    assert shop.model.requests() == [] and "swear" not in json.dumps(reply)


def test_blame_judges_against_the_approved_reference_and_passes_over_volatile_text(shop, digline):
    suite = SUITE.replace('[Contains("10 days")]', "[NoWorse(judge)]")
    judge = """from digline.checks import NoWorse
def judge(prompt):
    better = "second" if "Soon" in prompt.rpartition("<first-")[2].split("<second-")[0] else "first"
    return '{"better": "%s", "reason": "figures"}' % better"""
    settings = r"samples=5, volatile=[r'\d\d:\d\d']"
    text = suite.format(ids=["refund"], settings=settings, parameters="case", more=judge)
    shop.project.write("test_shop.py", text)
    shop.prompt("It is 10:15 now.", *RULES)
    shop.fails_when(lambda prompt, case: FIGURES in prompt)
    shop.approve()
    shop.prompt("It is 11:30 now.", *RULES, FIGURES, "Smile.")
    assert "digline blame --suite shop --run" in shop.project.pytest().stdout.str()
    code, reply = digline("blame", "--json")
    assert (code, reply["edits"], [each["line"] for each in reply["culprits"]]) == (0, 2, [6])


LOOP = """
post = CLIENT.post
def loop(path, json):
    replies = [post(path, json=json)]
    while "10 days" in replies[0].text and len(replies) < 4:
        replies.append(post(path, json=json))
    return replies[0]
CLIENT.post = loop
"""


def test_a_cap_allows_for_an_approved_answer_that_makes_more_calls(shop, digline):
    shop.suite(["refund"], "samples=1, concurrency=4", more=LOOP)
    shop.prompt(*RULES)
    shop.fails_when(lambda prompt, case: FIGURES in prompt)
    shop.approve()
    shop.prompt(*RULES, FIGURES)
    assert shop.project.pytest().ret == 1
    shop.model.requests()
    assert digline("blame", "--max-calls=3")[0] == 2
    assert len(shop.model.requests()) <= 3


def test_an_edit_is_not_blamed_for_a_ruling_that_cannot_be_read(shop, digline):
    suite = SUITE.replace('[Contains("10 days")]', '[NoWorse("openai/gpt-4o-mini")]')
    more = "from digline.checks import NoWorse"
    text = suite.format(ids=["refund"], settings="samples=2", parameters="case", more=more)
    shop.project.write("test_shop.py", text)
    shop.prompt(*RULES)
    shop.model.answer = lambda asked: "In 10 days, friend." if "Smile" in asked.text else "Soon."
    shop.approve()
    shop.prompt(*RULES, "Smile.")
    assert shop.project.pytest().ret == 1
    _, reply = digline("blame", "--json")
    [unexplained] = reply["unexplained"]
    assert (reply["culprits"], unexplained["reason"]) == ([], "unconfirmed")
    assert "a judge gave no score to" in unexplained["sentence"]


def test_a_stopped_search_is_reproduced_on_the_same_run(shop, digline):
    shop.suite(["refund"], "samples=1")
    shop.prompt(*RULES)
    shop.fails_when(lambda prompt, case: FIGURES in prompt)
    shop.approve()
    shop.prompt(*RULES, FIGURES)
    assert shop.project.pytest().ret == 1
    shop.model.answer = lambda asked: Raw(401)
    _, reply = digline("blame", "--json")
    assert reply["stopped"]["reproduce"].endswith(f" --run={reply['key']}")
