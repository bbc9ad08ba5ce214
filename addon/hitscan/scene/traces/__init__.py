"""The empties that stand for traces, and their settings."""
