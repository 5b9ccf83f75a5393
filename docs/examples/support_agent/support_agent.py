"""A support agent with retrieval and tools, on OpenAI's SDK. It knows nothing of digline."""

import json
import re

HANDBOOK = {
    "damage": "We replace an order that arrived broken.",
    "refunds": "A refund takes 10 days to reach your card.",
    "delivery": "Parcels leave our depot on Mondays.",
}
ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": ORDER}}
    for name in ("find_order", "refund")
]


class Shop:
    """The orders that the tools work on."""

    def __init__(self):
        self.orders = {7710: "kettle"}

    def find_order(self, order):
        return {"item": self.orders.get(order)}

    def refund(self, order):
        return {"status": "refunded" if self.orders.pop(order, None) else "no such order"}


def retrieve(question):
    """The page that shares the most words with the question."""
    words = set(re.findall(r"\w{4,}", question.lower()))
    best = max(HANDBOOK, key=lambda id: len(words & set(re.findall(r"\w+", HANDBOOK[id].lower()))))
    return [{"id": best, "text": HANDBOOK[best]}]


def reply(client, shop, messages):
    """The next reply in a conversation, and the passages that it rests on."""
    passages = retrieve(messages[-1]["content"])
    system = {"role": "system", "content": f"Answer from this page: {passages[0]['text']}"}
    history = [system, *messages]
    while True:
        asked = client.chat.completions.create(model="gpt-4o-mini", messages=history, tools=TOOLS)
        message = asked.choices[0].message
        if not message.tool_calls:
            return message.content, passages
        history.append(message)
        for call in message.tool_calls:
            result = getattr(shop, call.function.name)(**json.loads(call.function.arguments))
            history.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})
