"""Channels and profiles from a DefaultEngine.ini."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitscan import stock
from hitscan.errors import InputError
from hitscan.formats.unreal_ini import read_collision_settings

SECTION = "[/Script/Engine.CollisionProfile]"
PROJECT = f"""\
[/Script/Engine.RendererSettings]
+Profiles=(broken, and of no concern

{SECTION}
; Glass names channels that come further down.
+Profiles=(HelpMessage="Thin, \\"clear\\" (é); ok",Name="Glass",ObjectTypeName="Shard",\
CollisionEnabled=QueryOnly,CustomResponses=((Response=ECR_Overlap,Channel="Laser"),\
(Channel="Camera",Response=ECR_Ignore)))
-Profiles=(Name="Trigger",CollisionEnabled=QueryOnly,CustomResponses=,bCanModify=False)
+Profiles=(Name="Trigger",CollisionEnabled=QueryOnly,ObjectTypeName="Pawn",CustomResponses=,)
+EditProfiles=(Name="Pawn",CustomResponses=((Channel="Beam"))) ; by its former name
[Other]
Key=1
{SECTION}
+DefaultChannelResponses=(Channel=ECC_GameTraceChannel1,DefaultResponse=ECR_Ignore,\
bTraceType=True,bStaticObject=False,Name="Laser")
 + DefaultChannelResponses = ( Name = "Shard" , Channel = ECC_GameTraceChannel2 )
+CollisionChannelRedirects=(OldName="Beam",NewName="Ray")
+CollisionChannelRedirects=(OldName="Ray",NewName="Laser")
+ProfileRedirects=(OldName="Window",NewName="Pane")
+ProfileRedirects=(OldName="Pane",NewName="Glass")
+ProfileRedirects=(OldName="Fence",NewName="BlockingVolume")
"""


def profile(name, more="", enabled="QueryOnly"):
    return f'Profiles=(Name="{name}",CollisionEnabled={enabled},ObjectTypeName="Pawn"{more})'


def channel(name, slot):
    return f'+DefaultChannelResponses=(Channel=ECC_GameTraceChannel{slot},Name="{name}")'


def letters(settings, name):
    """A profile's responses, in the order of the channels."""
    return "".join(settings.profile(name).response_to(each)[0] for each in settings.channels)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("config") / "DefaultEngine.ini"


@pytest.fixture(scope="module")
def read(path):
    def read(*lines):
        path.write_text("\n".join((SECTION, *lines)), encoding="utf-8")
        return read_collision_settings(path)

    return read


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_project(path, encoding, case):
    path.write_text(case(PROJECT), encoding=encoding, newline="\r\n")
    settings, warnings = read_collision_settings(path)
    assert warnings == []
    assert [(c.name, c.is_object_type, c.default) for c in settings.channels[8:]] == [
        (case("Laser"), False, "ignore"),
        (case("Shard"), True, "block"),
    ]
    assert letters(settings, "Glass") == "bbbbbbbiob"
    assert letters(settings, "Trigger") == "bbbbbbbbib"
    assert letters(settings, "Pawn") == "bbbbbbibbb"
    assert letters(settings, "OverlapAll") == "ooooooooib"
    assert settings.profile("Window").object_type is settings.channel("Shard")
    assert settings.profile("Fence").name == "InvisibleWall"


@pytest.mark.parametrize(
    ("word", "enabled"),
    [
        ("NoCollision", "none"),
        ("QueryOnly", "query"),
        ("PhysicsOnly", "physics"),
        ("ECollisionEnabled::QueryAndPhysics", "query_and_physics"),
        ("ProbeOnly", "physics"),
        ("QueryAndProbe", "query_and_physics"),
    ],
)
def test_collision_enabled(read, word, enabled):
    assert read(profile("A", enabled=word))[0].profile("A").enabled == enabled


@pytest.mark.parametrize(
    ("lines", "names"),
    [
        (["+" + profile("A"), "." + profile("B"), profile("C")], "ABC"),
        (["+" + profile("A"), "+" + profile("B"), "-" + profile("a")], "B"),
        (["+" + profile("A"), "-" + profile("A", enabled="NoCollision")], "A"),
        (["-" + profile("A"), "+" + profile("A")], "A"),
        (["+" + profile("A"), "!Profiles=ClearArray", "+" + profile("B")], "B"),
    ],
)
def test_prefixes(read, lines, names):
    assert [each.name for each in read(*lines)[0].profiles] == [*stock.PROFILES, *names]


@pytest.mark.parametrize(("prefix", "response"), [("+", "o"), (".", "i")])
def test_only_a_dot_adds_an_entry_again(read, prefix, response):
    edit = 'EditProfiles=(Name="UI",CustomResponses=((Channel="Static",Response=ECR_{})))'.format
    settings, _ = read("+" + edit("Ignore"), "+" + edit("Overlap"), prefix + edit("Ignore"))
    assert letters(settings, "UI")[0] == response


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([profile("A", ',CustomResponses=((Channel="Gone"))')], "channel 'Gone' is not defined"),
        (['+EditProfiles=(Name="Gone")'], "profile 'Gone' is not defined"),
        (['+Profiles=(Name="A",CollisionEnabled=QueryOnly,ObjectTypeName="")'], "is WorldStatic"),
        (['+Profiles=(Name="A",ObjectTypeName="Pawn")'], "has no CollisionEnabled"),
        (["-" + profile("Ragdoll")], "cannot be removed; kept Ragdoll"),
        (["!Profiles"], "kept NoCollision, BlockAll"),
        (['-CollisionChannelRedirects=(OldName="Static",NewName="WorldStatic")'], "kept Static"),
        (['+ProfileRedirects=(OldName="A",NewName="A")'], "redirect of 'A' is skipped"),
        ([channel("Camera", 1)], "already a channel 'Camera'"),
        ([channel("A", 1), channel("B", 1)], "shares ECC_GameTraceChannel1"),
        ([profile("A"), profile("A", enabled="NoCollision")], "defined again"),
    ],
)
def test_warnings(read, path, lines, message):
    _, [warning] = read(*lines)
    assert warning.startswith(f"{path}, line {len(lines) + 1}: ")
    assert message in warning


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("what is this", "'what is this' is not an entry"),
        ('+Profiles=(Name="A"', "parenthesis is never closed"),
        ('+Profiles=(Name="A)', "quote is never closed"),
        ('+Profiles=(Name="A"))', "follows the closing parenthesis"),
        ('+Profiles=(Name="A" bCanModify=True)', "put a comma"),
        ("+Profiles=Glass", "not in parentheses"),
        ("+Profiles=" + "(" * 20, "nested"),
        ("+Profiles=()", "has no Name"),
        ("+Profiles=(Name=(A))", "Name is in parentheses"),
        ("+Profiles=(Name=A,name=B)", "Name is given twice"),
        ('+Profile=(Name="A")', "did you mean 'Profiles'"),
        (profile("A", enabled="Query"), "cannot be 'Query'; write one of NoCollision"),
        (profile("A", ",CustomResponses=(Channel=Pawn)"), "CustomResponses is not a list"),
        (profile("A", ",CustomResponses=((Channel=Pawn,Respose=ECR_Ignore))"), "mean 'Response'"),
        (profile("A", ",CustomResponses=((Channel=Pawn,ECR_Ignore))"), "'ECR_Ignore' has no key"),
        (channel("A", "X"), "Channel cannot be 'ECC_GameTraceChannelX'"),
    ],
)
def test_refusals(read, line, message):
    with pytest.raises(InputError, match=rf"DefaultEngine\.ini, line 3: .*{message}"):
        read("", line)


def test_limits(read):
    with pytest.raises(InputError, match="line 58: 'C57' is one channel too many"):
        read(*(channel(f"C{slot}", slot) for slot in range(1, 60)))
    with pytest.raises(InputError, match="limit of 2,000 lines"):
        read(*[profile("A")] * 2000)


def test_the_section_may_be_empty_but_not_absent(read, path):
    assert len(read()[0].profiles) == len(stock.PROFILES)
    path.write_text("[Other]\nKey=1")
    with pytest.raises(InputError, match=r"has no \[/Script/Engine.CollisionProfile\] section"):
        read_collision_settings(path)


PIECES = st.sampled_from([*'()",=;\\\n+-.![] ', "Name=", "Channel=", "CustomResponses=", SECTION])
NOISE = st.lists(PIECES | st.text(max_size=2), max_size=5).map("".join)


@given(st.binary(), NOISE, st.integers(0, len(PROJECT)), st.integers(0, 20))
def test_any_input_is_read_or_refused(path, data, noise, at, cut):
    for content in (data, (PROJECT[:at] + noise + PROJECT[at + cut :]).encode()):
        path.write_bytes(content)
        with contextlib.suppress(InputError):
            read_collision_settings(path)
