"""Atomic writes: links, permissions, folders that deny writing, and other writers and readers."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from signal import SIGINT, raise_signal

import pytest

import hitscan
from hitscan.errors import InputError
from hitscan.formats.folder import OutputFolder, require_writable_file
from reference.permissions import assert_plain, share_with_group, umask
from reference.systems import IS_WINDOWS, needs_links, needs_modes, on_windows

pytestmark = pytest.mark.wine


def write(folder, name="a.txt", text="new", beside=()):
    with OutputFolder(folder).atomic_write(name) as draft:
        for each in (draft, *map(draft.parent.joinpath, beside)):
            each.parent.mkdir(exist_ok=True)
            each.write_text(text)


def listing(folder):
    paths = sorted(folder.rglob("*"))
    return {p.relative_to(folder).as_posix(): p.is_file() and p.read_text() for p in paths}


def test_a_folder_that_denies_writing_is_refused_and_not_tried_for_ever(tmp_path, monkeypatch):
    attempts = []

    def deny(*arguments, **_options):
        attempts.append(arguments)
        assert len(attempts) < 20
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch:
        for name in ("mkdir", "open"):
            patch.setattr(os, name, deny)
        for attempt in (lambda: require_writable_file(tmp_path / "new/a"), lambda: write(tmp_path)):
            with pytest.raises(InputError, match="cannot be written: Access is denied"):
                attempt()


def test_no_folder_is_made_for_its_owner_alone(tmp_path, monkeypatch):
    """On Windows, mode 700 gives a folder an ACL that its files keep when they are moved out."""
    modes, mkdir = set(), os.mkdir
    monkeypatch.setattr(os, "mkdir", lambda path, mode=0o777: modes.add(mode) or mkdir(path, mode))
    write(tmp_path / "new", beside=["textures/b.txt"])
    assert modes == {0o777}


@needs_modes
@pytest.mark.parametrize("mask", [0o002, 0o077])
@pytest.mark.parametrize("is_shared", [False, True])
def test_drafts_and_files_have_their_own_folders_permissions(tmp_path, mask, is_shared):
    if is_shared:
        for group, name in enumerate(("textures", "elsewhere", ""), 4001):
            (tmp_path / name).mkdir(exist_ok=True)
            share_with_group(tmp_path / name, group)
    (tmp_path / "linked.txt").symlink_to("elsewhere/c.txt")
    earlier = set(tmp_path.rglob("*"))
    with umask(mask):
        with OutputFolder(tmp_path).atomic_write("a.txt") as draft:
            draft.touch()
            assert_plain(set(tmp_path.rglob("*")) - earlier)
            draft.chmod(0o640)
            for name in ("textures/b.txt", "new/deeper/d.txt", "linked.txt"):
                (draft.parent / name).parent.mkdir(parents=True, exist_ok=True)
                (draft.parent / name).touch()
        written = set(tmp_path.rglob("*")) - earlier
        assert_plain(written)
    assert {each.name for each in written} >= {"a.txt", "b.txt", "c.txt", "d.txt"}


@needs_links
def test_the_targets_of_links_are_written(tmp_path):
    out, far = tmp_path / "out", tmp_path / "far"
    write(far, "first", "old")
    out.mkdir()
    links = {"a.txt": "between", "between": "../far/first", "b.txt": "../far/not yet"}
    for name, target in links.items():
        (out / name).symlink_to(target)
    write(out, beside=["b.txt", "c.txt"])
    assert listing(far) == {"first": "new", "not yet": "new"}
    assert {each.name: each.is_symlink() for each in out.iterdir()} == {
        "c.txt": False
    } | dict.fromkeys(links, True)


@needs_links
@pytest.mark.parametrize(
    ("target", "message"), [("a.txt", "in a circle"), (".", "is a folder"), ("in", "is the input")]
)
def test_a_link_to_what_must_not_be_replaced(tmp_path, target, message):
    (tmp_path / "in").write_text("kept")
    (tmp_path / "a.txt").symlink_to(target)
    folder = OutputFolder(tmp_path, tmp_path / "in")
    with pytest.raises(InputError, match=message), folder.atomic_write("a.txt") as draft:
        draft.touch()
    assert (tmp_path / "in").read_text() == "kept"


def test_a_device_or_a_pipe_is_never_replaced(tmp_path):
    if not IS_WINDOWS:
        os.mkfifo(tmp_path / "nul")
    with pytest.raises(InputError, match="is a device or a pipe"):
        write(tmp_path, "nul")


def test_of_many_writers_at_once_one_wins_and_nothing_is_left(tmp_path):
    def write_often(number):
        for _ in range(25):
            write(tmp_path, text=str(number) * 999)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_often, range(4)))
    assert listing(tmp_path) in [{"a.txt": str(number) * 999} for number in range(4)]


def test_the_draft_of_a_killed_writer_is_deleted_by_the_next(tmp_path):
    code = f"""if True:
        import os
        from hitscan.formats.drafts import blend_beside
        from hitscan.formats.folder import OutputFolder
        with OutputFolder({str(tmp_path)!r}).atomic_write("a.txt") as draft:
            draft.touch()
            blend_beside(draft).touch()
            os._exit(0)
    """
    subprocess.run([sys.executable, "-c", code], cwd=Path(hitscan.__file__).parents[1], check=True)
    assert [each.name[0] for each in tmp_path.iterdir()] == [".", "."]
    write(tmp_path)
    assert listing(tmp_path) == {"a.txt": "new"}


def test_ctrl_c_waits_until_files_that_belong_together_are_all_in_place(tmp_path, monkeypatch):
    replace = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (replace(*paths), raise_signal(SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, beside=["b.txt"])
    assert listing(tmp_path) == {"a.txt": "new", "b.txt": "new"}


@on_windows
def test_a_file_that_is_open_is_waited_for_and_then_refused_with_nothing_replaced(tmp_path):
    write(tmp_path, text="old", beside=["b.txt"])
    with (tmp_path / "a.txt").open() as reader:
        with pytest.raises(InputError, match="another program has it open"):
            write(tmp_path, beside=["b.txt"])
        assert listing(tmp_path) == {"a.txt": "old", "b.txt": "old"}
        threading.Thread(target=lambda: time.sleep(0.2) or reader.close()).start()
        write(tmp_path)
    assert listing(tmp_path) == {"a.txt": "new", "b.txt": "old"}


@on_windows
def test_a_drive_that_does_not_exist():
    letter = next(each for each in "QRSTUVW" if not Path(f"{each}:/").exists())
    with pytest.raises(InputError, match="there is no drive"):
        OutputFolder(Path(f"{letter}:/out"))


def test_an_error_names_the_file_that_could_not_be_read_for_a_draft(tmp_path):
    def copy(source):
        with OutputFolder(tmp_path).atomic_write("a.txt") as draft:
            draft.write_bytes(draft.parent.joinpath(source).read_bytes())

    with pytest.raises(InputError, match=r"gone\.js cannot be used: .*needed for a\.txt"):
        copy(tmp_path / "gone.js")
    with pytest.raises(InputError, match=r"a\.txt cannot be written"):
        copy("another draft")
