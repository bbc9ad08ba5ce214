"""Folders that hand permissions down, and a comparison with what is made plainly in them."""

import contextlib
import os
import struct

import pytest

_DEFAULT_ACL, _ACL = "system.posix_acl_default", "system.posix_acl_access"
_OWNER, _GROUP, _NAMED_GROUP, _MASK, _OTHERS = 1, 4, 8, 16, 32


def share_with_group(folder, group):
    """Give a folder a default ACL that lets a numbered group write, as a shared drive has."""
    entries = [(_OWNER, 7, -1), (_GROUP, 5, -1), (_NAMED_GROUP, 7, group), (_MASK, 7, -1)]
    acl = b"".join(struct.pack("<HHi", *each) for each in (*entries, (_OTHERS, 0, -1)))
    try:
        os.setxattr(folder, _DEFAULT_ACL, struct.pack("<I", 2) + acl)
    except (OSError, AttributeError):
        pytest.skip("this file system has no default ACLs")
    if os.geteuid() == 0:
        os.chown(folder, -1, group)
    folder.chmod(0o2775)


@contextlib.contextmanager
def umask(mask):
    """Set the process's umask during the block."""
    earlier = os.umask(mask)
    try:
        yield
    finally:
        os.umask(earlier)


def _permissions(path):
    names = {_ACL, _DEFAULT_ACL} & set(os.listxattr(path)) if hasattr(os, "listxattr") else ()
    status = path.stat()
    return oct(status.st_mode), status.st_gid, {name: os.getxattr(path, name) for name in names}


def assert_plain(paths):
    """Assert that each file or folder has the permissions of one that is made plainly beside it."""
    for path in paths:
        plain = path.with_name("plain")
        make, remove = (plain.mkdir, plain.rmdir) if path.is_dir() else (plain.touch, plain.unlink)
        make()
        expected = _permissions(plain)
        remove()
        assert _permissions(path) == expected, f"{path}: {_permissions(path)}, not {expected}"
