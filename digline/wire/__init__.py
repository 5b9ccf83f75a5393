"""The one rendering for programs. It is built from an allow-list, and never holds payload."""

from digline.wire.facts import Facts, Page, plain
from digline.wire.failures import refusal_reply

__all__ = ["Facts", "Page", "plain", "refusal_reply"]
