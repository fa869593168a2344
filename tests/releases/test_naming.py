"""How branches and labels spell a release."""

import re

import pytest

from backport.config.root import Config
from backport.history.releases.naming import Naming, find_code_names, find_product, stray_labels


@pytest.mark.parametrize(
    "name",
    [
        "rel-1.24",
        "release/1.24",
        "1.24.x",
        "stable-1.24",
        "v1.24",
        "releases/v1.24.x",
        "1.24-stable",
        "r1.24",
        "1-24-stable",
        "release_1_24",
        "release-1_24",
    ],
)
def test_branch_spellings(name):
    assert Naming(Config()).of_branch(name) == "1.24"


@pytest.mark.parametrize(
    "name",
    [
        "main",
        "rel-1.24-cp-6303",
        "backport/rel-1.24-round-1",
        "fix-1.24",
        "release-notes",
        "123",
        "56123",
        "12-3",
    ],
)
def test_other_branches_are_no_releases(name):
    assert Naming(Config()).of_branch(name) is None


@pytest.mark.parametrize(
    "name",
    ["release:1.24", "Release: 1.24", "backport 1.24.x", "backport-to-1.24", "backport release/1.24", "v1.24",
     "cherry-pick/1.24.x", "needs backport to 1.24", "backport/1.24-todo", "release-1_24"],
)  # fmt: skip
def test_label_spellings(name):
    assert Naming(Config()).of_label(name) == "1.24"


@pytest.mark.parametrize(
    "name", ["backport-skip:1.24", "backported:1.24", "affects:1.24", "backport/1.24-done", "python 1.24"]
)
def test_other_labels_ask_for_nothing(name):
    assert Naming(Config()).of_label(name) is None


@pytest.mark.parametrize(
    ("branches", "releases"),
    [
        ("main widget-1.24.x widget-1.25 widget-2.0-release fix-1.24.x", "1.24 1.25 2.0"),
        ("main gadget-1.24.x gadget-1.25.x fix-1.24", "1.24 1.25"),
        ("main rel-1.23 merge-1.24.x", "1.23"),
        ("main gadget-1.24.x merge-1.25.x", ""),
        ("main python-3.12 upgrade-django-4.x widget-123 WIDGET/42", ""),
    ],
)
def test_branches_that_start_with_the_product(branches, releases):
    naming = Naming(Config(), product=find_product(branches.split(), "widget"))
    assert list(filter(None, map(naming.of_branch, branches.split()))) == releases.split()


def test_a_template_allows_other_separators():
    assert Naming(Config(branch="{release}-stable")).of_branch("8-0-stable") == "8.0"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"branch": "{release}"}, []),
        ({"branch": "{release}", "label": "backport-{release}"}, ["heron"]),
        ({"branch": "stable/{release}"}, ["zed"]),
        ({"code_names": ["ibis"]}, ["ibis"]),
    ],
)
def test_code_names_need_evidence(settings, expected):
    branches = ["main", "heron", "ibis", "stable/zed", "stable/my-fix"]
    labels = ["backport-heron", "backport-main", "backport-later"]
    assert find_code_names(Config(**settings), branches, labels, ["main"]) == expected


def test_labels_that_seem_to_ask_and_match_no_release():
    strays = ["backport to heron", "backport-1.24-urgent", "cherry-pick/old-2.x"]
    others = [
        "backport main",
        "release:1.24",
        "backport-skip:1.24",
        "backport-broken:1.24",
        "backport/1.24-done",
        "backport-needed",
        "release-note",
    ]
    assert stray_labels([*strays, *others], Naming(Config()), ["main"], "main") == strays
    naming = Naming(Config(label="to:{release}", retired=["1.2"]))
    labels = ["to:1.24", "backport 1.24", "backport 1.2", "to:main"]
    assert stray_labels(labels, naming, ["main"], "main") == ["backport 1.24"]


def test_a_stray_label_is_reported_and_stops_nothing(world):
    world.configure('label = "release:{release}"')
    world.land("Fix", {"a": "1"}, labels=["release:1.24", "backport-to-next", "backport 1.24"])
    for command in (["plan", "--all-releases"], ["status"]):
        assert re.search("match no release: .*backport-to-next", world.run(*command).err)
    assert "The label backport 1.24 looks like" in world.run("plan", "--release", "1.24").err
    assert "match no release" in str(world.json("doctor", code=None)["checks"])


def test_a_code_name_works_without_being_named(world):
    world.configure('branch = "{release}"\nlabel = "backport-{release}"')
    world.branch("heron")
    world.tag("v3.1.0", "heron")
    fix = world.land("Fix", {"a": "1"}, labels=["backport-heron"])
    world.run("pick", "--all-releases")
    world.merge(world.backports("heron")[0])
    assert world.json("notes", "--release", "heron")["tag"] == "v3.1.1"
    world.tag("v3.1.1", "heron")
    [place] = world.json("where", fix.number)["releases"]
    assert (place["release"], place["tag"]) == ("heron", "v3.1.1")


@pytest.mark.parametrize(("old", "new"), [("release-2_6", "release-2_7"), ("widget-2.6.x", "widget-2.7.x")])
def test_init_and_cut_keep_the_spelling(world, old, new):
    world._set_ref("refs/heads/rel-1.24", None)
    world.branch(old)
    assert f"named like {old}" in world.run("init").out
    world.run("cut", "2.7")
    assert world.tip(new)
