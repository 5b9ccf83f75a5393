"""The cases that a mark is sure to skip, which is known before any call."""

from __future__ import annotations

from collections.abc import Iterable

import pytest

from pytest_digline.collect.item import CaseItem, Variant


def skipped_by_marks(items: Iterable[pytest.Item], variant: Variant) -> set[str]:
    cases = (item for item in items if isinstance(item, CaseItem) and item.variant is variant)
    return {item.case_id for item in cases if any(map(_skips, item.iter_markers()))}


def _skips(mark: pytest.Mark) -> bool:
    """A condition that is written as text is left to pytest, which evaluates it at set-up."""
    if mark.name != "skipif":
        return mark.name == "skip"
    conditions = (mark.kwargs["condition"],) if "condition" in mark.kwargs else mark.args
    return not conditions or any(condition is True for condition in conditions)
