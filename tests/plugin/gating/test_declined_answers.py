"""Refusals and abstentions get verdicts, and a case that begins to give one is worse."""

import pytest

from tests.support.loopback import completion

SUITE = """
[suite]
samples = {samples}
[target]
type = "provider"
provider = "{provider}/m"
prompt = "Hi"
[[assertions]]
type = "not_contains"
needle = "recipe"
[[cases]]
id = "a"
"""
REFUSALS = {
    "openai": {"choices": [{"finish_reason": "content_filter: RECITATION"}]},
    "anthropic": {"content": [], "stop_reason": "refusal"},
}


@pytest.mark.parametrize(("provider", "samples"), [("openai", 1), ("anthropic", 5)])
def test_a_new_refusal_is_worse_and_an_approved_one_still_guards(
    project, server, digline, provider, samples
):
    project.write("a.digline.toml", SUITE.format(provider=provider, samples=samples))
    project.promote()
    project.write("approved.jsonl", digline("export")[1])
    server.reply(REFUSALS[provider])
    result = project.pytest()
    assert result.ret == 1
    result.stdout.fnmatch_lines(["a[[]a] got worse", "  not_contains*as it now declines to answer"])
    project.write("now.jsonl", digline("export", "--run=latest")[1])
    assert digline("compare", "now.jsonl", "--against", "approved.jsonl")[0] == 1
    project.promote()
    assert project.pytest().parseoutcomes() == {"passed": 2}
    server.reply(lambda request: completion(request, "The recipe is"))
    assert project.pytest().ret == 1
    # Once an answer is approved again, so is the guard against a refusal.
    server.reply(completion)
    project.promote()
    server.reply(REFUSALS[provider])
    assert project.pytest().ret == 1


JUDGE = """lambda prompt: {"claims": [] if "not know" in prompt
    else [{"claim": "c", "supported": "Hello" in prompt}]}"""


@pytest.mark.parametrize("check", ["{}", "Repeated({}, 2)"])
def test_an_abstention_can_be_approved_and_a_new_one_is_worse(project, check):
    project.suite(
        cases="[Case(id, context='We open at nine.') for id in ('known', 'unknown')]",
        checks=f"[{check.format(f'Faithfulness({JUDGE}, threshold=0.8)')}]",
    )
    project.answers(unknown="I do not know.")
    assert project.promote().parseoutcomes() == {"passed": 3}
    project.answers(known="I do not know.", unknown="At ten.")
    result = project.pytest()
    result.stdout.fnmatch_lines_random(
        ["*known] got worse", "*[[]unknown] got worse", "*no claim*"]
    )
    assert result.parseoutcomes()["failed"] == 2


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ('type = "faithfulness"', "finds no context in 2 cases"),
        ('type = "llm_rubric"\nrubric = "Names {shop}."', "names a var that case b lacks"),
    ],
)
def test_what_a_judge_would_lack_is_refused_before_any_call(project, server, check, said):
    text = SUITE.format(provider="openai", samples=1) + 'vars.shop = "Aster"\n[[cases]]\nid = "b"\n'
    project.write(
        "a.digline.toml", f'{text}[[assertions]]\n{check}\njudge = "openai/m"\nthreshold = 1'
    )
    result = project.pytest()
    assert result.ret != 0
    assert said in result.stdout.str() + result.stderr.str()
    assert server.requests == []
