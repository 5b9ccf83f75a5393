"""Writes the files of `--digline-markdown` and `--digline-html`, however the session ended."""

from __future__ import annotations

from pathlib import Path

import pytest
from msgspec.structs import replace

from digline.core.basics.refusal import Failure, RefusedError, describe, is_ours
from digline.core.gate.suite import REFUSED
from digline.core.lifecycle.results import SessionFailure, SessionResult


def write(here: Path, summary: str | None, report: str | None, result: SessionResult) -> None:
    if summary:
        from digline.report import markdown

        markdown.save(here / summary, result)
    if report:
        from digline.report.html import document

        document.save(here / report, document.session_report(result))


def add_refusal(result: SessionResult, ending: BaseException) -> SessionResult:
    """`result` for a session that ended in an exception. Only digline's own words are kept."""
    cause = ending.__cause__
    if isinstance(ending, pytest.UsageError) and isinstance(cause, RefusedError) and is_ours(cause):
        failure = describe(cause)
    else:
        failure = Failure("pytest could not start: see its output", type(cause or ending).__name__)
    return replace(result, failures=(SessionFailure(failure, REFUSED),))
