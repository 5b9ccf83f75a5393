"""A regression gate for LLM applications. Each name loads when first used. PYTEST_DONT_REWRITE"""

from typing import TYPE_CHECKING

from digline.system.exports import lazy_exports

if TYPE_CHECKING:
    from digline.checks.function import check as check
    from digline.core.basics.refusal import RefusedError as RefusedError
    from digline.core.basics.refusal import UsageError as UsageError
    from digline.core.records.case import Calibration as Calibration
    from digline.core.records.case import Case as Case
    from digline.core.records.case import Turn as Turn
    from digline.core.records.documents import Disclosure as Disclosure
    from digline.core.records.response import Response as Response
    from digline.core.records.response import Score as Score
    from digline.core.records.response import ToolCall as ToolCall
    from digline.core.records.response import Usage as Usage
    from digline.queries.exporting import project as project
    from digline.queries.exporting import project_served as project_served
    from digline.suites.case_files.loading import read_cases as read_cases
    from digline.suites.declare import suite as suite
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "digline.checks.function": ["check"],
            "digline.core.records.case": ["Calibration", "Case", "Turn"],
            "digline.core.records.documents": ["Disclosure"],
            "digline.core.basics.refusal": ["RefusedError", "UsageError"],
            "digline.core.records.response": ["Response", "Score", "ToolCall", "Usage"],
            "digline.queries.exporting": ["project", "project_served"],
            "digline.suites.case_files.loading": ["read_cases"],
            "digline.suites.declare": ["suite"],
        },
    )
