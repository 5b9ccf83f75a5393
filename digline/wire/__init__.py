"""The one rendering for programs. It is built from an allow-list, and never holds payload."""

from digline.wire.facts import Facts, Page, plain
from digline.wire.failures import refused

__all__ = ["Facts", "Page", "plain", "refused"]
