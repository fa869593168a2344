"""Reverts and back-outs, where the same lines occur twice, files move, or changes come back."""

import shlex

import pytest

REL = "rel-1.24"
METHODS = ["squash", "merge", "rebase"]


def after(world, branch, anchor, line, path="core.txt"):
    return {path: world.read(branch, path).replace(f"{anchor}\n", f"{anchor}\n{line}")}


def ship(world, method="squash"):
    world.pick()
    world.merge(world.backports()[0], method)


def findings(world):
    return world.report(command="audit", code=None)["findings"]


def notes(world):
    return [entry["title"] for entry in world.json("notes", "--release", "1.24")["entries"]]


def follow_advice(world):
    for finding in findings(world):
        world.run(*shlex.split(finding["command"])[1:], code=None)
        for pull in [*world.backports(), *world.backports("main")]:
            world.merge(pull)


def lock_twice(world):
    world.land("Lock the reader", after(world, "main", "line 5", "lock()\n"))
    world.land("Lock the writer", after(world, "main", "line 25", "lock()\n"))


def without_first_lock(world):
    return {"core.txt": world.read(REL, "core.txt").replace("lock()\n", "", 1)}


def test_a_drop_takes_out_a_line_that_a_later_pick_adds_elsewhere(world):
    lock_twice(world)
    world.pick()
    world.run("drop", 1, "--release", "1.24")
    text = world.read(world.backports()[0].head, "core.txt")
    assert text.count("lock()") == 1 and "line 25\nlock()" in text


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_one_of_two_changes_with_the_same_line_is_undone(world, method):
    lock_twice(world)
    ship(world, method)
    world.commit(REL, "Do without the first lock", without_first_lock(world))
    assert world.plan() == {1: "skipped", 2: "present"}


def test_the_same_line_elsewhere_does_not_bring_a_change_back(world):
    world.land("Lock the reader", after(world, "main", "line 5", "lock()\n"))
    ship(world, "rebase")
    world.commit(REL, "Do without the lock", without_first_lock(world))
    world.land("Lock the writer", after(world, "main", "line 25", "lock()\n"))
    ship(world, "rebase")
    assert world.plan() == {1: "skipped", 3: "present"}


def rename_and_revert(world, branch):
    fix = world.tip(branch)
    text = world.read(branch, "core.txt")
    world.commit(branch, "Rename", {"core.txt": None, "moved.txt": text})
    message = f'Revert "Guard it"\n\nThis reverts commit {fix}.'
    world.commit(branch, message, {"moved.txt": text.replace("guard()", "line 5")})


def test_a_revert_after_a_rename_on_the_release(world):
    world.land("Guard it", world.core(l5="guard()"))
    ship(world, "rebase")
    rename_and_revert(world, REL)
    assert world.plan() == {1: "skipped"}


def test_a_revert_after_a_rename_on_the_source(world):
    world.land("Guard it", world.core(l5="guard()"))
    world.branch(REL)
    rename_and_revert(world, "main")
    assert [each["kind"] for each in findings(world)] == ["reverted"]


@pytest.mark.parametrize("method", ["squash", "merge"])
def test_advice_keeps_a_fix_that_the_source_applied_again(world, method):
    details = {"labels": [], "method": method}
    world.land("Fix the leak", world.core(l5="close()"), method=method)
    ship(world)
    world.land('Revert "Fix the leak"', world.core(l5="line 5"), body="Reverts acme/widget#1", **details)
    world.land('Reapply "Fix the leak"', world.core(l5="close()"), **details)
    assert findings(world) == []


def test_the_back_out_of_an_old_fix_is_not_forward_ported(world):
    world.commit("main", "Fix an overflow", world.core(l5="checked()"))
    for number in range(35):
        world.commit("main", f"Edit {number}", world.core(l30=f"edit({number})"))
    world.branch(REL)
    world.commit(REL, "Back out the overflow check", world.core(REL, l5="line 5"))
    assert findings(world) == []


def test_neither_of_two_back_outs_is_forward_ported(world):
    world.land("Guard it", world.core(l5="guard()"))
    for _ in range(2):
        world.pick(1)
        world.merge(world.backports()[0])
        world.commit(REL, "Leave it as it was", world.core(REL, l5="line 5"))
    assert [each["kind"] for each in findings(world)] == ["not-picked"]


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_round_with_a_replacement_is_reverted_and_applied_again(world, method):
    world.land("Guard it", world.core(l5="guard()"))
    world.land("Guard it better", world.core(l5="check()"))
    ship(world, method)
    world.land('Revert "Round 1"', world.core(REL, l5="line 5"), base=REL, body="Reverts acme/widget#3")
    assert notes(world) == []
    world.land('Reapply "Round 1"', world.core(REL, l5="check()"), base=REL, body="Reverts acme/widget#4")
    assert world.plan() == {1: "present", 2: "present"}


@pytest.mark.parametrize("method", METHODS)
def test_the_revert_of_a_pull_of_two_commits(world, method):
    world.land("Add a cache", world.core(l5="cached()"), {"cache.py": "cache()\n"}, method=method)
    ship(world)
    commits = {"cache.py": None}, world.core(l5="line 5")
    world.land('Revert "Add a cache"', *commits, body="Reverts acme/widget#1", labels=[], method=method)
    assert [each["kind"] for each in findings(world)] == ["reverted"]
    follow_advice(world)
    assert findings(world) == [] and notes(world) == []


def test_the_revert_of_a_change_that_nobody_requested_has_nothing_to_undo(world):
    world.land("Guard it", world.core(l5="guard(a)\nguard(b)"), labels=[])
    before = world.read("main", "core.txt")
    cause = world.land("Tighten it", {"core.txt": before.replace("guard", "check")}, labels=[])
    revert = world.land('Revert "Tighten it"', {"core.txt": before}, body=f"Reverts #{cause.number}")
    assert world.plan() == {revert.number: "skipped"}


@pytest.mark.parametrize("restored", [{"l5": "# The guard hangs.\nline 5"}, {"l5": "line 5"}])
def test_a_commit_that_restores_a_line_of_a_pick_is_never_ported(world, restored):
    """The first takes all of the pick out, and the second a part."""
    numbers = [5] if "#" in restored["l5"] else [5, 10, 15, 20, 25]
    world.land("Fix the overflow", world.core(**{f"l{n}": f"guard({n})" for n in numbers}))
    ship(world)
    world.commit(REL, "Fix the hang at the start", world.core(REL, **restored))
    assert "not-forward-ported" not in [finding["kind"] for finding in findings(world)]
    assert ("Fix the overflow" in notes(world)) == (len(numbers) > 1)


def picked_by_hand(world, pulls, files):
    """One commit with these picks. The last was resolved."""
    picks = [f"{pull.title}\n\n(cherry picked from commit {pull.merge_commit})" for pull in pulls]
    world.commit(REL, "\n\n".join(picks) + "\nBackport-Resolved: by hand", files)


def test_an_adapted_pick_goes_out_with_the_adapted_pick_of_its_back_out(world):
    world.commit(REL, "Hotfix", world.core(REL, l5="line 5 # hot"))
    fix = world.land("Lock the row", world.core(l5="lock(row)"))
    back_out = world.land("Back out the lock", world.core(l5="line 5"))
    picked_by_hand(world, [fix], world.core(REL, l5="lock(row) # adapted"))
    picked_by_hand(world, [back_out], world.core(REL, l5="line 5 # adapted"))
    assert world.plan(code=None) == {fix.number: "skipped", back_out.number: "present"}


@pytest.mark.parametrize("undone", ["resolved", "clean"])
def test_a_resolved_pick_in_a_squash_is_told_from_its_neighbours(world, undone):
    steps = {f"l{n}": f"step({n})" for n in range(20, 26)}
    pulls = {"clean": world.land("Add the steps", world.core(**steps))}
    pulls["resolved"] = world.land("Lock the row", world.core(l5="lock(row)"))
    picked_by_hand(world, list(pulls.values()), world.core(REL, l5="lock(row) # adapted", **steps))
    lines = ["l5"] if undone == "resolved" else steps
    world.commit(REL, "Adjust", world.core(REL, **{name: f"line {name[1:]}" for name in lines}))
    expected = {pull.number: "skipped" if name == undone else "present" for name, pull in pulls.items()}
    assert world.plan(code=None) == expected


def test_a_drop_holds_when_the_source_reapplies_the_change(world):
    fix = world.land("Lock the row", {"lock.c": "lock(row)\n"}, method="merge")
    world.pick()
    world.land('Revert "Lock the row"', {"lock.c": None}, method="merge")
    world.pick()
    world.run("drop", fix.number)
    world.land('Revert "Revert "Lock the row""', {"lock.c": "lock(row)\n"})
    world.pick(code=None)
    assert world.report(code=None)["writes"] == []
    assert "lock.c" in world.files(world.backports()[0].head)


@pytest.mark.parametrize("method", METHODS)
def test_a_change_that_was_dropped_and_picked_again_is_in_the_notes(world, method):
    fix = world.land("Lock the row", world.core(l5="lock(row)"))
    world.land("Close the file", {"file.c": "close(file)\n"})
    world.pick()
    world.run("drop", fix.number)
    world.pick(fix.number)
    world.merge(world.backports()[0], method)
    assert sorted(notes(world)) == ["Close the file", "Lock the row"]


def test_a_back_out_is_picked_over_a_line_that_the_release_rewrote(world):
    fix = world.land("Lock the row", world.core(l5="lock(row)"))
    world.branch(REL)
    world.commit(REL, "Hotfix", world.core(REL, l5="lock(row) # hot"))
    back_out = world.land("Back out the lock", world.core(l5="line 5"))
    picked_by_hand(world, [back_out], world.core(REL, l5="line 5 # adapted"))
    assert world.plan(code=None) == {fix.number: "skipped", back_out.number: "present"}


def test_the_revert_of_an_adapted_reapplication_is_not_passed_over(world):
    world.commit(REL, "Hotfix", world.core(REL, l5="line 5 # hot"))
    world.land("Lock the row", world.core(l5="lock(row)"))
    world.land('Revert "Lock the row"', world.core(l5="line 5"))
    again = world.land('Reapply "Lock the row"', world.core(l5="lock(row)"))
    picked_by_hand(world, [again], world.core(REL, l5="lock(row) # adapted"))
    revert = world.land('Revert "Reapply "Lock the row""', world.core(l5="line 5"))
    assert world.plan(code=None)[revert.number] == "conflict"


def test_a_squash_with_a_resolved_pick_and_its_revert_lacks_the_change(world):
    world.commit(REL, "Hotfix", world.core(REL, l5="line 5 # hot"))
    fix = world.land("Lock the row", world.core(l5="lock(row)"), method="rebase")
    world.land("Close the file", world.core(l30="close(file)"))
    world.pick(code=1)
    [pull] = world.backports()
    picks = [
        f"Lock the row\n\n(cherry picked from commit {fix.merge_commit})\nBackport-Resolved: by hand",
        f'Revert "Lock the row"\n\nThis reverts commit {"1" * 40}.',
        world.at(pull.head).message,
    ]
    world.branch(pull.head, REL)
    world.commit(pull.head, "\n\n".join(picks), world.core(REL, l30="close(file)"))
    assert world.plan(code=None)[fix.number] == "skipped"


def test_a_drop_is_not_taken_for_the_sources_revert(world):
    world.land("Lock the row", world.core(l5="lock(row)"), labels=[], method="rebase")
    revert = world.land('Revert "Lock the row"', world.core(l5="line 5"), method="rebase")
    world.label(revert, "backport-skip:1.24")
    again = world.land("Lock the row", world.core(l5="lock(row)"), method="rebase")
    world.land("Close the file", {"file.c": "close(file)\n"})
    world.pick()
    world.run("drop", again.number)
    assert world.report(code=None)["writes"] == []
    assert "lock(row)" not in world.read(world.backports()[0].head, "core.txt")


def test_a_reapplication_that_is_reverted_restores_nothing(world):
    fix = world.land("Lock the row", world.core(l5="lock(row)"))
    world.land('Revert "Lock the row"', world.core(l5="line 5"), labels=[])
    world.branch(REL)
    world.commit(REL, "Hotfix", world.core(REL, l5="line 5 # hot"))
    again = world.land('Reapply "Lock the row"', world.core(l5="lock(row)"))
    picked_by_hand(world, [again], world.core(REL, l5="lock(row) # adapted"))
    world.commit(REL, f"Undo it\n\nThis reverts commit {world.tip(REL)}.", world.core(REL, l5="line 5 # hot"))
    assert world.plan(code=None) == {fix.number: "skipped", again.number: "skipped"}
