"""`prepare`, and how the changelog follows later picks."""

import sys

from world import git


def prepare(world, *args, **options):
    return world.report(*args, command="prepare", **options)


def section(world, revision):
    return world.read(revision, "CHANGELOG.md").partition("## 1.24.2")[2].partition("## 1.24.1")[0]


def test_the_changelog_follows_picks_and_drops_and_keeps_edits(released):
    world = released
    first, second = (world.land(f"Fix {name}", {name: "1"}) for name in "ab")
    world.pick()
    [pull] = world.backports()
    assert prepare(world, "--dry-run")["writes"] and world.read(pull.head, "VERSION") == "1.24.1\n"
    report = prepare(world)
    assert (report["version"], report["tree"]) == ("1.24.2", world.at(pull.head).tree)
    assert report["version_edits"] == [{"path": "VERSION", "line": 1, "old": "1.24.1", "new": "1.24.2"}]
    assert "Prepares version `1.24.2`" in pull.body and prepare(world)["writes"] == []

    reworded = world.read(pull.head, "CHANGELOG.md").replace(f"Fix a (#{first.number})", "A works again")
    world.commit(pull.head, "Reword", {"CHANGELOG.md": reworded}, "grace")
    third = world.land("Fix c", {"c": "1"})
    world.pick()
    world.run("drop", second.number)
    entries = [line for line in section(world, pull.head).split("\n") if line.startswith("* ")]
    assert entries == ["* A works again", f"* Fix c (#{third.number})"]

    world.merge(pull)  # the squash loses our trailers
    world.green()
    world.run("ready", "--release", "1.24")
    late = world.land("Fix d", {"d": "1"})
    world.pick()
    text = section(world, world.backports()[0].head)
    assert f"(#{late.number})" in text and "Fix a" not in text


def test_ready_sees_what_the_section_missed_while_its_round_was_open(released):
    world = released
    world.configure('mode = "each"')
    reverted = world.land("Fix a", {"a": "1"})
    world.pick()
    pick = world.merge(world.backports()[0]).merge_commit
    prepare(world, "--version", "1.24.2-rc.1")
    [round_] = world.backports()
    world.label(reverted, "backport-skip:1.24")
    world.commit("rel-1.24", f'Revert "Fix a"\n\nThis reverts commit {pick}.', {"a": None})
    late = world.land("Fix b", {"b": "1"})
    world.pick()
    world.merge(world.backports()[-1])
    world.merge(round_)  # the squash loses our trailers
    verdict = world.run("ready", "--release", "1.24", code=1).out
    assert "not ready for v1.24.2-rc.1" in verdict and "lacks 1 later change" in verdict
    prepare(world)
    assert section(world, world.backports()[0].head).endswith(f")\n\n* Fix b (#{late.number})\n\n")


def test_another_version_renames_the_section(released):
    world = released
    world.land("Fix a", {"a": "1"})
    world.pick()
    prepare(world, "--version", "1.24.3")
    [pull] = world.backports()
    reworded = world.read(pull.head, "CHANGELOG.md").replace("Fix a (#1)", "A works")
    world.commit(pull.head, "Reword", {"CHANGELOG.md": reworded}, "grace")
    prepare(world, "--version", "1.24.2")
    assert world.read(pull.head, "CHANGELOG.md") == reworded.replace("1.24.3", "1.24.2")


def test_unreleased_entries_move_to_the_version(released):
    world = released
    log = "# Log\n\n## Unreleased\n\n{}## 1.24.1\n\n### Fixed\n * Old. (#90)\n"
    for branch in ("main", "rel-1.24"):
        world.commit(branch, "Keep a changelog", {"CHANGELOG.md": log.format("")})
    git(world.path, "tag", "-f", "v1.24.1", "rel-1.24")
    own_words = "### Fixed\n * A no longer\n   crashes.\n"
    described = world.land("Fix a", {"a": "1", "CHANGELOG.md": log.format(own_words + "\n")})
    silent = world.land("Fix b", {"b": "1"})
    world.pick()
    prepare(world)
    [pull] = world.backports()
    expected = log.format(f"## 1.24.2\n\n{own_words} * Fix b (#{silent.number})\n\n")
    assert world.read(pull.head, "CHANGELOG.md") == expected and prepare(world)["writes"] == []

    world.run("drop", described.number)
    expected = expected.replace(" * A no longer\n   crashes.\n", "")
    assert world.read(pull.head, "CHANGELOG.md") == expected

    world.merge(pull)
    late = expected.replace("## 1.24.2", "### Fixed\n * C too.\n\n## 1.24.2")
    world.commit("rel-1.24", "Mention c", {"CHANGELOG.md": late})
    assert 'under "Unreleased"' in world.run("ready", "--release", "1.24", code=1).out
    prepare(world)
    moved = expected.replace("\n\n## 1.24.1", "\n * C too.\n\n## 1.24.1")
    assert world.read(world.backports()[0].head, "CHANGELOG.md") == moved


def test_it_picks_nothing_and_refuses_what_makes_no_sense(released):
    world = released
    world.land("Fix", {"a": "1"})
    assert "Nothing is new since v1.24.1" in prepare(world)["notices"][0] and not world.backports()
    for version, message in (
        ("1.24.1", "already tagged"),
        ("1.25.0", "not a version of"),
        ("x", "not a version"),
        ("1.24.1-rc.1", "is lower than v1.24.1"),
    ):
        assert message in world.run("prepare", "--release", "1.24", "--version", version, code=2).err
    prepare(world, "--version", "v1.24.2-rc.1")
    [pull] = world.backports()
    assert world.read(pull.head, "VERSION") == "1.24.2-rc.1\n" and world.read(pull.head, "a") is None
    world.label(pull, "backport-freeze")
    assert prepare(world)["version"] == "1.24.2-rc.1"
    assert "Nothing was added" in prepare(world, "--version", "1.24.2", code=1)["error"]["message"]


def test_offline_it_leaves_a_local_branch_and_knows_a_second_numbering(released):
    released.tag("v0.124.1", "v1.24.1")
    report = prepare(released, "--offline", "--version", "0.124.2", cwd=released.path)
    assert git(released.path, "show", f"{report['work_branch']}:VERSION") == "1.24.2"


TOOL = """
import pathlib, sys
log = pathlib.Path("CHANGELOG.md")
assert f"## {sys.argv[1]}" not in log.read_text()
fragments = sorted(pathlib.Path("news").iterdir())
entries = "".join(f"* {each.read_text()}\\n" for each in fragments)
log.write_text(log.read_text().replace("\\n\\n", f"\\n\\n## {sys.argv[1]}\\n\\n{entries}\\n", 1))
for each in fragments:
    each.unlink()
"""


def test_a_fragment_tool_runs_on_request_and_again_for_new_fragments(released):
    world = released
    world.commit("rel-1.24", "Add the tool", {"tool.py": TOOL})
    world.configure(f"[backport.prepare]\nchangelog_command = '{sys.executable} tool.py {{version}}'")
    world.land("Fix a", {"a": "1", "news/1": "A works."})
    world.pick()
    [pull] = world.backports()
    assert "--build-changelog" in str(prepare(world)["notices"]) and not section(world, pull.head)
    prepare(world, "--build-changelog")
    assert prepare(world, "--build-changelog")["writes"] == []
    edited = world.read(pull.head, "CHANGELOG.md").replace("## 1.24.2", "## 1.24.2 (at last)")
    world.commit(pull.head, "Edit", {"CHANGELOG.md": edited}, "grace")
    world.land("Fix b", {"b": "1", "news/2": "B works."})
    assert "may be out of date" in str(world.report()["notices"])
    prepare(world, "--build-changelog")
    assert section(world, pull.head) == " (at last)\n\n* A works.\n* B works.\n\n"
    assert not any(path.startswith("news/") for path in world.files(pull.head))
    assert "command failed" in prepare(world, "--changelog-command", "exit 1", code=1)["error"]["message"]


def test_an_ellipsis_is_no_entry(released):
    world = released
    log = world.read("rel-1.24", "CHANGELOG.md").replace(
        "## 1.24.1", "## 1.24.2 (2026-03-01)\n\n...\n\n## 1.24.1"
    )
    world.commit("rel-1.24", "Start the next version", {"CHANGELOG.md": log})
    world.land("Fix a", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    output = world.run("ready", "--release", "1.24", code=1).out
    assert "has nothing for 1.24.2" in output
    assert f"without #{pull.number}. To judge it as merged: backport ready --release 1.24 --pending" in output
    prepare(world)
    assert "Fix a" in section(world, pull.head) and "..." not in section(world, pull.head)


def test_a_section_that_people_write_gets_picks_but_not_the_branchs_own_work(released):
    world = released
    log = world.read("rel-1.24", "CHANGELOG.md").replace("## ", "## Unreleased\n\n* Saving works.\n\n## ", 1)
    world.commit("rel-1.24", "Fix saving", {"save.c": "1", "CHANGELOG.md": log})
    world.commit("rel-1.24", "Test on one more platform", {"tox.ini": "1"})
    fix = world.land("Fix a", {"a": "1"})
    world.pick()
    assert any("omits 1 change." in notice for notice in prepare(world)["notices"])
    assert prepare(world)["writes"] == []
    lines = section(world, world.backports()[0].head).split("\n")
    assert [line for line in lines if line.startswith("* ")] == [
        "* Saving works.",
        f"* Fix a (#{fix.number})",
    ]


def test_the_stub_of_a_section_is_replaced(released):
    world = released
    shipped = world.read("rel-1.24", "CHANGELOG.md")

    def stub(version, log):
        return log.replace("## ", f"## {version} (unreleased)\n\n* Nothing changed yet.\n\n## ", 1)

    world.commit("rel-1.24", "Back to development", {"CHANGELOG.md": stub("1.24.2", shipped)})
    shipped = shipped.replace("## ", "## 1.24.2 (2026-03-01)\n\n* Fix b.\n\n## ", 1)
    world.commit("rel-1.24", "Release 1.24.2", {"CHANGELOG.md": shipped, "VERSION": "1.24.2\n"})
    world.tag("v1.24.2", "rel-1.24")
    world.commit("rel-1.24", "Back to development", {"CHANGELOG.md": stub("1.24.3", shipped)})
    fix = world.land("Fix a", {"a": "1"}, base="rel-1.24", labels=[])
    prepare(world)
    text = world.read(world.backports()[0].head, "CHANGELOG.md")
    assert f"* Fix a (#{fix.number})" in text and "Nothing changed" not in text


def test_a_hotfix_after_prepare_needs_its_entry(released):
    world = released
    world.land("Fix a", {"a": "1"})
    world.pick()
    prepare(world)
    [pull] = world.backports()
    world.commit(pull.head, "Adapt", {"a": "1\n2"}, "grace")
    world.merge(pull, "merge")
    ready = ("ready", "--release", "1.24", "--skip", "ci", "--skip", "audit")
    world.run(*ready)
    world.land("Fix b", {"b.c": "1"}, base="rel-1.24", labels=[])
    assert "lacks 1 later change" in world.run(*ready, code=1).out


def test_an_open_pull_request_of_one_change_has_to_be_merged_first(released):
    world = released
    world.land("Fix a", {"a": "1"})
    world.pick("--mode", "each")
    assert f"Merge #{world.backports()[0].number} first" in prepare(world)["notices"][0]
