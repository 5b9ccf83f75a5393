"""Answers in a model's place, so that the example needs no key. Nothing leaves the process."""

import json
import re

import httpx2


def complete(request: httpx2.Request) -> httpx2.Response:
    body = json.loads(request.content)
    prompt, question = (message["content"] for message in body["messages"])
    answer = question.partition("Policy: ")[2] or "A colleague will write to you."
    if "exact figures" not in prompt or "Avoid numbers" in prompt:
        answer = re.sub(r"within \d+ days", "soon", answer)
    choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len(prompt + question) // 4, "completion_tokens": len(answer) // 4}
    return httpx2.Response(200, json={"model": body["model"], "choices": [choice], "usage": usage})


MODEL = httpx2.MockTransport(complete)
