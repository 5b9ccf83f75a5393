"""What an agent learns of an application's model calls."""

from tests.support.model_application import Application
from tests.support.model_server import ModelServer


def test_an_agent_gets_the_cause_and_the_counts_and_no_request(agent, project, monkeypatch):
    model, app = ModelServer(), Application(project)
    for name, value in model.environment.items():
        monkeypatch.setenv(name, value)
    project.write("conftest.py", f"import os; os.environ.update({model.environment!r})")
    app.suite("replay=True")
    app.change(passages={"refund": "OLDMARKER"})
    project.promote()
    app.change(passages={"refund": "NEWMARKER"})
    model.answer = lambda asked: "Hi"
    [suite] = agent("run", suite="support")["suites"]
    model.stop()
    assert [(case["id"], case["cause"]) for case in suite["changed"]] == [
        ("refund", "request_changed")
    ]
    assert suite["totals"]["model_calls"]["replayed"] == 2
    for tool in ("get_run", "get_baseline", "compare", "diff", "list_runs"):
        agent(tool, suite="support")
    agent("case_history", suite="support", case="refund")
    assert "MARKER" not in agent.heard
    assert "NEWMARKER" in project.pytest("--digline-run=latest").stdout.str()
