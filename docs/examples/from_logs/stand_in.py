"""Plays the model and the judge, so that the example needs no key. Nothing leaves the process."""

import json
import random
import re

import httpx2


def summarize(prompt: str, ticket: str) -> str:
    facts = re.split(r"(?<=\.) ", ticket)
    kept = facts if "every fact" in prompt else facts[:1]
    return " ".join([random.choice(["In short:", "Summary:", "The customer says:"]), *kept])


def compare(question: str) -> str:
    """Prefers the answer with more sentences, and else, as real judges do, the first."""
    first, second = (part.count(". ") for part in question.split("<second-"))
    better = "second" if second > first else "first"
    return json.dumps({"better": better, "reason": "the other one leaves out facts of the ticket"})


def complete(request: httpx2.Request) -> httpx2.Response:
    body = json.loads(request.content)
    texts = [message["content"] for message in body["messages"]]
    answer = summarize(*texts) if len(texts) == 2 else compare(texts[0].split("<first-")[1])
    choice = {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}
    usage = {"prompt_tokens": len("".join(texts)) // 4, "completion_tokens": len(answer) // 4}
    return httpx2.Response(200, json={"model": body["model"], "choices": [choice], "usage": usage})


def ask(messages: list[dict[str, str]]) -> str:
    client = httpx2.Client(
        base_url="http://model.invalid", transport=httpx2.MockTransport(complete)
    )
    reply = client.post("/v1/chat/completions", json={"model": "gpt-4o-mini", "messages": messages})
    return reply.json()["choices"][0]["message"]["content"]
