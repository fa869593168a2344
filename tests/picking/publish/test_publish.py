"""The commits, the pull request, and later runs."""

import re
import subprocess

import pytest
from world import git, rows

from backport.picking.publish import pr_body


def test_labels_become_one_pull_request_and_the_clone_is_untouched(world):
    first = world.land(
        "Fix the parser", {"a": "1"}, body="Why.\n# kept\n\nCo-authored-by: Alan <alan@example.com>"
    )
    second = world.land("Fix the cache", {"b": "1"}, author="grace")
    clone, release = world.local, world.tip("rel-1.24")
    for text, step in (("stashed", "stash"), ("staged", "stage"), ("unsaved", "status")):
        (clone / "core.txt").write_text(text)
        git(clone, step, *["."] * (step == "stage"))

    def state():
        return [
            git(clone, *args.split())
            for args in ("status -sb", "stash list", "diff", "diff --cached", "branch -v")
        ]

    before = state()
    report = world.report("--signoff")

    [pull] = world.backports()
    assert pull.body == (
        "This cherry-picks the following commits for the release:\n\n"
        "| Commit ID | PR Number | Commit Title |\n|---|---|---|\n"
        f"| {first.merge_commit[:10]} | #1 | Fix the parser |\n"
        f"| {second.merge_commit[:10]} | #2 | Fix the cache |\n\n"
        "<!-- backport:1 notes -->\n**Notes from `backport`**\n\n"
        "- Identical to their source: 2 of 2 picks.\n<!-- backport:1 end -->\n\n"
        "Co-authored-by: Ada <ada@example.com>\nCo-authored-by: Alan <alan@example.com>\n"
        "Co-authored-by: Grace <grace@example.com>"
    )
    assert (pull.title, pull.head) == ("[1.24] Cherry-picks, round 1", "backport/rel-1.24-round-1")
    assert (report["pull_request"]["number"], report["tree"]) == (pull.number, world.at(pull.head).tree)
    picked, source = world.commits(pull)[0], world.at(first.merge_commit)
    assert (picked.author, picked.author_date) == (source.author, source.author_date)
    assert picked.message == (
        f"{source.message}(cherry picked from commit {source.sha})\n"
        "Signed-off-by: Release Manager <manager@example.com>\n"
    )
    assert state() == before and world.tip("rel-1.24") == release


@pytest.mark.parametrize(
    "message",
    ["One line", "fix: looks like a trailer", "Title\n\nProse.", "Title\n\nKey: value\n  folded",
     "Title\n\nNote: prose\nthat goes on", "Title\n\nprose\nSigned-off-by: A <a@example.com>"],
)  # fmt: skip
def test_the_message_is_what_cherry_pick_x_writes(world, message):
    sha = world.commit("main", message, {"a": "1"})
    world.pick(sha, "--offline")
    git(world.local, "checkout", "-q", "rel-1.24")
    git(world.local, "cherry-pick", "-x", sha)
    shown = [
        git(world.local, "log", "-1", "--format=%B", rev) for rev in ("HEAD", "backport/rel-1.24-round-1")
    ]
    assert shown[0] == shown[1]


def test_the_signing_config_is_obeyed(world):
    key = world.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    fix = world.land("Fix", {"a": "1"})
    for name, value in (
        ("commit.gpgSign", "true"),
        ("gpg.format", "ssh"),
        ("user.signingKey", f"{key}-lost"),
    ):
        git(world.local, "config", name, value)
    assert "Cannot sign" in world.report(code=3)["error"]["message"] and not world.backports()
    git(world.local, "config", "user.signingKey", str(key))
    world.pick()
    head = world.backports()[0].head
    assert "BEGIN SSH SIGNATURE" in git(world.path, "cat-file", "commit", head)
    assert world.at(head).author_date == world.at(fix.merge_commit).author_date


@pytest.mark.parametrize(
    "edit", ["{text} I will do it. <!--{checksum}", "{text} <!--{checksum} I will do it."]
)
def test_a_remark_at_the_end_of_a_note_is_kept(world, edit):
    world.land("Refactor", world.core(l5="new"), labels=[])
    world.land("Stuck", world.core(l5="fixed"))
    world.land("First", {"a": "1"})
    world.pick(code=1)
    [pull] = world.backports()
    [note] = [line for line in pull.body.splitlines() if line.startswith("- Left out")]
    text, checksum = note.split(" <!--")
    edited = edit.format(text=text, checksum=checksum)
    pull.body = pull.body.replace(note, edited)
    world.land("Second", {"b": "1"})
    world.pick(code=1)
    assert edited in pull.body.splitlines() and "Second" in pull.body


def test_later_runs_only_add(world):
    world.land("Refactor", world.core(l5="new"), labels=[])
    stuck, first = (
        world.land("Stuck", world.core(l5="fixed")),
        world.land("First", {"a": "1"}, {"b": "1"}, method="rebase"),
    )
    world.pick(code=1)
    [pull] = world.backports()
    theirs = world.commit(pull.head, "Bump the version", {"version": "1"}, "grace")
    pull.body = pull.body.replace("- Left out", "Ask Ada about this:\n- Left out")
    pull.body = (
        f"Read me first.\n\n{pull.body}\n\nMerge by Friday.\nCo-authored-by: Kay <kay@example.com>".replace(
            "\n", "\r\n"
        )
    )
    world.server.log.clear()
    assert world.pick(code=1) == {first.number: "queued", stuck.number: "conflict"}
    assert not world.server.writes and world.tip(pull.head) == theirs
    assert len(world.server.log) <= 4  # two of them read the whole PR of the prerequisite

    second = world.land("Second", {"c": "1"}, author="alan")
    world.pick(code=1)
    assert world.backports() == [pull] and world.commits(pull)[-2].sha == theirs
    assert [row[1] for row in rows(pull)] == [f"#{first.number}", f"#{second.number}"]
    assert pull.body.startswith("Read me first.") and pull.body.endswith(
        "Co-authored-by: Alan <alan@example.com>"
    )
    assert all(pull.body.count(kept) == 1 for kept in ("Ask Ada", "by Friday", "Kay <", "Stuck"))


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_the_next_round(world, method):
    world.land("Refactor", world.core(l5="new"), labels=[])
    stuck = world.land("Stuck", world.core(l5="fixed"))
    done = world.land(
        "A title that is so long that GitHub wraps its row when it squashes the PR", world.core(l20="one")
    )
    world.pick(code=1)
    [first] = world.backports()
    world.merge(first, method)
    later = world.land("Later", world.core(l20="two"))
    assert world.pick(code=1) == {stuck.number: "conflict", done.number: "present", later.number: "clean"}
    [second] = world.backports()
    assert second.head.endswith("round-2") and len(rows(second)) == 1
    assert not world.tip(first.head)


def test_a_merged_branch_that_holds_more_is_kept(world):
    world.land("Fix", {"a": "1"})
    world.pick()
    pull = world.merge(world.backports()[0])
    late = world.commit(pull.head, "Pushed after the merge", {"b": "1"})
    world.pick()
    assert world.tip(pull.head) == late


def test_present_by_patch_and_by_emptiness_but_not_by_an_untrue_table(world):
    copied, removed = world.land("Copied", world.core(l5="fixed")), world.land("Removed", {"b": "1"})
    world.pick()
    [pull] = world.backports()
    world.branch(pull.head, world.at(pull.head).parents[0])
    world.merge(pull)
    world.land("Unlabelled", {"c": "1"}, labels=[])
    undone = world.land("Undo it", {"c": None})
    assert world.plan() == {copied.number: "present", removed.number: "clean", undone.number: "present"}


def test_a_change_and_its_undoing_are_both_picked(world):
    pulls = [world.land("Add", {"a": "1", "b": "1"}), world.land("Take back", {"a": None})]
    assert world.pick() == {pull.number: "clean" for pull in pulls}
    assert world.files(world.backports()[0].head) == {"b"}


def test_strict_dry_run_and_plan_write_nothing(world):
    world.land("Fine", {"a": "1"})
    refs = git(world.path, "for-each-ref")
    assert (
        "Would: open a pull request against rel-1.24"
        in world.run("pick", "--release", "1.24", "--dry-run").out
    )
    assert world.run("plan", "--release", "1.24").out.endswith("Next: backport pick --release 1.24\n")
    assert git(world.path, "for-each-ref") == refs
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Stuck", world.core(l5="main"))
    shown = world.run("pick", "--release", "1.24", "--strict", code=1).out
    assert "core.txt (content)" in shown and "\x1b" not in shown
    assert not world.server.writes and not world.tip("backport/rel-1.24-round-1")


def test_no_push_leaves_a_branch_that_the_next_run_publishes(world):
    world.land("Fix", {"a": "1"})
    branch = world.report("--no-push")["work_branch"]
    assert not world.tip(branch) and not world.server.writes
    git(world.local, "checkout", "-q", branch)
    world.land("Another", {"b": "1"})
    assert "is checked out" in world.report("--no-push", code=1)["error"]["message"]
    world.pick()
    assert world.commits(world.backports()[0])[0].sha == git(world.local, "rev-parse", "HEAD")


def test_templates(world):
    world.land("Fix {release}", {"a": "1"})
    world.configure(
        '[backport.pull_request]\ntitle = "Picks {round} for {branch}"\nbranch = "picks/{release}/{round}"\n'
        'body = "For {release}:\\n\\n{table}\\n\\nThanks."'
    )
    world.pick()
    [pull] = world.backports()
    assert (pull.title, pull.head) == ("Picks 1 for rel-1.24", "picks/1.24/1")
    assert re.fullmatch(
        r"For 1.24:\n\n\|.*Fix \{release\} \|\n\n<!--.*-->\n\nThanks.\n\nCo-authored-by: .*", pull.body, re.S
    )
    assert set(world.pick().values()) == {"queued"}


def test_a_branch_in_the_way_is_named(world):
    world.land("Fix", {"a": "1"})
    world.branch("backport")
    assert "`backport` prevents git from creating" in world.report(code=2)["error"]["message"]


def test_a_long_table_continues_in_comments(world, monkeypatch):
    monkeypatch.setattr(pr_body, "BODY_LIMIT", 2_500)
    pulls = [world.land(f"Fix {n} " + "long " * 40, {f"f{n}": "1"}) for n in range(12)]
    world.pick()
    [pull] = world.backports()
    texts = [pull.body, *(note.body for note in pull.comments)]
    assert len(texts) > 2 and max(map(len, texts)) < 2_500
    assert re.findall(r"\| #(\d+) \|", "\n".join(texts)) == [str(each.number) for each in pulls]
    world.server.log.clear()
    world.pick()
    assert not world.server.writes
    world.close(pull)
    assert set(world.pick().values()) == {"skipped"}


def test_prerequisites_go_in_whole_and_the_table_says_why(world):
    needed = world.land("Refactor", world.core(l5="new"), {"extra": "1"}, method="rebase", labels=[])
    other, fix = world.land("Other", {"a": "1"}), world.land("Fix", world.core(l5="fixed"))
    assert world.report(command="plan", code=1)["items"][1]["needs"][0]["pr"] == needed.number
    assert list(world.pick("--with-prerequisites")) == [needed.number, other.number, fix.number]
    [pull] = world.backports()
    assert (
        world.files(pull.head) == {"a", "extra"}
        and rows(pull)[0][2] == f"Refactor (needed for #{fix.number})"
    )
    world.server.log.clear()
    assert not any(item["warnings"] for item in world.report()["items"]) and not world.server.writes


def test_a_prerequisite_that_was_ruled_out_is_not_taken(world):
    world.land("Refactor", world.core(l5="new"), labels=["backport-skip:1.24"])
    world.land("Fix", world.core(l5="fixed"))
    [item] = world.report("--with-prerequisites", code=1)["items"]
    assert "backport-skip:1.24" in item["warnings"][0] and not world.backports()


def test_proposals_need_consent_and_make_a_draft(world):
    world.land("First", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.land("Neighbour", world.core(l5="main only"), labels=[])
    fix = world.land("Fix", world.core(l6="fixed"))
    assert "+fixed" in world.run("plan", "--release", "1.24", "--diff", code=1).out
    assert world.pick(code=1)[fix.number] == "conflict" and not pull.draft
    assert world.pick("--accept-proposals", "all")[fix.number] == "clean"
    assert "line 5\nfixed\n" in world.read(pull.head, "core.txt") and pull.draft
    assert "Backport-Resolved: core.txt" in world.at(pull.head).message
    assert "- Resolved: [PR 4]" in pull.body and "Left out" not in pull.body
