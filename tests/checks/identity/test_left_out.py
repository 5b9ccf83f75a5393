"""The values that a function check leaves out, and `depends_on`, which states what counts."""

import functools

import pytest

import digline
from digline.checks import JsonSchema, Repeated

CITES = """
def cites(url):
    def is_cited(output):
        return url in output
    return {}
"""


def cites(url, word="See", settings=None):
    def is_cited(output):
        return url in output and word in output and settings is None

    return is_cited


def test_a_promotion_says_what_is_left_out_and_stating_it_catches_a_loosened_check(project):
    project.suite(marks=CITES.format("is_cited"), checks="[cites('Northwind')]")
    project.promote().stdout.fnmatch_lines(["*check is_cited leaves out url, *depends_on=*"])
    project.pytest().stdout.no_fnmatch_line("*leaves out*")
    stated = CITES.format("digline.check(is_cited, depends_on={'url': url})")
    project.suite(marks=stated, checks="[cites('Northwind')]")
    project.promote().stdout.no_fnmatch_line("*leaves out*")
    assert project.pytest("--digline-ci").ret == 0
    project.suite(marks=stated, checks="[cites('e')]")
    assert project.pytest("--digline-ci").ret == 1


def test_what_is_left_out_is_named_without_a_key_that_may_be_data():
    check = Repeated(cites("a", settings={"ada_url": "b", "ada": object()}), samples=3)
    assert set(check.built_from.left_out) == {"url", "url in settings", "an object in settings"}
    assert JsonSchema({"properties": {"url": {}}}).built_from.left_out == ()


@pytest.mark.parametrize("wrap", [lambda check: check, functools.partial(Repeated, samples=3)])
def test_only_the_stated_values_count(wrap):
    def digest(word, **stated):
        return wrap(digline.check(cites("a", word), depends_on=stated)).rule().digest

    assert digest("See", to={"url": "a"}) == digest("Read", to={"url": "a"})
    assert digest("See", to={"url": "a"}) != digest("See", to={"url": "b"})


@pytest.mark.parametrize("stated", [["url"], {"client": object()}])
def test_stated_values_must_be_plain_and_named(stated):
    with pytest.raises(digline.UsageError, match="the depends_on of is_cited"):
        digline.check(cites("a"), depends_on=stated)
