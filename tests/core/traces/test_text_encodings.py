"""A text file reads the same in every supported encoding, or is refused with the cause."""

import codecs

import pytest

from hitscan.errors import InputError
from hitscan.formats import obj
from hitscan.formats.text import WIDE_ENCODINGS, read_text

ROW = "a,0,1.5,2,3,4,5\n"
LONG = ROW * 20_000
"""More than the 200,000 bytes that chardet examines by default."""

UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", *WIDE_ENCODINGS)
MODEL = "v 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl Tür\nf 1 2 3\n"


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "a.txt").write_bytes(data)
        return read_text(tmp_path / "a.txt")

    return read


@pytest.mark.parametrize("encoding", [*UNICODE_ENCODINGS, "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["", "jobs = 4", "0 0 1 5 0 1 Café", "MZ level\n" + ROW, LONG + "Tür" + ROW],
    ids=["empty", "short", "accent last", "like a signature", "late accent"],
)
def test_western_text_in_every_encoding(read, text, encoding):
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", UNICODE_ENCODINGS)
@pytest.mark.parametrize(
    "text",
    ["0 0 \u22121 5 0 1", LONG + "\u2212" + ROW, "壁の扉\n" + ROW, "# coding: cp1252\nTür"],
    ids=["minus", "late minus", "Japanese", "false declaration"],
)
def test_other_text_in_every_unicode_encoding(read, text, encoding):
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", [*UNICODE_ENCODINGS, "cp1252"])
@pytest.mark.parametrize("padding", ["\x1a", "\0" * 200], ids=["DOS", "NUL"])
def test_padding_does_not_make_a_short_file_binary(read, encoding, padding):
    assert read((ROW + padding).encode(encoding)) == ROW


def test_windows_1252_after_a_utf_8_mark(read):
    assert read(codecs.BOM_UTF8 + f"Tür{ROW}".encode("cp1252")) == f"Tür{ROW}"


def test_a_comment_in_another_code_page_does_not_spoil_the_rest(read):
    assert read(f"# 壁、扉\n{ROW}".encode("cp932")).endswith(f"\n{ROW}")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(range(256)), "is binary, or damaged;"),
        (ROW.encode("utf-16")[:-1], "damaged near byte 32"),
        (f"Tür{ROW}é".encode()[:-1], "damaged near byte 20"),
        (f"{ROW * 9}\x01{ROW}".encode(), "line 10: .* is binary"),
    ],
    ids=["binary", "cut UTF-16", "cut UTF-8", "control character"],
)
def test_refusals(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


@pytest.mark.parametrize("encoding", UNICODE_ENCODINGS)
def test_an_obj_file_in_unicode_becomes_utf_8(encoding):
    assert obj.normalize(MODEL.encode(encoding)) == MODEL.encode()


def test_an_obj_file_in_a_code_page_keeps_the_bytes_that_its_material_library_has():
    assert obj.normalize(MODEL.encode("cp1252")) == MODEL.encode("cp1252")
