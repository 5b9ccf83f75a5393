"""A slot that names a var is filled or refused, and never sent as it stands."""

import pytest

from digline import Case, RefusedError
from digline.core.records.templates import Template
from digline.targets import Http

CASE = Case("a", vars={"q": "Why?", "user": {"name": "Ada"}, "Best Answer": 3}, expected="So.")


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("{q} {{q}} {{ q }} {{ Best Answer }}", "Why? Why? Why? 3"),
        ("{{ case.id }} {{case.vars.q}} {{ vars.q }} {{ case.expected }}", "a Why? Why? So."),
        (r"\{q\} \{name\} \{\{ q \}\}", "{q} {name} {{ q }}"),
        ('{"a":{"b":{q}}} {q: string} { q }', '{"a":{"b":Why?}} {q: string} { q }'),
        (r"C:\{q}", r"C:\Why?"),
    ],
)
def test_a_slot_is_filled(written, sent):
    assert Template(written, "prompt", None).fill(CASE) == sent


@pytest.mark.parametrize(
    "written", ["{{ typo }}", "{typo}", "{{ q | upper }}", "{user.name}", "{q!r}", "{{ case.no }}"]
)
def test_a_slot_that_cannot_be_filled_is_refused(written):
    with pytest.raises(RefusedError, match="prompt"):
        Template(written, "prompt", None).fill(CASE)


@pytest.mark.parametrize("cases", [(CASE, Case("b")), (Case("b"), CASE)])
def test_a_var_that_only_some_cases_have_is_refused_where_other_names_are_text(cases):
    template = Template("{q}", "rubric", None, strict="none")
    template.fill(cases[0])
    with pytest.raises(RefusedError, match="case b lacks"):
        template.fill(cases[1])


def test_a_body_is_filled_and_keeps_its_order(server):
    server.reply({"answer": "Hi"})
    body = {"z": "Ask: {{ q }}", "query": "{orders {total}}", "a": {"y": "{q}", "b": 1}}
    Http(server.url, output_path="answer", body=body)(CASE)
    Http(server.url, output_path="answer")(CASE)
    first, second = (request.body for request in server.requests)
    assert str(first) == str({**body, "z": "Ask: Why?", "a": {"y": "Why?", "b": 1}})
    assert list(second) == list(CASE.vars)
    with pytest.raises(RefusedError, match="body names a var that case a lacks"):
        Http(server.url, output_path="answer", body=["{{ typo }}"]).require_fields(CASE)
