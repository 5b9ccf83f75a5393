"""Where the gateway listens and forwards, and its baggage. Nothing here opens a connection."""

import pytest

from digline import UsageError
from digline.llm.gateway.address import choose_address
from digline.llm.gateway.baggage import add_ticket, split_ticket
from digline.llm.gateway.upstreams import Upstream, read_upstreams


def urls(**environment):
    return {name: each.url for name, each in read_upstreams(environment).items()}


def test_with_no_variable_a_vendor_has_its_own_address():
    found = urls()
    assert found["openai"] == found["openai_api_base"] == "https://api.openai.com/v1"
    assert found["anthropic"] == "https://api.anthropic.com"
    assert found["gemini"] == "https://generativelanguage.googleapis.com"
    assert found["ollama"] == "http://127.0.0.1:11434"
    assert not found.keys() & {"azure", "bedrock"}


def test_a_variable_keeps_its_own_server_or_else_takes_its_vendors():
    assert urls(OPENAI_API_BASE="http://b.test")["openai"] == "http://b.test"
    both = urls(OPENAI_BASE_URL="http://a.test", OPENAI_API_BASE="http://b.test")
    assert (both["openai"], both["openai_api_base"]) == ("http://a.test", "http://b.test")
    with pytest.raises(UsageError, match="OPENAI_BASE_URL must be an address"):
        urls(OPENAI_BASE_URL="a.test")


def test_a_key_for_azure_is_not_drawn_to_openai():
    assert "openai" not in urls(AZURE_OPENAI_ENDPOINT="https://a.test")
    assert "openai" in urls(AZURE_OPENAI_ENDPOINT="https://a.test", OPENAI_API_KEY="key")


def test_bedrock_is_served_only_before_a_plain_http_endpoint():
    assert "bedrock" not in urls(AWS_ENDPOINT_URL_BEDROCK_RUNTIME="https://a.test")
    assert urls(AWS_ENDPOINT_URL_BEDROCK_RUNTIME="http://a.test")["bedrock"] == "http://a.test"


@pytest.mark.parametrize(
    ("host", "url"),
    [("a.test", "http://a.test:11434"), (":9", "http://127.0.0.1:9"), ("a:9/b", "http://a:9/b")],
)
def test_ollamas_host_may_lack_a_scheme(host, url):
    assert urls(OLLAMA_HOST=host)["ollama"] == url


def test_a_path_stays_under_the_base_url():
    upstream = Upstream("OPENAI_BASE_URL", "http://a.test/v1/?version=1")
    assert upstream.join("a%3Ab", "x=2") == "http://a.test/v1/a%3Ab?version=1&x=2"
    assert [upstream.join(path, "") for path in ("../a", "a/%2e%2E/b", "..%2Fa")] == [None] * 3


def test_the_address_is_loopback_with_a_new_secret_unless_it_is_fixed():
    assert choose_address("")[:2] == ("127.0.0.1", 0)
    assert choose_address("").secret != choose_address("").secret
    assert choose_address(f"http://0.0.0.0:8800/{'s' * 16}").authority == "127.0.0.1:8800"
    for wrong in ("8800", "http://127.0.0.1:8800/short", f"http://127.0.0.1:99999/{'s' * 16}"):
        with pytest.raises(UsageError, match="must be http://HOST:PORT/SECRET"):
            choose_address(wrong)


def test_baggage_keeps_the_applications_own_members():
    assert add_ticket("user=7;x, digline=old", "new") == "digline=new,user=7;x"
    assert split_ticket("user=7, digline = new;p=1") == ("new", "user=7")
    assert split_ticket("") == (None, "")
    assert split_ticket("digline=a,digline=b")[0] not in ("a", "b", None)
