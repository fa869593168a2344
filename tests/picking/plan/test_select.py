"""Which branch, which label, which PRs, and which of their commits."""

import pytest
from world import git, rows


def test_a_release_is_text(world):
    world.branch("rel-1.20")
    world.land("Fix", {"a": "1"}, labels=["release:1.20"])
    error = world.json("plan", "--release", "1.2", code=2)["error"]
    assert "rel-1.20, rel-1.24" in error["hint"]
    assert world.json("plan", "--release", "v1.20")["releases"][0]["branch"] == "rel-1.20"


def test_several_spellings_are_named_and_a_template_settles_it(world):
    world.branch("release/1.24")
    world.land("One", {"a": "1"})
    two = world.land("Two", {"b": "1"}, labels=["backport 1.24.x"])
    assert "rel-1.24, release/1.24" in world.run("plan", "--release", "1.24", code=2).err
    world.configure('branch = "release/{release}"')
    assert "release:1.24, backport 1.24.x" in world.run("plan", "--release", "1.24", code=2).err
    world.configure('branch = "release/{release}"\nlabel = "backport {release}.x"')
    assert world.plan() == {two.number: "clean"}


def test_no_label_says_what_exists(world):
    world.land("Fix", {"a": "1"}, labels=["release:1.23"])
    assert "release:1.23" in world.json("plan", "--release", "1.24", code=2)["error"]["hint"]
    assert "no label typo" in world.run("plan", "--release", "1.24", "--label", "typo", code=2).err


def test_a_branch_for_each_patch(world):
    for patch in (0, 2, 10):
        world.branch(f"rel-1.25.{patch}")
    world.tag("v1.25.0", "main")
    world.tag("v1.25.10-rc1", "main")
    fix = world.land("Fix", {"a": "1"}, labels=["release:1.25.10"])
    world.land("Other", {"b": "1"}, labels=["release:1.25.2"])
    [release] = world.json("plan", "--release", "1.25")["releases"]
    assert (release["branch"], [item["pr"] for item in release["items"]]) == ("rel-1.25.10", [fix.number])
    assert world.json("plan", "--release", "1.25.2")["releases"][0]["branch"] == "rel-1.25.2"
    world.tag("v1.25.2", "main")
    world.tag("v1.25.10", "main")
    assert "tagged as released" in world.run("plan", "--release", "1.25", code=2).err


def test_upstream_is_preferred_to_origin(world):
    fork = world.copy("me/widget")
    fix = world.land("Fix", {"a": "1"})
    clone = fork.clone(world.root / "mine")
    git(clone, "remote", "add", "upstream", str(world.path))
    assert world.pick(cwd=clone) == {fix.number: "clean"}
    assert not fork.tip(world.backports()[0].head)


def test_source_order_and_states(world):
    late = world.open("Opened first", {"a": "1"})
    early = world.land("Merged first", {"b": "1"})
    world.merge(late)
    draft = world.open("Draft", {"c": "1"}, draft=True)
    closed = world.close(world.open("Closed", {"d": "1"}))
    world.branch("feature")
    elsewhere = world.land("Elsewhere", {"e": "1"}, base="feature", labels=["release:1.24"])
    items = world.report(command="plan")["items"]
    assert [(i["pr"], i["status"]) for i in items[:2]] == [(early.number, "clean"), (late.number, "clean")]
    assert {i["pr"]: (i["status"], i["reason"]) for i in items[2:]} == {
        draft.number: ("waiting", "a draft"),
        closed.number: ("skipped", "closed without being merged"),
        elsewhere.number: ("skipped", "merged into feature, not main"),
    }


def test_milestone(world):
    wanted = world.land("Wanted", {"a": "1"}, labels=[], milestone="v1.24")
    world.land("Later", {"b": "1"}, milestone="v1.25")
    assert world.plan("--milestone", "v1.24") == {wanted.number: "clean"}
    assert "v1.24, v1.25" in world.run("plan", "--release", "1.24", "--milestone", "v9", code=2).err


def test_a_rebase_that_dropped_commits_takes_no_stranger(world):
    pull = world.open("Rebased", {"same1": "1"}, {"same2": "1"}, {"r1": "1"}, {"r2": "1"}, {"r3": "1"})
    world.land("Stranger", {"same1": "1"}, labels=[])
    world.land("Stranger too", {"same2": "1"}, labels=[])
    world.merge(pull, "rebase")
    world.pick()
    assert world.files(world.backports()[0].head) == {"r1", "r2", "r3"}
    assert rows(world.backports()[0]) == [[pull.merge_commit[:10], f"#{pull.number}", "Rebased"]]


def test_a_merged_pull_keeps_its_commits_unless_a_merge_changed_something(world):
    world.land("Plain", {"p1": "1"}, {"p2": "1"}, method="merge")
    evil = world.open("With a merge that adds a file", {"e1": "1"})
    world.land("Unrelated", {"z": "1"}, labels=[])
    merge = world.at(world.merge_branch(evil.head, "main"))
    tree = world.at(world.commit(evil.head, "x", {"e2": "1"})).tree
    world.branch(
        evil.head, git(world.path, "commit-tree", tree, "-m", "Merge", *(f"-p{p}" for p in merge.parents))
    )
    world.merge(evil, "merge")
    world.pick()
    [pull] = world.backports()
    assert world.files(pull.head) == {"p1", "p2", "e1", "e2"}
    assert [commit.subject[:13] for commit in world.commits(pull)] == [
        "Plain",
        "Plain, part 2",
        "Merge pull re",
    ]
    assert set(world.pick().values()) == {"queued"} and len(rows(pull)) == 2


def test_a_pull_that_arrived_inside_another_takes_only_its_own(world):
    inner = world.open("Inner", {"inner": "1"})
    outer = world.open("Outer", labels=[])
    world.branch(outer.head, inner.head)
    world.commit(outer.head, "Outer", {"outer": "1"})
    world.close(inner)
    inner.state, inner.merge_commit = "MERGED", world.merge(outer, "merge").merge_commit
    world.pick()
    assert world.files(world.backports()[0].head) == {"inner"}


def test_a_pull_goes_in_whole_or_not_at_all(world):
    world.land("Refactor", world.core(l5="new"), labels=[])
    pull = world.land("Two steps", {"first": "1"}, world.core(l5="fixed"), method="rebase")
    report = world.report(code=1)
    assert report["tree"] == world.at("rel-1.24").tree and not world.backports()
    assert report["items"][0]["commit"] == pull.merge_commit
    assert report["items"][0]["conflicts"] == [{"path": "core.txt", "kind": "content"}]


def test_a_partly_picked_pull_gets_its_missing_commits(world):
    pull = world.land("Two steps", {"a": "1"}, {"b": "1"}, method="rebase")
    world.commit("rel-1.24", f"Two steps\n\n(cherry picked from commit {pull.landed[0]})", {"a": "1"})
    assert world.pick() == {pull.number: "clean"}
    assert [commit.subject for commit in world.commits(world.backports()[0])] == ["Two steps, part 2"]
    assert world.pick() == {pull.number: "queued"}


@pytest.mark.parametrize("offline", [[], ["--offline"]])
def test_each_kind_of_ref(world, offline):
    pulls = [world.land(f"Fix {n}", {f"f{n}": "1"}, labels=[]) for n in range(1, 10)]
    sha = [None, *(pull.merge_commit for pull in pulls)]
    web = "https://github.com/acme/widget"
    refs = [
        "9",
        "#1",
        "acme#2",
        "acme/widget#3",
        f"{web}/pull/4/files",
        f"{web}/commit/{sha[5]}",
        sha[6][:8],
        f"{sha[6]}..{sha[8]}",
        sha[9],
    ]
    items = world.report(*refs, *offline, command="plan")["items"]
    assert [(item["pr"], item["commit"]) for item in items] == list(enumerate(sha))[1:]


@pytest.mark.parametrize(
    ("ref", "said"),
    [
        ("99", "no pull request #99"),
        ("other/library#1", "not a pull request of acme/widget"),
        ("nonsense", "not a pull request or a known commit"),
        ("main..main", "no commits"),
        ("main...rel-1.24", "not a range"),
        ("--upload-pack=x", "not a pull request or a known commit"),
    ],
)
def test_bad_refs(world, ref, said):
    world.land("Fix", {"a": "1"})
    assert said in world.run("pick", "--release", "1.24", "--", ref, code=2).err
    assert not world.server.writes


def test_offline_picks_to_a_local_branch_and_asks_nobody(world):
    merged, squashed = (
        world.land("Merged", {"a": "1"}, {"b": "1"}, method="merge"),
        world.land("Squashed", {"c": "1"}),
    )
    assert world.pick("--offline", merged.number) == {merged.number: "clean"}
    assert world.pick("--offline", squashed.number) == {merged.number: "queued", squashed.number: "clean"}
    branch = "backport/rel-1.24-round-1"
    assert git(world.local, "ls-tree", "--name-only", branch).split() == ["a", "b", "c", "core.txt"]
    assert not world.server.log and not world.tip(branch)
    assert "cannot see labels" in world.run("plan", "--release", "1.24", "--offline", code=2).err


def test_all_pages_in_few_requests(world):
    for n in range(1, 106):
        pull = world.add(f"Fix {n}", "gone", "main", "ada", labels=["release:1.24"], state="MERGED")
        before = world.tip("main")
        pull.merge_commit = world.commit("main", f"Fix {n} (#{n})", {f"f{n}": "1"})
        pull.final = before, pull.merge_commit
    assert len(world.pick()) == len(rows(world.backports()[0])) == 105
    assert len(world.server.log) == 5


@pytest.mark.parametrize(
    "flags", [["--depth=1"], ["--single-branch"], ["--filter=blob:none"], ["--bare"], ["--mirror"]]
)
def test_thin_clones_fetch_what_they_lack(world, flags):
    world.commit("rel-1.24", "Release only", world.core(l30="release"))
    pulls = [world.land(f"Fix {n}", world.core(l5=f"fix {n}")) for n in range(2)]
    world.land("Later", {"z": "1"}, labels=[])
    assert world.pick(cwd=world.fresh(*flags)) == {pull.number: "clean" for pull in pulls}
