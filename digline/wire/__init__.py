"""The one rendering for programs. It is built from an allow-list, and never holds payload."""

from digline.wire.failures import failure_facts
from digline.wire.results import comparison_facts, run_facts

__all__ = ["comparison_facts", "failure_facts", "run_facts"]
