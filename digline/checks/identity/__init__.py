"""What makes two checks the same check."""
