"""`audit`, and the warnings that `plan` takes from it."""

import shlex

import pytest

REL = "rel-1.24"


def audit(world, *args, release="1.24"):
    result = world.json("audit", "--release", release, *args, code=None)
    return result["releases"][0]["findings"]


def brief(world, *args, **options):
    return [(f["kind"], f["pr"], f["about"] and f["about"]["pr"]) for f in audit(world, *args, **options)]


def offline(world, **options):
    return brief(world, "--offline", "-C", world.path, **options)


def land(world, title, files, body="", **details):
    return world.land(title, files, body=body, **{"labels": [], **details})


def pick(world, pull, files, branch=REL):
    message = f"{pull.title}\n\n(cherry picked from commit {pull.merge_commit})"
    return world.commit(branch, message, files)


@pytest.fixture
def cached(world):
    """#1, which the release holds from before it was cut."""
    pull = land(world, "Add the cache", {"cache.py": "cache = {}\nsize = 10\n"})
    world.branch(REL)
    return pull


def test_a_missed_fix_and_the_command_that_settles_it(world, cached):
    land(world, "Bound the cache", {"a": "1\n"}, "This is a regression from #1.")
    land(world, "Document the cache", {"b": "1\n"}, "Follow-up to #1. Fixes #1000.")
    [finding] = audit(world)
    assert (finding["kind"], finding["pr"], finding["about"]["commit"]) == (
        "missed-fix",
        2,
        cached.merge_commit,
    )
    assert "regression from #1" in finding["reason"]
    assert finding["command"] in world.run("audit", "--release", "1.24", code=1).out

    world.run(*shlex.split(finding["command"])[1:])
    assert brief(world) == [("missed-fix", 2, 1)]  # an open PR is not in the release yet
    world.merge(world.backports()[0])
    assert "no findings" in world.run("audit", "--release", "1.24").out


def test_only_fixes_of_what_the_release_holds_count_and_chains_are_followed(world):
    picked = land(world, "Add a", {"a": "1\n"})
    land(world, "Add b", {"b": "1\n"})
    fix = land(world, "Repair a", {"a": "2\n"}, f'Fixes: {picked.merge_commit[:12]} ("Add a")')
    land(world, "Repair b", {"b": "2\n"}, "Broken by #2.")
    land(world, "Repair the repair", {"a": "3\n"}, f"Fixes: {fix.merge_commit}")
    assert offline(world) == []
    pick(world, picked, {"a": "1\n"})
    assert offline(world) == [("missed-fix", 3, 1), ("missed-fix", 5, 1)]


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_online_the_body_of_a_pull_request_counts(world, cached, method):
    land(
        world,
        "Bound the cache",
        {"a": "1\n"},
        "[This change](acme#1) is causing build failures",
        method=method,
    )
    assert offline(world) == []
    assert brief(world) == [("missed-fix", 2, 1)]


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("Take it out", "This reverts commit {sha}."),
        ('Revert "Add the cache"', ""),
        ("Undo", "Reverts acme/widget#1"),
    ],
)
def test_a_revert_counts_until_the_change_is_reapplied(world, cached, title, body):
    text = world.read("main", "cache.py")
    land(world, title, {"cache.py": None}, body.format(sha=cached.merge_commit))
    assert offline(world) == [("reverted", 2, 1)]
    land(world, 'Reland "Add the cache"', {"cache.py": text})
    assert offline(world) == []


def test_a_fix_that_was_reverted_or_changes_nothing_is_not_missed(world, cached):
    bad = land(world, "Bound the cache", {"a": "1\n"}, "Regression from #1.")
    land(world, "Undo", {"a": None}, f"This reverts commit {bad.merge_commit}.")
    land(world, "Bound it well", {"b": "1\n", "c": "1\n", "d": "1\n"}, "Regression from #1.")
    for name in "bcd":
        world.commit(REL, f"Add {name}", {name: "1\n"})
    assert offline(world) == []


def test_labelled_changes_that_are_not_in_yet(world):
    world.land("Picked", {"a": "1\n"})
    world.pick()
    world.merge(world.backports()[0])
    world.land("Queued", {"b": "1\n"})
    world.pick()
    world.land("Forgotten", {"c": "1\n"})
    world.open("Still open", {"d": "1\n"})
    world.close(world.open("Given up", {"e": "1\n"}))
    world.land("Kept out", {"f": "1\n"}, labels=["release:1.24", "backport-skip:1.24"])
    assert [(f["kind"], f["pr"], f["command"]) for f in audit(world)] == [
        ("not-picked", 3, "gh pr merge 4"),
        ("not-picked", 5, "backport pick 5 --release 1.24"),
        ("not-merged", 6, "gh pr merge 6"),
    ]


def test_a_fix_made_only_on_the_release(world):
    world.commit("main", "Start versions", {"setup.py": 'version = "1.24.0"\n'})
    world.branch(REL)
    world.commit(REL, "Ship it", {"setup.py": 'version = "1.24.1"\n', "CHANGELOG.md": "- Things\n"})
    world.commit(REL, "Bump to 1.24.2", {"meta.json": "1.24.2\n"})
    world.commit(REL, "CI: use another runner", {"Vagrantfile": "runner\n"})
    tried = world.commit(REL, "Fix it badly", {"bad.py": "bad()\n"})
    world.commit(REL, f"Back out\n\nThis reverts commit {tried}.", {"bad.py": None})
    fix = world.commit(REL, "Guard against empty input", world.core(REL, l5="guarded"))
    [finding] = audit(world)
    assert (finding["kind"], finding["commit"]) == ("not-forward-ported", fix)
    assert finding["command"] == f"backport pick {fix[:12]} --branch main --source rel-1.24"

    world.commit("main", "In other words", world.core(l5="guarded"))
    assert offline(world) == []
    world.commit("main", "Move on", world.core(l5="rewritten"))
    assert offline(world) == []


@pytest.mark.parametrize("message", ["Fix the parser (#1)", "Cherry pick round 2"])
def test_a_fix_that_an_older_release_has_and_a_newer_lacks(world, message):
    world.branch("rel-1.23")
    pull = land(world, "Fix the parser", world.core(l5="fixed"))
    world.commit("rel-1.23", message, world.core("rel-1.23", l5="fixed"))
    for release in ("1.23", "1.24"):
        [finding] = audit(world, release=release)
        assert (finding["kind"], finding["pr"]) == ("not-forward-ported", 1)
        assert finding["reason"] == "is in rel-1.23, and missing from rel-1.24"
    pick(world, pull, world.core(REL, l5="fixed"))
    assert offline(world) == offline(world, release="1.23") == []


def test_an_older_releases_own_fix_that_a_newer_lacks(world):
    world.branch("rel-1.23")
    fix = world.commit("rel-1.23", "Fix the crash", world.core(l5="fixed"))
    [finding] = audit(world)
    assert finding["command"] == f"backport pick {fix[:12]} --release 1.24 --source rel-1.23"
    world.configure('retired = ["1.23"]')
    assert audit(world) == []


def test_findings_are_dismissed_by_label_or_config(world, cached):
    labels = [["backport-dismiss"], ["backport-dismiss:1.24"], ["backport-dismiss:1.23"], [], [], []]
    fixes = [
        land(world, f"Fix {n}", {f"f{n}": "1\n"}, "Broken by #1.", labels=own) for n, own in enumerate(labels)
    ]
    world.configure(f'[backport.audit]\ndismiss = ["1.24:#5", "1.23:#6", "{fixes[5].merge_commit[:8]}"]')
    assert [finding["pr"] for finding in audit(world)] == [4, 6]
    world.configure('[backport.audit]\ndismiss = ["the cache"]')
    assert 'dismiss has "the cache"' in world.run("audit", "--release", "1.24", code=2).err


def test_plan_warns_of_fixes_and_reverts_that_are_not_labelled(world):
    world.land("Add a", {"a": "1\n"})
    undone = world.land("Add b", {"b": "1\n"})
    world.land("Add c", {"c": "1\n"})
    land(world, "Repair a", {"a": "2\n"}, "Regression from #1.")
    land(world, "Undo b", {"b": None}, f"This reverts commit {undone.merge_commit}.")
    world.land("Repair c", {"c": "2\n"}, body="Regression from #3.")
    assert {item["pr"]: item["warnings"] for item in world.report(command="plan")["items"]} == {
        1: ["#1 was fixed by #4, which is not labelled"],
        2: ["#2 was reverted by #5, which is not labelled"],
        3: [],
        6: [],
    }


def test_an_older_releases_pick_of_a_change_from_before_the_newer_was_cut(world):
    world.branch("rel-1.23")
    fix = world.commit("main", "Fix the crash", world.core(l5="fixed"))
    world.commit("main", "Rework the step", world.core(l5="reworked"))
    world.branch("rel-1.24")
    message = f"Fix the crash in the old code\n\n(cherry picked from commit {fix})"
    world.commit("rel-1.23", message, world.core("rel-1.23", l30="adapted"))
    assert offline(world) == []


def test_a_fix_that_the_source_merged_and_then_moved_is_not_missing_there(world):
    world.commit("main", "Add a feature", {"feature.c": "1\n"})
    fixed = world.core(l5="locked(row)")
    fix = land(world, "Fix the lock", fixed, base=REL)
    world.join("main", REL, files=fixed)
    world.commit("main", "Move the lock", world.core(l5="line 5") | {"lock.c": "locked(row)\n"})
    assert offline(world) == []
    where = world.json("where", fix.number, "--offline", "-C", world.path)
    assert fix.merge_commit in str(where)


@pytest.mark.parametrize(("why", "is_finding"), [("", False), ("It crashes.", True)])
def test_a_revert_of_the_releases_own_work_is_advice_unless_it_names_trouble(world, why, is_finding):
    world.commit("main", "Add a feature", {"feature.c": "1\n"})
    pinned = world.core(l5="use(old_compiler)")
    pin = world.commit(REL, "Pin the compiler", pinned)
    world.join("main", REL, files=pinned)
    message = f'Revert "Pin the compiler"\n\nThis reverts commit {pin}.\n\n{why}'
    world.commit("main", message, world.core(l5="line 5"))
    result = world.run("audit", "--release", "1.24", code=int(is_finding))
    assert ("the release's own work" not in result.out) == is_finding


def test_a_fix_that_the_merge_into_the_source_left_out(world):
    fix = land(world, "Fix the lock", world.core(l5="locked(row)"), base=REL)
    world.join("main", REL)
    world.commit("main", "Add a feature", {"feature.c": "1\n"})
    [finding] = world.report(command="audit", code=1)["findings"]
    assert (finding["kind"], finding["pr"]) == ("not-forward-ported", fix.number)
    assert finding["command"].startswith("backport pick")
