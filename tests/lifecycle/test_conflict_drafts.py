"""`open_draft`: a conflict gets a draft pull request that a person can finish in the browser."""

import pytest
from world import git, rows

from backport.demo.server import Reply
from backport.text import marks

OPEN_DRAFT = "conflicts.open_draft = true"


@pytest.fixture
def stuck(world):
    """A labelled change that conflicts with the release, in a project that wants drafts."""
    world.configure(OPEN_DRAFT)
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    return world.land("Fix the overflow", world.core(l5="fixed"), author="grace")


def draft_of(world):
    [draft] = [pull for pull in world.pulls.values() if "-conflict" in pull.head]
    return draft


def open_draft(world):
    world.pick(code=1)
    return draft_of(world)


def resolve(world, draft, **lines):
    return world.commit(draft.head, "Resolve", world.core("rel-1.24", **lines), "grace")


def findings(world, *args, **options):
    report = world.report(*args, command="audit", code=None, **options)
    return [(finding["kind"], finding["pr"]) for finding in report["findings"]]


def ready_state(world, name):
    checks = world.report("--version", "1.24.0", command="ready", code=1)["checks"]
    return next(check["state"] for check in checks if check["name"] == name)


def writes_nothing(world, *args, code):
    world.server.log.clear()
    return world.report(*args, code=code)["writes"] == [] and not world.server.writes


def pass_checks(world, pull):
    world.checks.end(
        world.checks.start(world.checks.suite(world.tip(pull.head), "github-actions", "CI"), "test"),
        "SUCCESS",
    )


def test_there_is_no_draft_by_default(world, stuck):
    world.configure("")
    assert world.pick(code=1) == {stuck.number: "conflict"}
    assert not world.backports()


@pytest.mark.parametrize("mode", ["batch", "each"])
def test_a_conflict_gets_a_draft_of_its_own(world, stuck, mode):
    world.configure(f"{OPEN_DRAFT}\nsource_prs.comment = true")
    world.land("Fine", {"a": "1"})
    world.report("--mode", mode, "--dry-run", code=1)
    assert not world.backports()
    item = world.report("--mode", mode, code=1)["items"][0]
    other, draft = world.backports()
    assert (item["status"], item["backport_pr"]) == ("conflict", draft.number)
    assert (draft.draft, draft.labels, draft.assignees) == (True, ["backport-conflict"], ["grace"])
    assert (draft.title, draft.head) == ("[1.24] Fix the overflow (#2)", "backport/rel-1.24-pr-2-conflict")
    ours, theirs = marks.conflict_labels(stuck.merge_commit)
    assert f"<<<<<<< {ours}\nline 5\n=======\nfixed\n>>>>>>> {theirs}\n" in world.read(draft.head, "core.txt")
    assert not world.files(draft.head) and "<<<" not in world.read(other.head, "core.txt")
    assert [row[1] for row in rows(draft)] == ["#2"]
    assert "`core.txt` (content)" in draft.body and "[PR 1](../pull/1)" in draft.body
    assert f"draft #{draft.number}" in stuck.comments[0].body
    assert writes_nothing(world, "--mode", mode, code=1)


def test_it_is_a_conflict_until_the_markers_are_gone(world, stuck):
    draft = open_draft(world)
    draft.draft = False
    pass_checks(world, draft)

    def statuses():
        commands = [world.plan(code=None), world.pick(command="status")]
        return {world.report(2, command="where")["status"], *(each[2] for each in commands)}

    assert statuses() == {"conflict"}
    assert "conflict" in world.run("status").out and "conflict" in world.run("where", 2).out
    [report] = world.json("ci", draft.number, "--auto-merge", code=1)["pull_requests"]
    assert report["state"] == "red" and "markers" in report["error"]["message"] and not draft.auto_merge
    assert findings(world) == [("conflict-markers", 2)]
    assert ready_state(world, "audit") == "failed"
    assert "dismiss" not in world.run("audit", "--release", "1.24", code=1).out
    assert world.json("notes", "--release", "1.24", "--pending")["entries"] == []

    resolve(world, draft, l5="line 5\n=======\nfixed")
    assert world.plan(code=1) == {2: "conflict"}
    resolve(world, draft, l5="written quite differently")
    pass_checks(world, draft)
    assert statuses() == {"queued"}
    assert world.json("ci", draft.number)["pull_requests"][0]["state"] == "green"
    assert writes_nothing(world, code=0)


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_merged_markers_fail_the_release(world, stuck, method):
    world.merge(open_draft(world), method, body="")
    assert world.pick(code=1) == {2: "conflict"} and not world.backports()
    assert "Next: backport audit" in world.run("plan", "--release", "1.24", code=1).out
    assert "merged already" in world.run("resolve", 2, "--release", "1.24", code=2).err
    world.label(stuck, "backport-skip:1.24")
    assert findings(world) == findings(world, "--offline", cwd=world.path) == [("conflict-markers", 2)]
    assert ready_state(world, "audit") == "failed"
    stuck.labels.remove("backport-skip:1.24")
    fixed = {"core.txt": world.read("main", "core.txt")}
    world.commit("rel-1.24", "Remove the markers", fixed)
    assert world.pick() == {2: "present"}
    assert ("conflict-markers", 2) not in findings(world)


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_merged_stray_marker_is_found(world, stuck, method):
    draft = open_draft(world)
    resolve(world, draft, l5="=======\nfixed")
    world.merge(draft, method)
    assert findings(world) == [("conflict-markers", 2)]


@pytest.mark.parametrize(
    ("landed", "merged"),
    [("rebase", "squash"), ("rebase", "rebase"), ("merge", "merge"), ("merge", "squash")],
)
def test_several_commits_have_one_conflict_and_are_present_once_merged(world, landed, merged):
    world.configure(OPEN_DRAFT)
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    commits = [{"a": "1"}, world.core(l5="first try"), world.core(l5="second try", l30="more")]
    world.land("Fix the overflow", *commits, method=landed)
    draft = open_draft(world)
    text = world.read(draft.head, "core.txt")
    assert text.count("<<<<<<<") == 1 and "second try" in text and "first try" not in text
    assert len(world.commits(draft)) == 3
    resolve(world, draft, l5="adapted", l30="more")
    assert world.pick() == {2: "queued"}
    world.merge(draft, merged)
    assert world.pick() == {2: "present"}
    assert findings(world) == []
    world.commit("rel-1.24", "Later work", world.core("rel-1.24", l9="later"))
    entries = world.json("notes", "--release", "1.24")["entries"]
    assert [entry["title"] for entry in entries] == ["Fix the overflow", "Later work"]


def test_a_files_own_marker_lines_do_not_count(world):
    world.configure(OPEN_DRAFT)
    sample = "<<<<<<< HEAD\n=======\n>>>>>>> " + "a" * 40 + "\n>>>>>>> backport of 0123456789"
    world.land("Document conflicts", world.core(l20=sample), labels=[])
    world.branch("rel-1.24")
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    world.land("Fix", world.core(l5="fixed"))
    draft = open_draft(world)
    assert sample in world.read(draft.head, "core.txt")
    assert world.plan(code=1) == {3: "conflict"}
    resolve(world, draft, l5="fixed")
    assert world.plan() == {3: "queued"}
    world.merge(draft)
    assert findings(world) == []


def test_conflicts_without_markers_get_a_checklist(world):
    world.configure(OPEN_DRAFT)
    world.land("Add", {"logo.png": b"\0one", "old.c": "one\n"}, labels=[])
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Diverge", {"logo.png": b"\0release", "old.c": None})
    world.land("Fix", {"logo.png": b"\0two", "old.c": "two\n", "new.c": "fix\n"})
    draft = open_draft(world)
    [checklist] = [path for path in world.files(draft.head) if path.startswith("BACKPORT-CONFLICT")]
    assert "- logo.png (binary)\n- old.c (modify/delete)" in world.read(draft.head, checklist)
    world.commit(draft.head, "Delete it again", {"old.c": None}, "grace")
    assert world.plan(code=1) == {2: "conflict"}
    world.commit(draft.head, "Done", {checklist: None}, "grace")
    assert world.plan() == {2: "queued"}
    world.merge(draft, "rebase")
    assert world.plan() == {2: "present"}


def test_a_draft_that_keeps_nothing_is_not_queued(world, stuck):
    resolve(world, open_draft(world))
    [item] = world.report(code=1)["items"]
    assert item["status"] == "conflict" and "nothing left" in item["warnings"][0]


def test_no_draft_for_a_change_that_waits_for_another(world, stuck):
    world.land("Follow-up", world.core(l5="fixed again"))
    assert world.pick(code=1) == {2: "conflict", 3: "conflict"}
    assert [pull.head for pull in world.backports()] == ["backport/rel-1.24-pr-2-conflict"]


def test_an_untouched_draft_is_closed_when_the_change_arrives(world, stuck):
    draft = open_draft(world)
    assert world.pick("--with-prerequisites")[2] == "clean"
    assert draft.state == "CLOSED" and not world.tip(draft.head)
    assert writes_nothing(world, code=0)
    world.run("drop", 1, 2, "--release", "1.24")
    world.pick(2, code=1)
    assert world.backports()[-1].head == f"{draft.head}-2"


def test_the_draft_of_an_unlabelled_change_is_closed_too(world, stuck):
    stuck.labels.clear()
    world.pick(2, code=1)
    assert writes_nothing(world, code=0)
    message = f"Fix the overflow\n\n{marks.picked_line(stuck.merge_commit)}"
    world.commit("rel-1.24", message, world.core())
    world.pick()
    assert draft_of(world).state == "CLOSED"


def test_a_dropped_change_loses_its_draft(world, stuck):
    draft = open_draft(world)
    world.run("drop", 2, "--release", "1.24")
    assert draft.state == "CLOSED"


def test_a_change_that_the_source_reverts_loses_its_draft(world, stuck):
    draft = open_draft(world)
    world.land('Revert "Fix the overflow"', world.core(l5="refactored"), body="Reverts #2")
    assert world.pick() == {2: "skipped", 4: "skipped"}
    assert draft.state == "CLOSED" and not world.backports() and findings(world) == []
    assert world.plan(4, code=1) == {4: "conflict"}


def test_the_revert_of_a_skipped_change_is_skipped_but_not_a_reapplication(world, stuck):
    world.label(stuck, "backport-skip:1.24")
    revert = world.land('Revert "Fix the overflow"', world.core(l5="refactored"), body="Reverts #2")
    assert "only undoes #2" in world.report(command="plan")["items"][1]["reason"]
    world.label(revert, "backport-skip:1.24")
    world.land("Fix the overflow again", world.core(l5="fixed"))
    assert world.plan(code=1) == {2: "skipped", 3: "skipped", 4: "conflict"}


def test_a_finished_draft_is_left_to_people(world, stuck):
    draft = open_draft(world)
    resolve(world, draft, l5="adapted")
    draft.draft = False
    pass_checks(world, draft)
    world.configure(f"{OPEN_DRAFT}\npull_request.auto_merge = 'squash'")
    world.run("ci", draft.number)
    assert not draft.auto_merge
    assert "close that PR" in world.run("drop", 2, "--release", "1.24", code=1).out
    world.label(stuck, "backport-skip:1.24")
    assert "close that PR" in world.report(code=1)["items"][0]["warnings"][0]


@pytest.mark.parametrize("is_batch", [True, False])
def test_markers_count_in_any_pull_request_that_has_the_drafts_commits(world, stuck, is_batch):
    world.land("Fine", {"a": "1"})
    draft = open_draft(world)
    if is_batch:
        other = world.backports()[0]
        world.branch(other.head, world.merge_branch(other.head, world.tip(draft.head), "Merge", "ada"))
    else:
        world.branch("copy", draft.head)
        other = world.add("Backport the fix", "copy", "rel-1.24", "ada")
    assert world.pick(code=1)[2] == "conflict" and draft.state == "OPEN"
    pass_checks(world, other)
    world.run("ci", other.number, "--auto-merge", code=1)
    assert not other.auto_merge
    world.close(draft)
    assert ("conflict-markers", 2) in findings(world)
    assert f"are in #{other.number}" in world.run("resolve", 2, "--release", "1.24", code=2).err
    world.merge(other, body="")
    assert "were merged" in world.run("plan", "--release", "1.24", code=1).out


def test_a_marker_that_outlasts_a_cleanup_is_found(world, stuck):
    world.merge(open_draft(world))
    world.commit("rel-1.24", "Remove the markers", world.core(l5="line 5\n=======\nfixed"))
    assert findings(world) == [("conflict-markers", 2)]


def test_a_stray_marker_is_found_in_a_file_that_the_source_renamed(world):
    world.configure(OPEN_DRAFT)
    world.land("Move", {"core.txt": None, "new.txt": world.core(l5="refactored")["core.txt"]}, labels=[])
    world.land("Fix", {"new.txt": world.read("main", "new.txt").replace("refactored", "fixed")})
    draft = open_draft(world)
    resolve(world, draft, l5="=======\nfixed")
    assert world.plan(code=1) == {2: "conflict"}
    resolve(world, draft, l5="fixed")
    assert world.plan() == {2: "queued"}


def test_resolving_with_the_cli_closes_the_draft(world, stuck):
    draft = open_draft(world)
    worktree = world.root / "conflict"
    world.run("resolve", 2, "--release", "1.24", "--worktree", worktree, code=None)
    (worktree / "core.txt").write_text(world.read("main", "core.txt"))
    world.run("continue")
    assert draft.state == "CLOSED" and world.plan() == {2: "queued"}


def test_a_persons_work_is_kept(world, stuck):
    draft = open_draft(world)
    tip = world.commit(draft.head, "Begin", {"notes": "1"}, "grace")
    world.commit("rel-1.24", "Move on", {"b": "1"})
    assert writes_nothing(world, "--rebuild", code=1)
    report = world.report("--with-prerequisites")
    assert (draft.state, world.tip(draft.head)) == ("OPEN", tip)
    assert "Someone has worked on it" in report["notices"][-1]


def test_a_closed_draft_is_not_opened_again(world, stuck):
    world.close(open_draft(world))
    assert writes_nothing(world, code=1) and writes_nothing(world, 2, code=1)
    assert world.plan(code=1) == {2: "conflict"}


@pytest.mark.parametrize("failing", ["/pulls", "/labels"])
def test_the_next_run_finishes_a_draft(world, stuck, failing):
    world.server.fault = lambda x, serve: Reply(500, {}) if x.path.endswith(failing) else serve()
    world.pick(code=3)
    pushed = git(world.path, "rev-parse", "backport/rel-1.24-pr-2-conflict")
    world.server.fault = None
    draft = open_draft(world)
    assert (world.tip(draft.head), draft.labels, draft.assignees) == (
        pushed,
        ["backport-conflict"],
        ["grace"],
    )
    assert marks.read(draft.body, "draft") and not marks.read(draft.body, "pending")
