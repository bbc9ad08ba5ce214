"""Compiling in child processes: the order, the sharing of work, and what happens when they fail."""

import os
import re
import sys
import time
from pathlib import Path

import pytest

from hitscan.core.runtime.compiler import kernels_of
from hitscan.jobs.common import compiling_ahead, kernels
from hitscan.jobs.common.compiler_pool import CompilerPool
from hitscan.jobs.common.features import ALL_FEATURES, MOST_USED_FIRST

pytestmark = pytest.mark.compiler


@pytest.fixture
def pool(tmp_path, monkeypatch):
    monkeypatch.setenv("HITSCAN_CACHE_DIR", str(tmp_path / "cache"))
    pool = CompilerPool(low_priority=True)
    yield pool
    pool.close()


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def begun(pool):
    return re.findall(r"once only: (.*) \(", pool.log)


def test_two_processes_compile_each_kernel_once(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, Path("another add-on")])
    pool.put_first(("pairs", "swept spheres"))
    pool.start(2)
    wait_for(lambda: not pool.running_count)
    assert sorted(begun(pool)) == ["find pairs", "sweep sphere"]
    assert len(list(tmp_path.glob("cache/*/*.kernel"))) == 2


def test_a_late_request_goes_to_the_front_and_the_processes_are_nice(pool):
    pool.put_first(("physics",))
    pool.put_first(("pairs",))
    pool.put_first(("brdf",))
    pool.start(1)
    wait_for(lambda: begun(pool))
    if sys.platform != "win32":
        [process] = pool._processes
        assert os.getpriority(os.PRIO_PROCESS, process.pid) == min(os.nice(0) + 10, 19)
    pool.put_first(("swept spheres",))
    wait_for(lambda: len(begun(pool)) == 3)
    assert begun(pool)[0] == "integrate brdf"
    assert set(begun(pool)[1:]) == {"sweep sphere", "find pairs"}


def test_a_process_compiles_nothing_that_it_cannot_store(pool, tmp_path):
    (tmp_path / "cache").touch()
    pool.put_first(ALL_FEATURES)
    pool.start(1)
    wait_for(lambda: not pool.running_count)
    assert pool.log == ""


def test_if_the_compilers_fail_a_feature_is_left_to_this_process(monkeypatch, capsys):
    monkeypatch.setattr(sys, "executable", "no such Python")
    monkeypatch.setattr(type(kernels_of("pairs")[0]), "is_compiled", False)
    monkeypatch.setattr(kernels, "_ready", set())
    assert [kernels.compile_progress(("pairs",)) for _ in range(3)] == [(0, 1), (0, 1), None]
    assert "could not start its compiler" in capsys.readouterr().err
    assert not compiling_ahead.is_running()


def test_the_order_of_compiling_ahead_names_real_features_and_ends_with_all():
    assert all(kernels_of(name) for features in MOST_USED_FIRST for name in features)
    assert MOST_USED_FIRST[-1] == ALL_FEATURES
