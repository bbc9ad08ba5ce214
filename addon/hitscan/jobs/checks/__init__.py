"""Checking a level, and acting on what is found. Each takes its settings from the scene."""

from . import expectations, findings, reports, running

__all__ = ["expectations", "findings", "reports", "running"]
