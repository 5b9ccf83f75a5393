"""A run that takes longer than a client waits."""

import time

from digline.driver.channel import Progress
from digline_mcp.progress import ProgressTeller


def test_progress_comes_every_few_seconds_and_always_rises():
    seen = [None] * 10 + [Progress(0, 2)] * 70 + [Progress(1, 2)] * 10 + [Progress(2, 2)] * 10
    teller = ProgressTeller(0)
    told = {now: teller.due(progress, now, over=False) for now, progress in enumerate(seen)}
    told[100] = teller.due(Progress(2, 2), 100, over=True)
    times = [now for now in told if told[now]]
    assert max(later - now for now, later in zip([0, *times], times, strict=False)) == 3
    numbers = [told[now].progress for now in times]
    assert numbers == sorted(set(numbers))
    assert told[3][1:] == (None, "loading the suite")
    assert told[100] == (2, 2, "2 of 2 cases")


def test_planned_samples_come_before_confirmations_under_max_calls(agent, project):
    project.suite(settings="samples=5")
    project.promote()
    project.answers(parcel="Sorry")
    [suite] = agent("run", suite="support", max_calls=17)["suites"]
    assert suite["counts"] == {"unconfirmed": 1, "unchanged": 2}
    assert "cap of 17 calls" in suite["findings"][0]["error"]["sentence"]
    assert project.calls() == ["parcel"] * 7 + ["refund"] * 5 + ["password"] * 5


def test_a_run_that_the_client_gave_up_on_is_resumed(agent, project):
    waits = "while case.id == 'refund' and not os.path.exists('go'): open('waiting', 'w').close()"
    project.suite(
        body=f"answer = ask(case)\n    {waits}; time.sleep(0.02)\n    return answer",
        marks="import time",
    )
    call = agent.start("run", suite="support")
    while not (project.path / "waiting").exists():
        assert not call.done()
        time.sleep(0.02)
    told = len(agent.progress)
    while len(agent.progress) < told + 2:  # one may be for the case before, and the next is not
        assert not call.done()
        time.sleep(0.05)
    assert agent.progress[-1][1:] == (3, "1 of 3 cases")
    assert agent("get_run")["verdict"] == "running"
    call.cancel()
    while agent("get_run")["verdict"] == "running":
        time.sleep(0.05)
    project.write("go", "")
    project.calls()
    reply = agent("run", suite="support", resume=True, max_calls=2)
    assert reply["suites"][0]["counts"] == {"new": 3}
    assert project.calls() == ["refund", "password"]
