"""The application under test. It looks up a policy, and asks a model to word the answer."""

from pathlib import Path

import httpx2
import stand_in

POLICIES = {
    "parcel": "Parcels leave our depot on Monday.",
    "refund": "Refunds reach your card within 10 days.",
    "password": "Use the reset link on the sign-in page.",
}


class Bot:
    def __init__(self) -> None:
        self.prompt = Path(__file__).with_name("prompt.txt").read_text("utf-8")
        # A real application has its provider's client here, such as `openai.OpenAI()`.
        self.client = httpx2.Client(base_url="http://model.invalid", transport=stand_in.MODEL)

    def answer(self, question: str) -> str:
        policy = " ".join(text for topic, text in POLICIES.items() if topic in question.lower())
        messages = [
            {"role": "system", "content": self.prompt},
            {"role": "user", "content": f"{question}\nPolicy: {policy}"},
        ]
        request = {"model": "gpt-4o", "messages": messages}
        reply = self.client.post("/v1/chat/completions", json=request).raise_for_status()
        return reply.json()["choices"][0]["message"]["content"]
