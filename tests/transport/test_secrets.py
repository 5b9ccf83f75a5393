import base64
import json

import pytest

from digline import Case
from digline.checks import LlmRubric
from digline.targets import Http
from digline.transport import secrets
from tests.support.loopback import DROP, Reply, completion

SUITE = """
[[assertions]]
type = "contains"
needle = "never there"
[target]
{target}
"""
HTTP = """
type = "http"
url = "http://me:zq-password@{host}/${{PATH_KEY}}?key=zq-query-key"
output_path = "answer"
headers = {{ X-Team = "${{TEAM}}", X-Api-Key = "zq-written-key" }}
"""
PROVIDER = """
type = "provider"
provider = "{name}/m"
prompt = "{{fate}}"
base_url = "http://{host}/${{PATH_KEY}}"
api_key_env = "TEAM"
"""
FATES = ("answered", "500", "400", "html", "dropped", "401")


def echo(request):
    everything = json.dumps([request.path, request.headers])
    fate = request.body.get("fate") or request.body["messages"][0]["content"]
    if fate == "answered":
        return {"answer": everything, **completion(request, everything)}
    if fate == "dropped":
        return DROP
    # The end of a long error is cut, so the secrets come first.
    said = json.dumps([request.path, *(v for v in request.headers.values() if "zq" in v)])
    return Reply(200 if fate == "html" else int(fate), said, {"X-Echo": said})


@pytest.mark.parametrize("name", ["http", "openai", "anthropic"])
def test_no_secret_is_stored_or_shown_even_when_the_server_echoes_it(
    project, server, monkeypatch, name
):
    monkeypatch.setenv("PATH_KEY", "zq-path-key")
    monkeypatch.setenv("TEAM", "zq-team/key+1\n")
    host = server.url.removeprefix("http://")
    target = (HTTP if name == "http" else PROVIDER).format(host=host, name=name)
    cases = "".join(f'[[cases]]\nid = "{fate}"\nvars.fate = "{fate}"\n' for fate in FATES)
    project.write("a.digline.toml", "suite.concurrency = 1\n" + SUITE.format(target=target) + cases)
    server.reply(echo)
    reports = ("--junitxml=junit.xml", "--digline-html=a.html", "--digline-markdown=a.md")
    result = project.pytest("-rA", "-vv", "--showlocals", "--log-level=DEBUG", *reports)
    result.assert_outcomes(failed=1, errors=5, skipped=1)
    assert "zq-team/key+1" in str(server.requests[0].headers)
    files = [p for p in project.path.rglob("*") if p.is_file() and p.suffix != ".toml"]
    assert any(".digline" in path.parts for path in files)
    for text in [
        result.stdout.str(),
        result.stderr.str(),
        *(p.read_text("latin-1") for p in files),
    ]:
        assert "zq-" not in text
        assert base64.b64encode(b"me:zq-password").decode() not in text
    assert "[secret]" in result.stdout.str()


LEAKY = """
[[cases]]
id = "acme-2024-eu"
[target]
type = "http"
url = "${APP_URL}"
output_path = "answer"
headers = { Authorization = "Bearer ${KEY}", X-Tenant = "${TENANT}", X-Site = "${SITE}" }
[[assertions]]
type = "contains"
needle = "anything else, northwind of acme-2024-eu?"
[[assertions]]
type = "not_contains"
needle = "[secret]"
"""


def test_masking_changes_no_score_and_a_leak_is_still_caught(project, server, monkeypatch):
    monkeypatch.setattr(secrets, "_leaked", set())
    for name, value in {"KEY": "anything", "TENANT": "northwind", "SITE": "acme-2024-eu"}.items():
        monkeypatch.setenv(name, value)
    project.write("a.digline.toml", LEAKY)
    server.reply({"answer": "Is there anything else, northwind of acme-2024-eu?"})
    assert "Is there anything else, northwind of [secret]?" in project.pytest().stdout.str()
    verdicts = project.suite_store().run("latest").cases["acme-2024-eu"].verdicts
    assert [verdict.status for verdict in verdicts] == ["pass", "fail"]


def test_a_key_that_an_answer_leaks_is_not_sent_to_a_judge(server):
    server.reply({"answer": "It is zq-leaked-key"}, lambda r: completion(r, '{"score": 1}'))
    answer = Http(server.url, output_path="answer", headers={"Api-Key": "zq-leaked-key"})(Case("a"))
    assert LlmRubric("Polite.", "openai/m", threshold=1)(answer)
    assert "It is [secret]" in str(server.requests[1].body)
