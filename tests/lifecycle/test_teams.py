"""Several releases, a PR for each change, reviewers and labels, source PRs, forward-ports and forks."""

import os
import pty
import subprocess
import sys

import pytest
from world import ROOT, git, rows

from backport.demo.server import Reply
from backport.github.server import api_address, locate


def test_all_releases(world):
    for name in ("rel-1.22", "rel-1.23", "rel-1.21", "release/1.21"):
        world.branch(name)
    world.configure("retired = ['1.22']\nlabel_pattern = 'ship-in-(.+)'")
    world.land(
        "Fix", {"a": "1"}, labels=["v1.24.3", "ship-in-1.23", "release:1.22", "release:1.25", "release:1.21"]
    )
    releases = {each["release"]: each for each in world.json("pick", "--all-releases", code=1)["releases"]}
    assert list(releases) == ["1.21", "1.23", "1.24", "1.25"]
    assert "several branches" in releases["1.21"]["error"]["message"]
    assert (releases["1.25"]["error"], releases["1.25"]["notices"]) == (
        None,
        ["release:1.25 has no branch yet."],
    )
    assert [len(world.backports(f"rel-1.{n}")) for n in (22, 23, 24)] == [0, 1, 1]


def test_one_releases_failure_does_not_stop_the_next(world):
    world.branch("rel-1.23")
    world.land("Fix", {"a": "1"}, labels=["release:1.23", "release:1.24"])
    world.server.fault = lambda x, serve: Reply(500, {}) if x.data.get("base") == "rel-1.23" else serve()
    first, second = world.json("pick", "--release", "1.23", "--release", "1.24", code=3)["releases"]
    assert first["error"]["hint"] and second["pull_request"] and not second["error"]


def test_a_pull_request_for_each(world):
    first, second = world.land("First", world.core(l5="one")), world.land("Second", world.core(l5="two"))
    world.land("x" * 256, {"a": "1"})
    items = world.report("--mode", "each", "--draft", code=1)["items"]
    assert [change["pr"] for change in items[1]["needs"]] == [first.number]
    one, long = world.backports()
    assert (one.title, one.head, one.draft) == ("[1.24] First (#1)", "backport/rel-1.24-pr-1", True)
    assert len(long.title) == 256 and long.title.endswith("… (#3)")
    assert world.plan(code=1)[first.number] == "queued"
    world.merge(one)
    world.close(long)
    assert world.pick("--mode", "each") == {first.number: "present", second.number: "clean", 3: "skipped"}
    world.pick("--mode", "each", 3)
    assert [pull.head[-6:] for pull in world.backports()] == ["4-pr-2", "pr-3-2"]


def test_a_conventional_type_stays_first(world):
    world.land("feat: add", {"a": "1"}, labels=[])
    world.land("fix(parser)!: mend", {"b": "1"})
    world.pick("--mode", "each")
    assert world.backports()[0].title == "fix(parser)!: [1.24] mend (#2)"


@pytest.mark.parametrize("mode", ["batch", "each"])
def test_labels_reviewers_and_milestone(world, mode):
    world.configure(
        f"mode = '{mode}'\n[backport.pull_request]\nlabels = ['backport']\n"
        "reviewers = ['grace', 'nobody', 'release-manager']\n"
        "teams = ['acme/release-team']\nassignees = ['ada', 'ghost']\n"
        "authors_as_reviewers = true\ncopy_labels = true\ncopy_milestone = true"
    )
    world.land(
        "Fix",
        {"a": "1"},
        labels=["release:1.24", "release:1.23", "backport-skip:1.22", "bug"],
        milestone="Q1",
    )
    notices = world.report()["notices"]
    [pull] = world.backports()
    assert (pull.labels, pull.assignees, pull.milestone) == (["backport", "bug"], ["ada"], "Q1")
    assert pull.reviewers == ["grace", "ada", "release-team"] and "pending" not in pull.body
    assert len(notices) == 2 and "nobody" in notices[0] and "ghost" in notices[1]
    pull.labels = []
    world.pick()
    assert not pull.labels


def test_source_pulls_hear_of_it(world):
    world.branch("rel-1.23")
    world.configure(
        "[backport.source_prs]\ncomment = true\n"
        "conflict_label = 'conflict:{release}'\nremove_request_label = true"
    )
    needed = world.land("Refactor", world.core(l5="new"), labels=[])
    fix = world.land("Fix", world.core(l5="fixed"), labels=["release:1.23", "release:1.24"])
    world.run("pick", "--all-releases", code=1)
    [note] = fix.comments
    assert "backport resolve 2 --branch rel-1.23" in note.body and "conflict:1.24" in fix.labels
    assert f"git cherry-pick -x {needed.merge_commit} {fix.merge_commit}" in note.body

    world.pick("--with-prerequisites")
    assert (
        fix.comments == [note]
        and "Picked for `rel-1.24` in #3." in note.body
        and "conflicts with `rel-1.23`" in note.body
    )
    assert fix.labels == ["release:1.23", "conflict:1.23", "backported:1.24"]
    world.server.log.clear()
    assert world.pick()[fix.number] == "queued" and not world.server.writes
    assert "queued" in world.run("status", "--release", "1.24", code=None).out


def test_the_approval_gate(world):
    world.configure("approval_label = 'approved:{release}'")
    yes, no = (
        world.land("Yes", {"a": "1"}, labels=["release:1.24", "approved:1.24"]),
        world.land("No", {"b": "1"}),
    )
    assert world.pick() == {yes.number: "clean", no.number: "skipped"}


def test_a_forward_port(world):
    hotfix = world.land("Hotfix", {"a": "1"}, base="rel-1.24", labels=["forward"])
    world.land("Feature", {"b": "1"}, labels=[])
    command = ("pick", "--source", "rel-1.24", "--branch", "main", "--label", "forward")
    world.run(*command)
    [pull] = world.backports("main")
    assert world.files(pull.head) == {"a", "b"} and rows(pull)[0][1] == f"#{hotfix.number}"
    world.merge(pull)
    assert world.json(*command)["releases"][0]["items"][0]["status"] == "present"


def test_pushing_to_a_fork(world):
    fork = world.copy("release-manager/widget")
    clone = fork.clone(world.root / "mine")
    git(clone, "remote", "add", "upstream", str(world.path))
    for name in "ab":
        world.land(name, {name: "1"})
        world.pick("--fork", cwd=clone)
    [pull] = world.backports()
    assert pull.fork is fork and not world.tip(pull.head) and len(world.commits(pull)) == len(rows(pull)) == 2


def test_picking_from_upstream_into_a_downstream_fork(world):
    upstream = world.copy("origin-org/widget")
    upstream.land("Earlier", {"z": "1"}, labels=[])
    text = "See #1 and other/lib#1, not `#1`,\nhttps://example.com/a#1, colour #1, #123456 or #77."
    fix = upstream.land("Fix", {"a": "1"}, body=text)
    git(world.local, "remote", "add", "upstream", str(upstream.path))
    flags = ("--source-repo", "origin-org/widget")
    assert world.pick(*flags) == {fix.number: "clean"}
    [pull] = world.backports()
    assert rows(pull)[0][1] == "origin-org/widget#2"
    assert world.at(pull.head).message.startswith(
        "Fix (origin-org/widget#2)\n\n" + text.replace("See #1", "See origin-org/widget#1")
    )
    world.merge(pull)
    assert world.pick(*flags) == {fix.number: "present"}


def test_the_checklist(world):
    world.land("Wanted", {"a": "1"})
    world.land("Unwanted", {"b": "1"})
    assert "needs a terminal" in world.run("pick", "--release", "1.24", "-i", code=2).err
    ours, theirs = pty.openpty()
    os.write(ours, b"2 9\n\n")
    command = [sys.executable, "-m", "backport", "pick", "--release", "1.24", "-i", "-C", world.local]
    subprocess.run(command, cwd=ROOT, stdin=theirs, stdout=theirs, stderr=theirs, check=True, timeout=60)
    os.close(theirs)
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours)
    assert "[x]" in shown and "There is no row 9" in shown
    assert world.files(world.backports()[0].head) == {"a"}


@pytest.mark.parametrize(
    ("url", "rest", "graphql"),
    [
        ("git@github.com:acme/widget.git", "https://api.github.com", "https://api.github.com/graphql"),
        ("ssh://git@ssh.github.com:443/acme/widget", "https://api.github.com", "https://api.github.com/graphql"),
        ("https://me@git.example.com:8443/acme/widget.git/", "https://git.example.com:8443/api/v3", "https://git.example.com:8443/api/graphql"),
        ("https://corp.ghe.com/acme/widget", "https://api.corp.ghe.com", "https://api.corp.ghe.com/graphql"),
    ],
)  # fmt: skip
def test_the_api_follows_from_the_remote(url, rest, graphql):
    assert locate(url).slug == "acme/widget" and api_address(locate(url)) == (rest, graphql)


def test_a_renamed_repository(world, monkeypatch):
    world.server.projects["acme/old-name"] = world
    monkeypatch.setenv("GITHUB_REPOSITORY", "acme/old-name")
    world.land("Fix", {"a": "1"})
    world.pick()
    assert world.server.writes == ["POST /repos/acme/widget/pulls"]
