"""The built-in checks and aggregates, and the base class for your own."""

from digline.checks.aggregates import F1, Accuracy, Mean, PassRate, Precision, Recall
from digline.checks.base import Check
from digline.checks.structure import IsJson, JsonSchema
from digline.checks.text import Affix, Contains, Equals, Length, Levenshtein, NotContains, Regex

__all__ = [
    "F1",
    "Accuracy",
    "Affix",
    "Check",
    "Contains",
    "Equals",
    "IsJson",
    "JsonSchema",
    "Length",
    "Levenshtein",
    "Mean",
    "NotContains",
    "PassRate",
    "Precision",
    "Recall",
    "Regex",
]
