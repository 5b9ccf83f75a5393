"""Ways to call an application or a model."""

from digline.providers.anthropic import Anthropic
from digline.providers.openai import OpenAI
from digline.providers.pricing import Pricing
from digline.providers.provider import Provider
from digline.targets.command import Command
from digline.targets.http import Http
from digline.targets.prompt import Prompt

__all__ = ["Anthropic", "Command", "Http", "OpenAI", "Pricing", "Prompt", "Provider"]
