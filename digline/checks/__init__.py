"""The built-in checks and aggregates, and the base class for your own."""

from typing import TYPE_CHECKING

from digline.system.exports import lazy_exports

if TYPE_CHECKING:
    from digline.checks.aggregates import F1 as F1
    from digline.checks.aggregates import Accuracy as Accuracy
    from digline.checks.aggregates import Mean as Mean
    from digline.checks.aggregates import PassRate as PassRate
    from digline.checks.aggregates import Precision as Precision
    from digline.checks.aggregates import Recall as Recall
    from digline.checks.base import Check as Check
    from digline.checks.budgets import CostBudget as CostBudget
    from digline.checks.budgets import LatencyBudget as LatencyBudget
    from digline.checks.judged import Faithfulness as Faithfulness
    from digline.checks.judged import LlmRubric as LlmRubric
    from digline.checks.number import Number as Number
    from digline.checks.pii import PiiAbsent as PiiAbsent
    from digline.checks.repeated import Repeated as Repeated
    from digline.checks.retrieval import RecallAtK as RecallAtK
    from digline.checks.similarity import Similarity as Similarity
    from digline.checks.structure import IsJson as IsJson
    from digline.checks.structure import JsonSchema as JsonSchema
    from digline.checks.text import Affix as Affix
    from digline.checks.text import Contains as Contains
    from digline.checks.text import Equals as Equals
    from digline.checks.text import Length as Length
    from digline.checks.text import Levenshtein as Levenshtein
    from digline.checks.text import NotContains as NotContains
    from digline.checks.text import Regex as Regex
    from digline.checks.tools import MaxSteps as MaxSteps
    from digline.checks.tools import ToolCalledWith as ToolCalledWith
    from digline.checks.tools import ToolNotCalled as ToolNotCalled
    from digline.checks.tools import ToolsCalled as ToolsCalled
else:
    __all__, __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "digline.checks.aggregates": [
                "F1",
                "Accuracy",
                "Mean",
                "PassRate",
                "Precision",
                "Recall",
            ],
            "digline.checks.base": ["Check"],
            "digline.checks.budgets": ["CostBudget", "LatencyBudget"],
            "digline.checks.judged": ["Faithfulness", "LlmRubric"],
            "digline.checks.number": ["Number"],
            "digline.checks.pii": ["PiiAbsent"],
            "digline.checks.repeated": ["Repeated"],
            "digline.checks.retrieval": ["RecallAtK"],
            "digline.checks.similarity": ["Similarity"],
            "digline.checks.structure": ["IsJson", "JsonSchema"],
            "digline.checks.text": [
                "Affix",
                "Contains",
                "Equals",
                "Length",
                "Levenshtein",
                "NotContains",
                "Regex",
            ],
            "digline.checks.tools": ["MaxSteps", "ToolCalledWith", "ToolNotCalled", "ToolsCalled"],
        },
    )
