"""Who may ask the viewer anything."""

from __future__ import annotations

import re
import secrets
import socket
from collections.abc import Sequence

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

#: The parameter of an address that holds its reader's number.
READER = "as"


class Access:
    """Decides who sent a request, and whether it is answered.

    `secrets` has one for each named reader, and under None one that names nobody. A browser may
    hold several. Each has a cookie of its own, and a page's addresses say by its number whose it
    is, so that a tab stays with the reader whose link opened it.
    """

    def __init__(self, host: str, readers: Sequence[str]) -> None:
        self.secrets: dict[str | None, str] = {
            name: secrets.token_hex(16) for name in (None, *readers)
        }
        self._hosts = {host, "localhost", "127.0.0.1", "::1", socket.gethostname().lower()}

    def admit(self, request: Request) -> str | None:
        """The name of the reader who sent `request`. Raises unless it may be answered."""
        host = request.headers.get("host", "")
        # The port is not checked, since a tunnel changes it and only a name can be rebound.
        name = re.sub(r":[0-9]+$", "", host).strip("[]").lower()
        if name not in self._hosts and name != _arrived_at(request)[0]:
            raise HTTPException(403, "This viewer does not answer under that host name.")
        origin = request.headers.get("origin", "").partition("://")[2]
        if request.method not in ("GET", "HEAD") and origin != host:
            raise HTTPException(403, "That can be asked only from the viewer's own page.")
        number = request.query_params.get(READER, "")
        cookie = request.cookies.get(_cookie(request, number), "")
        offered = request.query_params.get("secret") or cookie
        for reader, secret in self.secrets.items():
            if secrets.compare_digest(offered.encode(errors="replace"), secret.encode()):
                return reader
        raise HTTPException(403, "Open the link that digline view printed when it started.")

    def remember(self, request: Request, response: Response, reader: str | None) -> None:
        """A cookie carries the secret from here on, so that no page, saved or not, holds it."""
        if "secret" in request.query_params:
            for number in {"", self.number(reader)}:  # the first is for an address typed by hand
                response.set_cookie(_cookie(request, number), self.secrets[reader], httponly=True)

    def number(self, reader: str | None) -> str:
        """What stands for `reader` in addresses. Nothing need, when there is only one link."""
        return str(list(self.secrets).index(reader)) if len(self.secrets) > 1 else ""


def _arrived_at(request: Request) -> tuple[str, int]:
    address, port = request.scope["server"]
    return address, port


def _cookie(request: Request, number: str) -> str:
    """Cookies are shared among a host's ports, and two viewers may run at once."""
    return f"digline-{_arrived_at(request)[1]}-{number}"
