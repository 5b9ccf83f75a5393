"""Blame for an application in another process."""

import pytest

from tests.llm.gateway.conftest import PROMPT


@pytest.mark.parametrize("kind", ["command", "http"])
def test_blame_edits_the_requests_that_pass_the_gateway(project, model, write_suite, digline, kind):
    write_suite(kind, cases=1, settings="concurrency = 2")
    project.promote()
    project.write("prompt.txt", f"Be warm.\n{PROMPT}\nSay nothing more.")
    assert project.pytest().ret == 1
    model.requests()
    code, reply = digline("blame", "--json")
    assert (code, [(each["file"], each["line"]) for each in reply["culprits"]]) == (
        0,
        [("prompt.txt", 3)],
    )
    assert reply["spent"]["calls"] == len(model.requests())
