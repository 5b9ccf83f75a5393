"""Starts the viewer: what it may show, where it listens, and the links to it."""

from __future__ import annotations

import contextlib
import ipaddress
import socket
import threading
import webbrowser
from collections.abc import Sequence

import uvicorn

from digline.core.basics import values
from digline.core.basics.refusal import UsageError, os_refusal
from digline.report.html.rendering import compile_templates
from digline.store.suite_store import Store
from digline.view.access import Access
from digline.view.app import application

_USUAL_PORT = 7373


class Viewer:
    """It is `projected` when that was asked, and whenever `host` is not loopback."""

    def __init__(
        self,
        store: Store,
        host: str,
        *,
        projected: bool,
        readers: Sequence[str],
        promoting: bool,
        marking: bool = False,
    ) -> None:
        self.store = store
        self._host = values.name(host, "--host").strip("[]").lower()
        self.projected = projected or not _is_loopback(self._host)
        if promoting and self.projected:
            raise UsageError("--allow-promote needs a viewer in clear, on loopback")
        if marking and self.projected:
            raise UsageError("--allow-mark needs a viewer in clear, on loopback")
        if readers and not self.projected:
            raise UsageError("--reader needs --projected: a viewer in clear shows every case")
        if not store.root.is_dir():
            raise UsageError(f"there is no {store.root}: run pytest first")
        self._access = Access(self._host, [values.name(name, "a --reader") for name in readers])
        self.app = application(
            store, self._access, projected=self.projected, promoting=promoting, marking=marking
        )

    def bind(self, port: int | None) -> socket.socket:
        """Without a port, take the usual one if it is free."""
        if port is None:
            with contextlib.suppress(OSError):
                return self._listen(_USUAL_PORT)
        try:
            return self._listen(port or 0)
        except OSError as exc:
            raise os_refusal("listen on", f"{self._host}, port {port or 0}", exc) from None

    def _listen(self, port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in self._host else socket.AF_INET
        # asyncio turns Nagle's algorithm off only on a socket that says it is TCP.
        bound = socket.create_server((self._host, port), family=family)
        return socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP, bound.detach())

    def links(self, listener: socket.socket) -> dict[str | None, str]:
        """Each reader's link, after the one that is nobody's in particular."""
        host = socket.gethostname() if self._host in ("0.0.0.0", "::") else self._host
        origin = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        return {name: f"{origin}/?secret={secret}" for name, secret in self._access.secrets.items()}

    def serve(self, listener: socket.socket, browse: str | None = None) -> None:
        """Answer until interrupted, and open the link `browse` in a browser."""
        compile_templates()
        config = uvicorn.Config(
            self.app,
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        if browse:  # a browser in the terminal does not return until it is closed
            threading.Thread(target=webbrowser.open, args=[browse], daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
