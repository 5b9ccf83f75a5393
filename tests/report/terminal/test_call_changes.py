import pytest

from digline.core.records.model_calls import RequestDifference
from digline.report.terminal.call_changes import difference_lines


@pytest.mark.parametrize(
    ("difference", "lines"),
    [
        (RequestDifference("prompt", "Sign.\n", "", "Be brief.\n"), ["  - Sign."]),
        (
            RequestDifference("prompt", "a", "b", "One.\nSay ", ".\nThree."),
            ["  - Say a.", "  + Say b."],
        ),
        (RequestDifference("prompt", "", "Two.\nThree.\n", "One.\n"), ["  + Two.", "  + Three."]),
        (RequestDifference("prompt", "", "\n", "One."), ["  - One.", "  + One.\\n"]),
        (
            RequestDifference("prompt", " ", "\n", "One.", "Two."),
            ["  - One. Two.", "  + One.\\nTwo."],
        ),
    ],
)
def test_a_difference_shows_the_lines_that_changed(difference, lines):
    assert list(difference_lines(difference)) == lines
