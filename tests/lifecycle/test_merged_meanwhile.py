"""A person merges or closes the backport PR in the middle of a run."""

import copy
import itertools
from pathlib import Path

import pytest
from world import git, rows

from backport.git.writer import GitWriter
from backport.text import marks

CONFIG = """
[backport.pull_request]
authors_as_reviewers = true
[backport.source_prs]
comment = true
"""
ROUND_1 = "backport/rel-1.24-round-1"


@pytest.fixture
def second_round(world):
    """#1 is in the open backport PR #2, and #3 is still to pick."""
    world.configure(CONFIG)
    world.land("First", {"a": "1"})
    world.pick()
    world.land("Second", {"b": "1"}, author="grace")


def end(world, how):
    pull = world.pulls[2]
    if how.startswith("merge"):
        world.merge(pull)
    else:
        world.close(pull)
    if how.endswith("delete"):
        git(world.path, "update-ref", "-d", f"refs/heads/{pull.head}")


def around_next_push(monkeypatch, before=lambda: None, after=lambda: None):
    push = GitWriter.push

    def disturbed(*args, **options):
        monkeypatch.setattr(GitWriter, "push", push)
        before()
        push(*args, **options)
        after()

    monkeypatch.setattr(GitWriter, "push", disturbed)


def act_at_request(world, position, action):
    numbers = itertools.count()

    def answer(exchange, serve):
        if next(numbers) == position:
            action()
        return serve()

    world.server.fault = answer


def check(world, how):
    """#3 is in exactly one PR, and everything that was written says which."""
    ended = world.pulls[2]
    came_in_time = "b" in world.files(world.ends(ended).head)
    assert [row[1] for row in rows(ended)] == (["#1", "#3"] if came_in_time else ["#1"])
    assert not marks.read(ended.body, "pending")
    if how.endswith("delete"):
        assert not world.tip(ROUND_1)
    if came_in_time:
        assert not world.backports()
        return
    [following] = world.backports()
    assert following.head.endswith("round-2")
    assert [row[1] for row in rows(following)] == ["#3"]
    assert [commit.subject for commit in world.commits(following)] == ["Second (#3)"]
    [comment] = world.pulls[3].comments
    assert comment.body.endswith(f"in #{following.number}.")
    if how == "merge":
        assert not world.tip(ROUND_1)


@pytest.mark.parametrize("how", ["merge and delete", "merge", "close and delete", "close"])
@pytest.mark.sampled(every=3)
def test_before_each_request(world, second_round, how):
    pulls = copy.deepcopy(world.pulls)
    tips = {branch: world.tip(branch) for branch in (ROUND_1, "rel-1.24")}
    world.server.log.clear()
    world.pick()
    for position in range(len(world.server.log)):
        world.pulls = copy.deepcopy(pulls)
        for branch, tip in tips.items():
            world.branch(branch, tip)
        git(world.path, "update-ref", "-d", "refs/heads/backport/rel-1.24-round-2")
        act_at_request(world, position, lambda: end(world, how))
        world.pick()
        check(world, how)


@pytest.mark.parametrize("how", ["merge and delete", "merge", "close and delete", "close"])
@pytest.mark.parametrize("flags", [[], ["--rebuild"]])
def test_just_before_the_push(world, second_round, monkeypatch, how, flags):
    world.commit("rel-1.24", "Moves on", {"z": "1"})
    old_tip = world.tip(ROUND_1)
    old_body = world.pulls[2].body
    around_next_push(monkeypatch, before=lambda: end(world, how))
    assert world.pick(*flags)[3] == "clean"
    check(world, how)
    assert world.pulls[2].body == old_body
    assert "grace" not in world.pulls[2].reviewers
    if how == "close" and flags:
        assert world.tip(ROUND_1) == old_tip


def test_a_colleagues_commit_on_top_of_a_late_push_stays(world, second_round, monkeypatch):
    def commit():
        world.commit(ROUND_1, "By hand", {"mine": "1"})

    around_next_push(monkeypatch, before=lambda: end(world, "merge"), after=commit)
    world.pick()
    assert "mine" in world.files(ROUND_1)
    assert [row[1] for row in rows(world.backports()[0])] == ["#3"]


def test_github_merges_the_old_head_after_the_push(world, second_round):
    """GitHub shows a push only after a delay."""
    pull = world.pulls[2]
    pull.final = world.ends(pull)

    def merge_before_the_new_row(exchange, serve):
        if exchange.path.endswith("pulls/2") and "#3" in exchange.data.get("body", ""):
            world.merge(pull)
        return serve()

    world.server.fault = merge_before_the_new_row
    world.pick()
    check(world, "merge")


def test_a_late_drop_leaves_the_row_of_what_was_merged(world, second_round, monkeypatch):
    world.pick()
    around_next_push(monkeypatch, before=lambda: end(world, "merge"))
    answer = world.run("drop", 3, "--release", "1.24", code=None)
    assert [row[1] for row in rows(world.pulls[2])] == ["#1", "#3"]
    assert "present" in answer.out


def test_a_whole_round_passes_between_the_plan_and_the_push(world, monkeypatch):
    world.land("First", {"a": "1"})

    def another_round():
        world.pick(cwd=world.fresh())
        end(world, "merge and delete")

    around_next_push(monkeypatch, before=another_round)
    assert world.pick() == {1: "present"}
    assert not world.backports()
    assert not world.tip(ROUND_1)


def test_a_commit_that_a_person_just_took_off_the_branch_does_not_come_back(world, second_round, monkeypatch):
    first_pick = world.tip(ROUND_1)
    world.commit(ROUND_1, "A mistake", {"secret": "1"})
    around_next_push(monkeypatch, before=lambda: world.branch(ROUND_1, first_pick))
    world.pick()
    assert world.files(ROUND_1) == {"a", "b"}


@pytest.mark.parametrize("how", ["merge and delete", "merge"])
def test_a_resolution_goes_to_the_next_round(world, second_round, monkeypatch, how):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.pick("--rebuild")
    stuck = world.land("Stuck", world.core(l5="main"))
    worktree = Path(world.json("resolve", stuck.number, "--release", "1.24")["worktree"])
    (worktree / "core.txt").write_text(world.core(l5="both")["core.txt"])
    around_next_push(monkeypatch, before=lambda: end(world, how))
    world.run("continue")
    [following] = world.backports()
    assert [row[1] for row in rows(following)] == [f"#{stuck.number}"]
    assert "\nboth\n" in world.read(following.head, "core.txt")
    assert not world.tip(ROUND_1)
