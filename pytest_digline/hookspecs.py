"""The hooks that a conftest.py or any pytest plugin can implement."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    import pytest

    from digline.checks import Check
    from digline.core.gate.suite import Comparison
    from digline.core.records.documents import Run
    from digline.targets import Provider


def pytest_digline_checks() -> Sequence[type[Check] | Callable[..., object]] | None:
    """Give checks that TOML suites can name: a class by its `type`, a function by its name.

    A conftest.py gives them to the suites in its folder and below.
    """


def pytest_digline_providers() -> Sequence[type[Provider]] | None:
    """Give providers that TOML suites can name, as targets or judges, in "name/model"."""


def pytest_digline_run_finished(config: pytest.Config, run: Run, comparison: Comparison) -> None:
    """Called once for each suite, when its run is stored and compared.

    Under xdist it is called on the controller.
    """
