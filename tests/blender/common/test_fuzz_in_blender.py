"""The short form of scripts/fuzz.py, for the parsers that need Blender."""

import pytest

from reference.parsers import BLENDER_PARSERS, cases, is_accepted, samples_of


@pytest.mark.parametrize("name", BLENDER_PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    parser = BLENDER_PARSERS[name]
    assert all(is_accepted(parser, each, tmp_path) for each in samples_of(parser))
    for data in cases(parser, 200):
        is_accepted(parser, data, tmp_path)
