"""Folding repeated warnings, losses and findings into one line."""

import pytest

from hitscan.formats.export.losses import Loss, summarize_losses
from hitscan.formats.messages import fold_repeats
from hitscan.formats.reports.checked import format_location
from hitscan.formats.reports.folding import fold_findings


def test_repeats_fold_into_the_first_and_others_keep_their_order():
    messages = ["'A' is hidden", "the world is black", "'B' is flat", "'C' is hidden"]
    assert fold_repeats([*messages, *messages]) == [
        "'A' is hidden (likewise 'C')",
        "the world is black",
        "'B' is flat",
    ]


@pytest.mark.parametrize("name", ["Bob's chair", "상자", "a\\1 (b)", "Rock.001"])
def test_any_name_folds(name):
    messages = [f"the scene's '{each}' is hidden" for each in ("A", name)]
    assert fold_repeats(messages) == [f"the scene's 'A' is hidden (likewise '{name}')"]


def test_different_facts_are_not_folded():
    messages = ["'A' has the unknown profile 'X'", "'B' has the unknown profile 'Y'"]
    assert fold_repeats(messages) == messages


def test_thousands_of_repeats_are_one_short_line():
    [line] = fold_repeats(f"'{each}' is hidden" for each in range(20_000))
    assert line == "'0' is hidden (likewise '1', '2', '3', '4', '5' and 19,994 more)"


def test_losses_of_one_wording_are_one_sentence_and_every_object_is_counted():
    masses = {"A": 1, "B": 2, "C": 1, "D": 3}
    losses = [Loss("motion", name, f"'{name}' weighs {mass} kg") for name, mass in masses.items()]
    assert summarize_losses(losses, "Unreal") == [
        "not everything arrives in Unreal: 'A' weighs 1 kg (likewise 'C'); "
        "'B' weighs 2 kg (likewise 'D')"
    ]


def finding(kind, name, accepted=False):
    entry = {"kind": kind, "objects": [name], "message": f"'{name}' {kind}"}
    return entry | {"severity": "error", "accepted": accepted, "position": [1, 2, 3]}


def test_findings_fold_by_prop_and_never_into_an_accepted_one():
    findings = [
        finding("invisible_wall", "A", accepted=True),
        *[finding("invisible_wall", "A")] * 3,
        finding("invisible_wall", "B"),
        *[finding("crack", "A")] * 2,
        *(finding("no_collision", name) for name in "CDC"),
    ]
    folded = fold_findings(findings)
    assert format_location(folded[1]) == "at 1.00 2.00 3.00, and in 2 more places"
    assert {index: each["message"] for index, each in folded.items()} == {
        0: "'A' invisible_wall",
        1: "'A' invisible_wall",
        4: "'B' invisible_wall",
        5: "'A' crack",
        6: "'A' crack",
        7: "'C' no_collision (likewise 'D')",
    }
    assert [*fold_findings(findings, keeps_places=True)] == [*range(8)]
