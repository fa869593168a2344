"""Drops, freezes, rebuilds and closed pull requests."""

import pytest
from world import rows


@pytest.fixture
def three(world):
    pulls = [world.land(name, {name: "1"}, author=name) for name in ("ada", "grace", "alan")]
    world.pick()
    return pulls, world.backports()[0]


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_drop_reverts_and_lasts(world, three, method):
    (_, second, _), pull = three
    tip = world.tip(pull.head)
    world.land("Not yet", {"later": "1"})
    world.run("drop", second.number, "--release", "1.24")
    assert world.at(pull.head).parents == (tip,) and world.files(pull.head) == {"ada", "alan"}
    assert [row[1] for row in rows(pull)] == ["#1", "#3"] and "grace@" not in pull.body
    assert "backport-skip:1.24" in second.labels
    second.labels.remove("backport-skip:1.24")
    assert world.pick()[second.number] == "skipped"
    world.merge(pull, method)
    assert world.pick()[second.number] == "skipped"
    assert world.pick(second.number) == {second.number: "clean"}


def test_the_skip_label_takes_a_pick_out_and_naming_it_brings_it_back(world, three):
    (first, _, _), pull = three
    first.labels = ["Backport-Skip:1.24"]
    assert world.pick()[first.number] == "skipped" and "ada" not in world.files(pull.head)
    world.pick(first.number)
    assert not first.labels and world.pick()[first.number] == "queued"
    assert "ada" in world.files(pull.head) and "skip" not in pull.body


def test_a_removed_request_label_is_only_pointed_out(world, three):
    (first, _, _), pull = three
    first.labels, tip, text = [], world.tip(pull.head), pull.body
    item = world.report()["items"][0]
    assert item["status"] == "queued" and "backport drop 1" in item["warnings"][0]
    assert (world.tip(pull.head), pull.body) == (tip, text)


def test_a_drop_names_what_depends_on_it(world):
    base = world.land("Base", world.core(l5="one"))
    above = world.land("Above", world.core(l5="two"))
    helper = world.land("Helper", {"lib.py": "def parse_mode(text):\n    return text\n"})
    world.land("Caller", {"app.py": "import lib\nmode = lib.parse_mode('x')\n"})
    world.pick()
    [pull] = world.backports()
    tip = world.tip(pull.head)
    assert (
        "Next: backport drop 1 2 --release 1.24"
        in world.run("drop", base.number, "--release", "1.24", code=1).out
    )
    assert world.tip(pull.head) == tip and base.labels == ["release:1.24"]
    assert (
        "#4 stays in, but depends on it"
        in world.run("drop", base.number, above.number, helper.number, "--release", "1.24").out
    )
    assert world.read(pull.head, "core.txt") == world.read("rel-1.24", "core.txt")


@pytest.mark.parametrize(
    "change", [{"labels": ["backport-freeze"]}, {"auto_merge": "SQUASH"}, {"in_queue": True}]
)
def test_a_frozen_or_merging_pull_gets_nothing_more(world, three, change):
    _, pull = three
    vars(pull).update(change)
    late, tip = world.land("Late", {"late": "1"}), world.tip(pull.head)
    item = world.report()["items"][-1]
    assert item["status"] == "skipped" and "next round" in item["reason"] and world.tip(pull.head) == tip
    world.merge(pull)
    assert world.pick()[late.number] == "clean"


def test_rebuild_keeps_peoples_commits(world):
    clashing, kept = world.land("Clashing", world.core(l5="main")), world.land("Kept", {"a": "1"})
    dropped = world.land("Dropped", {"b": "1"})
    world.pick()
    [pull] = world.backports()
    world.run("drop", dropped.number, "--release", "1.24")
    world.commit(pull.head, "Bump the version", {"version": "1"}, "grace")
    world.commit("rel-1.24", "Hotfix", world.core("rel-1.24", l5="hotfix"))
    assert world.run("pick", "--release", "1.24", code=1).out.endswith("--rebuild\n")

    assert world.pick("--rebuild", code=1) == {
        clashing.number: "conflict",
        kept.number: "queued",
        dropped.number: "skipped",
    }
    commits = world.commits(pull)
    assert [(c.subject, c.author.name) for c in commits] == [
        ("Kept (#2)", "Ada"),
        ("Bump the version", "Grace"),
    ]
    assert commits[0].parents == (world.tip("rel-1.24"),) and [row[1] for row in rows(pull)] == ["#2"]
    world.server.log.clear()
    world.pick("--rebuild", code=1)
    assert world.commits(pull) == commits and not world.server.writes


def test_rebuild_refuses_to_lose_a_persons_commit(world, three):
    _, pull = three
    tip = world.commit(pull.head, "By hand", world.core(l5="mine"), "grace")
    world.commit("rel-1.24", "Hotfix", world.core(l5="hotfix"))
    assert "cannot be rebuilt" in world.report("--rebuild", code=1)["error"]["message"]
    assert world.tip(pull.head) == tip


def test_rebuild_holds_a_lease(world, three):
    _, pull = three
    world.commit("rel-1.24", "Hotfix", {"hotfix": "1"})

    def push_meanwhile(exchange, serve):
        if "pullRequest(number" in exchange.data.get("query", ""):
            world.server.fault = None
            world.commit(pull.head, "Meanwhile", {"meanwhile": "1"}, "grace")
        return serve()

    world.server.fault = push_meanwhile
    world.pick("--rebuild")
    assert world.files(pull.head) == {"ada", "grace", "alan", "hotfix", "meanwhile"}


def test_a_conflict_that_only_the_order_causes_offers_a_rebuild(world):
    early = world.land("Early", world.core(l5="early"), labels=[])
    world.land("Back again", {**world.core(l5="line 5"), "b": "1"}, labels=[])
    world.land("Late", world.core(l5="late"))
    world.pick()
    for pull in (early, world.pulls[2]):
        world.label(pull, "release:1.24")
    assert "the order of the picks" in world.report(command="plan", code=1)["items"][1]["reason"]
    assert list(world.pick("--rebuild").items()) == [(1, "clean"), (2, "clean"), (3, "queued")]


def test_a_closed_pull_is_not_opened_again(world, three):
    (first, _, _), pull = three
    world.close(pull)
    assert set(world.pick().values()) == {"skipped"} and not world.backports() and world.tip(pull.head)
    assert world.pick(first.number) == {first.number: "clean"}
    assert world.backports()[0].head.endswith("round-2") and world.pick()[first.number] == "queued"


def test_a_reverted_pick_is_picked_again_only_by_name(world):
    fix = world.land("Fix", {"a": "1"})
    pick = world.commit("rel-1.24", f"Fix (#1)\n\n(cherry picked from commit {fix.merge_commit})", {"a": "1"})
    world.commit("rel-1.24", f'Revert "Fix (#1)"\n\nThis reverts commit {pick}.', {"a": None})
    assert "reverted" in world.report()["items"][0]["reason"]
    assert world.pick(fix.number) == {fix.number: "clean"}


@pytest.mark.parametrize(
    ("author", "draft", "status"),
    [("grace", False, "queued"), ("grace", True, "clean"), ("stranger", False, "clean")],
)
def test_someone_elses_backport(world, author, draft, status):
    fix = world.land("Fix the parser's handling of blank lines", {"a": "1"})
    fork = world.copy(f"{author}/widget")
    fork.branch("mine", "rel-1.24")
    fork.commit("mine", f"Fix\n\n(cherry picked from commit {fix.merge_commit})", {"a": "1"})
    world.add("Backport", "mine", "rel-1.24", author, fork=fork, draft=draft)
    assert world.plan() == {fix.number: status}


def test_a_persons_own_pick_on_the_work_branch_enters_the_table(world, three):
    _, pull = three
    late = world.land("Late", {"late": "1\n2\n"})
    world.commit(pull.head, f"Late (#{late.number})", {"late": "1\n2\n"})
    assert world.pick()[late.number] == "queued" and rows(pull)[-1][1] == f"#{late.number}"


def test_drop_finds_the_release_unless_there_are_several(world, three):
    (first, second, _), pull = three
    world.branch("rel-1.23", "rel-1.24")
    world.label(first, "release:1.23")
    world.run("drop", first.number)
    assert world.files(pull.head) == {"grace", "alan"}
    world.label(second, "release:1.23")
    world.run("pick", "--release", "1.23")
    assert "It could be 1.23, 1.24." in world.run("drop", second.number, code=2).err
