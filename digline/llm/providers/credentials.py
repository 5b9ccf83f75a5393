"""Which of the environment's keys a provider sends."""

from __future__ import annotations

import os
from typing import NamedTuple

from digline.transport import connection
from digline.transport.secrets import variable_phrase

#: The variables that each SDK reads for a host that is not its maker's, by SDK and vendor.
_ON_OTHER_HOSTS = {
    ("openai", "azure"): ("AZURE_OPENAI_AD_TOKEN", "AZURE_OPENAI_API_KEY"),
    ("openai", "aws"): ("AWS_BEARER_TOKEN_BEDROCK",),
    ("anthropic", "azure"): ("ANTHROPIC_FOUNDRY_API_KEY",),
    ("anthropic", "aws"): ("AWS_BEARER_TOKEN_BEDROCK",),
}
_DEFAULTS = {
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
}


class Key(NamedTuple):
    """A key, and the variable that held it. It is `misdirected` when it is another vendor's."""

    value: str
    variable: str
    misdirected: bool = False

    def __repr__(self) -> str:  # pytest shows a frame's arguments
        return "Key(...)"


def find_key(sdk: str, vendor: str | None, api_key_env: str | None) -> Key | None:
    """The first key that is set, of those that `sdk` may send to `vendor`'s host."""
    usual = (*_ON_OTHER_HOSTS.get((sdk, vendor or ""), ()), *_DEFAULTS[sdk])
    for variable in [api_key_env] if api_key_env else usual:
        if written := os.environ.get(variable, "").strip():
            value = connection.header_value(written, f"the key in {variable_phrase(variable)}")
            by_default = api_key_env is None and variable in _DEFAULTS[sdk]
            return Key(value, variable, by_default and vendor not in (sdk, None))
    return None


def custom_headers(sdk: str) -> dict[str, str]:
    """The headers that the SDK adds from the environment, which often hold a gateway's key."""
    lines = os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS", "").splitlines()
    pairs = (line.partition(":") for line in lines)
    return {name.strip(): value.strip() for name, colon, value in pairs if colon}
