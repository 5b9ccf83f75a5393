"""Tells a model's inline reasoning from its answer."""

from __future__ import annotations

import re

#: Some chat templates write the opening tag themselves. After a space or a quote, the closing
#: tag is only being talked about.
_LONE_CLOSING = re.compile(r"""(?<![ `"'])</think>|</think>(?=\r?\n)""")


def split_reasoning(text: str, model: str | None = None) -> tuple[str, str]:
    """The answer, and the reasoning before it. Reasoning that never ends leaves no answer."""
    if "<" not in text:
        return text, ""
    tag = _tag_of((model or "").lower())
    opening = re.compile(rf"\s*<({tag})>")
    thoughts = []
    lone = _LONE_CLOSING.search(text)
    if lone and "<think>" not in text[: lone.start()] and not text.startswith("{"):
        thoughts.append(text[: lone.start()])
        text = text[lone.end() :]
    while found := opening.match(text):
        thought, _, text = text[found.end() :].partition(f"</{found[1]}>")
        thoughts.append(thought)
    if not thoughts:
        return text, ""
    return text.lstrip(), "\n\n".join(each.strip() for each in thoughts).strip()


def _tag_of(model: str) -> str:
    """A prompt may ask for any other tag, which then is part of the answer."""
    if "gpt-oss" in model:  # as Bedrock serves it
        return "think|reasoning"
    return "think|thought" if "gemini" in model or "gemma" in model else "think"
