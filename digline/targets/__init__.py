"""Ways to call an application or a model."""

from digline.targets.anthropic import Anthropic
from digline.targets.command import Command
from digline.targets.http import Http
from digline.targets.openai import OpenAI
from digline.targets.pricing import Pricing
from digline.targets.prompt import Prompt
from digline.targets.provider import Provider

__all__ = ["Anthropic", "Command", "Http", "OpenAI", "Pricing", "Prompt", "Provider"]
