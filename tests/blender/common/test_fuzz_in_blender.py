"""The short form of scripts/fuzz.py, for the parsers that need Blender."""

import pytest

from reference.parsers import IN_BLENDER, cases, is_read, samples_of


@pytest.mark.parametrize("name", IN_BLENDER)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    parser = IN_BLENDER[name]
    assert all(is_read(parser, each, tmp_path) for each in samples_of(parser))
    for data in cases(parser, 200):
        is_read(parser, data, tmp_path)
