"""Encoded files never reach a judge as text."""

import base64
import random

import pytest

from digline import Response
from digline.checks import LlmRubric
from digline.checks.judged.media import without_media

PNG = b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(30_000)
BARE = base64.b64encode(PNG).decode()
URL = f"data:image/png;base64,{BARE}"


@pytest.mark.parametrize(
    "photo",
    [URL, f"![a]({URL})", {"type": "base64", "data": BARE}, base64.encodebytes(PNG).decode()],
    ids=["url", "markdown", "bare", "wrapped"],
)
def test_an_image_is_left_out_wherever_it_stands(photo):
    prompts = []
    check = LlmRubric("It shows {photo}.", lambda p: prompts.append(p) or 1, threshold=1)
    for answer in ("A kettle", Response("A kettle", input=[{"role": "user", "content": [photo]}])):
        assert check(answer, vars={"question": "What is it?", "photo": photo}).status == "pass"
    assert all(len(prompt) < 1500 and "not shown]" in prompt for prompt in prompts)
    assert "What is it?" in prompts[0]


def test_other_text_stays():
    text = f"A hash {'ab12' * 32}, and a URL such as data:image/png;base64,AAAA"
    assert without_media(text) == text
    assert without_media(f"Before {URL}\nAfter") == "Before [image/png, not shown]\nAfter"
