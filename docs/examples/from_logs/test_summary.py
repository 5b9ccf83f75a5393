"""Import chats.jsonl into cases.jsonl, promote, and then delete the last line of prompt.txt."""

from pathlib import Path

import stand_in

import digline
from digline.checks import NoWorse


def judge(prompt):
    """With a key, write NoWorse("openai/gpt-4o-mini") and drop this function."""
    return stand_in.ask([{"role": "user", "content": prompt}])


@digline.suite("cases.jsonl", [NoWorse(judge)], samples=5, replay=True, answers="repository")
def test_summary(case):
    prompt = Path(__file__).with_name("prompt.txt").read_text("utf-8")
    return stand_in.ask([{"role": "system", "content": prompt}, *case.messages])
