"""Starts pytest in a child process, and reads its results."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from digline.core.comparison import NOT_JUDGED
from digline.core.refusal import Failure
from digline.wire import failure_facts


def run_pytest(arguments: Sequence[str], *, quiet: bool = False) -> dict[str, Any]:
    """Run pytest, and return what wire makes of it. `quiet` discards its own output."""
    streams = subprocess.DEVNULL if quiet else None
    with tempfile.TemporaryDirectory(prefix="digline-") as folder:
        channel = Path(folder, "result.json")
        command = [sys.executable, "-P", "-m", "pytest_digline.child", str(channel), *arguments]
        subprocess.run(command, stdout=streams, stderr=streams)
        if channel.exists():
            record: dict[str, Any] = json.loads(channel.read_bytes())
            return record
    crash = Failure("pytest ended before it had a result")
    return {"exit_code": NOT_JUDGED, "suites": [], "errors": [failure_facts(crash)]}
