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
    assert result.parseoutcomes()["failed"]
    assert said in result.stdout.str()


def test_logs_become_a_gate_with_no_expected_values(project, digline):
    shutil.copytree(DOCS / "examples/from_logs", project.path, dirs_exist_ok=True)
    assert digline("import", "chats.jsonl", "--into", "cases.jsonl")[0] == 0
    project.promote()
    project.pytest().stdout.fnmatch_lines(["summary: 3 unchanged · $0.00"])
    project.write("prompt.txt", "Summarize the ticket for a support engineer.")
    result = project.pytest()
    assert result.parseoutcomes()["failed"] == 3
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
        ("toml", 6, "pass_rate[group=money] 1"),
        ("targets", 8, "draft: 1 new"),
        ("checks", 4, "tone: 1 new"),
        ("agents", 4, "orders: 1 new"),
        ("conversations", 6, "haggling: 1 new"),
        ("extending", 2, "style ended with code 0"),
    ],
)
def test_the_code_of_a_page_runs(project, server, monkeypatch, page, passed, said):
    text = (DOCS / f"{page}.md").read_text("utf-8")
    blocks = re.findall(r'^```\w+(?: title="(.*?)")?\n(.*?)^```', text, re.S | re.M)
    for name, code in blocks:
        assert name, "a block of code needs the name of its file"
        project.write(name, code)
    monkeypatch.setenv("APP_TOKEN", "a-token")
    server.reply(application_and_models)
    result = project.pytest()
    assert (result.ret, result.parseoutcomes()["passed"]) == (0, passed)
    assert said in result.stdout.str()


def test_every_check_is_in_the_manual():
    text = (DOCS / "checks.md").read_text("utf-8")
    assert [check.type for check in CHECKS if f"`{check.type}`" not in text] == []
