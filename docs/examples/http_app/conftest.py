import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session", autouse=True)
def application():
    """Start the application, and tell the suite where it listens."""
    command = [sys.executable, Path(__file__).with_name("app.py")]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("APP_URL", process.stdout.readline().strip())
        yield
        process.terminate()
