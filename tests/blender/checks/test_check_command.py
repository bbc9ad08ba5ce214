"""`hitscan check`, and its reports."""

import base64
import html.parser
import io
import json
from xml.etree import ElementTree

import bpy
import pytest
from PIL import Image

from reference import levels, props
from reference.scenes import convert, cube, mesh_object, save

ODD_NAME = "<img src=x>\"&amp;'\x1b]é"
WALK = "--start", -4, 0, 0, "--goal", 4, 0, 0


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def pictures(self):
        sources = (attributes["src"] for tag, attributes in self.tags if tag == "img")
        files = (base64.b64decode(each.removeprefix("data:image/jpeg;base64,")) for each in sources)
        return [Image.open(io.BytesIO(each)) for each in files]


@pytest.fixture
def yard(tmp_path):
    mesh_object("Yard", *props.arrays(levels.yard(), *levels.partition(0.9)))
    return save(tmp_path / "yard.blend")


@pytest.fixture
def faulty(tmp_path):
    bpy.ops.wm.read_homefile(use_empty=True)
    convert(cube(ODD_NAME), "BOX").scale.x *= 0.5
    return save(tmp_path / "a&lt;b.blend")


def test_a_level_passes_with_a_warning(command, yard):
    status, out, _ = command("check", yard, *WALK)
    assert (status, out.splitlines()[-1]) == (0, "passed: 0 errors, 1 warning")
    assert float(out.partition("reached 'Goal' in ")[2].split()[0]) == pytest.approx(8, abs=0.3)


@pytest.mark.parametrize(
    ("options", "kinds"),
    [
        (["--strict"], ["no_collision"]),
        (["--match-unreal", "--no-walk"], ["no_collision"]),
        (["--player", "unity", "--no-audit"], ["unreachable_goal", "narrow_gap"]),
        (["--height", 2.5, "--no-audit"], ["unreachable_goal", "low_gap"]),
        (["--no-audit", "--no-walk"], ["nothing_to_check"]),
    ],
)
def test_options_that_make_it_fail(command, yard, options, kinds):
    status, out, _ = command("check", yard, *WALK, *options, "--json")
    document = json.loads(out)
    assert (status, document["passed"]) == (1, False)
    assert [each["kind"] for each in document["findings"]] == kinds


def test_the_tolerance_is_in_metres(command, faulty):
    assert [command("check", faulty, "--tolerance", each)[0] for each in (0.4, 0.55)] == [1, 0]


def test_names_stay_text_in_every_report(command, faulty, tmp_path):
    paths = {"html": "r.html", "junit": "r.xml", "json-file": "r.json"}
    status, out, _ = command("check", faulty, *(f"--{k}={tmp_path / v}" for k, v in paths.items()))
    assert (status, "\x1b" in out) == (1, False)
    [file] = json.loads((tmp_path / "r.json").read_text())["files"]
    assert [each["objects"] for each in file["findings"]] == [[ODD_NAME]] * 2

    suites = ElementTree.parse(tmp_path / "r.xml").getroot()
    assert (suites.get("failures"), suites[0].get("name")) == ("2", str(faulty))
    assert ODD_NAME[:18] in next(suites.iter("failure")).get("message")

    page = Page(tmp_path / "r.html")
    assert ODD_NAME[:18] in page.text
    assert "a&lt;b.blend" in page.text
    for picture in page.pictures():
        red, green, _ = picture.getpixel((picture.width // 2, picture.height // 2 + 30))
        assert red > green + 40
    assert len(page.pictures()) == 2


@pytest.mark.processes
def test_one_report_for_many_files(command, yard, faulty, tmp_path):
    (tmp_path / "cut.blend").write_bytes(yard.read_bytes()[:999])
    line = "check", tmp_path, "--state", tmp_path / "state", "--jobs", 2
    line += "--json-file", tmp_path / "r.json"
    for _ in range(2):  # and then from the records of the first run
        status, out, _ = command(
            *line, "--html", tmp_path / "r.html", "--junit", tmp_path / "r.xml"
        )
        suites = ElementTree.parse(tmp_path / "r.xml").getroot()
        counts = [(each.get("failures"), each.get("errors")) for each in suites]
        assert (status, counts) == (2, [("2", "0"), ("0", "1"), ("0", "0")])
        assert len(Page(tmp_path / "r.html").pictures()) == 3
        assert len(json.loads((tmp_path / "r.json").read_text())["files"]) == 3
    assert "skipped as unchanged" in out


def test_the_panel_saves_the_same_page(faulty, tmp_path):
    bpy.ops.hitscan.check()
    bpy.ops.hitscan.save_report(filepath=str(tmp_path / "report"))
    assert len(Page(tmp_path / "report.html").pictures()) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--html", "yard.blend"], "must name a .html file"),
        (["--radius", -1], "--radius"),
        (["--radius", 1], "twice the radius"),
        (["--max-slope", 90], "--max-slope"),
        (["--channel", "Pwan"], "Pawn"),
        (["--start", "nan", 0, 0], "start"),
    ],
)
def test_bad_options(command, yard, options, message):
    status, _, err = command("check", yard, *WALK, *options)
    assert (status, message in err) == (2, True)
