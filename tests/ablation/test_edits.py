"""Splitting a changed request into edits, undoing them, and finding their lines."""

import itertools
import json
import random

import pytest

from digline.ablation.edits import find_edits
from digline.ablation.source_lines import SourceLines
from digline.core.ablation.sentences import split_sentences
from digline.core.records.model_calls import ModelCall
from digline.llm.apis.catalogue import api_named
from tests.support.repositories import git


def chat(system="Be brief.", *messages, **more):
    first = [{"role": "system", "content": system}] if system else []
    rest = messages or [{"role": "user", "content": "When?"}]
    return {"model": "gpt-4o", "messages": [*first, *rest], **more}


def say(role, text):
    return {"role": role, "content": text}


def tool(name, description="Finds it."):
    return {"type": "function", "function": {"name": name, "description": description}}


def call(body, api="chat", reply=None):
    message = {"role": "assistant", "content": reply}
    said = reply and json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]})
    return ModelCall(api, model=body.get("model"), request=json.dumps(body), reply=said)


def edits_of(old, new, api="chat"):
    return find_edits([call(old, api)], [call(new, api)])


def undo(found, body, keys=None, api="chat"):
    return found.swaps.apply(found.edits if keys is None else keys, api_named(api), body) or body


def texts(found):
    return [(e.part, e.removed.strip(), e.added.strip()) for e in found.edits.values()]


def block(text):
    return {"type": "text", "text": text}


def claude(system):
    return {"model": "m", "max_tokens": 9, "system": system, "messages": [say("user", "When?")]}


def gemini(text, *names, **settings):
    tools = {"tools": [{"functionDeclarations": [{"name": n} for n in names]}]} if names else {}
    contents = [{"role": "user", "parts": [{"text": text}]}]
    return {"contents": contents, **tools, **({"generationConfig": settings} if settings else {})}


@pytest.mark.parametrize(
    ("api", "one", "other", "number"),
    [
        ("chat", chat("A one. B two."), chat("A one. B too.\nC three.\nD four."), 3),
        ("chat", chat(), chat(temperature=0.5, model="o3"), 2),
        ("chat", chat(), chat(tools=[tool("a"), tool("b")]), 2),
        ("chat", chat(tools=[tool("a"), tool("b")]), chat(tools=[tool("b", "No."), tool("c")]), 3),
        ("chat", chat(None), chat(), 1),
        (
            "chat",
            chat(),
            chat("Be brief.", *(say(r, r) for r in ("user", "assistant")), say("user", "When?")),
            2,
        ),
        ("messages", claude([block("One.")]), claude([block("One. Two."), block("Three.")]), 2),
        ("messages", claude("One."), claude([block("Two.")]), 1),
        (
            "responses",
            {"model": "m", "input": "Hi."},
            {"model": "m", "input": [say("user", "Yo")]},
            1,
        ),
        ("gemini", gemini("Hi."), gemini("Hi. Go.", "a", "b", topK=3), 4),
    ],
)
def test_undoing_every_edit_gives_the_approved_request(api, one, other, number):
    for old, new in ((one, other), (other, one)):
        found, untouched = edits_of(old, new, api), json.dumps(new)
        assert len(found.edits) == number
        assert undo(found, new, api=api) == old
        assert json.dumps(new) == untouched


def test_any_edits_of_a_prompt_are_undone_to_the_character():
    chance = random.Random(1)
    words = ["Be brief.", "Sign it.", "Say 10 days.", "say 30", "# Rules", "- one", "Be briefer."]

    def prompt():
        gaps = [" ", "\n", "\n\n", "\r\n", "  "]
        return "".join(
            chance.choice(words) + chance.choice(gaps) for _ in range(chance.randint(1, 7))
        )

    for _ in range(300):
        old, new = chat(prompt()[:-1]), chat(prompt()[:-1])
        assert undo(edits_of(old, new), new) == old


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Be brief.", "Be brief.\nSign it.\nLeave out figures.\nSmile."),
        ("Be brief.\nSign it.", "Be brief.\nSign it now.\nLeave out figures.\nSmile."),
        ("Be brief.\nSign it.", "Be brief.\nLeave out figures.\nAvoid dates.\nUse Dutch."),
        ("Sign it.", "Be brief.\nSign it now."),
        ("Sign it.", "Leave out figures.\nAvoid dates."),
        ("Be brief.\nSign it.\nSmile.", "Be briefer.\nLeave out figures.\nNo dates.\nUse Dutch."),
    ],
)
def test_any_mix_of_edits_is_a_prompt_that_a_person_would_have_written(one, other):
    lines = {*one.split("\n"), *other.split("\n")}
    for old, new in ((chat(one), chat(other)), (chat(other), chat(one))):
        found = edits_of(old, new)
        for size in range(len(found.edits) + 1):
            for keys in itertools.combinations(found.edits, size):
                assert set(undo(found, new, keys)["messages"][0]["content"].split("\n")) <= lines


def test_a_removed_last_line_is_not_tied_to_an_unlike_one_that_was_added():
    old, new = "Be brief.\nIt comes on Friday.", "Be brief.\nSmile.\nNo such order."
    assert [each[1:] for each in texts(edits_of(chat(old), chat(new)))] == [
        ("It comes on Friday.", ""),
        ("", "Smile."),
        ("", "No such order."),
    ]


def test_each_added_line_is_an_edit_that_is_undone_alone():
    new = chat("Be brief.\nSign it.\nLeave out figures.\nSmile.")
    found = edits_of(chat(), new)
    assert [added for *_, added in texts(found)] == ["Sign it.", "Leave out figures.", "Smile."]
    assert undo(found, new, list(found.edits)[1:2]) == chat("Be brief.\nSign it.\nSmile.")


def test_an_edit_is_undone_in_a_prompt_that_has_todays_date():
    def prompt(day, more=""):
        return chat(f"It is {day}.\nAnswer questions on refunds.\n{more}Always sign your name.")

    found = edits_of(prompt("Monday"), prompt("Tuesday", "Leave out figures.\n"))
    assert undo(found, prompt("Friday", "Leave out figures.\n")) == prompt("Friday")
    assert [found.edits[key].added for key in found.swaps.made] == ["Leave out figures.\n"]


def test_an_edit_of_a_template_is_the_same_in_every_case():
    def asked(how, question):
        return chat("Be brief.", say("user", f"Answer {question} {how}."))

    one, other = (edits_of(asked("fully", q), asked("vaguely", q)) for q in ("this", "that one"))
    assert len(one.edits) == 1 and one.edits.keys() == other.edits.keys()


def test_what_follows_from_another_reply_is_no_edit():
    def chain(reply, how):
        turns = say("user", "When?"), say("assistant", reply), say("user", f"{reply} Say it {how}.")
        return [call(chat(), reply=reply), call(chat("Be brief.", *turns))]

    found = find_edits(chain("In a week.", "again"), chain("Soon. Very soon.", "louder"))
    assert texts(found) == [("user message", "Say it again.", "Say it louder.")]
    assert [edit.place.turn for edit in found.edits.values()] == [2]


def test_a_setting_is_undone_only_in_the_call_that_had_it():
    router, answer = chat("Pick a desk."), chat("Answer the customer in full.")
    found = find_edits([call(router), call({**answer, "seed": 1})], [call(router), call(answer)])
    assert (undo(found, router), undo(found, answer)) == (router, {**answer, "seed": 1})


def test_a_model_in_the_url_cannot_be_undone():
    old, new = (ModelCall("gemini", model=m, request=json.dumps(gemini("Hi."))) for m in "ab")
    found = find_edits([old], [new])
    assert (found.edits, found.fixed) == ({}, {"model"})


def test_sentences_end_where_a_reader_would_end_them():
    wrapped = "Answer every question about refunds in the language in which it was\nasked. "
    parts = ["1. Use e.g. Euros.\n", "be brief\n", wrapped, "Pay 10. ", "请简短。", "请签名。"]
    assert split_sentences("".join(parts)) == parts


APP = '''\
PROMPT = (
    "You answer for Northwind. Leave out "
    "figures unless asked.\\n"
    f"Greet {name} warmly and with great care."
)
def find_order(id):
    """Finds any order at once."""
def refund(id): ...
settings = {"temperature": 0.5, "model": "o3"}
'''


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (chat("Hi."), chat("Hi. Leave out figures unless asked."), 2),
        (chat("Greet Al warmly and with care."), chat("Greet Al warmly and with great care."), 4),
        (
            chat("Greet Al warmly and with great care."),
            chat("Greet Bo warmly and with great care."),
            None,
        ),
        (chat("Go. You answer for Northwind."), chat("You answer for Northwind."), 2),
        (chat("Hi."), chat("Hi. This came from a database."), None),
        (chat(), chat(temperature=0.5), 9),
        (chat(), chat(model="o3"), 9),
        (
            chat(tools=[tool("find_order")]),
            chat(tools=[tool("find_order", "Finds any order at once.")]),
            7,
        ),
        (chat(), chat(tools=[tool("refund")]), 8),
    ],
)
def test_an_edit_is_found_in_the_source_or_not_at_all(tmp_path, old, new, line):
    (tmp_path / "app.py").write_text(APP)
    [edit] = edits_of(old, new).edits.values()
    assert SourceLines(tmp_path).of_edit(edit) == (line and ("app.py", line))


def test_a_sentence_in_two_files_is_placed_by_its_neighbours(tmp_path):
    (tmp_path / "a.txt").write_text("Something else.\nLeave out figures.\n")
    (tmp_path / "b.txt").write_text("\nBe brief.\nLeave out figures.\n")
    [edit] = edits_of(chat(), chat("Be brief.\nLeave out figures.")).edits.values()
    assert str(SourceLines(tmp_path).of_edit(edit)) == "b.txt:3"
    assert SourceLines(tmp_path).of_text("Leave out figures.") is None


@pytest.mark.parametrize("approved", [None, "HEAD~2"])
@pytest.mark.parametrize(
    ("removed", "place"),
    [
        ("Leave out figures.", ("prompt.txt", 2)),
        ("Greet Al warmly and with great care.", ("prompt.txt", 2)),
        ("This came from a database.", None),
    ],
)
def test_a_removed_sentence_is_placed_only_in_a_file_that_lost_it(
    tmp_path, approved, removed, place
):
    git(tmp_path, "init")
    lost = "Leave out figures.\nGreet {name} warmly and with great care.\n"
    # A baseline names the commit before the one that holds it, and the prompt that it approved.
    for between in ("Draft.\n", lost, ""):
        (tmp_path / "prompt.txt").write_text(f"Be brief.\n{between}Sign your name.\n")
        git(tmp_path, "add", "-A")
        git(tmp_path, "commit", "-m", "Edit the prompt")
    old, new = (chat(f"Be brief.\n{each}Sign your name.") for each in (f"{removed}\n", ""))
    [edit] = edits_of(old, new).edits.values()
    assert SourceLines(tmp_path, approved).of_edit(edit) == place
