"""The servers that the gateway forwards to, and the variables by which SDKs find them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from digline.transport.connection import full_url


class Vendor(NamedTuple):
    """A vendor of models. The first of its `variables` is the one that its own SDKs read."""

    name: str
    variables: tuple[str, ...]
    default: str | None = None


class Upstream(NamedTuple):
    """The base URL that `variable` would give an application with no gateway."""

    variable: str
    url: str

    def join(self, path: str, query: str) -> str | None:
        """The URL of a request, or None when `path` would lead out of the base URL."""
        if ".." in re.split(r"[/\\]", unquote(path)):
            return None
        base, _, own_query = self.url.partition("?")
        query = "&".join(filter(None, (own_query, query)))
        url = f"{base.rstrip('/')}/{path}"
        return f"{url}?{query}" if query else url


VENDORS = (
    Vendor("openai", ("OPENAI_BASE_URL", "OPENAI_API_BASE"), "https://api.openai.com/v1"),
    Vendor(
        "anthropic",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"),
        "https://api.anthropic.com",
    ),
    Vendor("gemini", ("GOOGLE_GEMINI_BASE_URL",), "https://generativelanguage.googleapis.com"),
    Vendor("ollama", ("OLLAMA_HOST", "OLLAMA_API_BASE"), "http://127.0.0.1:11434"),
    Vendor("azure", ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE")),
    Vendor("bedrock", ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME",)),
)
VARIABLES = tuple(variable for vendor in VENDORS for variable in vendor.variables)
#: The variables on which a vendor's default address depends.
DECIDING = ("OPENAI_API_KEY",)


def read_upstreams(environment: Mapping[str, str]) -> dict[str, Upstream]:
    """Each upstream, by the name that it has in the gateway's paths.

    Two variables of one vendor may name two servers, so each variable has a path of its own.
    """
    upstreams = {}
    for vendor in VENDORS:
        given = {
            variable: _base_url(variable, value)
            for variable in vendor.variables
            if (value := environment.get(variable, "").strip())
        }
        fallback = next(iter(given.values()), None) or _default_url(vendor, environment)
        if vendor.name == "bedrock" and not (fallback or "").startswith("http://"):
            continue  # AWS checks a signature of the host, and boto3 sends a token only over HTTPS
        for variable in vendor.variables:
            name = vendor.name if variable == vendor.variables[0] else variable.lower()
            if url := given.get(variable, fallback):
                upstreams[name] = Upstream(variable, url)
    return upstreams


def _default_url(vendor: Vendor, environment: Mapping[str, str]) -> str | None:
    # Node's client for Azure prefers OPENAI_BASE_URL to its endpoint, and would send its key there.
    only_azure = environment.get("AZURE_OPENAI_ENDPOINT") and not environment.get("OPENAI_API_KEY")
    return None if vendor.name == "openai" and only_azure else vendor.default


def _base_url(variable: str, value: str) -> str:
    if variable == "OLLAMA_HOST" and "://" not in value:  # it may be a host, a port or both
        authority, slash, path = value.partition("/")
        host = "127.0.0.1" if authority.startswith(":") else ""
        port = "" if re.search(r":\d+$", authority) else ":11434"
        value = f"http://{host}{authority}{port}{slash}{path}"
    return urlsplit(full_url(value, variable))._replace(fragment="").geturl()
