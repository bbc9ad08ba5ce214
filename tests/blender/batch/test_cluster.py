"""`--scheduler`, with a real Dask scheduler and workers on loopback."""

import contextlib
import json
import socket
import subprocess

import pytest

from reference.batches import (
    DOWN,
    TIMEOUT_SECONDS,
    has_ended,
    hit_heights,
    stall_at,
    start_module,
    wait_until,
    write_floor,
)
from reference.systems import needs_dask

pytestmark = [pytest.mark.processes, needs_dask]


@contextlib.contextmanager
def running(*arguments, **options):
    with start_module(*arguments, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address of a scheduler that has two workers."""
    folder = tmp_path_factory.mktemp("cluster")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    shared = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    shared += ["--scheduler-file=scheduler.json"]
    worker = "distributed.cli.dask_worker", *shared, "--nthreads=1", "--no-nanny"

    def address():
        with contextlib.suppress(OSError, ValueError):
            return json.loads((folder / "scheduler.json").read_text())["address"]

    with (
        running("distributed.cli.dask_scheduler", *shared, "--port=0", **quiet),
        running(*worker, f"--local-directory={folder}", **quiet),
        running(*worker, f"--local-directory={folder}", **quiet),
    ):
        yield wait_until(address)


def test_a_client_that_is_killed_leaves_no_job_running(cluster, tmp_path):
    stalled = stall_at(write_floor(tmp_path / "a.obj", 1))
    with running("hitscan", "trace", ".", *DOWN, "--scheduler", cluster, cwd=tmp_path) as client:
        child = stalled()
        worker = child.parent()
        client.kill()
        wait_until(lambda: has_ended(child))
    assert not has_ended(worker)


def test_every_file_is_reported_once_though_a_worker_is_killed(cluster, command, tmp_path):
    files = [write_floor(tmp_path / f"{height}.obj", height) for height in range(5)]
    stalled = stall_at(files[2])
    line = "trace", tmp_path, *DOWN, "--state", tmp_path / "state", "--json"
    with running("hitscan", *line, "--scheduler", cluster) as client:
        child = stalled()
        child.parent().kill()
        wait_until(lambda: has_ended(child))
        out, err = client.communicate(timeout=TIMEOUT_SECONDS)
    document = json.loads(out)
    assert (client.returncode, hit_heights(document)) == (0, [0, 1, 2, 3, 4])
    assert [each["file"] for each in document["files"]] == list(map(str, files))
    assert [err.count(str(each)) for each in files] == [1] * 5
    assert json.loads(command(*line)[1])["summary"]["skipped"] == 5


def test_a_scheduler_that_does_not_answer(tmp_path):
    write_floor(tmp_path / "a.obj", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = "tcp://{}:{}".format(*silent.getsockname())
        with running("hitscan", "trace", ".", *DOWN, "--scheduler", address, cwd=tmp_path) as run:
            _, err = run.communicate(timeout=TIMEOUT_SECONDS)
    [message] = err.splitlines()
    assert (run.returncode, f"{address} does not answer" in message) == (2, True)
