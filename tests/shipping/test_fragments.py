"""Fragment tools, from `init` to the section that is carried to the source. These run the real tools."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from world import git

from backport.changelog.fragments import find_fragment_tool

RELEASE = ("--release", "1.24")
OLD = "## 1.24.0 (2026-01-01)\n\n- First.\n"
TOWNCRIER = """[tool.towncrier]
name = "widget"
directory = "news.d"
filename = "CHANGELOG.md"
title_format = "## {version} ({project_date})"
"""
CHANGIE = """changesDir: .changes
unreleasedDir: unreleased
headerPath: header.tpl.md
changelogPath: CHANGELOG.md
versionExt: md
versionFormat: '## {{.Version}} ({{.Time.Format "2006-01-02"}})'
changeFormat: '- {{.Body}}'
"""
# The files of a project that uses the tool, and a fragment's path and text.
TOOLS = {
    "towncrier": (
        {
            "towncrier.toml": TOWNCRIER,
            "news.d/.gitkeep": "",
            "CHANGELOG.md": f"# Log\n\n<!-- towncrier release notes start -->\n\n{OLD}",
        },
        ("news.d/+{}.bugfix.md", "{} works.\n"),
    ),
    "scriv": (
        {
            "changelog.d/scriv.ini": "[scriv]\nformat = md\nmd_header_level = 2\n",
            "CHANGELOG.md": f"# Log\n\n<!-- scriv-insert-here -->\n\n{OLD}",
        },
        ("changelog.d/{}.md", "### Fixed\n\n- {} works.\n"),
    ),
    "changie": (
        {
            ".changie.yaml": CHANGIE,
            ".changes/header.tpl.md": "# Log\n",
            ".changes/unreleased/.gitkeep": "",
            ".changes/1.23.0.md": OLD.replace("24", "23"),
            ".changes/1.24.0.md": OLD,
            "CHANGELOG.md": f"# Log\n{OLD}",
        },
        (".changes/unreleased/{}.yaml", "body: {} works.\ntime: 2026-02-01T00:00:00Z\n"),
    ),
}


@pytest.fixture(params=TOOLS)
def project(request, world, monkeypatch):
    """A project at 1.24.0 that uses the tool. `world.fragment(name)` is a change's files."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    files, (path, text) = TOOLS[request.param]
    world.tag("v1.23.0", "main")
    world.commit("main", "Release 1.24.0", files | {"VERSION": "1.24.0\n"})
    world.branch("rel-1.24")
    world.tag("v1.24.0", "rel-1.24")
    world.tool = request.param
    world.fragment = lambda name: {path.format(name): text.format(name)}
    return world


def changelog_check(world):
    checks = world.report("--skip", "ci", command="ready", code=None)["checks"]
    return next(check for check in checks if check["name"] == "changelog")


def test_from_the_pick_to_the_source(project):
    world = project
    command = world.json("init", "--dry-run")["config"]["prepare"]["changelog_command"]
    assert command.startswith(world.tool)
    world.land("Add a feature", {"b": "1"} | world.fragment("Feature"), labels=[])
    world.land("Fix the fault", {"a": "1"} | world.fragment("Saving"))
    world.pick()
    notices = world.report(command="prepare")["notices"]
    assert any(command.format(version="1.24.1") in notice for notice in notices)
    world.merge(world.backports()[0])
    assert "1.24.1" not in world.read("rel-1.24", "CHANGELOG.md")
    check = changelog_check(world)
    assert (check["state"], check["fix"]) == ("failed", "backport prepare --release 1.24 --build-changelog")

    world.run(*check["fix"].split()[1:])
    world.merge(world.backports()[0])
    world.run("ship", *RELEASE, "--skip", "ci", "--carry-changelog")
    assert "Saving works." in world.releases[0]["body"] and "Fix the fault" not in world.releases[0]["body"]
    [carried] = world.backports("main")
    left = set(world.files(carried.head))
    assert left >= set(world.fragment("Feature")) and left.isdisjoint(world.fragment("Saving"))
    assert "Saving works." in world.read(carried.head, "CHANGELOG.md")
    assert world.tool != "changie" or ".changes/1.24.1.md" in left


def test_the_built_section_follows_a_drop_and_a_later_round(project):
    world = project
    world.land("Fix a", {"a": "1"} | world.fragment("Saving"))
    dropped = world.land("Fix b", {"b": "1"} | world.fragment("Loading"))
    world.pick()
    world.run("prepare", *RELEASE, "--build-changelog")
    world.run("drop", dropped.number, *RELEASE)
    world.merge(world.backports()[0])
    assert "no longer has" in changelog_check(world)["detail"]
    world.land("Fix c", {"c": "1"} | world.fragment("Closing"))
    world.pick()
    world.run("prepare", *RELEASE, "--build-changelog")
    world.merge(world.backports()[0])
    text = world.read("rel-1.24", "CHANGELOG.md")
    assert ["Saving" in text, "Loading" in text, "Closing" in text] == [True, False, True]
    assert changelog_check(world)["state"] == "passed"

    world.run("ship", *RELEASE, "--skip", "ci", "--carry-changelog")
    world.run("forward", *RELEASE, "--method", "merge")
    carried, merged = world.backports("main")
    for pull in carried, merged:
        notes = [world.read(pull.head, path) for path in world.files(pull.head) if path != "CHANGELOG.md"]
        assert any("Loading works" in text for text in notes)


def test_hotfixes_keep_their_entries_when_they_are_brought_forward(project):
    world = project
    for name in ("Saving", "Loading"):
        world.land(f"Fix {name}", {name: f"{name}()"} | world.fragment(name), base="rel-1.24", labels=[])
    world.run("prepare", *RELEASE, "--build-changelog")
    world.merge(world.backports()[0])
    world.run("forward", *RELEASE, "--method", "pick")
    world.merge(world.backports("main")[0])
    assert changelog_check(world)["state"] == "passed"


def test_a_tool_that_writes_another_version_writes_nothing(released):
    released.land("Fix", {"a": "1"})
    released.pick()
    command = "printf '## 1.25.0\\n\\n* New.\\n' > CHANGELOG.md"
    error = released.report("--changelog-command", command, command="prepare", code=1)["error"]
    assert "wrote 1.25.0" in error["message"]


def test_a_picked_fragment_never_lands_under_a_shipped_version(project):
    """The release has used up a fragment that a later change rewords, and that change has one of its own."""
    world = project
    [(path, text)] = world.fragment("Saving").items()
    world.land("Fix the fault", {"a": "1", path: text})
    world.pick()
    world.run("prepare", *RELEASE, "--build-changelog")
    world.merge(world.backports()[0])
    world.run("ship", *RELEASE, "--skip", "ci")
    world.land("Fix it again", {"a": "2", path: text.replace("works", "is safe")} | world.fragment("Loading"))
    world.pick("--accept-proposals", "high", code=None)
    for pull in world.backports():
        changed = git(world.path, "diff", "--name-only", "v1.24.1", pull.head).split()
        assert set(changed) <= {"a", path, *world.fragment("Loading")}
    world.land("Fix another", {"c": "1"} | world.fragment("Closing"))
    world.pick("--accept-proposals", "high", code=None)
    assert set(world.fragment("Closing")) <= set(world.files(world.backports()[0].head))


@pytest.mark.parametrize(
    ("files", "name", "directory"),
    [
        (
            {"pyproject.toml": "[tool.towncrier]\npackage = 'w'\npackage_dir = 'src'"},
            "towncrier",
            "src/w/newsfragments",
        ),
        (
            {"pyproject.toml": '[tool.towncrier]\ndirectory = "news/"\n[[type]]\ndirectory = "x"'},
            "towncrier",
            "news",
        ),
        ({"setup.cfg": "[scriv]\nfragment_directory = notes.d\n"}, "scriv", "notes.d"),
        ({".changeset/config.json": "{}"}, "changesets", ".changeset"),
        ({"reno.yaml": ""}, "reno", "releasenotes/notes"),
    ],
)
def test_a_tool_is_known_by_its_config(files, name, directory):
    assert find_fragment_tool(files.get)[:2] == (name, directory)
    assert not find_fragment_tool({"pyproject.toml": 'dev = ["towncrier"]'}.get)


def test_reno_keeps_its_fragments(world):
    for version in ("1.24.0", "1.24.1"):
        world.commit("rel-1.24", f"Release {version}", {"VERSION": f"{version}\n", "reno.yaml": ""})
        world.tag(f"v{version}", "rel-1.24")
    world.land("Fix", {"a": "1", "releasenotes/notes/fix-1.yaml": "fixes:\n  - It works.\n"})
    world.pick()
    world.run("prepare", *RELEASE)
    world.merge(world.backports()[0])
    assert changelog_check(world)["state"] == "passed"
