"""The caps on what a run may spend."""

from __future__ import annotations

import threading

from digline.core.refusal import Failure
from digline.core.words import counted

UNPRICED = "--digline-max-usd cannot cap calls whose price is unknown"


class Budget:
    """The caps of one process.

    Shared by all suites of a process. Calls that are under way at the cap still finish.
    """

    def __init__(self, max_usd: float | None = None, max_calls: int | None = None) -> None:
        self.max_usd = max_usd
        self.max_calls = max_calls
        self._usd = 0.0
        self._calls = 0
        self._lock = threading.Lock()

    def admit(self, calls: int) -> Failure | None:
        """Count `calls` that are about to be made, or say why they may not be."""
        with self._lock:
            if self.max_usd is not None and round(self._usd, 9) >= self.max_usd:
                spent = f"${self._usd:.4g} was spent against a cap of ${self.max_usd:.4g}"
                return Failure(f"{spent}: raise --digline-max-usd to go on")
            if self.max_calls is not None and self._calls + calls > self.max_calls:
                return Failure(f"the run reached its cap of {counted(self.max_calls, 'call')}")
            self._calls += calls
            return None

    def spend(self, usd: float | None) -> Failure | None:
        """Count what a call cost, or say that no cap can hold."""
        if usd is None:
            way = "return digline.Response(cost_usd=...), or set the target's pricing"
            return None if self.max_usd is None else Failure(f"{UNPRICED}: {way}")
        with self._lock:
            self._usd += usd
        return None
