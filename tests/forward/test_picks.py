"""`forward --method pick`: what it takes, and the commands that work on its round."""

import shlex
from pathlib import Path

import pytest
from world import rows

from backport.kinds import is_release_only

RELEASE = "rel-1.24"


def forward(world, *args, **options):
    report = world.report(*args, command="forward", **options)
    assert report["method"] == "pick"
    return {item["title"]: item["status"] for item in report["items"]}


def hotfix(world, name, title="", **details):
    files = {f"{name}.c": f"free({name});\n"}
    return world.land(title or f"Fix the {name}", files, base=RELEASE, labels=[], **details)


def listed(world):
    [pull] = world.backports("main")
    return [int(row[1][1:]) for row in rows(pull)]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_it_takes_what_only_the_release_has(world, method):
    world.commit("main", "Set the version", {"VERSION": "1.24.0\n", "CHANGELOG.md": "# Log\n"})
    old = world.commit("main", "Use the new parser", world.core(l9="parse_quickly(text)"))
    world.branch(RELEASE)
    world.land("Fix the reader", {"reader.c": "read(all);\n"})
    world.pick()
    world.merge(world.backports()[0], method)
    pool = hotfix(world, "pool", method=method)
    hotfix(world, "builder", "Pin the builder (1.24 only)", method=method)
    world.commit(
        RELEASE, "Play safe", world.core(RELEASE, l9=world.read(f"{old}^", "core.txt").split("\n")[9])
    )
    world.commit(RELEASE, "Release 1.24.1", {"VERSION": "1.24.1\n", "CHANGELOG.md": "# Log\n\n## 1.24.1\n"})
    assert forward(world) == {
        "Fix the pool": "clean",
        "Pin the builder (1.24 only)": "skipped",
        "Play safe": "skipped",
    }
    timer = hotfix(world, "timer", method=method)
    forward(world)
    assert listed(world) == [pool.number, timer.number]
    world.merge(world.backports("main")[0], method)
    assert "clean" not in forward(world).values()
    assert world.report(command="audit")["findings"] == []


def test_each_release_has_a_round_of_its_own(world):
    world.branch("rel-1.23")
    world.land("Fix the old pool", {"old.c": "1"}, base="rel-1.23", labels=[])
    hotfix(world, "pool")
    world.run("forward", "--release", "1.23", "--release", "1.24")
    heads = [pull.head for pull in world.backports("main")]
    assert heads == ["backport/rel-1.23-into-main-round-1", "backport/rel-1.24-into-main-round-1"]
    assert len(world.json("ci", "--release", "1.24", code=None)["pull_requests"]) == 1


@pytest.mark.parametrize("options", [[], ["--release", "1.24"], ["--branch", "main", "--source", RELEASE]])
def test_a_dropped_change_stays_out(world, options):
    pool, timer = hotfix(world, "pool"), hotfix(world, "timer")
    forward(world)
    world.run("drop", pool.number, *options)
    assert forward(world)["Fix the pool"] == "skipped"
    assert listed(world) == [timer.number]
    world.merge(world.backports("main")[0])
    assert world.report(command="audit")["findings"] == []


def test_a_fix_that_the_release_reverts_leaves_the_open_round(world):
    pool, timer = hotfix(world, "pool"), hotfix(world, "timer")
    forward(world)
    world.commit(
        RELEASE, f'Revert "Fix the pool"\n\nThis reverts commit {pool.merge_commit}.', {"pool.c": None}
    )
    assert forward(world)["Fix the pool"] == "skipped"
    assert listed(world) == [timer.number]


def test_the_printed_commands_resolve_a_conflict(world):
    world.commit("main", "Rework the lock", world.core(l5="acquire(table)"))
    lock = world.land("Fix the lock", world.core(RELEASE, l5="try_lock(row, 10)"), base=RELEASE, labels=[])
    later = world.land("Fix the end", world.core(RELEASE, l30="close(file)"), base=RELEASE, labels=[])
    command = world.run("forward", "--release", "1.24", code=1).out.rpartition("Next: ")[2]
    worktree = Path(world.json(*shlex.split(command)[1:])["worktree"])
    assert world.json("resolve", lock.number, "--release", "1.24")["worktree"] == str(worktree)
    (worktree / "core.txt").write_text(world.read(RELEASE, "core.txt"))
    world.run("continue")
    assert sorted(listed(world)) == [lock.number, later.number]


def test_the_next_command_after_a_dry_run_is_forward(world):
    pool = hotfix(world, "pool")
    command = world.run("forward", "--release", "1.24", "--dry-run").out.rpartition("Next: ")[2]
    assert command.startswith("backport forward")
    world.run(*shlex.split(command)[1:])
    assert listed(world) == [pool.number]


def test_a_pick_that_breaks_the_build_is_left_out(world):
    hotfix(world, "pool")
    timer = hotfix(world, "timer")
    assert forward(world, "--verify-command", "test ! -e pool.c", code=1)["Fix the pool"] == "broken"
    assert listed(world) == [timer.number]


def test_audit_has_one_command_for_several_findings(world):
    hotfix(world, "pool")
    hotfix(world, "timer")
    [command] = {finding["command"] for finding in world.report(command="audit", code=1)["findings"]}
    world.run(*shlex.split(command)[1:])
    world.merge(world.backports("main")[0])
    assert world.report(command="audit")["findings"] == []


@pytest.mark.parametrize(
    "flags", [["--into", RELEASE], ["--into", "1.23"], ["--into", "nowhere"], ["--all-releases"]]
)
def test_it_goes_only_to_a_newer_branch(world, flags):
    world.branch("rel-1.23")
    assert "--into" in world.run("forward", "--release", "1.24", *flags, code=2).err


@pytest.mark.parametrize(
    ("title", "message", "expected"),
    [
        ("[RELEASE ONLY] Pin the builder", "", True),
        ("1.24-only: skip the test", "", True),
        ("Pin the builder", "Release-Only: main has a newer one", True),
        ("Pin the builder", "Release-Only: no", False),
        ("Fix the release-only flag", "It is release only on Windows.", False),
    ],
)
def test_marks_of_release_only_changes(title, message, expected):
    assert is_release_only(title, message) == expected


def test_a_subtree_that_both_branches_merged_is_no_habit_of_merging(world):
    world.commit("main", "Add a feature", {"feature.c": "1"})
    world.commit("rel-1.24", "Fix the leak", {"pool.c": "1"})
    world.branch("library", world.at("main").parents[0])
    world.commit("library", "Update the library", {"library.c": "1"})
    for branch in ("main", "rel-1.24"):
        world.join(branch, "library", files={"library.c": "1"})
    assert world.report(command="forward")["method"] == "pick"


def test_the_version_in_a_squashed_round_is_no_work_of_its_own(world):
    world.tag("v1.24.0", world.commit("main", "Release 1.24.0", {"VERSION": "1.24.0\n"}))
    world.branch("rel-1.24")
    world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    world.run("prepare", "--release", "1.24")
    world.merge(world.backports()[0], "squash")
    assert world.report("--method", "pick", command="forward")["items"] == []


def test_an_old_bump_of_a_version_and_its_parts_is_left_out(world):
    def build_file(patch):
        return {
            "meson.build": f"project('widget',\n  version : '1.24.{patch}',\n)\nminor = 24\nmicro = {patch}\n"
        }

    world.commit("main", "Release 1.24.0", build_file(0))
    world.branch("rel-1.24")
    for patch in range(1, 8):
        world.tag(f"v1.24.{patch}", world.commit("rel-1.24", "Bump", build_file(patch)))
    assert world.report("--method", "pick", command="forward")["items"] == []


def test_a_fix_that_restores_one_line_of_a_shared_change_is_no_back_out(world):
    world.commit("main", "Use pools", world.core(**{f"l{n}": f"pool({n})" for n in (5, 10, 15, 20, 25)}))
    world.branch(RELEASE)
    world.commit(RELEASE, "Fix the crash in the pool", world.core(RELEASE, l5="line 5"))
    assert [finding["kind"] for finding in world.report(command="audit", code=1)["findings"]] == [
        "not-forward-ported"
    ]
    assert forward(world) == {"Fix the crash in the pool": "clean"}


def test_the_revert_of_a_shared_change_waits_for_a_person(world):
    cause = world.commit("main", "Use pools", world.core(l5="pool(5)"))
    world.branch(RELEASE)
    message = f'Revert "Use pools"\n\nThis reverts commit {cause}.'
    revert = world.commit(RELEASE, message, world.core(RELEASE, l5="line 5"))
    assert forward(world, code=1) == {'Revert "Use pools"': "skipped"}
    world.run("pick", revert, "--branch", "main", "--source", RELEASE)
    world.merge(world.backports("main")[0])
    assert "skipped" not in forward(world).values()


def test_a_fix_that_the_next_merge_will_take_blocks_no_release(world):
    hotfix(world, "pool")
    world.tag("v1.24.1", RELEASE)
    world.join("main", RELEASE, files={"pool.c": "free(pool);\n"})
    hotfix(world, "timer")
    [finding] = world.report(command="audit", code=1)["findings"]
    assert finding["command"].startswith("backport forward")
    assert world.report("--skip", "ci", command="ready")["ready"]


def two_releases(world):
    world.branch("rel-1.23", "rel-1.24")
    world.branch("rel-1.24", world.commit("main", "Add a feature", {"feature.c": "1"}))
    world.labels.append("release:1.23")


@pytest.mark.parametrize(("landing", "method"), [("squash", "pick"), ("rebase", "pick"), ("squash", "merge")])
def test_a_backport_that_the_newer_release_skips_stays_behind(world, landing, method):
    two_releases(world)
    both = ["release:1.23", "release:1.24"]
    world.land("Lock the row", {"lock.c": "lock(row)\n"}, labels=[*both, "backport-skip:1.24"])
    world.land("Close the file", {"file.c": "close(file)\n"}, labels=both)
    world.land("Stop the timer", {"timer.c": "stop(timer)\n"})
    world.run("pick", "--all-releases")
    for release in ("rel-1.23", "rel-1.24"):
        world.merge(world.backports(release)[0], landing)
    world.commit("rel-1.23", "Fix the leak", {"pool.c": "free(pool)\n"})
    world.run("forward", "--release", "1.23", "--into", "1.24", "--method", method)
    [pull] = world.backports("rel-1.24")
    assert world.files(pull.head) - world.files("rel-1.24") == {"pool.c"}


def test_the_notes_list_the_changes_of_a_squashed_forward_round(world):
    two_releases(world)
    pulls = [world.land(f"Fix {name}", {name: f"{name}()\n"}, base="rel-1.23", labels=[]) for name in "ab"]
    world.run("forward", "--release", "1.23", "--into", "1.24")
    world.merge(world.backports("rel-1.24")[0])
    entries = world.json("notes", "--release", "1.24")["entries"]
    assert [(each["pr"], each["title"]) for each in entries] == [(each.number, each.title) for each in pulls]
