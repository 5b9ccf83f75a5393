"""The hooks that a conftest.py or any pytest plugin can implement."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

    from digline.core.comparison import Comparison
    from digline.core.documents import Run


def pytest_digline_run_finished(config: pytest.Config, run: Run, comparison: Comparison) -> None:
    """Called once for each suite, when its run is stored and compared.

    Under xdist it is called on the controller.
    """
