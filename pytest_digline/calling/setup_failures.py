"""What pytest's own reports say of a case that was never called: a failed set-up, or a skip."""

from __future__ import annotations

import pytest

from digline.core.basics.frames import foreign, frames_of
from digline.core.basics.refusal import Failure, describe
from pytest_digline.collect.item import CaseItem


def setup_failure(item: CaseItem, exc: BaseException, said: str) -> Failure:
    """Why a case has no answer. What pytest `said` of it, once known, may add to that."""
    if said and not foreign(frames_of(exc)):
        return _refused_by_pytest(item, exc, said)
    return describe(exc, "a fixture failed")


def _refused_by_pytest(item: CaseItem, exc: BaseException, said: str) -> Failure:
    """A set-up that pytest itself gave up, as for a wrong mark. No line of the project raised."""
    sentence = "pytest could not set up the case"
    if isinstance(exc, pytest.FixtureLookupError) and exc.argname in item.fixturenames:
        sentence += f": there is no fixture {exc.argname}"  # which a signature spells out
    file, line, _ = item.reportinfo()
    place = f"{file}:{(line or 0) + 1}"
    return Failure(sentence, type(exc).__name__, locations=(place,), traceback=said)


def skip_of(report: pytest.TestReport | pytest.CollectReport, sentence: str) -> Failure:
    """A skip's place, and its reason, which is the user's text."""
    if not isinstance(report.longrepr, tuple):
        return Failure(sentence, "Skipped")
    file, line, reason = report.longrepr
    return Failure(sentence, "Skipped", locations=(f"{file}:{line}",), message=reason)
