"""What `scripts/build.py --repository` does with an index that is already there."""

import json

import pytest

from support import repository


def entry(version, *pythons, name="hitscan"):
    return {"id": name, "version": version, "platforms": ["a"], "python_versions": [*pythons]}


def test_only_the_entries_that_are_built_again_are_replaced(tmp_path):
    kept = [entry("1", "3.14"), entry("1", "3.11", "3.13", name="other"), {"id": "theme"}]
    before = {"blocklist": [{"id": "bad"}], "data": [entry("1", "3.11", "3.13"), *kept]}
    (tmp_path / "index.json").write_text(json.dumps(before))
    new = entry("2", "3.11", "3.13")
    path = repository.write_index(tmp_path, repository.read_index(tmp_path), [new])
    assert json.loads(path.read_text()) == before | {"data": [kept[1], new, kept[0], kept[2]]}
    assert [*tmp_path.iterdir()] == [path]


@pytest.mark.parametrize("content", [b"", b"\xff", b"[]", b"{}", b'{"data": 1}', b'{"data": [1]}'])
def test_a_file_that_is_no_index_is_refused(tmp_path, content):
    (tmp_path / "index.json").write_bytes(content)
    with pytest.raises(SystemExit, match="is not the index of an extension repository"):
        repository.read_index(tmp_path)
