"""What the operator reads in a terminal."""
