"""Which tags belong to a release, and how the next one is spelled."""

import pytest

from backport.config.root import Config
from backport.history.releases.branches import ReleaseBranches
from backport.history.releases.naming import Naming
from backport.history.releases.tag_family import FamilyChooser
from backport.tags import parse_tag
from backport.versions import line_numbers


def family(names, release, template="", branch=""):
    return FamilyChooser({name: name for name in names.split()}, template, branch).by_name(release)


@pytest.mark.parametrize(
    ("name", "version", "component"),
    [
        ("v1.2.3", "1.2.3", ""),
        ("rel/release-3.4.0", "3.4.0", ""),
        ("curl-8_5_0", "8.5.0", "curl"),
        ("REL_16_1", "16.1", ""),
        ("engine/v1.3.0-rc.2", "1.3.0-rc.2", "engine"),
        ("@scope/widget@1.2.3", "1.2.3", "scope-widget"),
        ("log4j-2.1.0", "2.1.0", "log4j"),
        ("go1.21.3", "1.21.3", "go"),
        ("2024.01.5", "2024.01.5", ""),
        ("release-2024-01-15", "2024.01.15", ""),
        ("v7.0.8.1", "7.0.8.1", ""),
        ("netty-4.1.100.Final", "4.1.100", "netty"),
        ("v255", "255", ""),
    ],
)
def test_schemes(name, version, component):
    tag = parse_tag(name)
    assert (tag.version, tag.component) == (version, component)


@pytest.mark.parametrize(
    "name", ["latest", "build-42", "1234567", "v1.2.3-retract", "zfs-0.6.5-1.1", "v1.2+x"]
)
def test_other_names_are_no_release_tags(name):
    assert parse_tag(name) is None


def test_order():
    names = ["1.2.0.dev0", "1.2.0a1", "1.2.0-beta.2", "1.2.0rc9", "1.2.0rc10", "1.2.0", "1.2.0.1", "1.10.0"]
    assert [tag.name for tag in sorted(map(parse_tag, reversed(names)))] == names


@pytest.mark.parametrize(
    ("names", "release", "expected"),
    [
        ("curl-8_5_0", "8.5", "curl-8_5_1"),
        ("REL_15_9 REL_16_RC1 REL_16_1", "16", "REL_16_2"),
        ("v18.20.1", "18", "v18.20.2"),
        ("v6.1", "6.1", "v6.1.1"),
        ("24.04.9", "24.04", "24.04.10"),
        ("v7.0.8 v7.0.8.1", "7.0", "v7.0.9"),
        ("1.2.0.4", "1.2", "1.2.0.5"),
        ("v1.2.0-rc.1", "1.2", "v1.2.0"),
        ("netty-4.1.9.Final", "4.1", "netty-4.1.10.Final"),
        ("0.9.0 v1.2.0 api/v1.2.7 chart-3.0.1", "1.2", "v1.2.1"),
        ("v0.9.0 engine/v1.2.0", "1.2", "engine/v1.2.1"),
    ],
)
def test_the_next_patch_keeps_the_spelling(names, release, expected):
    tags = family(names, release)
    line = line_numbers(release)
    assert tags.name_for(tags.version_after(tags.of_line(line)[-1], line)) == expected


@pytest.mark.parametrize(
    ("names", "release", "expected"),
    [
        ("", "1.25", "v1.25.0"),
        ("chart-3.0.1", "1.25", "v1.25.0"),
        ("go1.19 go1.19.1", "1.20", "go1.20"),
        ("23.04.0 23.10.0", "24.4", "24.04.0"),
        ("v1 v1.24 v1.24.0", "1.25", "v1.25.0"),
    ],
)
def test_the_first_tag_of_a_line(names, release, expected):
    tags = family(names, release)
    assert tags.name_for(tags.first_version(release)) == expected


def test_a_pre_release_is_found_and_spelled_in_the_projects_way():
    tags = family("v1.2.0-rc.1 v1.2.0", "1.3")
    assert tags.find("1.2.0rc1").name == "v1.2.0-rc.1"
    assert tags.name_for("1.3.0rc2") == "v1.3.0-rc.2"
    assert tags.name_for("1.3.0-beta1") == "v1.3.0-beta.1"


def test_doubt_is_named_and_the_config_settles_it():
    names = "cli/v1.2.0 cli/v1.2.1 engine/v1.2.0 v1.2.5+lts"
    assert family(names, "1.2").rivals == ["engine/v1.2.0"]
    assert family(names, "1.2", branch="engine-{release}").name_for("1.2.1") == "engine/v1.2.1"
    settled = family(names, "1.2", "v{version}+lts")
    assert [tag.version for tag in settled.tags] == ["1.2.5"] and not settled.rivals
    assert settled.name_for("1.2.6") == "v1.2.6+lts"
    with pytest.raises(ValueError, match="needs"):
        Config(tag="v{release}")


def test_a_second_name_or_a_mark_for_a_line_is_no_rival():
    tags = {f"{prefix}1.2.{patch}": f"c{patch}" for prefix in ("w-", "docker/") for patch in range(2)}
    assert not FamilyChooser(tags | {"w-1.1.0": "a", "base_1.2": "b"}, "").by_name("1.2").rivals


def test_a_patch_branch_is_finished_by_a_tag_of_its_own_family():
    class Remote:
        tags = dict.fromkeys(["zfs-2_1_0", "zfs-2_1_1-rc1", "doc-9.0.0", "zfs-0_6_5", "zfs-0_6_5_1"], "c")
        branches = {f"rel-{name}": "c" for name in ("0.6.5", "2.1.0", "2.1.1")}  # noqa: RUF012

    branches = ReleaseBranches(Remote(), Naming(Config()), Config())
    assert list(map(branches.is_released, ["2.1.0", "2.1.1", "0.6.5"])) == [True, False, False]
    assert branches.find("2.1").branch == branches.find("2.1.1.4").branch == "rel-2.1.1"


def test_a_second_numbering_is_passed_over(world):
    world.tag("v1.24.0", "rel-1.24")
    fix = world.land("Fix", {"a": "1"})
    world.pick()
    world.merge(world.backports()[0])
    world.tag("v0.124.0", "rel-1.24")
    world.commit("rel-1.24", "Release", {"VERSION": "1.24.1"})
    world.tag("v1.24.1", "rel-1.24")
    assert world.json("where", fix.number)["releases"][0]["tag"] == "v1.24.1"
    assert world.json("notes", "--release", "1.24.1")["previous_tag"] == "v1.24.0"
