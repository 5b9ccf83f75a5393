"""Failures, without the text that digline did not write."""

from __future__ import annotations

from typing import Any

from digline.core.refusal import Failure

WITHHELD = "a message was withheld because it may quote case data"


def present(**fields: Any) -> dict[str, Any]:
    """The fields that have a value: what is withheld or unknown is absent, not empty."""
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


def failure_facts(failure: Failure) -> dict[str, Any]:
    return present(
        sentence=failure.sentence,
        kind=failure.kind,
        exit_code=failure.exit_code,
        locations=list(failure.locations),
        message=failure.public,
        withheld=WITHHELD if failure.message != failure.public else None,
        reproduce=failure.reproduce,
        unexpected=failure.unexpected or None,
    )
