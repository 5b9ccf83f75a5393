"""What replayed calls mean for a verdict, and what a summary says of them."""
