"""The release's own version number, and the notes of versions that have shipped."""

from pathlib import Path

import pytest
from conflicts.conflicting import conflict, lines, planned, proposed, text_conflict
from world import git

from backport.conflicts.formats.version_number import is_version_line


@pytest.mark.parametrize(
    ("path", "line", "is_own"),
    [
        ("VERSION", "1.24.0", True),
        ("pkg/__init__.py", '__version__ = "1.24.0"', True),
        ("package.json", '  "version": "1.24.0",', True),
        ("lib/gem_version.rb", "    MINOR = 24", True),
        ("build.xml", '    <property name="version-minor" value="24" />', True),
        ("configure.ac", "AC_INIT([widget], [1.24.0])", True),
        ("pom.xml", "      <version>4.1.2</version>", False),
        ("pom.xml", "    <netty.version>4.1.2</netty.version>", False),
        ("Cargo.lock", 'version = "1.2.3"', False),
        ("compose.yml", "version: 2", False),
    ],
)
def test_version_lines(path, line, is_own):
    assert is_version_line(path, f"{line}\n".encode()) == is_own


@pytest.mark.parametrize(
    "theirs", ['version = "1.26.0"|a = 1|b = 2', 'version = "1.25.0.post1"|name = "a"|a = 1|b = 1']
)
def test_no_proposal_that_overwrites_the_version(world, theirs):
    base, ours = (f'version = "{version}"|a = 1|b = 1' for version in ("1.25.0", "1.24.1"))
    assert text_conflict(world, "meta.toml", base, ours, theirs)["proposal"] is None


OLD = "## 1.23.0 - 2024-01-01||- Old."
SHIPPED = f"## 1.24.0 - 2024-06-01||### Fixed||- One.||{OLD}"


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "result"),
    [
        (
            "CHANGELOG.md",
            f"# Log||## Unreleased||### Fixed||- Main.||{OLD}",
            f"# Log||{SHIPPED}",
            f"# Log||## Unreleased||### Fixed||- Main.|- Fix.||{OLD}",
            f"# Log||## Unreleased||### Fixed||- Fix.||{SHIPPED}",
        ),
        (
            "CHANGES.txt",
            "FIXES:|  Main.||OTHER:|  More.||Release 1.23.0 - 2024-01-01",
            "FIXES:|  Ours.||Release 1.24.0 - 2024-06-01||FIXES:|  One.",
            "FIXES:|  Main.||  Fix.||OTHER:|  More.||Release 1.23.0 - 2024-01-01",
            "FIXES:|  Ours.||  Fix.||Release 1.24.0 - 2024-06-01||FIXES:|  One.",
        ),
        ("NEWS.md", "* Main.", SHIPPED, "* Fix.||* Main.", f"* Fix.||{SHIPPED}"),
    ],
)
def test_an_entry_goes_above_the_shipped_versions(world, path, base, ours, theirs, result):
    assert proposed(world, text_conflict(world, path, base, ours, theirs)) == {path: lines(result)}


LOG = "# Log\n\n## {}\n\n- One.\n- Two.\n- Three.\n{}\n## 1.23.0\n\n- Old.\n"


def release_the_log(world, other_files):
    world.commit("main", "Log", {"CHANGELOG.md": LOG.format("Unreleased", "")})
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Release", {"CHANGELOG.md": LOG.format("1.24.0", ""), **other_files})


@pytest.mark.parametrize("tagged", [True, False])
def test_a_clean_pick_into_a_shipped_section_is_put_right(world, tagged):
    release_the_log(world, {})
    if tagged:
        git(world.path, "tag", "v1.24.0", "rel-1.24")
    fix = world.commit("main", "Fix", {"CHANGELOG.md": LOG.format("Unreleased", "- Four.\n")})
    report = world.report(fix, "--offline", cwd=world.path)
    assert (
        report["items"][0]["warnings"]
        == ["its entry in CHANGELOG.md is filed under the next version"] * tagged
    )
    expected = (
        LOG.format("Unreleased\n\n- Four.\n\n## 1.24.0", "") if tagged else LOG.format("1.24.0", "- Four.\n")
    )
    assert world.read(report["work_branch"], "CHANGELOG.md") == expected


def test_a_proposal_moves_an_entry_that_git_filed_under_a_shipped_version(world):
    release_the_log(world, world.core(l4="ours"))
    git(world.path, "tag", "v1.24.0", "rel-1.24")
    files = {"CHANGELOG.md": LOG.format("Unreleased", "- Four.\n"), **world.core(l5="fix")}
    log = proposed(world, planned(world, world.commit("main", "Fix", files)))["CHANGELOG.md"]
    assert log == LOG.format("Unreleased\n\n- Four.\n\n## 1.24.0", "")


def test_a_fragment_does_not_follow_its_directory_into_a_version(world):
    moved = {"changelog/next/1.md": None, "changelog/1.24.0/1.md": "One.\n"}
    item = conflict(world, {"changelog/next/1.md": "One.\n"}, moved, {"changelog/next/2.md": "Two.\n"})
    assert proposed(world, item) == {"changelog/1.24.0/2.md": None, "changelog/next/2.md": "Two.\n"}


def test_a_clean_pick_of_a_version_bump_and_a_late_fragment_is_a_conflict(world):
    world.commit("main", "Version", {"VERSION": "1.24.0\n"})
    world.branch("rel-1.24")
    git(world.path, "tag", "v1.24.0", "rel-1.24")
    fix = world.commit("main", "Fix", {"VERSION": "1.25.0\n", "changelog/1.24.0/2.md": "Two.\n"})
    assert planned(world, fix)["conflicts"] == [
        {"path": "changelog/1.24.0/2.md", "kind": "shipped"},
        {"path": "VERSION", "kind": "version"},
    ]
    worktree = Path(world.json("resolve", fix, "--release", "1.24", code=None)["worktree"])
    (worktree / "VERSION").write_text("1.24.0\n")
    git(worktree, "mv", "changelog/1.24.0/2.md", "changelog/2.md")
    world.run("continue")
    [pull] = world.backports()
    assert (
        world.files(pull.head) == {"VERSION", "changelog/2.md"}
        and world.read(pull.head, "VERSION") == "1.24.0\n"
    )
