"""Puts a trial of the checks on marked answers in the place of a suite's cases."""

from __future__ import annotations

import pytest

from digline.core.basics.refusal import RefusedError, UsageError
from digline.queries.mark_store import MarkStore
from digline.runs.trial import Trial
from pytest_digline.collect.item import Variant


def trial_item(variant: Variant, check: str | None) -> pytest.Item:
    """A test beside the suite, so that the fixtures which it gets unasked are set up."""

    def try_the_checks() -> None:
        trial = Trial(variant.suite, MarkStore(variant.suite_store), check)
        if check and trial.missing_checks:
            raise UsageError(f"suite {variant.name} no longer has the check {check}")
        if stopped := trial.run():
            raise RefusedError("the trial was stopped", private=stopped.headline)

    parent = variant.items[0].parent
    assert parent is not None
    return pytest.Function.from_parent(parent, name="digline-trial", callobj=try_the_checks)
