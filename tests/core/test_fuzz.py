"""The short form of scripts/fuzz.py, for the parsers that need no Blender."""

import pytest

from reference.parsers import PARSERS, cases, is_read, samples_of


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    parser = PARSERS[name]
    assert all(is_read(parser, each, tmp_path) for each in samples_of(parser))
    for data in cases(parser, 60):
        is_read(parser, data, tmp_path)
