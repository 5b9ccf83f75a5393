"""A case's approved answer as plain text, for whoever reviews a promotion. digline reads none."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from digline.core.records.conversation import transcript_lines
from digline.core.records.documents import CaseInput, Sample
from digline.core.records.response import Response
from digline.core.records.samples.sample_choice import approved_to_show, sample_to_show
from digline.core.records.tool_steps import step_text

_FOOTER = "[scores from run "
_LONGEST_INPUT = 2000


def write_answer(case_id: str, samples: Sequence[Sample], entry_run: str) -> bytes:
    """The input and the best answer. The worst is there too when a check fails on it."""
    planned = [sample for sample in samples if sample.index >= 0]
    given = next((sample.given for sample in planned if sample.given), None)
    best, worst = approved_to_show(planned), sample_to_show(planned, ())
    parts = [f"[case {case_id}]", *_input(given)]
    if best:
        parts += _answer("answer", best.response)
    if worst and worst is not best and (failed := [g.check for g in worst.grades if not g]):
        parts += _answer(f"lowest answer, which fails {', '.join(failed)}", worst.response)
    for sample in samples:
        if sample.index < 0:
            parts += _answer("reference", sample.response)
    return "\n".join([*parts, "", f"{_FOOTER}{entry_run}]", ""]).encode("utf-8", "replace")


def is_for_entry(text: bytes, entry_run: str) -> bool:
    """Whether a file was written for this entry alone. A merge may have joined two."""
    footers = [line for line in text.splitlines() if line.startswith(_FOOTER.encode())]
    return footers == [f"{_FOOTER}{entry_run}]".encode()]


def _input(given: CaseInput | None) -> Iterator[str]:
    if given is None:
        return
    named = [*given.vars.items(), *((f"turn {n}", turn) for n, turn in enumerate(given.turns, 1))]
    for name, value in [*named, ("goal", given.goal), ("expected", given.expected)]:
        if value is not None:
            text = _text(value)
            if (rest := len(text) - _LONGEST_INPUT) > 0:
                text = f"{text[:_LONGEST_INPUT]}... ({rest:,} more characters are in the case)"
            yield f"{name}: {text}"


def _answer(title: str, response: Response | None) -> Iterator[str]:
    if response is not None:
        yield f"\n[{title}]"
        yield from (f"tool call: {step_text(call)}" for call in response.tool_calls or ())
        yield _text(response.output)


def _text(value: object) -> str:
    if lines := transcript_lines(value):
        value = "\n".join(lines)
    if isinstance(value, str):
        # Git takes a file with a NUL for binary, and shows no diff of it.
        return value.replace("\0", "\\0").replace(f"\n{_FOOTER}", f"\n {_FOOTER}")
    return json.dumps(value, ensure_ascii=False, indent=2, default=repr)
