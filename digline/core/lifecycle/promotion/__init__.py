"""What a promotion refuses, keeps and replaces."""
