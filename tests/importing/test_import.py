"""`digline import`, on files that the real instrumentation libraries wrote and on chat logs."""

import base64
import json
from pathlib import Path

import pytest

from digline import read_cases
from digline.checks import PiiAbsent
from digline.importing import json_stream

TRACES = Path(__file__).with_name("traces")
CALL = {"name": "find_order", "arguments": '{"number": 7}'}
CALLS = [{"id": "c1", "type": "function", "function": CALL}]
HISTORY = (
    {"role": "user", "content": "Where is order 7?"},
    {"role": "assistant", "content": None, "tool_calls": CALLS},
    {"role": "tool", "content": '{"status": "late"}', "tool_call_id": "c1"},
    {"role": "assistant", "content": "It is late."},
)
TURNS = ["Where is order 7?", "Write to <EMAIL_1> when it comes.", "Do you sell crème brûlée?"]


@pytest.fixture
def run(digline, tmp_path, monkeypatch):
    """Imports a file, or records that it writes as lines, into cases.jsonl."""
    monkeypatch.chdir(tmp_path)

    def run(log, *options):
        if not isinstance(log, Path):
            text = log if isinstance(log, str) else "".join(json.dumps(each) + "\n" for each in log)
            (log := Path("log.jsonl")).write_text(text, "utf-8")
        return digline("import", str(log), "--into", "cases.jsonl", *options)

    return run


def cases():
    return read_cases("cases.jsonl")


def turns():
    return [case.script[0] for case in cases()]


def chat(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": t} for at, t in enumerate(texts)]


def span(trace, attributes, end=1, **more):
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    ids = {"traceId": f"{trace:032x}", "spanId": f"{end:016x}", "endTimeUnixNano": str(end)}
    one = {**ids, "name": "chat", "attributes": pairs, **more}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]}


def call(trace, *texts, end=1):
    messages = [
        {"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]}
        for each in chat(*texts)
    ]
    return span(trace, {"gen_ai.input.messages": json.dumps(messages)}, end)


def lines_of(name):
    return list(map(json.loads, (TRACES / name).read_text("utf-8").splitlines()))


@pytest.mark.parametrize(
    "name",
    [
        *("genai.jsonl", "genai-console.json", "genai-events.jsonl", "genai-1.30.jsonl"),
        *("openinference.jsonl", "openinference-responses.jsonl"),
    ],
)
def test_each_trace_becomes_one_case(run, name):
    code, said = run(TRACES / name)
    assert (code, turns()) == (0, TURNS)
    assert [case.history for case in cases()] == [(), HISTORY, ()]
    answers = [(case.expected, case.metadata["logged_answer"]) for case in cases()]
    assert answers[:2] == [(None, "It is late."), (None, f"Noted: {TURNS[1]}")]
    assert said.startswith("cases.jsonl: added 3 cases\n  skipped 1 trace with no model call\n")
    assert "email (1)\n  names and street addresses are not found" in said
    written = Path("cases.jsonl").read_bytes()
    assert b"Northwind" not in written
    assert "added 0 cases, 3 already there" in run(TRACES / name)[1]
    assert Path("cases.jsonl").read_bytes() == written


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("genai-no-content.jsonl", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ("openinference-hidden.jsonl", "OPENINFERENCE_HIDE_INPUTS"),
    ],
)
def test_traces_with_no_content_are_counted_with_the_setting(run, name, setting):
    code, said = run(TRACES / name)
    assert (code, Path("cases.jsonl").exists()) == (64, False)
    assert "skipped 3 traces with no content" in said
    assert setting in said


@pytest.mark.parametrize("chunk", [16, 700, 1 << 20])
@pytest.mark.parametrize("indent", [None, 2])
def test_one_document_is_read_in_pieces_of_any_size(run, monkeypatch, chunk, indent):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    whole = {"resourceSpans": [line["resourceSpans"][0] for line in lines_of("genai.jsonl")]}
    texts = (json.dumps(each, indent=indent, ensure_ascii=False) for each in (whole, chat("Hi")))
    run("\ufeff" + "\r\n".join(texts))
    assert turns() == [*TURNS, "Hi"]


def test_spans_may_come_in_any_order_and_twice(run):
    records = lines_of("genai-1.30.jsonl")
    run([*records, *records])
    assert cases()[1].history == HISTORY
    Path("cases.jsonl").unlink()
    records = lines_of("genai.jsonl")
    run([*records[1:], records[0]])
    assert cases()[0].metadata["logged_answer"] == "It is late."


def test_the_call_with_the_most_of_the_conversation_counts(run):
    run([call(1, "Route"), call(1, "A", "B", "C", end=2), call(1, "Give a title", end=3)])
    assert turns() == ["C"]


def test_a_trace_that_a_limit_has_cut_makes_no_case(run):
    cut = span(1, {"gen_ai.input.messages": '[{"role": "us'}, end=2)
    flat = {"openinference.span.kind": "LLM", "llm.input_messages.9.message.content": "Hi"}
    numbered = span(3, {"gen_ai.request.model": "m", "gen_ai.prompt.0.content": "Kept"})
    _, said = run([call(1, "Route"), cut, span(2, flat, droppedAttributesCount=9), numbered])
    assert "2 traces whose messages are cut off, as in log.jsonl, line 2" in said
    assert turns() == ["Kept"]


def test_a_trace_is_taken_by_its_id_and_stays_known_when_renamed(run):
    log = [call(1, "A"), call(2, "B")]
    run(log, "--trace", base64.b64encode((2).to_bytes(16)).decode(), "--var", "question")
    [case] = cases()
    assert (case.vars, case.turns) == ({"question": "B"}, ())
    file = Path("cases.jsonl")
    file.write_text(file.read_text().replace(case.id, "complaint").rstrip())
    assert "added 1 case, 1 already there" in run(log)[1]
    assert cases()[0].id == "complaint"
    assert run(log, "--trace", "ab" * 16)[0] == 64


def test_a_sample_depends_on_its_seed_alone(run):
    log = [call(number, f"Q{number}") for number in range(1, 41)]
    assert "added 5 cases, 35 not in the sample" in run(log, "--sample", "5")[1]
    assert turns() != [f"Q{number}" for number in range(1, 6)]
    assert "added 0 cases, 5 already there" in run(log[::-1], "--sample", "5")[1]
    run(log, "--sample", "5", "--seed", "1")
    assert len(cases()) > 5


def test_chat_logs_are_read_in_their_usual_forms(run):
    shared = [("system", "S"), ("human", "A"), ("gpt", "B"), ("human", "C")]
    picture = {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "a.png"}}]}
    run(
        [
            {"id": "ada@example.com", "messages": chat("One", "Yes")},
            chat("Two"),
            {"conversations": [{"from": who, "value": text} for who, text in shared]},
            *({**each, "session_id": id} for each in chat("D", "d", "E") for id in "xy"),
            {"messages": [picture]},
        ]
    )
    assert [(case.script, list(case.history)) for case in cases()] == [
        (("One",), []),
        (("Two",), []),
        (("C",), chat("A", "B")),
        (("E",), chat("D", "d")),
        ((), [picture]),
    ]
    assert "ada@" not in Path("cases.jsonl").read_text()


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("a.b+c@x.org, A.B+c@x.org, d@x.org", "<EMAIL_1>, <EMAIL_1>, <EMAIL_2>"),
        ("Pay DE89 3704 0044 0532 0130 00 by noon", "Pay <IBAN_1> by noon"),
        ("Card 4111 1111 1111 1111 123, or 4111111111111111", "Card <CARD_1> 123, or <CARD_1>"),
        ("Call +44 20 7946 0958. SSN 536-22-8726", "Call <PHONE_1>. SSN <SSN_1>"),
        ("ada\uff20example.com", "<EMAIL_1>"),
        ('{"card": 4111111111111111}', '{"card": "<CARD_1>"}'),
        ("Order 4111111111111111, half of \ud83d", "Order 4111111111111111, half of \ud83d"),
    ],
)
def test_what_pii_absent_finds_gets_a_stand_in(run, text, stored):
    run([chat(text, text, text, text)])
    [case] = cases()
    assert {case.script[0], case.history[0]["content"], case.metadata["logged_answer"]} == {stored}
    assert PiiAbsent()(stored).status == "pass"


def test_an_id_rests_on_no_personal_data_even_when_that_is_kept(run):
    run([chat("I am a@x.org"), chat("I am b@x.org")])
    first = cases()
    assert turns() == ["I am <EMAIL_1>", "I am <EMAIL_2>"]
    Path("cases.jsonl").unlink()
    assert "personal data was kept" in run([chat("I am c@x.org")], "--keep-pii")[1]
    assert (cases()[0].id, turns()) == (first[0].id, ["I am c@x.org"])


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ('{"messages": [{"role": "us', "this is not valid JSON"),
        ('{"question": "Hi"}', "this is neither OpenTelemetry's JSON nor"),
        (json.dumps(span(1, {"gen_ai.input.messages": "[3]"})), "a record is not in the form"),
        (json.dumps(span(1, {"gen_ai.input.messages": "Hi"})), "a record is not in the form"),
        (json.dumps(span(1, {"gen_ai.input.messages": "[[]]"})), "a record is not in the form"),
        ('[{"role": "user", "content": 1e999}, {"role": "user", "content": "A"}]', "a number"),
        ('{"messages": [{"role": "user"}, {"content": "B"}]}', "a message has no role"),
        ('[{"role": "customer", "content": "A"}]', "the role of message 1 is none of"),
        ("[" * 5000, "a value is nested too deeply"),
    ],
    ids=range(9),
)
def test_bad_input_names_its_place_and_leaves_the_cases_alone(run, bad, words):
    run([chat("Old")])
    code, said = run(json.dumps(chat("New")) + "\n" + bad)
    assert (code, turns()) == (64, ["Old"])
    assert f"log.jsonl, line 2: {words}" in said
    assert sorted(path.name for path in Path().iterdir()) == ["cases.jsonl", "log.jsonl"]


def test_a_bad_record_among_others_in_one_document_is_named_by_its_number(run):
    records = [call(1, "A"), span(2, {"gen_ai.input.messages": "[3]"}), call(3, "C")]
    code, said = run(json.dumps(records, indent=2))
    assert code == 64 and "log.jsonl, line 1, record 2: a record is not in the form" in said


def test_a_case_file_that_two_branches_imported_into_is_said_to_be_in_conflict(run):
    run([chat("Old"), chat("Ours"), chat("Theirs")])
    old, ours, theirs = Path("cases.jsonl").read_text().splitlines(keepends=True)
    Path("cases.jsonl").write_text(f"{old}<<<<<<< HEAD\n{ours}=======\n{theirs}>>>>>>> other\n")
    code, said = run([chat("New")])
    assert code == 64 and "cases.jsonl holds a merge conflict at line 2: finish the merge" in said


def test_a_file_of_flat_rows_is_not_added_to(run):
    Path("cases.jsonl").write_text('{"id": "a", "question": "Hi"}\n')
    code, said = run([chat("New")])
    assert (code, len(cases())) == (64, 1)
    assert "import into a file of its own" in said
