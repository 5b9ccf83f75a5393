"""The providers that "name/model" can name with no plugin."""

from __future__ import annotations

from digline.llm.providers.anthropic import Anthropic
from digline.llm.providers.openai import OpenAI
from digline.llm.providers.provider import Provider, find_provider

PROVIDERS = (OpenAI, Anthropic)


def as_provider(given: object, what: str) -> Provider:
    """`given`, or the built-in provider that "name/model" stands for."""
    if isinstance(given, Provider):
        return given
    kind, model = find_provider(given, {each.name: each for each in PROVIDERS}, what)
    return kind(model)
