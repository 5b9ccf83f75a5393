"""Which of a sample's model calls a page shows."""

import json
from types import SimpleNamespace

from digline.core.records.documents import Grade, Sample
from digline.core.records.model_calls import ModelCall
from digline.report.html.case.model_calls import table


def asking(text):
    body = {"model": "m", "messages": [{"role": "user", "content": text}]}
    return (ModelCall("chat", model="m", request=json.dumps(body)),)


def shown(before, after, *, whole=False):
    """Each sample is what the target asked, and what its judge was asked."""
    samples = [
        Sample(
            "a",
            0,
            grades=(Grade("tone", "pass", model_calls=asking(judged)),),
            model_calls=asking(asked),
        )
        for asked, judged in (before, after)
    ]
    found = table(SimpleNamespace(with_requests=lambda: samples, room=3000), whole=whole)
    return [row.after.title for row in found.rows], found.left_out


def test_a_list_leaves_out_a_judges_calls_where_the_targets_changed():
    assert shown(("Hi", "Good"), ("Ho", "Bad")) == (["m"], 1)
    assert shown(("Hi", "Good"), ("Ho", "Bad"), whole=True) == (["m", "m, for tone"], 0)


def test_a_list_has_a_judges_calls_where_they_alone_changed():
    assert shown(("Hi", "Good"), ("Hi", "Bad")) == (["m", "m, for tone"], 0)
