"""The example of a support agent, broken in three ways, and under every way of running it."""

import shutil
import socket
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[1] / "docs/examples/support_agent"
BREAKS = {
    "forgets turn one": (
        "history = [system, *messages]",
        "history = [system, messages[-1]]",
        ['  turn 3 contains *"7710: refunded" is missing', "*+ *Which order do you mean?"],
    ),
    "retrieves the wrong passage": (
        'retrieve(messages[-1]["content"])',
        'retrieve(messages[0]["content"])',
        ['  turn 2 recall_at_k *not retrieved in the first 1: "refunds"; retrieved: "damage"'],
    ),
    "refunds twice": (
        '"refunded" if',
        '"pending" if',
        ["  tools_called *it called find_order, refund, refund*", "*+ *refund(*7710*"],
    ),
}
SAID = (
    "arrived broken",
    "How long does",
    "please refund it",
    "I am sorry",
    "Which order",
    "10 days",
)


@pytest.fixture
def example(project):
    shutil.copytree(EXAMPLE, project.path, dirs_exist_ok=True)
    return project


def edit(folder, name, old, new):
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))


@pytest.mark.parametrize("fault", BREAKS)
def test_a_failure_names_the_turn_the_passage_or_the_call(example, fault):
    sound, broken, lines = BREAKS[fault]
    assert example.promote().parseoutcomes() == {"passed": 3}
    edit(example.path, "support_agent.py", sound, broken)
    result = example.pytest()
    result.stdout.fnmatch_lines(["support_agent[[]broken-kettle] got worse", *lines])
    result.stdout.fnmatch_lines(["support_agent: 1 worse, 1 unchanged*"])


def test_it_runs_under_xdist_and_with_concurrency(example):
    example.promote("-n", "2")
    edit(example.path, "test_support_agent.py", "case, client, shop", "case, client")
    edit(example.path, "test_support_agent.py", "client, shop,", "client, Shop(),")
    result = example.pytest("--digline-concurrency=6")
    result.stdout.fnmatch_lines(["support_agent: 2 unchanged*"])
    result.stdout.no_fnmatch_line("*one at a time*")


def test_an_interrupted_run_resumes_and_an_approved_one_replays(example, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("STAND_IN_PORT", str(free.getsockname()[1]))
    edit(example.path, "test_support_agent.py", "samples=3", "samples=3, replay=True")
    counting = "open('calls.log', 'a').write('call ')\n    said = "
    edit(example.path, "stand_in.py", "said = ", counting)
    assert example.pytest("--digline-max-usd=0.0002").ret == 1  # spent as a conversation ends
    paid = len(example.calls())
    assert example.pytest("--digline-resume", "--digline-promote").ret == 0
    assert 0 < paid < 18 and paid + len(example.calls()) == 18
    assert (example.pytest().ret, example.calls()) == (0, [])


def test_no_turn_reaches_a_program_or_a_projection(example):
    example.promote()
    example.write("approved.jsonl", example.digline("export").stdout.str())
    edit(example.path, "support_agent.py", *BREAKS["forgets turn one"][:2])
    shown = example.pytest("--digline-markdown=summary.md").stdout.str()
    assert all(text in shown for text in SAID[1:])
    example.write("run.jsonl", example.digline("export", "--run", "latest").stdout.str())
    assert example.digline("compare", "run.jsonl", "--against", "approved.jsonl").ret == 1
    told = [example.digline(*args, "--json").stdout.str() for args in (["compare"], ["show"])]
    assert all("turn 3 contains" in each for each in told)
    files = [example.path / name for name in ("summary.md", "run.jsonl", "approved.jsonl")]
    files.append(example.suite_store().baseline_path)
    everything = "".join([*told, *(file.read_text() for file in files)])
    assert [text for text in SAID if text in everything] == []
