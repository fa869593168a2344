"""Work branches that people rewrote, and commands given in another mode than the pull request's."""

import shlex
from pathlib import Path

import pytest
from world import git, rows

RELEASE = ("--release", "1.24")


def numbers(pull):
    return [row[1] for row in rows(pull)]


def unchanged_by(world, *args, **options):
    tips = git(world.path, "for-each-ref", "refs/heads")
    world.server.log.clear()
    statuses = world.pick(*args, **options)
    assert not world.server.writes and git(world.path, "for-each-ref", "refs/heads") == tips
    return statuses


@pytest.mark.parametrize("kept", [slice(None), slice(1)], ids=["squash", "fixup"])
def test_a_squashed_work_branch_still_holds_its_picks(world, kept):
    world.land("Ada", world.core(l5="what ada wrote here"))
    world.land("Grace", world.core(l25="what grace wrote here"))
    world.pick()
    [pull] = world.backports()
    message, files = "\n".join(c.message for c in world.commits(pull)[kept]), world.core(pull.head)
    world.branch(pull.head, "rel-1.24")
    tip = world.commit(pull.head, message, files)
    assert unchanged_by(world) == {1: "queued", 2: "queued"}
    for number in (1, 2):
        assert "one commit" in world.run("drop", number, *RELEASE, code=1).out
    assert world.tip(pull.head) == tip and numbers(pull) == ["#1", "#2"]
    world.commit("rel-1.24", "Hotfix", {"hotfix": "1"})
    world.pick("--rebuild")
    assert numbers(pull) == ["#1", "#2"] and set(unchanged_by(world).values()) == {"queued"}
    world.run("drop", 1, 2, *RELEASE)
    assert world.at(pull.head).tree == world.at("rel-1.24").tree
    assert set(unchanged_by(world).values()) == {"skipped"}


def test_a_run_by_name_keeps_the_row_of_a_pick_made_by_hand(world):
    world.land("First", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.land("By hand", {"late": "1\n2\n"})
    world.commit(pull.head, "By hand (#3)", {"late": "1\n2\n"})
    world.pick()
    assert unchanged_by(world, 1) == {1: "queued", 3: "queued"}


def test_a_drop_outlasts_a_persons_rebase(world):
    world.land("First", {"a": "1"}), world.land("Second", {"b": "1"})
    world.pick()
    world.run("drop", 1, *RELEASE)
    [pull] = world.backports()
    world.commit("rel-1.24", "Hotfix", {"hotfix": "1"})
    clone = world.fresh("--branch", pull.head)
    git(clone, "rebase", "-q", "origin/rel-1.24")
    git(clone, "push", "-qf")
    assert unchanged_by(world) == {1: "skipped", 2: "queued"} and numbers(pull) == ["#2"]


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_a_pull_of_several_commits_is_dropped_whole(world, method):
    several = world.land("Two", {"a": "1"}, {"a": "2", "b": "1"}, method=method)
    world.land("Other", {"c": "1"})
    world.pick()
    [pull] = world.backports()
    assert [item["pr"] for item in world.report(several.landed[0], command="drop")["items"]] == [1, 2]
    assert world.files(pull.head) == {"c"} and unchanged_by(world) == {1: "skipped", 2: "queued"}
    world.pick("--rebuild")
    assert len(world.commits(pull)) == 1 and world.pick(1)[1] == "clean"


@pytest.mark.parametrize(("opened", "other"), [("each", "batch"), ("batch", "each")])
def test_a_drop_finds_the_pull_request_that_holds_the_pick(world, opened, other):
    first, second, _ = (world.land(name, {name: "1"}) for name in "abc")
    world.pick("--mode", opened)
    world.run("drop", first.number, *RELEASE, "--mode", other)
    world.label(second, "backport-skip:1.24")
    assert world.pick("--mode", other) == {1: "skipped", 2: "skipped", 3: "queued"}
    assert set().union(*(world.files(pull.head) for pull in world.backports())) == {"c"}
    assert unchanged_by(world, "--mode", opened) == {1: "skipped", 2: "skipped", 3: "queued"}


def test_a_drop_that_takes_nothing_out_says_so(world):
    held, theirs = world.land("Held", {"a": "1"}), world.land("Theirs", {"b": "1"})
    world.commit("rel-1.24", f"Held\n\n(cherry picked from commit {held.merge_commit})", {"a": "1"})
    world.branch("mine", "rel-1.24")
    world.commit("mine", f"Theirs\n\n(cherry picked from commit {theirs.merge_commit})", {"b": "1"})
    world.add("Backport", "mine", "rel-1.24", "grace")
    assert "revert it there" in world.run("drop", 1, *RELEASE, code=1).out
    assert "#3 still has it" in world.run("drop", 2, *RELEASE, code=1).out


def test_a_rebuild_keeps_trailers_and_obeys_a_skip_label(world):
    world.land("Base", world.core(l5="one"), labels=[])
    world.land("Above", world.core(l5="two"))
    unwanted = world.land("Unwanted", {"a": "1"})
    world.pick("--with-prerequisites", "--signoff")
    [pull] = world.backports()
    *before, last = world.commits(pull)
    world.branch(pull.head, last.parents[0])
    world.commit(pull.head, f"Reworded\n\n{last.message}", {"a": "1"})
    world.commit("rel-1.24", "Hotfix", {"hotfix": "1"})
    world.label(unwanted, "backport-skip:1.24")
    world.pick("--rebuild")
    assert [commit.message for commit in world.commits(pull)] == [commit.message for commit in before]
    assert "needed for #2" in pull.body and world.files(pull.head) == {"hotfix"}


def test_one_pull_that_cannot_be_rebuilt_does_not_stop_the_others(world):
    world.land("Clashing", world.core(l5="main"))
    world.land("Fine", {"a": "1"})
    world.pick("--mode", "each")
    clashing, fine = world.backports()
    tip = world.tip(clashing.head)
    world.commit("rel-1.24", "Hotfix", {**world.core("rel-1.24", l5="hotfix"), "hotfix": "1"})
    said = world.run("pick", *RELEASE, "--mode", "each", "--rebuild", code=1).out
    assert "merge rel-1.24 into it" in said and not said.endswith("--rebuild\n")
    assert world.tip(clashing.head) == tip and world.files(fine.head) == {"a", "hotfix"}


def test_the_branch_of_a_retargeted_pull_is_left_alone(world):
    world.land("First", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.branch("elsewhere", "rel-1.24")
    pull.base, tip = "elsewhere", world.tip(pull.head)
    world.land("Second", {"b": "1"})
    world.pick()
    assert world.tip(pull.head) == tip and world.backports()[0].head.endswith("round-2")


def test_a_maintainer_whose_membership_is_private_can_close_a_pull(world):
    world.land("First", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    pull.author = "grace"
    world.close(pull)

    def hide(exchange, serve):
        world.writers.discard("grace") if "query" in exchange.data else world.writers.add("grace")
        return serve()

    world.server.fault = hide
    assert unchanged_by(world) == {1: "skipped"}


def test_the_next_command_keeps_the_work_local_and_signed_off(world):
    world.land("Base", world.core(l5="one"), labels=[])
    world.land("Above", world.core(l5="two"))
    said = world.run("pick", *RELEASE, "--no-push", "--signoff", code=1).out
    world.run(*shlex.split(said.rpartition("Next: backport")[2]))
    assert not world.server.writes
    assert "Signed-off-by" in git(world.local, "log", "-1", "backport/rel-1.24-round-1")


def test_a_resolution_is_kept_when_another_got_in_first(world):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Stuck", world.core(l5="main"))
    colleague = world.fresh()
    for clone, text in ((world.local, "mine"), (colleague, "theirs")):
        worktree = Path(world.json("resolve", 1, *RELEASE, cwd=clone)["worktree"])
        (worktree / "core.txt").write_text(world.core(l5=text)["core.txt"])
    world.run("continue")
    assert "abort --force" in world.run("continue", cwd=colleague, code=1).out
    assert "theirs" in (worktree / "core.txt").read_text()


def test_a_commit_that_is_resolved_to_nothing_counts_as_settled(world):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Two", world.core(l5="main"), {"a": "1"}, method="rebase")
    world.land("One", world.core(l5="later"), labels=[])
    worktree = world.json("resolve", 1, *RELEASE)["worktree"]
    git(worktree, "checkout", "--ours", "core.txt")
    world.run("continue")
    assert unchanged_by(world) == {1: "queued"}

    worktree = Path(world.json("resolve", 2, *RELEASE)["worktree"])
    git(worktree, "checkout", "--ours", "core.txt")
    assert "is empty" in world.run("continue", code=1).err
    (worktree / "core.txt").write_text(world.core(l5="on second thoughts")["core.txt"])
    world.run("continue")
    assert numbers(world.backports()[0]) == ["#1", "#2"]


@pytest.mark.parametrize("taken_out", [False, True])
def test_a_resolved_pick_is_present_after_a_squash_merge(world, taken_out):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Stuck", world.core(l5="main"))
    world.land("Same file", world.core(l25="further down"))
    worktree = Path(world.json("resolve", 1, *RELEASE)["worktree"])
    (worktree / "core.txt").write_text(world.core("rel-1.24", l5="unlike either")["core.txt"])
    world.run("continue")
    [pull] = world.backports()
    if taken_out:
        world.commit(pull.head, "Rather not", world.core(pull.head, l5="release"))
    world.merge(pull)
    assert world.plan() == {1: "skipped" if taken_out else "present", 2: "present"}


def test_a_local_branch_is_published_only_where_no_push_left_it(world):
    world.land("First", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    tip = world.tip(pull.head)
    world.commit(pull.head, "A mistake", {"mistake": "1"})
    git(world.local, "fetch", "-q", "origin", f"{pull.head}:{pull.head}")
    world.branch(pull.head, tip)
    unchanged_by(world)

    git(world.local, "branch", "-f", pull.head, tip)
    local = world.land("Local", {"b": "1"}, labels=[])
    world.pick(local.number, "--no-push")
    world.commit(pull.head, "Meanwhile", {"c": "1"})
    assert "never pushed" in world.report()["notices"][0]
    git(world.local, "rebase", "-q", f"origin/{pull.head}", pull.head)
    world.pick()
    assert world.files(pull.head) == {"a", "b", "c"}


def test_a_change_that_is_also_anothers_prerequisite(world):
    world.configure('mode = "each"\n[backport.source_prs]\ncomment = true')
    base = world.land("Base", world.core(l5="one"))
    world.land("Above", world.core(l5="two"))
    world.pick("--with-prerequisites")
    unchanged_by(world)
    assert len(base.comments) == 1 and "in #3" in base.comments[0].body
    assert "Next: backport drop 1 2 --release 1.24" in world.run("drop", 1, code=1).out
    assert "picked as a prerequisite of #2" in world.run("drop", 2).out
    world.run("drop", 1)
    assert {world.at(pull.head).tree for pull in world.backports()} == {world.at("rel-1.24").tree}
    assert set(unchanged_by(world).values()) == {"skipped"}


def test_a_part_that_was_amended_away_is_missed_after_a_rebase_merge(world):
    world.land("Two files", {"a": "alpha beta\n", **world.core(l5="quite new words")})
    world.land("Last", {"z": "1"})
    world.pick()
    [pull] = world.backports()
    first, last = world.commits(pull)
    world.branch(pull.head, "rel-1.24")
    world.commit(pull.head, first.message, {"a": "alpha beta\n"})
    world.commit(pull.head, last.message, {"z": "1"})
    world.merge(pull, "rebase")
    assert world.plan(code=1) == {1: "skipped", 2: "present"}
