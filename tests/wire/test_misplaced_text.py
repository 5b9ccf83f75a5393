"""Ordinary mistakes that put case data or a secret where a name belongs."""

import pytest

import digline
from digline import Case, UsageError
from digline.checks import Contains, Length
from digline.core.basics.refusal import describe
from digline.core.records.response import known_settings
from digline.suites.catalogue import Catalogue
from digline.suites.toml_suite import read_suite
from digline.targets import Http, Prompt
from digline.wire.failures import error


def suite(cases=None, **settings):
    return digline.suite(cases or [Case("a")], [Contains("x")], **settings)(lambda case: "x")


def toml(path, text):
    (path / "a.toml").write_text(f"{text}\n[[cases]]\nid = 'a'\n")
    return read_suite(path / "a.toml", path, Catalogue())


SLIPS = {
    "questions as cases": lambda _: suite(["Where is the refund of zq?"]),
    "a file's text as cases": lambda _: suite("id,q\n" + "a,zq see a/b.csv\n" * 99 + "b,c.csv"),
    "an address as cases": lambda _: suite(["zq@example.json"]),
    "a prompt as an artifact": lambda _: suite(artifacts=["You are zq. Read notes.txt"]),
    "a prompt as its file": lambda _: Prompt("openai/m", prompt_file="You are zq"),
    "the same in TOML": lambda at: toml(at, "suite.cases = ['refund for zq?']\ntarget = {}"),
    "a reason as an id": lambda _: suite(suspended={"zq is ill": "a"}),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_text_in_place_of_a_name_reaches_only_the_operator(tmp_path, slip):
    with pytest.raises(UsageError, match="zq") as refusal:
        SLIPS[slip](tmp_path)
    assert "zq" not in str(error(describe(refusal.value)))


def test_a_mistyped_path_is_named_to_an_agent_too():
    with pytest.raises(UsageError) as refusal:
        suite("dta/cases.csv")
    assert "dta/cases.csv" in error(describe(refusal.value)).sentence


def test_a_pasted_key_and_a_parameter_are_not_quoted():
    with pytest.raises(UsageError, match="not set") as refusal:
        Http("http://127.0.0.1/${sk_live_zq}", output_path="a").require_environment()
    assert "zq" not in str(refusal.value)
    with pytest.raises(UsageError, match="below its minimum") as refusal:
        Length(minimum=777, maximum=5)
    assert "777" not in str(refusal.value)


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://me:zq@gw.example:8443/v1?key=zq#zq", "gw.example:8443"),
        ("gw.example:8443", "gw.example:8443"),
        ("http://[::1]:80/v1", "[::1]:80"),
        ("https://gw.example/team@zq/v1", None),
        ("https://gw.example/v1?key=a@zq", None),
        ("https://me:12/zq@gw.example", None),
        ("https://me:zq", None),
    ],
)
def test_of_a_base_url_only_a_sure_host_and_port_are_recorded(url, kept):
    assert known_settings({"base_url": url}).get("base_url") == kept
