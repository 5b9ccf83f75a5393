"""What every outgoing call shares: the client, the deadline, retries and secrets."""
