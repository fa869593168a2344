"""`forward --method merge`: what it settles, and its pull request."""

import shlex
from pathlib import Path

import pytest
from world import git

RELEASE = "rel-1.24"
LOG = "# Log\n\n{}## 1.24.0 (2026-01-05)\n\n- First.\n"
SHIPPED = "## 1.24.1 (2026-02-05)\n\n- Fix the leak.\n\n"


def start(world, files):
    world.tag("v1.24.0", world.commit("main", "Release 1.24.0", files))
    world.branch(RELEASE)


def merge(world, *args, **options):
    return world.report("--method", "merge", *args, command="forward", **options)


def merged(world, path):
    [pull] = world.backports("main")
    return world.read(pull.head, path)


def rules(report):
    return {each["path"]: each["rule"] for each in report["conflicts"]}


def hotfix(world, title="Fix the leak", path="pool.c", **details):
    return world.land(title, {path: "free(pool);\n"}, base=RELEASE, **{"labels": [], **details})


def conflict(world):
    world.commit("main", "Rework the lock", world.core(l5="acquire(table)"))
    world.commit(RELEASE, "Fix the lock", world.core(RELEASE, l5="try_lock(row, 10)") | {"pool.c": "1\n"})


def run_next(world, *args, code):
    command = world.run(*args, code=code).out.rpartition("Next: ")[2]
    return world.json(*shlex.split(command)[1:], code=None)


def test_the_merge_is_a_true_one_and_a_second_run_writes_nothing(world):
    hotfix(world)
    report = merge(world)
    [pull] = world.backports("main")
    assert (report["into"], report["method"], report["tree"]) == ("main", "merge", world.at(pull.head).tree)
    assert world.at(pull.head).parents == (world.tip("main"), world.tip(RELEASE))
    assert "Do not squash" in pull.body
    assert merge(world)["writes"] == []
    world.merge(pull, "merge")
    report = world.report(command="forward")
    assert (report["method"], report["work_branch"], world.tip(pull.head)) == ("merge", None, None)


def test_a_later_run_adds_to_the_pull_request_and_keeps_what_people_did(world):
    hotfix(world)
    merge(world)
    [pull] = world.backports("main")
    pull.body += "\n\nLooks fine."
    world.commit(pull.head, "Adapt", {"adapted.c": "1"})
    world.commit("main", "Add a feature", {"feature.c": "1"})
    hotfix(world, "Fix the timer", "timer.c")
    merge(world)
    assert world.backports("main") == [pull]
    assert world.files(pull.head) == {"pool.c", "adapted.c", "feature.c", "timer.c"}
    assert "Looks fine." in pull.body
    assert pull.body.count("Backport-Forward") == 1


PARTS = "VERSION = 1\nPATCHLEVEL = {}\nSUBLEVEL = {}\n"
SPLIT = "#define VERSION_MAJOR 1\n#define VERSION_MINOR {}\n\n/* a\n b */\n#define VERSION_PATCH {}\n"


@pytest.mark.parametrize(
    ("path", "base", "target", "release"),
    [
        ("VERSION", "1.24.0\n", "1.25.0-dev\n", "1.24.1\n"),
        ("VERSION", "1.24.0\n", "1.24.0\n", "1.24.1\n"),
        ("Makefile", PARTS.format(24, 0), PARTS.format(25, 0), PARTS.format(24, 1)),
        ("version.h", SPLIT.format(24, 0), SPLIT.format(25, 0), SPLIT.format(24, 1)),
        (
            "app.py",
            '__version__ = "1.24.0"\na = 1\n',
            '__version__ = "2.0.dev0"\na = 2\n',
            '__version__ = "1.24.1"\na = 1\n',
        ),
    ],
)
def test_the_target_keeps_its_version(world, path, base, target, release):
    start(world, {path: base})
    world.commit("main", "Go on", {path: target, "feature.c": "1"})
    world.tag("v1.24.1", world.commit(RELEASE, "Release 1.24.1", {path: release, "pool.c": "1"}))
    assert rules(merge(world)) == {path: "the target's version"}
    assert merged(world, path) == target


@pytest.mark.parametrize(
    ("path", "text"),
    [("Cargo.toml", '[dependencies.openssl]\nversion = "{}"\n'), ("deps/zlib.cmake", "set(VERSION {})\n")],
)
def test_the_version_of_a_dependency_comes_along(world, path, text):
    start(world, {"VERSION": "1.24.0\n", path: text.format("0.10.1"), "go.mod": "go 1.24.0\n"})
    world.commit(RELEASE, "Fix a CVE", {path: text.format("0.10.9"), "go.mod": "go 1.24.1\n"})
    world.tag("v1.24.1", world.commit(RELEASE, "Release 1.24.1", {"VERSION": "1.24.1\n"}))
    assert list(rules(merge(world))) == ["VERSION"]
    assert (merged(world, path), merged(world, "go.mod")) == (text.format("0.10.9"), "go 1.24.1\n")


def test_a_lock_file_follows_the_targets_version(world):
    def files(version):
        return {
            "Cargo.toml": f'version = "{version}"\n',
            "Cargo.lock": f'name = "widget"\nversion = "{version}"\n',
        }

    start(world, files("1.24.0"))
    world.commit("main", "Start 1.25", files("1.25.0"))
    world.commit(RELEASE, "Release 1.24.1", files("1.24.1"))
    assert world.report("--method", "pick", command="forward")["items"] == []
    merge(world)
    assert merged(world, "Cargo.lock") == files("1.25.0")["Cargo.lock"]


def test_a_target_that_followed_its_releases_before_follows_again(world):
    start(world, {"VERSION": "1.24.0\n"})
    world.commit("main", "Add a feature", {"feature.c": "1"})
    world.tag("v1.24.1", world.commit(RELEASE, "Release 1.24.1", {"VERSION": "1.24.1\n"}))
    world.merge_branch("main", RELEASE)
    world.tag("v1.24.2", world.commit(RELEASE, "Release 1.24.2", {"VERSION": "1.24.2\n"}))
    assert world.report(command="forward")["method"] == "merge"
    assert merged(world, "VERSION") == "1.24.2\n"


def test_changelogs_are_joined_and_consumed_fragments_go(world):
    start(world, {"CHANGELOG.md": LOG.format("")})
    world.land("Fix the leak", {"pool.c": "1", "changelog.d/1.bugfix": "Fix the leak.\n"})
    world.land("Fix the timer", {"timer.c": "1", "changelog.d/2.bugfix": "Fix the timer.\n"})
    world.commit(
        "main", "Note", {"CHANGELOG.md": LOG.format("## Unreleased\n\n- A feature.\n- Fix the leak.\n\n")}
    )
    world.pick()
    world.merge(world.backports()[0])
    world.commit(
        RELEASE, "Release 1.24.1", {"CHANGELOG.md": LOG.format(SHIPPED), "changelog.d/1.bugfix": None}
    )
    assert set(rules(merge(world))) == {"CHANGELOG.md", "changelog.d/1.bugfix"}
    assert merged(world, "CHANGELOG.md") == LOG.format(f"## Unreleased\n\n- A feature.\n\n{SHIPPED}")
    assert merged(world, "changelog.d/1.bugfix") is None
    assert merged(world, "changelog.d/2.bugfix")


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
@pytest.mark.parametrize("later", ["guard(row, column)", "line 5"])
def test_a_backport_does_not_undo_what_the_target_did_since(world, method, later):
    world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    world.merge(world.backports()[0], method)
    world.land("Think again", world.core(l5=later), labels=[])
    world.commit(RELEASE, "Fix the end", world.core(RELEASE, l30="close(file)"))
    assert "over the backport" in rules(merge(world))["core.txt"]
    assert {"core.txt": merged(world, "core.txt")} == world.core(l30="close(file)")


def test_a_fix_inside_a_squashed_round_comes_along(world):
    world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    [pull] = world.backports()
    world.commit(pull.head, "Fix the end", world.core(pull.head, l30="close(file)"))
    world.merge(pull, "squash")
    world.land("Think again", world.core(l5="guard(row, column)"), labels=[])
    [item] = world.report("--method", "pick", command="forward")["items"]
    assert "lines of its own in core.txt" in item["reason"]
    merge(world)
    assert {"core.txt": merged(world, "core.txt")} == world.core(l30="close(file)")


@pytest.mark.parametrize(
    ("path", "as_picked"), [("core.txt", "old_guard(row)"), ("src/core.txt", "guard(row)")]
)
def test_a_backport_does_not_bring_back_what_the_target_reverted(world, path, as_picked):
    text = world.read("main", "core.txt")
    world.commit("main", "Move", {"core.txt": None, path: text})
    fix = world.commit(
        "main", "Guard", {path: text.replace("line 5\n", "guard(row)\n"), "changelog.d/1.bugfix": "Guard.\n"}
    )
    files = world.core(RELEASE, l5=as_picked) | {"changelog.d/1.bugfix": "Guard.\n"}
    world.commit(RELEASE, f"Guard\n\n(cherry picked from commit {fix})", files)
    world.commit("main", "Take the guard out", {path: text, "changelog.d/1.bugfix": None})
    assert merge(world)["tree"] == world.at("main").tree


def test_the_revert_of_a_shared_change_is_named_and_makes_a_draft(world):
    feature = world.commit("main", "Use the new parser", world.core(l5="parse_quickly(text)"))
    world.branch(RELEASE)
    world.commit(RELEASE, f"Revert the parser\n\nThis reverts commit {feature}.", world.core(l5="line 5"))
    assert "reverts a change that the target has too" in rules(merge(world))["core.txt"]
    assert world.backports("main")[0].draft


def test_a_fix_on_top_of_a_backport_is_not_dropped(world):
    world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    world.merge(world.backports()[0])
    world.land("Guard it better", world.core(l5="guard(row, column)"), labels=[])
    world.commit(RELEASE, "Fix the guard", world.core(RELEASE, l5="guard(row or 0)"))
    assert rules(merge(world, code=1)) == {"core.txt": None}


def test_the_back_out_of_a_merged_backport_stays_on_the_release(world):
    world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    world.merge(world.backports()[0], "rebase")
    pick = world.tip(RELEASE)
    world.merge_branch("main", RELEASE)
    world.commit(
        RELEASE, f'Revert "Guard the parser"\n\nThis reverts commit {pick}.', world.core(RELEASE, l5="line 5")
    )
    merge(world)
    assert "guard(row)" in merged(world, "core.txt")


def test_a_backport_that_went_out_and_in_again_stays_on_the_target(world):
    fix = world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    world.merge(world.backports()[0])
    world.merge_branch("main", RELEASE)
    world.commit(RELEASE, "Play safe", world.core(RELEASE, l5="line 5"))
    world.pick(fix.number)
    world.merge(world.backports()[0])
    world.commit(RELEASE, "Fix the end", world.core(RELEASE, l30="close(file)"))
    merge(world)
    assert {"core.txt": merged(world, "core.txt")} == world.core(l30="close(file)")


def test_what_is_release_only_stays_there(world):
    hotfix(world)
    hotfix(world, "[release only] Pin the builder", "pin.c")
    hotfix(world, "Use the old API", "old.c", labels=["backport-dismiss"])
    assert set(rules(merge(world))) == {"pin.c", "old.c"}
    assert world.files(world.backports("main")[0].head) == {"pool.c"}


def test_it_stays_there_also_if_the_target_has_moved_the_file(world):
    world.commit("main", "Move", {"core.txt": None, "src/core.txt": world.read("main", "core.txt")})
    world.commit(RELEASE, "[release only] Pin the builder", world.core(RELEASE, l5="pin 1"))
    assert "release-only" in rules(merge(world))["src/core.txt"]
    assert "pin 1" not in merged(world, "src/core.txt")


def test_a_change_can_be_taken_out_of_the_open_merge(world):
    pin = hotfix(world, "Pin the builder", "pin.c")
    hotfix(world)
    merge(world)
    assert "backport-skip:main" in world.run("drop", pin.number, "--release", "1.24", code=2).err
    world.label(pin, "backport-skip:main")
    merge(world)
    assert world.files(world.backports("main")[0].head) == {"pool.c"}
    assert merge(world)["writes"] == []


@pytest.mark.parametrize("offline", [False, True])
def test_it_works_again_after_a_squash(world, offline):
    world.commit(RELEASE, "Fix the lock", world.core(RELEASE, l5="lock(row)"))
    merge(world)
    world.merge(world.backports("main")[0], "squash", body=None if offline else "")
    world.commit("main", "Rework the lock", world.core(l5="acquire(table)"))
    flags, place = (["--offline"], {"cwd": world.path}) if offline else ([], {})
    assert merge(world, *flags, **place)["work_branch"] is None
    hotfix(world)
    report = merge(world, *flags, **place)
    assert world.read(report["work_branch"], "core.txt") == world.read("main", "core.txt")
    assert "pool.c" in world.files(report["work_branch"])


@pytest.mark.parametrize("commits", [False, True])
def test_a_person_finishes_a_conflict(world, commits):
    conflict(world)
    report = merge(world, code=1)
    assert (report["tree"], world.backports("main")) == (None, [])
    worktree = Path(run_next(world, "forward", "--release", "1.24", "--method", "merge", code=1)["worktree"])
    assert git(worktree, "status", "--short").splitlines() == ["UU core.txt", "A  pool.c"]
    assert "markers" in world.run("continue", code=1).err
    (worktree / "core.txt").write_text(world.core(l5="acquire(table, 10)")["core.txt"])
    if commits:
        git(worktree, "commit", "-am", "Merge the release, with the timeout")
    world.run("continue")
    [pull] = world.backports("main")
    assert world.at(pull.head).parents == (world.tip("main"), world.tip(RELEASE))
    assert "acquire(table, 10)" in merged(world, "core.txt")
    assert "core.txt: by hand" in pull.body
    assert ("with the timeout" in world.at(pull.head).message) == commits
    assert not worktree.exists()


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_audit_names_a_fix_that_a_resolution_left_out(world, method):
    conflict(world)
    world.commit(RELEASE, "Fix the end", world.core(RELEASE, l30="close(file)"))
    worktree = Path(world.json("resolve", "--release", "1.24", "--into", "main")["worktree"])
    (worktree / "core.txt").write_text(world.core(l30="close(file)")["core.txt"])
    world.run("continue")
    world.merge(world.backports("main")[0], method)
    assert [each["title"] for each in world.report(command="audit")["advice"]] == ["Fix the lock"]


def test_a_merge_that_git_aborted_is_not_recorded_as_done(world):
    conflict(world)
    git(world.json("resolve", "--release", "1.24")["worktree"], "merge", "--abort")
    assert "no longer in progress" in world.run("continue", code=1).err
    assert "cannot skip" in world.run("skip", code=2).err
    world.run("abort", "--force")
    assert not world.backports("main")


def test_a_proposal_is_offered_and_makes_a_draft(world):
    world.commit("main", "Change one line", world.core(l5="on main"))
    world.commit(RELEASE, "Change the next", world.core(RELEASE, l6="on the release"))
    assert merge(world, code=1)["proposal"]["rules"] == {"core.txt": "adjacent lines"}
    merge(world, "--accept-proposals", "all")
    assert "on main\non the release\n" in merged(world, "core.txt")
    assert world.backports("main")[0].draft


def test_a_target_that_came_to_conflict_is_merged_in_by_a_person(world):
    world.commit(RELEASE, "Fix the lock", world.core(RELEASE, l5="try_lock(row, 10)"))
    merge(world)
    world.commit("main", "Rework the lock", world.core(l5="acquire(table)"))
    worktree = run_next(world, "forward", "--release", "1.24", "--method", "merge", code=1)["worktree"]
    git(worktree, "checkout", "--ours", "core.txt")
    world.run("continue")
    assert world.at(world.backports("main")[0].head).parents[1] == world.tip("main")


@pytest.mark.parametrize(
    "rule",
    [
        None,
        {"type": "required_linear_history", "branches": "main"},
        {"type": "required_linear_history", "branches": "backport/*"},
    ],
)
def test_where_merge_commits_are_not_allowed_picks_are_offered(world, rule):
    hotfix(world)
    world.allows_merge_commits = bool(rule)
    world.rules += [rule] if rule else []
    assert "--method pick" in world.run("forward", "--release", "1.24", "--method", "merge", code=2).err
    assert not world.server.writes


def test_auto_merge_makes_a_merge_commit(world):
    hotfix(world)
    merge(world)
    [pull] = world.backports("main")
    checks = world.checks
    checks.end(checks.start(checks.suite(world.tip(pull.head), "azure-pipelines"), "Unit tests"), "SUCCESS")
    world.run("ci", "--release", "1.24", "--auto-merge", "squash")
    assert pull.auto_merge == "MERGE"


def test_a_closed_merge_is_not_opened_again_unasked(world):
    hotfix(world)
    merge(world)
    closed = world.close(world.backports("main")[0])
    assert "was closed" in merge(world)["notices"][0]
    merge(world, "--rebuild")
    assert world.backports("main")[0].head != closed.head


def test_a_merge_that_breaks_the_build_is_not_published(world):
    hotfix(world)
    assert merge(world, "--verify-command", "test ! -e pool.c", code=1)["verification"]["state"] == "failed"
    assert not world.backports("main")


def test_a_dry_run_moves_no_ref(world):
    hotfix(world)
    refs = git(world.path, "for-each-ref")
    assert merge(world, "--offline", "--dry-run", cwd=world.path)["tree"] == world.at(RELEASE).tree
    assert merge(world, "--dry-run")["writes"]
    assert git(world.path, "for-each-ref") == refs


@pytest.mark.parametrize("method", ["merge", "pick"])
def test_all_releases_go_one_step_for_each_merged_pull_request(world, method):
    world.commit("main", "Add a feature", {"feature.c": "1"})
    world.branch("rel-1.25")
    hotfix(world)
    for base in ("rel-1.25", "main"):
        for _ in range(2):
            world.run("forward", "--all-releases", "--method", method)
        [pull] = [pull for pull in world.pulls.values() if pull.state == "OPEN"]
        assert pull.base == base
        world.merge(pull, "merge")
    world.run("forward", "--all-releases", "--method", method)
    assert world.files("main") == {"feature.c", "pool.c"}
    assert not world.backports("main")


def test_a_back_out_stays_behind_after_its_backport_was_merged_by_a_squash(world):
    world.land("Guard the parser", world.core(l5="guard(row)"))
    world.pick()
    world.merge(world.backports()[0])
    merge(world)
    world.merge(world.backports("main")[0], "squash")
    world.commit(RELEASE, "Play safe", world.core(RELEASE, l5="line 5"))
    merge(world)
    assert "guard(row)" in merged(world, "core.txt")


@pytest.mark.parametrize("method", ["merge", "squash"])
def test_the_revert_of_a_fix_that_was_merged_makes_a_draft(world, method):
    fix = hotfix(world)
    merge(world)
    world.merge(world.backports("main")[0], method)
    world.commit(RELEASE, f"Revert the fix\n\nThis reverts commit {fix.merge_commit}.", {"pool.c": None})
    assert "reverts a change that the target has too" in rules(merge(world))["pool.c"]
    assert world.backports("main")[0].draft


def test_a_fix_that_the_target_reverted_after_a_squashed_merge_needs_a_pick(world):
    hotfix(world)
    merge(world)
    world.merge(world.backports("main")[0], "squash")
    world.commit("main", "Take the fix out", {"pool.c": None})
    [finding] = world.report(command="audit", code=1)["findings"]
    world.run(*shlex.split(finding["command"])[1:])
    assert merged(world, "pool.c") == "free(pool);\n"


def test_a_branch_that_was_cut_inside_a_release_pr_was_never_merged(world):
    world.commit("main", "Release 1.23.0", {"VERSION": "1.23.0\n"})
    versions = {"VERSION": "1.24.0\n"}, {"VERSION": "1.24.0+dev\n"}
    first = world.land("Release 1.24.0", *versions, method="merge", labels=[]).merge_commit + "^2^"
    world.tag("v1.24.0", first)
    world.branch(RELEASE, first)
    hotfix(world)
    world.commit(RELEASE, "Release 1.24.1", {"VERSION": "1.24.1\n"})
    assert world.report("--dry-run", command="forward")["method"] == "pick"
    merge(world)
    assert merged(world, "VERSION") == "1.24.0+dev\n"


def test_a_binary_file_that_a_squashed_round_added_comes_along(world):
    world.land("Fix the lock", world.core(l5="lock(row)"))
    world.pick()
    [pull] = world.backports()
    world.commit(pull.head, "Add the icon", {"icon.png": b"\x89PNG\0\1"}, "grace")
    world.merge(pull)
    merge(world)
    assert "icon.png" in world.files(world.backports("main")[0].head)
