"""A regression gate for LLM applications. Each name loads when first used. PYTEST_DONT_REWRITE"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from digline.checks.function import check as check
    from digline.core.case import Calibration as Calibration
    from digline.core.case import Case as Case
    from digline.core.case import Turn as Turn
    from digline.core.documents import Disclosure as Disclosure
    from digline.core.refusal import RefusedError as RefusedError
    from digline.core.refusal import UsageError as UsageError
    from digline.core.response import Response as Response
    from digline.core.response import Score as Score
    from digline.core.response import ToolCall as ToolCall
    from digline.core.response import Usage as Usage
    from digline.store.exporting import project as project
    from digline.store.exporting import project_served as project_served
    from digline.suites.case_files import read_cases as read_cases
    from digline.suites.declare import suite as suite

_HOMES = {
    "Calibration": "core.case",
    "Case": "core.case",
    "Disclosure": "core.documents",
    "RefusedError": "core.refusal",
    "Response": "core.response",
    "Score": "core.response",
    "ToolCall": "core.response",
    "Turn": "core.case",
    "Usage": "core.response",
    "UsageError": "core.refusal",
    "check": "checks.function",
    "project": "store.exporting",
    "project_served": "store.exporting",
    "read_cases": "suites.case_files",
    "suite": "suites.declare",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'digline' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"digline.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
