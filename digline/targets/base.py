"""What the ready-made targets share."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from types import FrameType

from digline.core.records.case import Case
from digline.core.records.response import Response
from digline.core.records.templates import CONVERSATION_FIELDS


class Target:
    """Answers a case. Call it inside a suite's function, or hand it to `digline.suite` as one."""

    def __call__(self, case: Case) -> Response:
        raise NotImplementedError

    def preflight(self) -> None:
        """Refuse, at no cost, when no call could succeed."""

    def require_environment(self) -> None:
        """Refuse when a `${NAME}` in the settings is not set."""

    def require_fields(self, case: Case) -> None:
        """Refuse a case that lacks something that the target would send."""

    def idle_settings(self, cases: Sequence[Case]) -> list[str]:
        """A warning for each setting that none of these cases would use."""
        return []

    @property
    def files(self) -> tuple[Path, ...]:
        """The files that become the suite's artifacts."""
        return ()

    @property
    def priced(self) -> bool:
        """Whether its answers say what they cost."""
        return False


def conversation_of(case: Case) -> dict[str, object]:
    """What an application is told of a conversation, and nothing for any other case."""
    if not case.messages:
        return {}
    return {name: getattr(case, name) for name in CONVERSATION_FIELDS}


def callers_folder() -> Path:
    """The folder of the user's file that is calling into digline."""
    frame: FrameType | None = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] == "digline":
        frame = frame.f_back
    return Path(frame.f_globals.get("__file__", "-") if frame else "-").absolute().parent
