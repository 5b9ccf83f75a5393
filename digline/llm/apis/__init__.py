"""The vendors' APIs: how their requests and replies are read."""
