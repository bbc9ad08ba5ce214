"""The empties that represent traces, and their stored settings."""
