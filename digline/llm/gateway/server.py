"""The gateway's server, which runs on a thread of its own."""

from __future__ import annotations

import asyncio
import contextlib
import hmac
import os
import threading

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn import Config, Server

from digline.llm.gateway.address import Address, listen
from digline.llm.gateway.baggage import split_ticket
from digline.llm.gateway.exchange import Exchange, refusal
from digline.llm.gateway.forwarding import Forwarder
from digline.llm.gateway.tickets import Tickets
from digline.llm.gateway.upstreams import DECIDING, VARIABLES, Upstream, read_upstreams
from digline.transport.secrets import masking
from digline.transport.watching import GATEWAYS, TO_APPLICATION

#: These ask no model for anything.
_READING = ("GET", "HEAD", "OPTIONS")
_PROXIES = ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY")
#: Longer than any client keeps an idle connection, so that none is closed under a request.
_KEEP_ALIVE = 3600


class Gateway:
    """Serves each vendor's API at `/SECRET/VENDOR`, and for one sample at `/SECRET/TICKET/VENDOR`.

    It listens from the moment it is made, until `close`.
    """

    def __init__(self, address: Address) -> None:
        self.address = address
        #: Those of the suite that is being called.
        self.tickets: Tickets | None = None
        self.programs_starting = 0
        #: A model was called while no sample was under way.
        self.saw_outside_call = False
        self._named: dict[str, str] = {}
        self._upstreams: dict[str, Upstream] = {}
        self.read_environment()
        self._listener = listen(address)
        self.address = address._replace(port=self._listener.getsockname()[1])
        self._exits = contextlib.ExitStack()
        self._exits.enter_context(masking(self.address.secret, self.address.authority))
        GATEWAYS.add(self.address.authority)
        self._forwarder = Forwarder()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="digline-gateway", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Hang up on every call, so that no model goes on writing a reply that nobody reads."""
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(5)
        GATEWAYS.discard(self.address.authority)
        self._exits.close()

    def read_environment(self) -> None:
        """Learn the upstreams. A variable that was pointed here keeps its earlier meaning."""
        environment = {name: os.environ.get(name, "") for name in (*VARIABLES, *DECIDING)}
        for name in VARIABLES:
            if self.address.secret in environment[name]:
                environment[name] = self._named.get(name, "")
        if environment != self._named:
            self._upstreams, self._named = read_upstreams(environment), environment

    def is_at(self, url: str) -> bool:
        """Whether `url`, or a host and port, is this gateway's."""
        return url.split("://")[-1].partition("/")[0].endswith(f":{self.address.port}")

    def variables(self, ticket_id: str | None = None) -> dict[str, str]:
        """The environment variables that point SDKs here, for one sample or for all."""
        base = f"{self.address.url}/{ticket_id}" if ticket_id else self.address.url
        variables = {each.variable: f"{base}/{name}" for name, each in self._upstreams.items()}
        if any(map(os.environ.get, _PROXIES)):
            others = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
            hosts = ",".join(filter(None, (others, self.address.authority.rpartition(":")[0])))
            variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), "*" if others == "*" else hosts)
        return variables

    def _run(self) -> None:
        TO_APPLICATION.set(True)  # what is forwarded has been seen already
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        config = Config(
            self._answer,
            interface="asgi3",
            log_config=None,  # the process's logging is the user's
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
        )
        config.load()
        server = Server(config)
        server.lifespan = config.lifespan_class(config)
        await server.startup([self._listener])
        await self._closing.wait()
        for each in server.servers:
            each.close()
        for connection in list(server.server_state.connections):
            connection.transport.abort()
        if tasks := server.server_state.tasks:
            await asyncio.wait(tasks, timeout=1)
        await self._forwarder.close()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._route(Request(scope, receive))(scope, receive, send)

    def _route(self, request: Request) -> ASGIApp:
        """The ASGI application that answers `request`."""
        secret, _, path = request.scope["raw_path"].removeprefix(b"/").partition(b"/")
        if not hmac.compare_digest(secret, self.address.secret.encode()):
            return refusal(403, "the path does not begin with this run's secret")
        upstreams = self._upstreams
        name, _, path = path.decode("latin-1").partition("/")
        ticket_id, baggage = split_ticket(",".join(request.headers.getlist("baggage")))
        if name not in upstreams:
            ticket_id, (name, _, path) = name, path.partition("/")
        if name not in upstreams:
            return refusal(404, f"after the secret, the path needs one of {', '.join(upstreams)}")
        url = upstreams[name].join(path, request.scope["query_string"].decode("latin-1"))
        if url is None:
            return refusal(400, "the path leads out of the base URL")
        exchange = Exchange(self._forwarder, url, baggage, self.address)
        if request.method in _READING:
            return exchange
        tickets = self.tickets
        if tickets and tickets.has_begun and not (self.programs_starting and ticket_id is None):
            exchange.watch(tickets, ticket_id)
        self.saw_outside_call |= not exchange.is_in_a_sample
        return exchange
