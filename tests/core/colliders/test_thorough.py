"""CoACD in its child process. The searches are cut short, and the meshes are small."""

import os
import shutil
import subprocess
import sys
import tempfile
import time

import numpy as np
import pytest
from manifold3d import Manifold
from pytest import approx

from hitscan.core import Hull, InputError
from hitscan.core.fitting.thorough.fit import ThoroughFit, fit_thorough
from hitscan.core.fitting.thorough.progress import progress_from_log
from hitscan.errors import SetupError
from reference import shapes
from reference.fit_error import stand_off, stick_out
from reference.props import arrays
from reference.systems import IS_WINE

QUICK = {
    "mcts_nodes": 4,
    "mcts_iterations": 10,
    "mcts_max_depth": 1,
    "resolution": 500,
    "preprocess_resolution": 12,
}
ENDLESS = {"mcts_iterations": 10**8}
PATIENCE = 60
CRACK = 0.0002
"""Metres. CoACD's hulls do not quite touch."""


TROUGH = arrays(Manifold.cube((3, 1, 2)) - Manifold.cube((1, 3, 2)).translate((1, -1, 1)))


def fit(vertices, triangles, **options):
    placed = fit_thorough(vertices, triangles, search=QUICK, **options)
    assert {type(each.shape) for each in placed} == {Hull}
    return [(shapes.apply_matrix(e.matrix, e.shape.vertices), e.shape.triangles) for e in placed]


def error(mesh, hulls):
    return max(stick_out(mesh, hulls, 300).max(), stand_off(mesh, hulls, 300, gap=CRACK).max())


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The temporary folder, which every test must leave empty."""
    path = tmp_path / "temporary"
    path.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(path))
    yield path
    assert not list(path.iterdir())


def test_a_hollow_stays_open_far_from_the_origin():
    mesh, reports = (TROUGH[0] + (1e5, -7, 3), TROUGH[1]), []
    assert error(mesh, fit(*mesh, progress=reports.append)) < 0.01
    assert (reports, reports[-1]) == (sorted(reports), 1)


def test_the_same_surface_gives_the_same_hulls_even_if_it_is_split_at_every_seam():
    soup = TROUGH[0][TROUGH[1]].reshape(-1, 3)
    first, again, split = fit(*TROUGH), fit(*TROUGH), fit(soup, np.arange(len(soup)).reshape(-1, 3))
    assert [each.tolist() for each, _ in first] == [each.tolist() for each, _ in again]
    assert error(TROUGH, split) < 0.01  # remeshing would leave several times that


@pytest.mark.parametrize(("scale", "is_bridged"), [(1, True), (100, False)])
def test_the_tolerance_is_in_metres(scale, is_bridged):
    assert (len(fit(TROUGH[0] * scale, TROUGH[1], tolerance=3)) == 1) == is_bridged


def test_the_budgets_hold_for_separate_parts():
    balls = [Manifold.sphere(1, 12).translate((x, 0, 0)) for x in (0, 3, 20)]
    hulls = fit(
        *arrays(balls[0] + balls[1] + balls[2]), tolerance=0.5, max_shapes=2, max_vertices=20
    )
    assert max(len(vertices) for vertices, _ in hulls) <= 20
    spans = sorted((vertices[:, 0].min(), vertices[:, 0].max()) for vertices, _ in hulls)
    assert np.ravel(spans) == approx([-1, 4, 19, 21], abs=0.3)


def test_a_flat_mesh_gets_thin_hulls():
    corners = np.array([(0, 0), (3, 0), (3, 1), (0, 1), (1, 1), (1, 3), (0, 3)])
    vertices = shapes.rotate((0.8, 0.3, -0.4, 0.2), np.column_stack([corners, np.zeros(7)]))
    mesh = (vertices, [(0, 1, 2), (0, 2, 3), (3, 4, 5), (3, 5, 6)])
    normal = np.cross(*vertices[1:3])
    hulls = fit(*mesh, tolerance=0.3, max_vertices=12)
    assert error(mesh, hulls) < 0.15
    for points, _ in hulls:
        assert np.ptp(points @ shapes.unit(normal)) == approx(0.001)
        assert len(points) <= 12


def test_an_open_mesh_is_covered():
    vertices, triangles = shapes.cube()
    corner = vertices, triangles[[0, 1, 2, 3]]
    assert error(corner, fit(*corner, tolerance=0.4)) < 0.4


@pytest.mark.parametrize(
    ("mesh", "options", "message"),
    [
        (([], []), {}, "no triangles"),
        ((TROUGH[0], []), {}, "no triangles"),
        (([(0, 0, 0), (0.1, 0.2, 0.3), (0.3, 0.6, 0.9)], [(0, 1, 2)]), {}, "no area"),
        (([(1, 1, 1)] * 3, [(0, 1, 2)]), {}, "no area"),
        ((TROUGH[0] * np.nan, TROUGH[1]), {}, "vertices must be finite"),
        ((TROUGH[0][:5], TROUGH[1]), {}, "out of range"),
        (TROUGH, {"tolerance": -1}, "tolerance must not be negative"),
        (TROUGH, {"max_shapes": 0}, "max_shapes must be a whole number from 1"),
        (TROUGH, {"max_shapes": 2.5}, "max_shapes must be a whole number"),
        (TROUGH, {"max_vertices": 3}, "max_vertices must be a whole number from 4"),
    ],
)
def test_bad_input_is_refused_before_any_child_starts(mesh, options, message):
    with pytest.raises(InputError, match=message):
        ThoroughFit(*mesh, **options)


def test_progress_is_seen_while_it_runs_and_closing_cancels():
    with ThoroughFit(*TROUGH, search=ENDLESS) as running:
        until(lambda: running.progress >= 0.05)
        assert not running.has_ended
        with pytest.raises(RuntimeError, match="still running"):
            running.result()
    running.close()
    assert running.has_ended
    assert 0.05 <= running.progress < 1
    with pytest.raises(RuntimeError, match="closed"):
        running.result()


def test_an_interrupt_or_a_dropped_fit_leaves_nothing(folder):
    def interrupt(_progress):
        assert list(folder.iterdir())
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_thorough(*TROUGH, search=ENDLESS, progress=interrupt)
    process = ThoroughFit(*TROUGH, search=ENDLESS)._process
    assert process.poll() is not None


def test_the_child_ends_when_its_parent_is_killed(folder):
    """Only the child is left to remove the folder, which it does as it goes."""
    script = f"""if True:
        import os, time
        from hitscan.core.fitting.thorough.fit import ThoroughFit
        fit = ThoroughFit({TROUGH[0].tolist()}, {TROUGH[1].tolist()}, search={ENDLESS})
        while fit.progress < 0.05 and not fit.has_ended:
            time.sleep(0.01)
        print(fit.has_ended, flush=True)
        os._exit(0)
    """
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(folder)}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert said.strip() == "False"
    if IS_WINE:  # there, the child cannot delete its own log, but others can once it has ended
        until(lambda: not list(folder.glob("*/*.npz")))
        until(lambda: [shutil.rmtree(each, ignore_errors=True) for each in folder.iterdir()] == [])
    until(lambda: not list(folder.iterdir()))


def test_a_crash_is_reported_with_its_cause():
    with pytest.raises(InputError, match=r"CoACD (was stopped|ended) .* before it had decomposed"):
        fit_thorough(*TROUGH, search={"preprocess_resolution": 1})


def test_a_broken_library_is_reported_and_numba_is_not_needed(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "numba.py").write_text("raise SystemExit('Numba was imported')")
    assert len(fit(*shapes.cube())) == 1
    (tmp_path / "coacd.py").write_text("raise OSError('no such library')")
    with pytest.raises(SetupError, match=r"cannot load CoACD.*no such library"):
        fit(*TROUGH)


@pytest.mark.wine
def test_a_missing_visual_cpp_runtime_is_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "coacd.py").write_text("raise FileNotFoundError('Could not find module')")
    with pytest.raises(SetupError, match=r"VCOMP140\.DLL.*Visual C\+\+.*Could not find module"):
        fit(*TROUGH)


@pytest.mark.wine
def test_entries_of_the_import_path_that_are_not_strings(tmp_path, monkeypatch):
    (tmp_path / "coacd.py").write_text("raise SystemExit('Python itself ignores this entry')")
    monkeypatch.setattr(sys, "path", [tmp_path, b"bytes", *sys.path])
    assert len(fit(*shapes.cube())) == 1


def test_progress_never_goes_back_and_follows_the_pieces_that_settle():
    def log(*pools):
        rounds = (
            f"iter 0 ---- waiting pool: {pool}\nProcessing [50.0%]\nProcessing [100.0%]\n"
            for pool in pools
        )
        return " - Manifold Check\n" + "".join(rounds)

    whole = log(1, 2, 4, 8, 12, 2) + " - Merge Convex Hulls\n" + log(1)
    seen = [progress_from_log(whole[:length]) for length in range(len(whole) + 1)]
    assert seen == sorted(seen)
    assert (seen[0], len(set(seen)) > 12, seen[-1] < 1) == (0, True, True)
    assert progress_from_log(log(1, 2, 4, 2)) > progress_from_log(log(1, 2, 4, 8)) + 0.2
