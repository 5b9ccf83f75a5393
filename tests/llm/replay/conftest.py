# pytester forgets the modules that a run imports, and the clients are wrapped once.
import httpcore  # noqa: F401
import httpx  # noqa: F401
import openai.resources.embeddings
import openai.resources.responses  # noqa: F401
import pytest

from tests.support.model_application import Application
from tests.support.model_server import ModelServer


@pytest.fixture
def model(monkeypatch):
    """The SDKs point at this model while a test has it."""
    server = ModelServer()
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()


@pytest.fixture
def app(project, model):
    return Application(project)
