"""The agent in v2."""
