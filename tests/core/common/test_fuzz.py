"""The short form of scripts/fuzz.py, for the parsers that need no Blender."""

import pytest

from reference.parsers import INI, PARSERS, cases, is_accepted, samples_of


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_is_read_or_refused(name, tmp_path):
    parser = PARSERS[name]
    assert all(is_accepted(parser, each, tmp_path) for each in samples_of(parser))
    for data in cases(parser, 60):
        is_accepted(parser, data, tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("settings", "jobs = 0x" + "f" * 5000),
        ("DefaultEngine.ini", INI.replace("bTraceType", "," * 256 + "bTraceType")),
        ("command line", "trace a.glb --json " + "9" * 5000),
    ],
    ids=["a vast number", "a run of commas", "a long word"],
)
def test_what_the_long_form_found_is_refused(name, text, tmp_path):
    assert not is_accepted(PARSERS[name], text.encode(), tmp_path)
