"""Marks for the tests that need something of the operating system which Wine lacks."""

import ctypes
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")

on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows behaves so")
needs_links = pytest.mark.skipif(IS_WINE, reason="Wine cannot make a symbolic link")
needs_modes = pytest.mark.skipif(IS_WINDOWS, reason="Wine has no inherited access control lists")
needs_full_disk = pytest.mark.skipif(IS_WINDOWS, reason="Wine cannot make a disk seem full")
needs_dask = pytest.mark.skipif(IS_WINE, reason="Dask waits for ever for Wine's clock to tick")

DENIED_FOLDER = "Z:/proc" if IS_WINE else "/proc"
"""A folder in which not even root may write."""
