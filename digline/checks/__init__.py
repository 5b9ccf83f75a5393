"""The built-in checks and aggregates, and the base class for your own."""

from digline.checks.aggregates import F1, Accuracy, Mean, PassRate, Precision, Recall
from digline.checks.base import Check
from digline.checks.budgets import CostBudget, LatencyBudget
from digline.checks.judged import Faithfulness, LlmRubric
from digline.checks.number import Number
from digline.checks.pii import PiiAbsent
from digline.checks.repeated import Repeated
from digline.checks.retrieval import RecallAtK
from digline.checks.similarity import Similarity
from digline.checks.structure import IsJson, JsonSchema
from digline.checks.text import Affix, Contains, Equals, Length, Levenshtein, NotContains, Regex
from digline.checks.tools import MaxSteps, ToolCalledWith, ToolNotCalled, ToolsCalled

__all__ = [
    "F1",
    "Accuracy",
    "Affix",
    "Check",
    "Contains",
    "CostBudget",
    "Equals",
    "Faithfulness",
    "IsJson",
    "JsonSchema",
    "LatencyBudget",
    "Length",
    "Levenshtein",
    "LlmRubric",
    "MaxSteps",
    "Mean",
    "NotContains",
    "Number",
    "PassRate",
    "PiiAbsent",
    "Precision",
    "Recall",
    "RecallAtK",
    "Regex",
    "Repeated",
    "Similarity",
    "ToolCalledWith",
    "ToolNotCalled",
    "ToolsCalled",
]
