"""Text that a suite lists as `volatile` does not count when requests are matched."""

import ast
import re
import tomllib

import pytest
from msgspec.structs import replace

from digline import UsageError
from digline.core.gate.replay.volatile_offer import volatile_offer
from digline.core.records.documents import CaseResult, Header, Rules
from digline.core.records.model_calls import CallChange
from digline.core.records.settings.volatile import check_patterns
from digline.llm.replay.changes import text_differences
from tests.llm.replay.test_requests import CHAT, HELLO, recorded, request, saying

DATE = r"\d{4}-\d\d-\d\d"
AZURE = "https://a.test/openai/deployments/gpt-{}/chat/completions?api-version={}"
GEMINI = "https://a.test/models/gemini-{}:generateContent"


def masking(*args, **more):
    asked = request(*args, **more)
    asked.volatile = (DATE, r"localhost:\d+")
    return asked


@pytest.mark.parametrize(
    ("make", "matches"),
    [
        (lambda day: masking({**HELLO, **saying(f'Today is\n"{day}".')}), True),
        (lambda day: masking(url=f"{CHAT}?day={day}"), True),
        (lambda day: masking(url=CHAT.replace("example.test", f"localhost:{day[-1]}")), True),
        (lambda day: masking({**HELLO, **saying(f"{day}, the {day[-1]}.")}), False),
        (lambda day: masking({**HELLO, "model": f"gpt-4o-{day}"}), False),
        (lambda day: masking({**HELLO, "anthropic_version": f"bedrock-{day}"}), False),
        (lambda day: masking(url=AZURE.format(day, "1")), False),
        (lambda day: masking(url=AZURE.format("2026-01-01", day)), False),
        (lambda day: masking({"contents": []}, GEMINI.format(day)), False),
        (lambda day: masking(headers={"anthropic-beta": f"tools-{day}"}), False),
    ],
)
def test_a_pattern_masks_texts_and_urls_but_never_the_model_or_a_version(make, matches):
    old, new = make("2026-03-01"), make("2026-03-02")
    assert new.matches(recorded(old)) == (new.identity == old.identity) == matches
    assert not new.is_exactly(recorded(old))


def test_a_recording_from_before_the_pattern_matches_too():
    old, new = ({**HELLO, **saying(f"Today is 2026-03-0{day}.")} for day in (1, 2))
    before = request(old)
    format_2 = recorded(before, body_digest="")
    assert masking(new).matches(recorded(before)) and masking(new).matches(format_2)
    assert not request(new).matches(recorded(masking(old)))


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (DATE, "must be a list"),
        ([7], "must be a list"),
        ([DATE, "("], "pattern 2 .* character 1"),
        ([".*"], "empty"),
    ],
)
def test_a_bad_pattern_is_refused(given, said):
    with pytest.raises(UsageError, match=said):
        check_patterns(given)


def offer(before, after, part="system prompt", source="test_s.py", unchanged=0):
    change = CallChange("request_changed", text_differences(part, before, after))
    cases = [CaseResult("a", None, call_change=change), *[CaseResult("b", None)] * unchanged]
    header = Header(3, "k", "default", "s", "local", "now", "0", 1, Rules(()), replay=True)
    return volatile_offer(replace(header, source=source), cases)


@pytest.mark.parametrize(
    ("before", "after", "tomorrow"),
    [
        ("2026-03-01T09:15:01.25", "2026-03-01T09:15:07.5", "2027-11-30T23:00:00.125"),
        ("Sunday, March 1, 2026", "Monday, March 2, 2026", "Friday, April 10, 2026"),
        ("1772356501", "1772356507", "1800000000"),
        ("0b1e7c52-7d3a-4c1e-9f00-5a2b3c4d5e6f", "a" * 8 + "-bbbb" * 3 + "-" + "c" * 12, None),
    ],
)
def test_the_line_that_is_offered_can_be_pasted_and_holds_tomorrow(before, after, tomorrow):
    texts = [f"Be brief. It is {now}, so sign." for now in (before, after, tomorrow or after)]
    in_python = ast.literal_eval(offer(*texts[:2]).partition("volatile=")[2])
    in_toml = tomllib.loads(re.search("volatile = .*", offer(*texts[:2], source="s.toml"))[0])
    assert in_toml == {"volatile": in_python}
    asked = [request({**HELLO, **saying(text)}) for text in texts]
    for each in asked:
        each.volatile = check_patterns(in_python)
    assert len({each.identity for each in asked}) == 1


def test_nothing_is_offered_for_a_real_edit():
    assert offer("Sign. Today is 2026-03-01.", "Do not sign. Today is 2026-03-02.") is None
    assert offer("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", part="model") is None
    assert offer("Due on 2026-03-01.", "Due on 2026-03-02.", unchanged=5) is None


def test_a_new_pattern_is_red_until_promoted_and_its_matches_are_counted(project, app, model):
    app.suite("replay=True")
    app.change("Today is 2026-03-01.")
    project.pytest("--digline-promote")
    app.change("Today is 2026-03-02.")
    line = re.search(r"give the suite (volatile=.*)", project.pytest().stdout.str())[1]
    assert all("2026-03-02" in asked.text for asked in model.requests()[3:])

    app.suite(f"replay=True, {line}")
    app.change("Today is 2026-03-03.")
    loosened = project.pytest()
    assert loosened.ret == 1 and "volatile has a new pattern" in loosened.stdout.str()
    assert project.pytest("--digline-promote").ret == 0
    assert "d{4}" not in project.suite_store().baseline_path.read_text()

    app.change("Today is 2026-03-04.")
    result = project.pytest()
    assert result.ret == 0 and not model.requests()
    assert "3 of 3 model calls (3 only without their volatile text)" in result.stdout.str()
    app.change("Be rude. Today is 2026-03-05.")
    project.pytest()
    assert ["2026-03-05" in asked.text for asked in model.requests()] == [True] * 3
