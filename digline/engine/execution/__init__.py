"""What it takes to make a call under a time-out, on a thread or an event loop."""
