"""A regression gate for LLM applications. Each name loads when first used. PYTEST_DONT_REWRITE"""

from typing import TYPE_CHECKING

from digline.system.exports import lazy_exports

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
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "digline.checks.function": ["check"],
            "digline.core.case": ["Calibration", "Case", "Turn"],
            "digline.core.documents": ["Disclosure"],
            "digline.core.refusal": ["RefusedError", "UsageError"],
            "digline.core.response": ["Response", "Score", "ToolCall", "Usage"],
            "digline.store.exporting": ["project", "project_served"],
            "digline.suites.case_files": ["read_cases"],
            "digline.suites.declare": ["suite"],
        },
    )
