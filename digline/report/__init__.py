"""The renderings for people."""
