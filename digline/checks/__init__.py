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
    from digline.checks.builtin.budgets import CostBudget as CostBudget
    from digline.checks.builtin.budgets import LatencyBudget as LatencyBudget
    from digline.checks.builtin.number import Number as Number
    from digline.checks.builtin.pii import PiiAbsent as PiiAbsent
    from digline.checks.builtin.retrieval import RecallAtK as RecallAtK
    from digline.checks.builtin.structure import IsJson as IsJson
    from digline.checks.builtin.structure import JsonSchema as JsonSchema
    from digline.checks.builtin.text import Affix as Affix
    from digline.checks.builtin.text import Contains as Contains
    from digline.checks.builtin.text import Equals as Equals
    from digline.checks.builtin.text import Length as Length
    from digline.checks.builtin.text import Levenshtein as Levenshtein
    from digline.checks.builtin.text import NotContains as NotContains
    from digline.checks.builtin.text import Regex as Regex
    from digline.checks.builtin.tools import MaxSteps as MaxSteps
    from digline.checks.builtin.tools import ToolCalledWith as ToolCalledWith
    from digline.checks.builtin.tools import ToolNotCalled as ToolNotCalled
    from digline.checks.builtin.tools import ToolsCalled as ToolsCalled
    from digline.checks.judged.no_worse import NoWorse as NoWorse
    from digline.checks.judged.rubric import Faithfulness as Faithfulness
    from digline.checks.judged.rubric import LlmRubric as LlmRubric
    from digline.checks.judged.similarity import Similarity as Similarity
    from digline.checks.repeated import Repeated as Repeated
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
            "digline.checks.builtin.budgets": ["CostBudget", "LatencyBudget"],
            "digline.checks.judged.no_worse": ["NoWorse"],
            "digline.checks.judged.rubric": ["Faithfulness", "LlmRubric"],
            "digline.checks.builtin.number": ["Number"],
            "digline.checks.builtin.pii": ["PiiAbsent"],
            "digline.checks.repeated": ["Repeated"],
            "digline.checks.builtin.retrieval": ["RecallAtK"],
            "digline.checks.judged.similarity": ["Similarity"],
            "digline.checks.builtin.structure": ["IsJson", "JsonSchema"],
            "digline.checks.builtin.text": [
                "Affix",
                "Contains",
                "Equals",
                "Length",
                "Levenshtein",
                "NotContains",
                "Regex",
            ],
            "digline.checks.builtin.tools": [
                "MaxSteps",
                "ToolCalledWith",
                "ToolNotCalled",
                "ToolsCalled",
            ],
        },
    )
