"""An agent runs a suite with turns, and hears none of them."""

import shutil

from tests.test_support_agent import BREAKS, EXAMPLE, SAID, edit


def test_an_agent_learns_which_turn_failed_and_not_what_was_said(agent):
    shutil.copytree(EXAMPLE, agent.root, dirs_exist_ok=True)
    assert "12 calls" in str(agent.result("run", suite="support_agent", max_calls=11).content)
    edit(agent.root, "support_agent.py", *BREAKS["forgets turn one"][:2])
    assert "turn 3 contains" in str(agent("run", suite="support_agent"))
    agent("get_run", suite="support_agent")
    agent("case_history", suite="support_agent", case="broken-kettle")
    assert [text for text in SAID if text in agent.heard] == []
