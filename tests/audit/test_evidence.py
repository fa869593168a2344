"""Blame that only the diffs confirm, whole pull requests, and follow-ups that name no cause."""

import pytest
from world import git

RELEASE = ("--release", "1.24")


@pytest.fixture
def shipped(world):
    pull = world.land("Speed up the kernel", world.core(l5="fast_path(buffer)"))
    world.pick()
    world.merge(world.backports()[0])
    return pull


def audited(world):
    report = world.report(command="audit", code=None)
    return [[(each["pr"], each["about"]["pr"]) for each in report[key]] for key in ("findings", "advice")]


@pytest.mark.parametrize(
    ("body", "lines", "is_finding"),
    [
        ("[This change](acme#1) in 1.24 is causing build failures.", {"l30": "guard"}, True),
        ("It has been like this ever since #1 landed.", {"l5": "fast_path(copy)"}, True),
        ("I overlooked the empty case when I wrote #1.", {"l5": "fast_path(copy)"}, True),
        ("See #1 for the background.", {"l30": "guard"}, False),
        (
            "All other places have been fixed in https://github.com/acme/widget/pull/1.",
            {"l30": "guard"},
            False,
        ),
        ("This crash is not caused by #1.", {"l30": "guard"}, False),
    ],
)
def test_a_reference_in_a_fix(world, shipped, body, lines, is_finding):
    fix = world.land("Fix the minimal build", world.core(**lines), labels=[], body=body)
    assert audited(world) == [[(fix.number, 1)] if is_finding else [], []]


@pytest.mark.parametrize("method", ["merge", "rebase"])
def test_a_pull_request_is_reported_once_and_whole(world, shipped, method):
    pull = world.open("Fix the kernel", {"a": "1"}, labels=[])
    for name in "bc":
        world.commit(pull.head, f"Repair {name}\n\nFixes: {shipped.merge_commit[:12]}", {name: name})
    world.merge(pull, method)
    [finding] = world.report(command="audit", code=1)["findings"]
    assert finding["commit"] == pull.merge_commit and f"pick {pull.number} " in finding["command"]


def test_a_revert_inside_other_work_is_only_advice(world, shipped):
    pull = world.open("Support mapped mounts", {"mapping": "1"}, labels=[])
    clone = world.fresh("--branch", pull.head)
    git(clone, "revert", "--no-edit", shipped.merge_commit)
    git(clone, "push", "-q")
    world.merge(pull, "merge")
    assert audited(world) == [[], [(pull.number, 1)]]


def test_a_silent_follow_up(world):
    world.land("Build for the new platform", world.core(l5="platform: {{ matrix.os"))
    world.land("Change elsewhere", world.core(l30="other"), labels=[])
    repair = world.land("Close the bracket", world.core(l5="platform: {{ matrix.os }}"), labels=[])
    world.land("Add a platform option", world.core(l5="platform: {{ option }}"), labels=[])
    [item] = world.report()["items"]
    assert item["warnings"] == [f"#1 was partly rewritten by #{repair.number}, which is not labelled"]
    world.merge(world.backports()[0])
    assert "Advice:" in world.run("audit", *RELEASE).out and audited(world) == [[], [(repair.number, 1)]]
    assert world.report(command="suggest")["suggestions"][0]["pr"] == repair.number
    world.label(repair, "backport-skip:1.24")
    assert audited(world) == [[], []]


def test_no_forward_port_to_code_that_the_source_removed(world):
    world.commit(
        "main", "Add the old shim", {"v1/task.go": "a\nb\n", "shim_test.go": "c\nd\n", "x_test.go": "e\n"}
    )
    world.branch("rel-1.24")
    world.commit("main", "Remove the old shim", {"v1/task.go": None})
    tests = {"shim_test.go": "c2\nd2\n", "x_test.go": "e2\nmore\nand more\n"}
    world.commit("rel-1.24", "Fix a leak in the old shim", {"v1/task.go": "a\nb\nfree\n", **tests})
    assert world.report(command="audit")["findings"] == []
