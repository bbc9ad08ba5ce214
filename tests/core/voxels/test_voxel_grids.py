"""Editing, storing and voxelising."""

import copy
import itertools
import pickle
import re
import threading
import warnings
import zlib

import numpy as np
import pytest
from manifold3d import Manifold
from pytest import approx

from hitscan.core import InputError, OpenMeshWarning, VoxelGrid
from reference import props
from reference.voxels import triangle_meets_cell


def cells_of(grid):
    return set(map(tuple, grid.solid_cells().tolist()))


def box_of_cells(first, last):
    return set(itertools.product(*map(range, first, np.add(last, 1))))


def test_any_run_of_edits_against_a_dictionary(rng):
    grid, held, versions = VoxelGrid(), {}, {}
    for _ in range(60):
        before, material, first = dict(held), int(rng.integers(3)), rng.integers(-24, 12, 3)
        if rng.random() < 0.5:
            last = first + rng.integers(0, 18, 3)
            grid.fill(first, last, material)
            held |= dict.fromkeys(box_of_cells(first, last), material)
        else:
            cells = first + rng.integers(0, 18, (30, 3))
            grid.set(cells, material)
            held |= dict.fromkeys(map(tuple, cells.tolist()), material)
        changed = [cell for cell in held if held[cell] != before.get(cell, 0)]
        for key in {(x // 16, y // 16, z // 16) for x, y, z in changed}:
            versions[key] = versions.get(key, 0) + 1
    assert grid.material_at(list(held)).tolist() == list(held.values())
    assert cells_of(grid) == {cell for cell in held if held[cell]}
    assert grid.cell_count == len(cells_of(grid))
    assert grid.version_of(list(versions)).tolist() == list(versions.values())
    assert grid.version_of((9, 9, 9)) == 0


def test_the_cell_of_a_point():
    grid = VoxelGrid(0.1, origin=(1, 0, 0))
    assert grid.cell_at((1.3, -0.3, -0.01)).tolist() == [3, -3, -1]
    assert grid.cell_at([(0, 0, 0.7)]).tolist() == [[-10, 0, 7]]


def test_memory_follows_the_chunks_and_not_the_bounds():
    grid = VoxelGrid()
    grid.set([(-(10**8), 0, 0), (10**8, 10**8, 10**8)])
    assert grid.nbytes < 20_000
    grid.fill((-(10**8),) * 3, (10**8,) * 3, 0)
    assert (grid.cell_count, grid.nbytes < 2000) == (0, True)


def test_a_snapshot_keeps_its_cells():
    grid = VoxelGrid()
    grid.set((3, 0, 0), 2, "slab")
    snapshot = grid.snapshot()
    grid.set((3, 0, 0), 0)
    del grid
    assert (snapshot.material_at((3, 0, 0)), snapshot.shape_at((3, 0, 0))) == (2, "slab")
    assert snapshot.cast((3.5, 0.5, 2), (3.5, 0.5, 0)).hit.distance == 1.5


def test_a_batch_sees_no_edit_that_is_made_while_it_runs():
    grid, stop = VoxelGrid(), threading.Event()
    starts = np.column_stack([np.linspace(0.1, 63, 20_000), np.full((20_000, 2), 0.5)])

    def repaint():
        for material in itertools.cycle((1, 2, 3)):
            grid.fill((0, 0, -1), (63, 0, -1), material)
            if stop.is_set():
                return

    painter = threading.Thread(target=repaint)
    painter.start()
    try:
        kinds = [len(set(grid.cast_batch(starts, starts - (0, 0, 2)).material)) for _ in range(20)]
    finally:
        stop.set()
        painter.join()
    assert kinds == [1] * 20


@pytest.fixture
def furnished():
    grid = VoxelGrid(0.25, (1, -2, 3), extent=((-40, -40, -40), (40, 40, 40)))
    grid.add_shape("carpet", (0, 0, 0), (1, 1, 1 / 16))
    grid.fill((-20, -3, -1), (20, 3, -1), 1023)
    grid.set([(0, 0, 0), (-17, 0, 0)], [4, 5], "carpet")
    grid.set((33, 0, 0))
    grid.set((33, 0, 0), 0)
    grid.unload([(1, 0, -1), (2, 2, 2)])
    return grid


@pytest.mark.parametrize("twin", [copy.deepcopy, lambda grid: pickle.loads(pickle.dumps(grid))])
def test_a_grid_comes_back_whole_from_its_bytes(furnished, twin):
    again = twin(furnished)
    assert again.to_bytes() == furnished.to_bytes()
    assert (cells_of(again), again.shape_at((-17, 0, 0))) == (cells_of(furnished), "carpet")
    assert again.material_at([(-17, 0, 0), (-20, 3, -1), (20, 0, -1)]).tolist() == [5, 1023, -1]
    assert (again.version_of((2, 0, 0)), again.cell_size, again.origin[1]) == (2, 0.25, -2)


def test_damaged_bytes_are_refused(furnished):
    data = furnished.to_bytes()
    for place in range(0, len(data), 3):
        with pytest.raises(InputError):
            VoxelGrid.from_bytes(data[:place])
        with pytest.raises(InputError):
            VoxelGrid.from_bytes(data[:place] + bytes([data[place] ^ 0xFF]) + data[place + 1 :])
    with pytest.raises(InputError, match="newer Hitscan"):
        VoxelGrid.from_bytes(data[:4] + b"\2" + data[5:])


@pytest.mark.parametrize(
    "header",
    [
        b"[" * 100_000,
        b'{"cell_size": 1, "origin": [0, 0, 0], "extent": null, "chunks": %d}' % 2**70,
        b'{"cell_size": 1, "origin": [0, 0, 0], "extent": null, "chunks": 0, "shapes": {"a": []}}',
    ],
    ids=["nested", "vast", "cornerless"],
)
def test_a_header_that_no_grid_has_is_refused(header):
    with pytest.raises(InputError, match="damaged"):
        VoxelGrid.from_bytes(b"HSVX\1" + zlib.compress(header + b"\n"))


def test_the_faces_of_a_grid_are_its_outside():
    grid = VoxelGrid()
    grid.fill((-3, -18, 0), (20, 2, 5))
    corners, normals, _ = grid.faces()
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 3] - corners[:, 0])
    assert (areas * normals).sum() == 2 * (24 * 21 + 24 * 6 + 21 * 6)


def test_the_surface_is_each_cell_that_a_triangle_enters(rng):
    for size in (0.3, 2, 6) * 8:
        corners = rng.uniform(-size, size, (3, 3)) + rng.choice((0, -16), 3)
        found = cells_of(VoxelGrid.from_mesh(corners / 4 + 7, [(0, 1, 2)], 0.25, origin=(7, 7, 7)))
        near = box_of_cells(*np.floor([corners.min(axis=0), corners.max(axis=0)]).astype(int))
        assert found >= {cell for cell in near if triangle_meets_cell(corners, cell, 0.498)}
        assert all(triangle_meets_cell(corners, cell, 0.502) for cell in found)


@pytest.mark.parametrize("size", [1, 0.1])
def test_a_box_on_the_boundaries_keeps_its_size(size):
    vertices, triangles = props.arrays(props.block((40, 6, 5), (0, 0, -2)))
    vertices, whole = np.float32(vertices * size), box_of_cells((-20, -3, -2), (19, 2, 2))
    assert cells_of(VoxelGrid.from_mesh(vertices, triangles, size, solid=True)) == whole
    shell = whole - box_of_cells((-19, -2, -1), (18, 1, 1))
    assert cells_of(VoxelGrid.from_mesh(vertices, triangles, size)) == shell


@pytest.mark.parametrize("segments", [4, 24])
@pytest.mark.parametrize("radius", [9, 9.3])
def test_no_line_escapes_a_closed_surface(radius, segments, rng):
    grid = VoxelGrid.from_mesh(*props.arrays(Manifold.sphere(radius, segments)), 1)
    ends = np.vstack([rng.normal(size=(3000, 3)), rng.integers(-2, 3, (500, 3))]) * 500
    for policy in ("supercover", "priority"):
        assert grid.cast_batch((0, 0, 0), ends[np.abs(ends).max(axis=1) > 20], policy).blocked.all()
    assert grid.material_at((0, 0, 0)) == 0


@pytest.mark.parametrize("flipped", [False, True])
def test_filling_takes_parts_that_overlap_and_leaves_a_hollow(flipped):
    hollow = Manifold.sphere(30, 64) - Manifold.sphere(20, 64)
    vertices, triangles = props.arrays(hollow, Manifold.sphere(10, 48).translate((0, 0, 32)))
    with warnings.catch_warnings(action="error"):
        grid = VoxelGrid.from_mesh(
            vertices, triangles[:, ::-1] if flipped else triangles, 1, solid=True
        )
    cells = np.argwhere(np.ones((90, 90, 90))) - 45
    radii, others = (np.linalg.norm(cells + 0.5 - (0, 0, z), axis=1) for z in (0, 32))
    outside, is_set = np.minimum(np.abs(radii - 25) - 5, others - 10), grid.material_at(cells) > 0
    assert is_set[outside < 0].all()
    assert not is_set[outside > 1].any()


def test_filling_an_open_mesh_warns_and_fills_no_air():
    vertices, triangles = props.arrays(props.block((6, 6, 6)), props.block((6, 6, 6), (0, 0, 20)))
    with pytest.warns(OpenMeshWarning, match="open along 4 edges"):
        grid = VoxelGrid.from_mesh(
            vertices, triangles[vertices[triangles][..., 2].any(axis=1)], 1, solid=True
        )
    assert grid.material_at([(0, 0, 5), (0, 0, 12), (0, 0, 23)]).tolist() == [1, 0, 1]


def test_each_cell_has_the_material_of_its_triangle():
    vertices, triangles = props.arrays(props.block((4, 4, 4)), props.block((4, 4, 4), (10, 0, 0)))
    grid = VoxelGrid.from_mesh(
        vertices, triangles, 0.5, solid=True, materials=np.repeat((3, 8), 12)
    )
    cells = grid.cell_at([(0, 0, 2), (10, 0, 2), (10, 0, 3.9)])
    assert grid.material_at(cells).tolist() == [3, 8, 8]


def test_a_mesh_with_nothing_in_it_gives_an_empty_grid():
    for triangles in ([], [(0, 1, 1)]):
        grid = VoxelGrid.from_mesh([(0, 0, 0), (1, 1, 1)], triangles, 0.1, solid=True)
        assert grid.cast((-1, 0, 0), (1, 0, 0)).is_clear
        assert not grid.cast_batch([(-1, 0, 0)], (1, 0, 0)).blocked.any()


@pytest.mark.parametrize(
    ("size", "solid", "fits"),
    [(0, False, 0.04), (-1, True, 0.15), (0.001, False, 0.04), (0.1, True, 0.15)],
)
def test_a_size_that_cannot_be_is_refused_with_one_that_fits(size, solid, fits):
    with pytest.raises(InputError, match="would fit") as refusal:
        VoxelGrid.from_mesh(*props.arrays(props.block((80, 80, 90))), size, solid=solid)
    assert float(re.search(r"([\d.]+) m would fit", str(refusal.value))[1]) == approx(fits)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: VoxelGrid(0), "cell_size must be from"),
        (lambda _: VoxelGrid(-1), "cell_size must be from"),
        (lambda _: VoxelGrid(np.nan), "finite"),
        (lambda _: VoxelGrid(extent=((1, 0, 0), (0, 0, 0))), "lowest cell"),
        (lambda _: VoxelGrid().set((2**32, 0, 0)), "268,435,455"),
        (lambda _: VoxelGrid().fill((0, 0, 0), (10**6,) * 3), "at most 131,072"),
        (lambda grid: grid.set([(0, 0, 1), (0, 0, 41)]), r"\(0, 0, 41\) is outside"),
        (lambda grid: grid.set((0.5, 0, 0)), "cell_at"),
        (lambda grid: grid.set((1, 0, 0), 1024), "from 0 to 1023"),
        (lambda grid: grid.set((1, 0, 0), [1, 2]), "one for each cell"),
        (lambda grid: grid.set((1, 0, 0), 1, "stairs"), "cube, slab, top_slab, carpet"),
        (lambda grid: grid.add_shape("wide", (0, 0, 0), (2, 1, 1)), "between 0 and 1"),
        (lambda grid: grid.add_shape("Slab", (0, 0, 0), (1, 1, 1)), "already"),
        (lambda grid: grid.unload((2**24, 0, 0)), "16,777,215"),
    ],
)
def test_bad_input_is_refused_by_name_and_changes_nothing(furnished, call, message):
    before = furnished.to_bytes()
    with pytest.raises(InputError, match=message):
        call(furnished)
    assert furnished.to_bytes() == before
