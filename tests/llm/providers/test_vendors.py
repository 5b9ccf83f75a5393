"""Vendors' hosts and keys. Every request ends in a mock transport, and none leaves the process."""

import json
import os
import re
from pathlib import Path

import httpx2
import pytest

from digline import RefusedError
from digline.llm.prices.hosts import vendor_of
from digline.llm.providers import sdk
from digline.targets import Anthropic, OpenAI
from digline.transport import connection

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

MANUAL = (Path(__file__).parents[3] / "docs/reference/targets.md").read_text("utf-8")
LINES = re.findall(r"^\| (\w+) \| `openai/(.+?)` \| `(http.+?)` \| `?(\w*)", MANUAL, re.M)
USAGE = {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30}
QUIRKS = {
    "Azure": {"model": "gpt-4o-mini-2024-07-18"},
    "Gemini": {"usage": {**USAGE, "total_tokens": 790}},
    "Bedrock": {"choices": [{"message": {"content": "<reasoning>Hm</reasoning>Hello"}}]},
    "OpenRouter": {"usage": {**USAGE, "cost": 0.5}},
    "Ollama": {"choices": [{"message": {"content": "Hello", "reasoning": "Hm"}}]},
    "vLLM": {"choices": [{"message": {"content": "<think>Hm</think>\n\nHello"}}]},
}


class Mock:
    def __init__(self):
        self.requests, self.quirks = [], {}

    def __call__(self, request):
        self.requests.append(request)
        reply = {
            "model": json.loads(request.content).get("model"),
            "choices": [{"message": {"content": "Hello"}}],
            "content": [{"type": "text", "text": "Hello"}],
            "usage": USAGE,
        }
        return httpx2.Response(200, json={**reply, **self.quirks})


@pytest.fixture
def mock(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_", "AWS_")):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_CONFIG_HOME", "APPDATA"):  # away from the developer's own profile
        monkeypatch.setenv(name, str(tmp_path))
    handler = Mock()
    with httpx2.Client(transport=httpx2.MockTransport(handler)) as client:
        monkeypatch.setattr(connection, "client", lambda url: client)
        sdk._client.cache_clear()
        yield handler
        sdk._client.cache_clear()


def test_the_manual_has_a_line_for_each_vendor():
    assert [line[0] for line in LINES] == list(QUIRKS)


@pytest.mark.parametrize(("vendor", "model", "url", "variable"), LINES)
def test_each_line_of_the_manual_works(mock, monkeypatch, vendor, model, url, variable):
    if variable:
        monkeypatch.setenv(variable, "the-vendors-key")
    mock.quirks = QUIRKS[vendor]
    provider = OpenAI(model, base_url=url, api_key_env=variable or None, max_tokens=9)
    response = provider("Hi")
    (request,) = mock.requests
    assert response.output == "Hello"
    assert str(request.url) == f"{url}/chat/completions".lower()
    assert ("the-vendors-key" in request.headers["authorization"]) == bool(variable)
    assert (b"max_completion_tokens" in request.content) == (vendor == "Azure")
    assert provider.priced == bool(response.cost_usd) == bool(variable)
    assert response.usage.output_tokens == (780 if vendor == "Gemini" else 20)


@pytest.mark.parametrize(
    ("host", "vendor"),
    [
        ("a.openai.azure.com", "azure"),
        ("a.cognitiveservices.azure.com", "azure"),
        ("a.services.ai.azure.com", "azure"),
        ("eastus.api.cognitive.microsoft.com", "azure"),
        ("a.openai.azure.us", "azure"),
        ("a.openai.azure.cn", "azure"),
        ("a.azure-api.net", "azure"),
        ("eu.api.openai.com", "openai"),
        ("bedrock-mantle.us-east-2.api.aws", "aws"),
        ("api.x.ai", "x-ai"),
        ("llm.example.com", None),
    ],
)
def test_a_host_has_its_vendor(host, vendor):
    assert vendor_of(f"https://{host}/v1") == vendor


AZURE = "https://a.openai.azure.com/openai/deployments/m?api-version=2024-10-21"
BEDROCK = "https://bedrock-runtime.us-west-2.amazonaws.com/openai/v1"


@pytest.mark.parametrize(
    ("provider", "url", "variable", "headers"),
    [
        (OpenAI, AZURE, "AZURE_OPENAI_API_KEY", {"api-key": "k", "authorization": "Bearer k"}),
        (OpenAI, AZURE, "AZURE_OPENAI_AD_TOKEN", {"authorization": "Bearer k"}),
        (OpenAI, BEDROCK, "AWS_BEARER_TOKEN_BEDROCK", {"authorization": "Bearer k"}),
        (OpenAI, None, "OPENAI_API_KEY", {"authorization": "Bearer k"}),
        (Anthropic, None, "ANTHROPIC_AUTH_TOKEN", {"authorization": "Bearer k"}),
        (
            Anthropic,
            "https://llm.example.com",
            "ANTHROPIC_AUTH_TOKEN",
            {"authorization": "Bearer k"},
        ),
    ],
)
def test_each_of_the_sdks_keys_is_sent_its_own_way(
    mock, monkeypatch, provider, url, variable, headers
):
    monkeypatch.setenv(variable, "k")
    provider("m", base_url=url)("Hi")
    sent = mock.requests[0].headers
    assert {n: sent[n] for n in ("api-key", "x-api-key", "authorization") if n in sent} == headers


def test_an_anthropic_profile_signs_in(mock, monkeypatch, tmp_path):
    files = {
        "configs": {"authentication": {"type": "user_oauth"}},
        "credentials": {"type": "oauth_token", "access_token": "from-the-profile"},
    }
    for folder, content in files.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "dev.json").write_text(json.dumps(content))
        (tmp_path / folder / "dev.json").chmod(0o600)
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("ANTHROPIC_PROFILE", "dev")
    Anthropic("m")("Hi")
    assert mock.requests[0].headers["authorization"] == "Bearer from-the-profile"
    monkeypatch.setenv("ANTHROPIC_PROFILE", "missing")
    with pytest.raises(RefusedError, match="refuses its credentials"):
        Anthropic("m").preflight()


@pytest.mark.parametrize("provider", [OpenAI, Anthropic])
def test_the_makers_own_host_needs_a_key(mock, provider):
    with pytest.raises(RefusedError, match="_API_KEY is not set"):
        provider("m").preflight()


def test_the_default_key_for_another_vendor_is_warned_of_before_it_is_sent(mock, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    url = "https://openrouter.ai/api/v1"
    with pytest.warns(UserWarning, match="OPENAI_API_KEY to openrouter"):
        OpenAI("m", base_url=url).preflight()
    OpenAI("m", base_url=url, api_key_env="OPENAI_API_KEY").preflight()
    assert mock.requests == []
