"""Labels for several releases, for the development branch, and with no release in their name."""


def test_labels_that_stand_for_several_releases(world):
    world.configure(
        'all_label = "backport-all"\nretired = ["1.21"]\nlabel = "backport-{release}"\n'
        'label_groups = { lts = ["1.22", "rel-1.24", "1.30"] }\n'
        "[backport.source_prs]\nremove_request_label = true"
    )
    for minor in (21, 22, 23):
        world.branch(f"rel-1.{minor}")
    everywhere = world.land("Everywhere", {"a": "1"}, labels=["backport-all"])
    world.land("Long term", {"b": "1"}, labels=["LTS"])
    assert world.pick() == {1: "clean", 2: "clean"}
    report = world.json("pick", "--all-releases")
    files = {
        minor: [world.files(pull.head) for pull in world.backports(f"rel-1.{minor}")]
        for minor in range(21, 25)
    }
    assert files == {21: [], 22: [{"a", "b"}], 23: [{"a"}], 24: [{"a", "b"}]}
    assert report["releases"][-1]["notices"] == ["lts has no branch yet."]
    assert "backport-all" in everywhere.labels


def test_a_label_for_the_development_branch_opens_a_forward_port(world):
    world.branch("rel-1.23")
    for minor in (23, 24):
        world.land(
            f"Hotfix {minor}", {f"f{minor}": f"{minor}"}, base=f"rel-1.{minor}", labels=["backport main"]
        )
    world.land("Already there", {"c": "1"}, labels=["backport main"])
    [column] = world.json("status")["releases"]
    assert [(item["pr"], item["status"]) for item in column["items"]] == [(1, "missing"), (2, "missing")]
    result = world.json("pick", "--all-releases")["releases"]
    assert [(each["forward_port_from"], len(each["items"])) for each in result] == [
        ("rel-1.23", 1),
        ("rel-1.24", 1),
    ]
    assert [world.files(pull.head) - {"c"} for pull in world.backports("main")] == [{"f23"}, {"f24"}]
    again = world.json("pick", "--all-releases")["releases"]
    assert [(each["writes"], each["notices"]) for each in again] == [([], [])] * 2
    assert "queued #4" in world.run("status").out
    assert [each["number"] for each in world.json("ci", "--all-releases", code=4)["pull_requests"]] == [4, 5]
    for pull in world.backports("main"):
        world.merge(pull)
    assert world.json("pick", "--all-releases")["releases"] == []


def test_status_sees_a_fixed_label(world):
    world.configure('release = "1.24"\nlabel = "Backport-Candidate"')
    pull = world.land("Fix", {"a": "1"}, labels=["backport-candidate"])
    assert [item["pr"] for item in world.json("status")["releases"][0]["items"]] == [pull.number]


def test_markers_that_a_forward_port_left_on_the_development_branch_stay_a_conflict(world):
    world.configure("conflicts.open_draft = true")
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    world.land("Hotfix", world.core("rel-1.24", l5="hotfix"), base="rel-1.24", labels=["backport main"])
    world.run("pick", "--all-releases", code=1)
    world.merge(world.backports("main")[0])
    assert "markers were merged into main" in world.run("plan", "--all-releases", code=1).out
    world.commit("main", "Remove the markers", world.core("rel-1.24", l5="refactored hotfix"))
    assert world.json("plan", "--all-releases")["releases"] == []


def test_a_forward_port_label_is_not_copied_to_a_backport(world):
    world.configure("pull_request.copy_labels = true")
    world.land("Fix", {"a": "1"}, labels=["release:1.24", "backport main", "bug"])
    world.pick()
    assert world.backports()[0].labels == ["bug"]
