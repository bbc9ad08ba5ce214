"""Other programs that tests may need."""

import os

import pytest


def need(is_there, advice):
    """Skip a test that needs what is missing; or fail it, where everything should be there."""
    if not is_there:
        (pytest.fail if os.environ.get("HITSCAN_REQUIRE_READERS") else pytest.skip)(advice)
