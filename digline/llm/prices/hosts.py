"""Whose server an address is."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

#: The hosts that the price list does not know, or knows only some of.
_HOSTS = {
    "openai": r"(.+\.)?api\.openai\.com",
    "azure": (
        r".+\.(openai|cognitiveservices|services\.ai|models\.ai|inference\.ai)\.azure\.(com|us|cn)"
        r"|.+\.api\.cognitive\.microsoft\.(com|us)|.+\.api\.cognitive\.azure\.cn"
        r"|.+\.azure-api\.(net|us|cn)"
    ),
    "aws": r"bedrock-runtime(-fips)?\.[\w-]+\.amazonaws\.com|bedrock-mantle\.[\w-]+\.api\.aws",
}


def vendor_of(url: str | None) -> str | None:
    """The vendor's id in the price list, or None for a server that may be anybody's own."""
    parts = urlsplit(url or "")
    host = parts.hostname or ""
    for vendor, pattern in _HOSTS.items():
        if re.fullmatch(pattern, host):
            return vendor
    from genai_prices.data_snapshot import get_snapshot

    try:
        return get_snapshot().find_provider(None, None, f"{parts.scheme}://{host}{parts.path}").id
    except LookupError:
        return None
