"""Ways to call an application or a model."""

from typing import TYPE_CHECKING

from digline.system.exports import lazy_exports

if TYPE_CHECKING:
    from digline.llm.prices.pricing import Pricing as Pricing
    from digline.llm.providers.anthropic import Anthropic as Anthropic
    from digline.llm.providers.openai import OpenAI as OpenAI
    from digline.llm.providers.provider import Provider as Provider
    from digline.targets.command import Command as Command
    from digline.targets.http import Http as Http
    from digline.targets.prompt import Prompt as Prompt
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "digline.llm.providers.anthropic": ["Anthropic"],
            "digline.llm.providers.openai": ["OpenAI"],
            "digline.llm.prices.pricing": ["Pricing"],
            "digline.llm.providers.provider": ["Provider"],
            "digline.targets.command": ["Command"],
            "digline.targets.http": ["Http"],
            "digline.targets.prompt": ["Prompt"],
        },
    )
