"""What the set-up scripts say when a machine lacks something."""

import os
import sys
from pathlib import Path

import pytest

import environments


def test_a_python_with_no_bpy_wheel(monkeypatch, tmp_path):
    monkeypatch.setattr(environments, "_THIS_PYTHON", "3.12")
    monkeypatch.setattr(environments, "ROOT", tmp_path)
    for name in ("PATH", "PYENV_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(SystemExit, match=r"only for Python 3\.11 and 3\.13"):
        environments.run_with_blender("-c", "")


@pytest.mark.skipif(os.name == "nt", reason="it uses a shell script")
def test_a_missing_system_library(tmp_path):
    python = tmp_path / "python"
    python.write_text(
        "#!/bin/sh\necho 'ImportError: libXi.so.6: cannot open shared object' >&2\nexit 1"
    )
    python.chmod(0o755)
    with pytest.raises(SystemExit, match=r"(?s)libXi\.so\.6.*apt-get install .*libxi6"):
        environments._check_bpy(python)


def test_the_running_python_is_found():
    assert environments.find_python("{}.{}".format(*sys.version_info)) == Path(sys.executable)
