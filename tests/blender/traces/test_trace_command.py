"""The options of `hitscan trace`."""

import csv
import io
import json

import bpy
import pytest

from reference.scenes import cube, save

ALONG = ("--from", 0, 0, 0, "--to", 20, 0, 0)


@pytest.fixture
def level(tmp_path):
    """Along X: a trigger at 3, a pawn at 6, and walls at 9 and 12."""
    for x, name, profile in (
        (3, "Zone", "OverlapAllDynamic"),
        (6, "Guard", "Pawn"),
        (9, "=SUM(A1)", "BlockAll"),
        (12, "Far", "BlockAll"),
    ):
        cube(name, (x, 0, 0)).hitscan.profile = profile
    bpy.context.scene.cursor.location = (9, -3, 0)
    bpy.ops.hitscan.add_trace(shape="SPHERE", radius=0.5)
    return save(tmp_path / "level.blend")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (ALONG, "=SUM(A1) 8"),
        ((*ALONG, "--shape", "sphere:0.5", "--multi"), "Zone 1.5, =SUM(A1) 7.5"),
        ((*ALONG, "--shape", "capsule:0.5,2", "--rotation", 0, 90, 0), "=SUM(A1) 6"),
        ((*ALONG, "--shape", "box:1,2,3", "--channel", "camera"), "Guard 4"),
        ((*ALONG, "--object-types", "Pawn,WorldDynamic", "--multi"), "Zone 2, Guard 5"),
        ((*ALONG, "--profile", "Spectator", "--ignore", "=SUM(A1)"), "Far 11"),
        ((*ALONG, "--only", "Far"), "Far 11"),
        ((*ALONG, "--match-unreal"), ""),
        (("--from", 9, 0, 0, "--to", 20, 0, 0, "--cull-back-faces"), "Far 2"),
        (("--overlap", 4.5, 0, 0, "--shape", "sphere:1", "--channel", "Pawn"), "Zone 0, Guard 0"),
        (("--nearest", 12, 0, 5), "Far 4"),
        (("--saved",), "=SUM(A1) 1.5"),
        ((*ALONG, "--fan", 0, "--count", 2), "=SUM(A1) 8, =SUM(A1) 8"),
    ],
)
def test_options(command, level, options, expected):
    status, out, _ = command("trace", level, *options, "--json")
    assert status == 0
    assert (
        ", ".join(
            f"{hit['object']} {round(hit['distance'], 4):g}" for hit in json.loads(out)["hits"]
        )
        == expected
    )


def test_a_test_and_a_projects_channels(command, level, tmp_path):
    ini = tmp_path / "DefaultEngine.ini"
    ini.write_text(
        "[/Script/Engine.CollisionProfile]\n+DefaultChannelResponses="
        '(Channel=ECC_GameTraceChannel1,DefaultResponse=ECR_Ignore,bTraceType=True,Name="Laser")'
    )
    assert command("trace", level, *ALONG, "--test")[1] == "blocked\n"
    assert (
        command("trace", level, *ALONG, "--test", "--ini", ini, "--channel", "Laser")[1]
        == "clear\n"
    )


@pytest.fixture
def listed(tmp_path):
    path = tmp_path / "traces.csv"
    path.write_text(
        "Sight lines\n\nNAME;Start X;Start Y;Start Z;End X;End Y;End Z;Channel;Multi\n"
        "@first;0,5;0;0;20;0;0;;yes\n;;;;;;;;\nhigh;0;0;5,5;20;0;5,5;;\nlast;0;0;0;20;0;0;Camera;\n",
        encoding="utf-8-sig",
        newline="\r\n",
    )
    return path


def test_a_list_as_csv_keeps_names_as_text(command, level, listed):
    rows = list(
        csv.DictReader(io.StringIO(command("trace", level, "--traces", listed, "--csv")[1]))
    )
    assert [
        (
            row["name"],
            row["object"],
            row["distance"] and round(float(row["distance"]), 9),
            row["normal_x"],
        )
        for row in rows
    ] == [
        ("'@first", "Zone", 1.5, "-1.0"),
        ("'@first", "'=SUM(A1)", 7.5, "-1.0"),
        ("high", "", "", ""),
        ("last", "Guard", 5, "-1.0"),
    ]


def test_a_list_as_a_table_and_as_json(command, level, listed):
    lines = command("trace", level, "--traces", listed)[1].splitlines()
    assert [line.split()[:3] for line in lines[1:]] == [
        ["@first", "overlap", "Zone"],
        ["@first", "block", "=SUM(A1)"],
        ["high", "no", "hit"],
        ["last", "block", "Guard"],
    ]
    document = json.loads(command("trace", level, "--traces", listed, "--json")[1])
    assert [hit["trace"] for hit in document["hits"]] == [0, 0, 2]
    assert [each["blocking_hit"] for each in document["traces"]] == [True, False, True]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Camera", "Kamera", "line 7: unknown channel 'Kamera'"),
        ("high;0;", "high;1e30;", "line 6"),
        ("high;0;", "high;x;", "line 6"),
    ],
)
def test_a_bad_row_is_named(command, level, listed, old, new, message):
    listed.write_bytes(listed.read_bytes().replace(old.encode(), new.encode()))
    status, _, err = command("trace", level, "--traces", listed)
    assert (status, message in err) == (2, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--channel", "Laser"), "The known ones are WorldStatic"),
        (("--profile", "Laser"), "The known ones are NoCollision"),
        (("--ignore", "guard"), "did you mean 'Guard'"),
        (("--shape", "sphere:-1"), "negative"),
        (("--fan", 400), "from 0 to 360"),
        (("--ini", "missing.ini"), "missing.ini"),
        (("--csv", "--json"), "not allowed with"),
    ],
)
def test_bad_options(command, level, options, message):
    status, _, err = command("trace", level, *ALONG, *options)
    assert (status, message in err) == (2, True)


def test_a_file_s_own_colliders_are_hit_in_place_of_their_meshes(command, tmp_path):
    cube("Wall", (9, 0, 0), scale=(0.1, 1, 1))
    cube("UCX_Wall_00", (9, 0, 0), scale=(2, 1, 1))
    path = save(tmp_path / "kit.blend")

    def hit(*options):
        [found] = json.loads(command("trace", path, *ALONG, *options, "--json")[1])["hits"]
        return found["object"], round(found["distance"], 4)

    assert hit() == hit("--match-unreal") == ("Wall", 7)
    assert hit("--complex") == ("Wall", 8.9)
    assert hit("--no-adopt") == ("UCX_Wall_00", 7)
