"""Skips tests whose third-party program or library is not installed."""

import os

import pytest


def require_installed(is_there, advice):
    """Skip the test with the message `advice` unless `is_there` is true.

    If the variable HITSCAN_REQUIRE_READERS is set, the test fails instead.
    """
    if not is_there:
        (pytest.fail if os.environ.get("HITSCAN_REQUIRE_READERS") else pytest.skip)(advice)
