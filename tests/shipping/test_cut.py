"""`cut`."""

import pytest
from world import git

from backport.commands.cut import in_style_of, like_other_code_names


@pytest.mark.parametrize(
    "existing, version, expected",
    [
        ({"7-0-stable": "7.0", "7-1-stable": "7.1"}, "7.2.0", ("7-2-stable", "7.2")),
        ({"old-1.9": "1.9", "maintenance/1.10.x": "1.10"}, "2.0", ("maintenance/2.0.x", "2.0")),
        ({"rel-0.8.2": "0.8.2"}, "0.9", ("rel-0.9.0", "0.9.0")),
        ({"r1.8.0": "1.8.0", "release/1.9": "1.9"}, "1.8.1", ("r1.8.1", "1.8.1")),
        ({"v18.x": "18"}, "20", ("v20.x", "20")),
        ({"heron": "heron"}, "1.0", None),
    ],
)
def test_names_follow_the_project(existing, version, expected):
    assert in_style_of(existing, version) == expected


def test_a_code_name_follows_the_others():
    assert like_other_code_names({"rel-1.2": "1.2", "stable/jazzy": "jazzy"}, "kilted") == "stable/kilted"


def cut(world, *args, **options):
    return world.json("cut", *args, **options)["releases"][0]


def test_a_new_line_starts_from_the_source(world):
    world.land("Feature", {"a": "1"}, labels=["backport 1.24"])
    assert len(cut(world, "1.25.0", "--dry-run")["writes"]) == 2 and not world.tip("rel-1.25")
    assert cut(world, "v1.25.0")["label"] == "backport 1.25" and "backport 1.25" in world.labels
    start = world.tip("main")
    world.land("Later", {"b": "1"}, labels=[])
    assert cut(world, "1.25")["writes"] == [] and world.tip("rel-1.25") == start
    assert "never moved" in world.run("cut", "1.25", "--from", "main", code=2).err
    assert "has no tag" in world.run("cut", "1.20.3", code=2).err
    for typo in ("soon", "1.26.", "1.2.3.4.5"):
        assert "is not a version" in world.run("cut", typo, code=2).err
    assert "is the branch of 1.24" in world.run("cut", "1.26", "--branch", "rel-1.24", code=2).err
    assert cut(world, "1.26.0-rc.1", "--dry-run")["branch"] == "rel-1.26"
    world.tag("v1.25.0", "rel-1.25")
    assert "main is past 1.23" in world.run("cut", "1.23", code=2).err
    world.configure('code_names = ["kilted"]')
    assert cut(world, "kilted", "--dry-run")["branch"] == "kilted"


def test_a_patch_starts_from_the_last_tag_with_the_requests_that_missed_it(world):
    git(world.path, "branch", "-m", "rel-1.24", "rel-1.24.0")
    asks = ["release:1.24.0"]
    shipped = world.land("Shipped", {"a": "1"}, labels=asks)
    world.run("pick", "--release", "1.24.0")
    world.merge(world.backports("rel-1.24.0")[0])
    assert "has not been tagged" in world.run("cut", "1.24.1", code=1).err
    world.tag("v1.24.0", "rel-1.24.0")
    late = world.land("Late", {"b": "1"}, labels=asks)
    unmerged = world.open("Unmerged", {"c": "1"}, labels=asks)
    world.land("Refused", {"d": "1"}, labels=[*asks, "backport-skip:1.24.0"])
    world.close(world.open("Abandoned", {"e": "1"}, labels=asks))
    report = cut(world, "1.24.1")
    assert (report["start"], world.tip("rel-1.24.1")) == ("v1.24.0", world.tip("rel-1.24.0"))
    assert [each["pr"] for each in report["carried"]] == [late.number, unmerged.number]
    assert "release:1.24.1" in late.labels and shipped.labels == asks
    assert cut(world, "1.24.1")["writes"] == []
