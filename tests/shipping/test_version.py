"""Which lines state the version, and what they become."""

import pytest

from backport.config.root import PrepareConfig
from backport.errors import UsageError
from backport.git.refs import LocalRefs, RemoteAddress
from backport.shipping.release_files import ReleaseFiles
from backport.shipping.version.learn import learned_next
from backport.shipping.version.places import Template, Version, apply_edits, edits_for
from backport.tags import parse_tag


def release(world, version, files):
    return parse_tag(f"v{version}", world.commit("rel-1.24", f"Release {version}", files))


def bump(world, tags, version, **config):
    """The files that change, and the doubts."""
    repo = world.repo
    refs = LocalRefs(repo, RemoteAddress("origin", "", "refs/remotes/origin/"))
    wanted = Version.parse(version)
    tree = world.at("rel-1.24").tree
    found = ReleaseFiles(repo, refs, PrepareConfig(**config), tags, wanted, tree).version_lines
    new = apply_edits(repo, tree, edits_for(found.places, wanted))
    paths = [change.path for change in repo.changes_between(tree, new)]
    return {path: repo.objects.file(new, path).decode(errors="surrogateescape") for path in paths}, " ".join(
        [*found.unknown, *found.doubts]
    )


@pytest.mark.parametrize(
    "old, new",
    [
        ('Version = "3.7.2+unknown"', 'Version = "3.10.0+unknown"'),
        ('"version": "0.307.2",', '"version": "0.310.0",'),
        ('"version": "3.7.200",', '"version": "3.10.0",'),
        ("FILEVERSION 3,7,2,0", "FILEVERSION 3,10,0,0"),
        ("version_info = (3, 7, 2)", "version_info = (3, 10, 0)"),
        ("#define LIB_VERSION_NUM 0x030702", "#define LIB_VERSION_NUM 0x030a00"),
        ("#define VERSION_NUMBER 3007002", "#define VERSION_NUMBER 3010000"),
        ("V{major: 3, minor: 7, patch: 2}", "V{major: 3, minor: 10, patch: 0}"),
        ("lib-3.7.2.tar.gz needs 13.7.2 and 3.7.21", "lib-3.10.0.tar.gz needs 13.7.2 and 3.7.21"),
        ("retries = 2", "retries = 2"),
    ],
)
def test_spellings(old, new):
    assert Template.of(old, Version("3.7.2")).fill(Version("3.10.0")) == new


@pytest.mark.parametrize(
    "old_version, old, new_version, new",
    [
        ("1.24", "version: 1.24.0", "1.24.1", "version: 1.24.1"),
        ("2026.02.0", "version: 2026.2.0", "2026.02.1", "version: 2026.2.1"),
        ("0.8.10", "VERSION_NUM 0x00080A", "0.8.11", "VERSION_NUM 0x00080B"),
        ("0.8.10", "VERSION_NUM 810", "0.9.0", "VERSION_NUM 900"),
    ],
)
def test_spellings_that_differ_from_the_tag(old_version, old, new_version, new):
    assert Template.of(old, Version(old_version)).fill(Version(new_version)) == new


def test_a_utf_16_file_is_bumped_as_it_is_encoded(world):
    def script(version):
        return f'// \u010a\r\nVALUE "FileVersion", "{version}"\r\n'.encode("utf-16")

    tags = [release(world, each, {"app.rc": script(each)}) for each in ("1.24.0", "1.24.1")]
    world.commit("rel-1.24", "Back to work", {"app.rc": script("1.24.2-dev")})
    assert bump(world, tags, "1.24.2") == ({"app.rc": script("1.24.2").decode(errors="surrogateescape")}, "")


def test_bundled_code_with_the_same_number_is_left_alone(world):
    bundled = "deps/zip/CMakeLists.txt"
    tags = [release(world, "1.24.0", {"VERSION": "1.24.0", bundled: "project(zip VERSION 1.24.0)"})]
    world.commit("rel-1.24", "Update zip", {bundled: "project(zip VERSION 1.24.1)"})
    tags.append(release(world, "1.24.1", {"VERSION": "1.24.1"}))
    changed, doubts = bump(world, tags, "1.24.2")
    assert changed == {"VERSION": "1.24.2"} and bundled in doubts


def test_a_maven_parent_counts_only_in_a_module_with_no_version(world):
    parent = "<parent>\n  <version>{}</version>\n</parent>\n".format

    def files(own):
        return {"pom.xml": f"{parent('1.24.7')}<version>{own}</version>\n", "a/pom.xml": parent(own)}

    world.commit("rel-1.24", "Start", files("1.24.0-SNAPSHOT"))
    assert bump(world, [], "1.24.0")[0] == files("1.24.0")


def test_lines_that_cannot_follow_are_named(world):
    text = "VERSION = (1, 24, {})\nSOVERSION = '1.24'\n"
    tags = [release(world, f"1.24.{patch}", {"lib.py": text.format(patch)}) for patch in (0, 1)]
    assert "lib.py:2 still says 1.24" in bump(world, tags, "1.25.0")[1]
    assert "lib.py:1 has only a part" in bump(world, tags, "1.24.2-rc.1")[1]


def test_a_development_suffix_goes_and_line_ends_stay(world):
    tags = [release(world, each, {"meta": f"Name: x\r\nRel: {each}\r\n"}) for each in ("1.24.0", "1.24.1")]
    world.commit("rel-1.24", "Back to work", {"meta": "New: 1\r\nName: x\r\nRel: 1.24.2-SNAPSHOT\r\n"})
    assert bump(world, tags, "1.24.2") == ({"meta": "New: 1\r\nName: x\r\nRel: 1.24.2\r\n"}, "")


def test_a_number_on_several_lines(world):
    def header(minor, patch, suffix='""'):
        parts = f"#define X_MAJOR 1\n#define X_MINOR {minor}\n#define X_PATCH {patch}\n"
        return {"x.h": f"{parts}#define X_SUFFIX {suffix}\n#define RETRIES 1\n"}

    tags = [release(world, f"1.24.{patch}", header(24, patch)) for patch in (0, 1)]
    world.commit("rel-1.24", "Back to work", header(24, 1, '"-dev"'))
    assert bump(world, tags, "1.24.2") == (header(24, 2), "")
    assert bump(world, tags, "1.25.0") == (header(25, 0), "")
    assert "only a part of 1.25.0-rc.1" in bump(world, tags, "1.25.0-rc.1")[1]


def test_a_dependency_with_the_same_numbers_is_left_alone(world):
    def files(own, other):
        return {"Cargo.toml": f'version = "{own}"\n\n[dependencies.lib]\nversion = "{other}"\n'}

    tags = [release(world, "1.24.0", files("1.24.0", "1.24.0"))]
    world.commit("rel-1.24", "Update lib", files("1.24.0", "1.24.1"))
    tags.append(release(world, "1.24.1", files("1.24.1", "1.24.1")))
    changed, doubts = bump(world, tags, "1.24.2")
    assert changed == files("1.24.2", "1.24.1") and "Cargo.toml:4" in doubts


def test_a_lock_file_is_followed_by_position(world):
    def lock(own, *others):
        entries = [("widget", own), *others]
        text = "".join(
            f'  "{name}": {{\n    "version": "{version}"\n  }},\n' for name, version in sorted(entries)
        )
        return {"package-lock.json": text}

    tags = [release(world, each, lock(each)) for each in ("1.24.0", "1.24.1", "1.24.2")]
    world.commit("rel-1.24", "Add a dependency", lock("1.24.2", ("aaa", "1.24.2")))
    assert bump(world, tags, "1.24.3")[0] == lock("1.24.3", ("aaa", "1.24.2"))


def test_without_history_it_guesses_and_says_so(world):
    world.commit(
        "rel-1.24", "Start", {"VERSION": "1.24.0-dev\n", "tool/pyproject.toml": 'version = "3.0.0"\n'}
    )
    changed, doubts = bump(world, [], "1.24.0")
    assert changed == {"VERSION": "1.24.0\n"} and "VERSION is a guess" in doubts


def test_a_version_that_moved_is_reported(world):
    tags = [release(world, each, {"VERSION": each}) for each in ("1.24.0", "1.24.1")]
    world.commit("rel-1.24", "Move", {"VERSION": None, "pyproject.toml": 'version = "1.24.1"\n'})
    changed, doubts = bump(world, tags, "1.24.2")
    assert changed == {"pyproject.toml": 'version = "1.24.2"\n'} and "VERSION:1, which is gone" in doubts


def test_the_config_lists_the_places(world):
    world.commit("rel-1.24", "Start", {"a": "  own = 1.24.1.dev0\nnot own = 1.24.1\nfix 1\n"})
    places = {"a": ["own = {version}", "fix {patch}"]}
    assert bump(world, [], "1.24.2", version_files=places)[0] == {
        "a": "  own = 1.24.2\nnot own = 1.24.1\nfix 2\n"
    }
    with pytest.raises(UsageError, match="has no line that starts with"):
        bump(world, [], "1.24.2", version_files={"a": ["mine = {version}"]})


@pytest.mark.parametrize(
    "after, expected", [("1.24.1+dev", "1.24.2+dev"), ("1.24.2.dev0", "1.24.3.dev0"), ("1.24.1", "None")]
)
def test_the_next_development_version_repeats_the_last(world, after, expected):
    tags = [release(world, each, {"VERSION": each}) for each in ("1.24.0", "1.24.1")]
    world.commit("rel-1.24", "Back to work", {"VERSION": after})
    tip = release(world, "1.24.2", {"VERSION": "1.24.2"}).commit
    refs = LocalRefs(world.repo, RemoteAddress("origin", "", "refs/remotes/origin/"))
    finder = ReleaseFiles(
        world.repo, refs, PrepareConfig(), tags, Version("1.24.2"), world.at("rel-1.24").tree
    )
    places = finder.version_lines.places
    assert str(learned_next(world.repo, places, tags[-1], tip, Version("1.24.2"))) == expected


def test_an_example_follows_the_version_in_a_commit_of_its_own(world):
    def example(version):
        return {"examples/requirements.txt": f"widget=={version}\n"}

    tags = [release(world, "1.24.0", {"VERSION": "1.24.0", **example("1.24.0")})]
    world.commit("rel-1.24", "Update the example", example("1.24.1"))
    tags.append(release(world, "1.24.1", {"VERSION": "1.24.1"}))
    assert bump(world, tags, "1.24.2") == ({"VERSION": "1.24.2", **example("1.24.2")}, "")


def test_a_bare_version_file_counts_even_if_it_fell_behind(world):
    world.commit("rel-1.24", "Start", {"VERSION_NUMBER": "1.20.1\n", ".go-version": "1.24.1\n"})
    assert bump(world, [], "1.24.2")[0] == {"VERSION_NUMBER": "1.24.2\n"}


def test_a_file_that_the_clone_lacks_is_passed_over(world):
    tags = [
        release(world, each, {"VERSION": each, "model.bin": f"weights {each}"})
        for each in ("1.24.0", "1.24.1")
    ]
    blob = world.repo.objects.entry(world.repo.tree_of(tags[0].commit), "model.bin").oid
    (world.path / "objects" / blob[:2] / blob[2:]).unlink()
    assert bump(world, tags, "1.24.2")[0] == {"VERSION": "1.24.2"}
