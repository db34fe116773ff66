"""The client in v2."""
