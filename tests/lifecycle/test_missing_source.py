"""A source branch that does not exist stops only the commands that need it."""

import json

import pytest
from world import git


def states(world, *flags):
    return [(check["name"], check["state"]) for check in world.json("doctor", *flags, code=1)["checks"]]


@pytest.fixture(params=["in the checkout", "on the default branch"])
def misconfigured(world, request):
    """#1 is picked in #2. Then the config names a branch that does not exist."""
    world.land("Fix", {"a": "1"})
    world.pick()
    if request.param == "in the checkout":
        world.configure('source = "master"')
    else:
        world.commit("main", "Configure", {".github/backport.toml": '[backport]\nsource = "master"\n'})
    return world


def test_a_comment_still_becomes_a_label(misconfigured):
    world = misconfigured
    pull = world.land("Other", {"b": "1"}, labels=[])
    comment = {"id": 5, "body": "/backport 1.24", "user": {"login": "ada"}}
    event = world.root / "event.json"
    event.write_text(json.dumps({"issue": {"number": pull.number, "pull_request": {}}, "comment": comment}))
    world.run("comment", "--event", event)
    assert pull.labels == ["release:1.24"]


def test_ci_still_reads_a_named_pull_request(misconfigured):
    assert "#2" in misconfigured.run("ci", 2, code=None).out


def test_doctor_goes_on_after_the_config(misconfigured):
    found = states(misconfigured)
    assert found[:3] == [("git", "passed"), ("config", "passed"), ("token", "passed")]
    assert found[-1] == ("branch", "failed")


def test_the_error_says_where_the_name_came_from(misconfigured):
    from_config = misconfigured.run("plan", "--release", "1.24", code=2).err
    assert 'backport.toml has source = "master"' in from_config
    assert "--source" not in from_config
    assert "--source dev" in misconfigured.run("plan", "--release", "1.24", "--source", "dev", code=2).err


def test_an_unknown_default_branch_is_not_a_fault_of_the_config(world):
    world.configure("")
    git(world.local, "branch", "-m", "main", "work")
    git(world.local, "remote", "set-head", "origin", "--delete")
    git(world.local, "update-ref", "-d", "refs/remotes/origin/main")
    assert states(world, "--offline") == [("git", "passed"), ("config", "passed"), ("branch", "failed")]
