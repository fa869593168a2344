"""Pull requests that were merged into the branch of another pull request."""

import shlex

import pytest
from world import git, rows

LABELS = ["release:1.24"]
METHODS = ["squash", "rebase", "merge"]


def stack(world, method="squash", parent_labels=()):
    """An open parent, and a labelled child of two commits that is merged into it."""
    parent = world.open("Add the pool", {"pool": "pool"}, labels=list(parent_labels))
    commits = {"retries": "retries"}, {"limit": "limit"}
    return parent, world.land("Bound the retries", *commits, base=parent.head, method=method, labels=LABELS)


def findings(world):
    return world.report(command="audit", code=None)["findings"]


@pytest.mark.parametrize("child_method", METHODS)
@pytest.mark.parametrize("parent_method", METHODS)
@pytest.mark.sampled(every=4)
def test_it_follows_its_labelled_parent(world, parent_method, child_method):
    parent, child = stack(world, child_method, LABELS)
    world.merge(parent, parent_method)
    assert {finding["pr"] for finding in findings(world)} == {parent.number, child.number}
    assert world.pick() == {parent.number: "clean", child.number: "clean"}
    [backport] = world.backports()
    assert world.files(backport.head) == {"pool", "retries", "limit"}
    assert len(rows(backport)) == 1 and "Left out" not in backport.body
    report = world.report()
    assert [item["status"] for item in report["items"]] == ["queued", "queued"] and not report["writes"]
    world.merge(backport)
    assert world.pick() == {parent.number: "present", child.number: "present"} and not findings(world)
    assert world.json("where", child.number)["releases"][0]["status"] == "present"


@pytest.mark.parametrize("child_method", METHODS)
@pytest.mark.parametrize("parent_method", ["rebase", "merge"])
def test_its_own_commits_are_picked_if_the_source_has_them(world, parent_method, child_method):
    parent, child = stack(world, child_method)
    world.land("Moves main", {"z": "1"}, labels=[])
    world.merge(parent, parent_method)
    assert world.pick() == {child.number: "clean"}
    assert world.files(world.backports()[0].head) == {"retries", "limit"}
    assert world.pick() == {child.number: "queued"}


def test_inside_a_squash_at_any_depth_it_is_a_finding_whose_command_works(world):
    bottom = world.open("Add the pool", {"pool": "pool"}, labels=[])
    middle = world.open("Add retries", {"retries": "many"}, base=bottom.head)
    top = world.land("Bound the retries", {"retries": "three"}, base=middle.head, labels=LABELS)
    world.merge(middle)
    [finding] = findings(world)
    assert (finding["kind"], finding["command"]) == ("not-merged", f"gh pr merge {bottom.number}")
    assert world.pick() == {top.number: "waiting"}

    world.merge(bottom)
    [item] = world.report(code=1)["items"]
    assert f"only inside PR {bottom.number}" in item["reason"]
    assert world.json("where", top.number)["releases"][0]["status"] == "absent"
    [finding] = findings(world)
    assert (finding["kind"], finding["pr"]) == ("not-picked", top.number)
    world.run(*shlex.split(finding["command"])[1:])
    assert world.pick()[top.number] == "queued"
    world.merge(world.backports()[0])
    assert world.pick() == {top.number: "present"} and not findings(world)


def test_a_skip_label_silences_it(world):
    parent, child = stack(world)
    world.merge(parent)
    world.label(child, "backport-skip:1.24")
    assert world.pick() == {child.number: "skipped"} and not findings(world)


def test_dropping_it_does_not_drop_its_parent(world):
    parent, child = stack(world, parent_labels=LABELS)
    world.merge(parent)
    world.pick()
    assert "take that out instead" in world.run("drop", child.number, "--release", "1.24", code=1).out
    assert world.pick()[parent.number] == "queued"


def test_dropping_its_parent_leaves_it_to_a_person(world):
    parent, child = stack(world, parent_labels=LABELS)
    world.merge(parent)
    world.pick()
    world.run("drop", parent.number, "--release", "1.24")
    assert world.pick(code=1) == {parent.number: "skipped", child.number: "skipped"}


def test_a_parent_that_changes_its_lines_still_has_it(world):
    parent = world.open("Add the pool", {"pool": "pool"})
    child = world.land("Retry", {"retries": "try\nagain\nthree\n"}, base=parent.head, labels=LABELS)
    world.commit(parent.head, "Review", {"retries": "try\nagain\nfour\n"})
    world.merge(parent)
    assert world.pick()[child.number] == "clean"
    world.merge(world.backports()[0])
    assert world.pick()[child.number] == "present"


def test_it_is_not_present_if_the_pick_of_its_parent_left_it_out(world):
    world.commit("rel-1.24", "Differ", world.core(l5="release"))
    parent = world.open("Add the pool", {"pool": "".join(f"pool {n}\n" for n in range(30))}, labels=[])
    child = world.land("Fix", world.core(l5="fixed"), base=parent.head, labels=LABELS)
    world.merge(parent)
    message = f"Add the pool\n\n(cherry picked from commit {parent.merge_commit})"
    world.commit("rel-1.24", message, {"pool": world.read("main", "pool")})
    assert world.pick(code=1) == {child.number: "skipped"}


def test_a_backport_of_it_alone_is_present(world):
    parent, child = stack(world)
    world.merge(parent)
    world.commit("rel-1.24", "By hand", {"retries": "retries", "limit": "limit"})
    assert world.pick() == {child.number: "present"}


def test_a_parent_that_was_merged_before_the_branch_point(world):
    parent, child = stack(world)
    world.merge(parent)
    world.branch("rel-1.24")
    assert world.pick() == {child.number: "present"}


def test_a_parent_whose_branch_was_rewritten(world):
    parent, child = stack(world, parent_labels=LABELS)
    tree = world.at(parent.head).tree
    world.branch(parent.head, git(world.path, "commit-tree", tree, "-p", "main", "-m", "All in one"))
    world.merge(parent)
    assert world.pick() == {parent.number: "clean", child.number: "clean"}


def test_a_branch_that_was_squashed_by_hand(world):
    world.branch("feature")
    child = world.land("Bound the retries", {"retries": "three"}, base="feature", labels=LABELS)
    sha = world.commit("main", "Add the feature", {"retries": "three", "pool": "pool"})
    [item] = world.report(code=1)["items"]
    assert item["pr"] == child.number and sha[:10] in item["reason"]


@pytest.mark.parametrize("fate", ["closed", "merged first", "reverted"])
def test_what_never_reached_the_source_stays_skipped(world, fate):
    parent = world.open("Add the pool", {"pool": "pool"})
    if fate == "merged first":
        world.merge(parent)
    child = world.land("Bound the retries", {"retries": "three"}, base=parent.head, labels=LABELS)
    if fate == "closed":
        world.close(parent)
    if fate == "reverted":
        world.commit(parent.head, "Not yet", {"retries": None})
        world.merge(parent)
    reasons = {item["pr"]: item["reason"] for item in world.report()["items"]}
    assert reasons[child.number] == f"merged into {parent.head}, not main"


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none"])
@pytest.mark.parametrize("mode", ["batch", "each"])
def test_thin_clones_modes_and_a_rebuild(world, flag, mode):
    parent, child = stack(world, parent_labels=LABELS)
    world.merge(parent)
    git(world.path, "update-ref", "-d", f"refs/heads/{parent.head}")
    assert world.pick("--mode", mode, cwd=world.fresh(flag))[child.number] == "clean"
    world.commit("rel-1.24", "Bump", {"version": "1"})
    assert world.pick("--mode", mode, "--rebuild", cwd=world.fresh(flag))[child.number] == "queued"
    assert len(world.backports()) == 1
