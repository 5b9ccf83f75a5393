"""The gateway of a pytest process, each suite's use of it, and the value of its fixture."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from digline.core.basics.refusal import UsageError
from digline.llm.gateway import dispatcher
from digline.llm.gateway.address import FIXED_ADDRESS, choose_address
from digline.llm.gateway.dispatcher import Dispatcher
from digline.targets import Command, Http
from pytest_digline.collect.item import Variant
from pytest_digline.options import GATEWAY_FIXTURE

if TYPE_CHECKING:
    from digline.llm.gateway.server import Gateway

_GATEWAY: pytest.StashKey[Gateway] = pytest.StashKey()


def gateway_of(config: pytest.Config) -> Gateway:
    """The gateway of this process, which starts when it is first needed and ends with pytest."""
    if _GATEWAY not in config.stash:
        from digline.llm.gateway.server import Gateway

        fixed = os.environ.get(FIXED_ADDRESS, "").strip()
        if fixed and getattr(config, "workerinput", {}).get("workercount", 1) > 1:
            raise UsageError(
                f"only one process can listen at {FIXED_ADDRESS}: run without -n, "
                "and let concurrency overlap the calls"
            )
        config.stash[_GATEWAY] = gateway = Gateway(choose_address(fixed))
        config.add_cleanup(gateway.close)
    return config.stash[_GATEWAY]


class GatewayAddresses:
    """The value of the `digline_gateway` fixture."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def env(self) -> dict[str, str]:
        """`OPENAI_BASE_URL` and the other vendors' variables, with the gateway's addresses.

        During a sample they are that sample's own. In a fixture they serve every sample.
        """
        self._gateway.read_environment()
        return dispatcher.sample_variables() or self._gateway.variables()

    def headers(self) -> dict[str, str]:
        """The `baggage` header that names the current sample, for a request to the application."""
        return dispatcher.sample_headers({})


def new_dispatcher(config: pytest.Config, variant: Variant) -> Dispatcher:
    """Start the gateway for a suite, unless its application could not find it."""
    target = variant.suite.target
    has_fixture = GATEWAY_FIXTURE in variant.items[0].fixturenames
    if not variant.suite.gateway:
        raise UsageError(f"a suite that uses {GATEWAY_FIXTURE} needs the setting gateway")
    running = isinstance(target, Http) and not (target.start or has_fixture)
    if running and not os.environ.get(FIXED_ADDRESS, "").strip():
        raise UsageError(
            "the application at url cannot know the gateway's address: give the target a start, "
            f"or set {FIXED_ADDRESS} and point the application there"
        )
    return Dispatcher(gateway_of(config), own_addresses=isinstance(target, Command))


def gateway_advice(served: Dispatcher, *, overlaps: bool) -> Iterator[str]:
    """What the user should do about a suite's calls. It `overlaps` them if it may."""
    tickets, gateway = served.tickets, served.gateway
    if tickets.saw_unnamed and tickets.works_late:
        yield (
            "the application went on working after a sample was over, so its model calls could "
            "not be tied to samples: have it pass the baggage header on to the model"
        )
    elif tickets.saw_unnamed and tickets.went_live and overlaps:
        yield (
            "samples ran one at a time, as the model calls did not say whose they are: to go "
            "faster, have the application pass the baggage header on, as OpenTelemetry does"
        )
    elif tickets.has_begun and not (tickets.saw_named or tickets.saw_unnamed):
        yield (
            "no model call reached the gateway: the application must take its base URL from "
            "OPENAI_BASE_URL, or from its vendor's variable"
        )
    if gateway.saw_outside_call:
        gateway.saw_outside_call = False
        yield "the application called a model outside any sample: that is not replayed or counted"
