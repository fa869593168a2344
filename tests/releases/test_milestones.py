"""Releases that are requested with milestones."""

import pytest


@pytest.fixture(autouse=True)
def by_milestone(world):
    world.configure('milestone = "v{release}"\nretired = ["1.21"]')


def land(world, milestone, labels=()):
    name = f"file-{len(world.pulls)}"
    return world.land(f"Add {name}", {name: "1"}, labels=list(labels), milestone=milestone).number


def selected(world, *args):
    releases = world.json(*args)["releases"]
    return {release["release"]: [item["pr"] for item in release["items"]] for release in releases}


def test_every_command_finds_the_active_releases(world):
    for name in ("rel-1.21", "rel-1.22", "rel-1.23", "next"):
        world.branch(name)
    numbers = {title: land(world, title) for title in ("v1.21", "v1.22", "v1.23", "v1.24", "v2.0", "vnext")}
    world.closed_milestones.add("v1.22")
    expected = {"1.23": [numbers["v1.23"]], "1.24": [numbers["v1.24"]]}

    assert selected(world, "status") == expected
    audits = world.json("audit", "--all-releases", code=1)["releases"]
    assert {each["release"]: [found["pr"] for found in each["findings"]] for each in audits} == expected
    assert selected(world, "pick", "--all-releases") == expected
    assert len(world.backports("rel-1.23")) == len(world.backports("rel-1.24")) == 1
    assert selected(world, "plan", "--release", "1.22") == {"1.22": [numbers["v1.22"]]}


def test_open_patch_milestones_belong_to_their_line(world):
    land(world, "v1.24.1")
    world.closed_milestones.add("v1.24.1")
    expected = {"1.24": [land(world, "v1.24.2"), land(world, "V1.24.x")]}
    assert selected(world, "plan", "--all-releases") == expected
    assert selected(world, "plan", "--release", "1.24") == expected


def test_labels_select_only_where_there_is_no_milestone(world):
    world.branch("rel-1.23")
    by_label = land(world, None, ["release:1.23", "release:1.24"])
    expected = {"1.23": [by_label], "1.24": [land(world, "v1.24")]}
    assert selected(world, "plan", "--all-releases") == expected
    assert selected(world, "plan", "--release", "1.23", "--release", "1.24") == expected
    assert f"are not in v1.24: #{by_label}." in world.run("plan", "--all-releases").err


def test_a_release_with_no_milestone_and_no_label_is_an_error(world):
    land(world, "v1.25")
    assert "no milestone v1.24" in world.run("plan", "--release", "1.24", code=2).err
