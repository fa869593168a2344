"""`where` and `status`."""

import re


def test_where_names_each_branch_its_evidence_and_first_tag(world):
    world.branch("rel-1.23")
    world.tag("v1.24.0", "rel-1.24")
    pull = world.land("Fix the parser", {"a": "1\n"})
    world.branch("rel-1.25")
    pick = world.commit("rel-1.24", f"Fix\n\n(cherry picked from commit {pull.merge_commit})", {"a": "1\n"})
    for tag in ("v1.24.9.dev0", "v1.24.9rc1", "v1.24.9", "v1.24.10"):
        world.tag(tag, world.commit("rel-1.24", f"Release {tag}", {"VERSION": tag}))

    for options in ([], ["--offline"]):
        places = world.json("where", "#1", *options)["releases"]
        assert [(p["branch"], p["status"], p["commit"], p["tag"], p["final_tag"]) for p in places] == [
            ("rel-1.23", "absent", None, None, None),
            ("rel-1.24", "present", pick, "v1.24.9rc1", "v1.24.9"),
            ("rel-1.25", "present", pull.merge_commit, None, None),
        ]
    shown = world.run("where", "1").out
    assert re.search(rf"rel-1.24 +present +{pick[:10]} +trailer +v1.24.9rc1, then v1.24.9", shown)
    assert "Not on rel-1.23." in shown and not world.server.writes


def test_where_sees_open_backports_and_unmerged_changes(world):
    world.land("Fix", {"a": "1\n"})
    waiting = world.open("Later", {"b": "1\n"})
    world.pick()
    assert f"queued in #{world.backports()[0].number}" in world.run("where", "1").out
    assert "not merged yet" in world.run("where", waiting.number).out


def test_where_refuses_what_is_not_one_change(world):
    world.land("One", {"a": "1\n"})
    world.land("Two", {"b": "1\n"})
    assert "names 2 changes" in world.run("where", "origin/rel-1.24..origin/main", code=2).err
    assert "no pull request #77" in world.run("where", "77", code=2).err


def test_status_is_a_grid_of_pull_requests_and_releases(world):
    world.branch("rel-1.20")
    world.land("Everywhere", {"a": "1\n"}, labels=["release:1.20", "release:1.24"])
    world.pick()
    world.merge(world.backports()[0])
    world.land("Queued", {"b": "1\n"})
    world.pick()
    world.open("Open", {"c": "1\n"})
    world.land("Kept out", {"d": "1\n"}, labels=["release:1.20", "backport-skip:1.20", "release:9.9"])

    releases = world.json("status")["releases"]
    assert {r["release"]: {i["pr"]: i["status"] for i in r["items"]} for r in releases} == {
        "1.20": {1: "missing", 6: "skipped"},
        "1.24": {1: "present", 3: "queued", 5: "waiting"},
        "9.9": {},
    }
    shown = world.run("status").out
    assert shown.split("\n")[0].split() == ["PR", "Title", "1.20", "1.24"]
    assert re.search(r"#3 +Queued +queued #4", shown) and "9.9 has no branch yet" in shown
    assert "--offline cannot" in world.run("status", "--offline", code=2).err


def test_the_first_tag_is_not_one_at_which_the_change_was_reverted(world):
    change = world.land("Limit the size", world.core(l5="limit(size)"), labels=[])
    world.land(
        'Revert "Limit the size"', world.core(l5="line 5"), body=f"Reverts #{change.number}", labels=[]
    )
    world.tag("v1.23.0", "main")
    world.land("Limit the size again", world.core(l5="limit(size)"), labels=[])
    world.branch("rel-1.24")
    world.tag("v1.24.0", "rel-1.24")
    [place] = world.json("where", change.number)["releases"]
    assert (place["status"], place["tag"]) == ("present", "v1.24.0")
