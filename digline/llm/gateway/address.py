"""Where the gateway listens, and the secret that each path begins with."""

from __future__ import annotations

import re
import secrets
import socket
from typing import NamedTuple

from digline.core.basics.refusal import UsageError, os_refusal

#: The environment variable that fixes the address, for an application that is already running.
FIXED_ADDRESS = "DIGLINE_GATEWAY"

_FORM = re.compile(r"http://([\w.-]+|\[[0-9a-f:]+\]):(\d{1,5})/([\w-]{16,})/?", re.ASCII)


class Address(NamedTuple):
    """The gateway's address. Port 0 stands for any that is free."""

    host: str
    port: int
    secret: str

    @property
    def authority(self) -> str:
        """The host and port at which a process on this machine reaches it."""
        host = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(self.host, self.host)
        return f"{host}:{self.port}"

    @property
    def url(self) -> str:
        return f"http://{self.authority}/{self.secret}"


def choose_address(fixed: str) -> Address:
    """The `fixed` address, or loopback with a new secret when that is empty."""
    if not fixed:
        return Address("127.0.0.1", 0, secrets.token_hex(16))
    found = _FORM.fullmatch(fixed)
    if not (found and 0 < int(found[2]) < 65536):
        raise UsageError(
            f"{FIXED_ADDRESS} must be http://HOST:PORT/SECRET, "
            "with a secret of at least 16 letters, digits, '-' and '_'"
        )
    return Address(found[1].lower(), int(found[2]), found[3])


def listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    place = address.host.strip("[]"), address.port
    try:
        bound = socket.create_server(place, family=family, backlog=2048)
    except OSError as exc:
        where = f"the address in {FIXED_ADDRESS}" if address.port else "loopback"
        raise os_refusal("listen on", where, exc) from None
    # asyncio turns Nagle's algorithm off only on a socket that says it is TCP.
    return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())
