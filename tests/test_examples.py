"""The examples, and the code in the pages on suites' parts, work as they are written."""

import json
import re
import shutil
from pathlib import Path

import pytest

from digline.suites.catalogue import CHECKS
from tests.support.loopback import completion

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize(
    ("example", "file", "sound", "broken", "said"),
    [
        ("http_app", "app.py", "within 10 days", "soon", "support[refund] got worse"),
        ("rag", "rag.py", "passage)), passage", 'passage)) + " Ask Bo.", passage', "Ask Bo"),
        ("agent", "agent.py", "DAYS = 30", "DAYS = 300", "orders[late-refund] got worse"),
    ],
)
def test_an_example_is_green_until_its_application_is_broken(
    project, monkeypatch, example, file, sound, broken, said
):
    monkeypatch.delenv("JUDGE", raising=False)
    shutil.copytree(DOCS / "examples" / example, project.path, dirs_exist_ok=True)
    assert project.promote().parseoutcomes().keys() == {"passed"}
    project.write(file, (project.path / file).read_text().replace(sound, broken))
    result = project.pytest()
    assert result.ret == 1
    assert result.parseoutcomes()["failed"]
    assert said in result.stdout.str()


def test_logs_become_a_gate_with_no_expected_values(project, digline):
    shutil.copytree(DOCS / "examples/from_logs", project.path, dirs_exist_ok=True)
    assert digline("import", "chats.jsonl", "--into", "cases.jsonl")[0] == 0
    project.promote()
    result = project.pytest()
    assert result.ret == 0
    result.stdout.fnmatch_lines(["summary: 3 unchanged · $0.00"])
    project.write("prompt.txt", "Summarize the ticket for a support engineer.")
    result = project.pytest()
    assert (result.ret, result.parseoutcomes()["failed"]) == (1, 3)
    result.stdout.fnmatch_lines(["  - *The box was wet.*", "  + *two days late."])


def application_and_models(request):
    answer = "Refunds take 10 days."
    if request.path == "/answer":
        return {"reply": {"text": answer}}
    if "tools" in request.body and len(request.body["messages"]) == 1:
        return completion(request, "", tool=("find_order", {"order": 7}))
    judging = "json_schema" in str(request.body)
    return completion(request, json.dumps({"score": 0.9}) if judging else answer)


@pytest.mark.parametrize(
    ("page", "passed", "said"),
    [
        ("reference/settings", 6, ["pass_rate[group=money] 1"]),
        ("reference/targets", 8, ["draft: 1 new"]),
        ("reference/checks", 6, ["tone: 1 new", "style ended with code 0"]),
        ("guides/conversations-and-tools", 10, ["orders: 1 new", "haggling: 1 new"]),
    ],
)
def test_the_code_of_a_page_runs(project, server, monkeypatch, page, passed, said):
    text = (DOCS / f"{page}.md").read_text("utf-8")
    for name, code in re.findall(r'^```\w+ title="(.*?)"\n(.*?)^```', text, re.S | re.M):
        project.write(name, code)
    monkeypatch.setenv("APP_TOKEN", "a-token")
    server.reply(application_and_models)
    result = project.pytest()
    assert (result.ret, result.parseoutcomes()["passed"]) == (0, passed)
    assert [words for words in said if words not in result.stdout.str()] == []


def test_every_check_is_in_the_manual():
    text = (DOCS / "reference/checks.md").read_text("utf-8")
    assert [check.type for check in CHECKS if f"`{check.type}`" not in text] == []
