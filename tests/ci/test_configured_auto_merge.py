"""`auto_merge` in the config."""

import time
from types import SimpleNamespace
from unittest import mock

import pytest
from standin.access import Access
from standin.limits import WORKFLOW_ACCOUNT

from backport.ci import poller
from backport.commands import ci


@pytest.fixture
def started(world, monkeypatch):
    """The names of the checks that start while `pick` waits for the first one."""
    names = ["test"]

    def start_checks(_seconds):
        head = world.tip(world.backports()[0].head)
        for name in names:
            world.checks.start(world.checks.suite(head, "github-actions", "CI"), name)

    monkeypatch.setattr(poller, "time", SimpleNamespace(sleep=start_checks))
    world.checks.required = ["test"]
    world.configure("pull_request.auto_merge = 'rebase'")
    return names


def pass_checks(world, pull, *names):
    for name in names:
        world.checks.end(
            world.checks.start(world.checks.suite(world.tip(pull.head), "github-actions", "CI"), name),
            "SUCCESS",
        )


def test_it_is_turned_on_when_the_pull_request_opens(world, started):
    world.land("Fix", {"a": "1"})
    world.pick()
    assert world.backports()[0].auto_merge == "REBASE"
    assert world.report()["writes"] == []


def test_it_waits_for_a_check_that_github_does_not_require(world, started):
    started.append("lint")
    world.land("Fix", {"a": "1"})
    assert "until lint has passed" in world.report()["notices"][0]
    [pull] = world.backports()
    assert not pull.auto_merge
    pass_checks(world, pull, "lint")
    stranger = world.open("Not ours", {"b": "1"}, base="rel-1.24")
    pass_checks(world, stranger, "test")
    world.run("ci", pull.number, stranger.number, code=4)
    assert (pull.auto_merge, stranger.auto_merge) == ("REBASE", None)


def test_it_stays_off_while_no_check_has_run(world, started):
    started.clear()
    world.land("Fix", {"a": "1"})
    assert "no check has run" in world.report()["notices"][0]
    assert not world.backports()[0].auto_merge


def test_a_refusal_is_a_notice(world, started):
    world.checks.auto_merge_refusal = "Auto merge is not allowed for this repository"
    world.land("Fix", {"a": "1"})
    assert "Allow auto-merge" in world.report()["notices"][0]


def test_never_with_a_proposal(world, started):
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    world.land("Fix", world.core(l6="fixed"))
    assert "proposal" in world.report("--accept-proposals", "all")["notices"][-1]
    [pull] = world.backports()
    pull.draft = False
    pass_checks(world, pull, "test")
    world.run("ci", pull.number)
    assert not pull.auto_merge


def test_it_stays_off_once_a_person_has_turned_it_off(world, started):
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.disable_auto_merge(pull)
    assert "it was turned off" in world.run("ci", pull.number, code=4).out and not pull.auto_merge

    def turn_off(_seconds):
        assert pull.auto_merge
        world.disable_auto_merge(pull)
        pass_checks(world, pull, "test")

    with mock.patch.object(ci, "time", SimpleNamespace(sleep=turn_off, monotonic=time.monotonic)):
        world.run("ci", pull.number, "--auto-merge", "--watch")
    assert not pull.auto_merge


def test_never_for_a_revert_that_must_not_be_merged_alone(world, started):
    world.land("Fix", world.core(l5="fixed"), labels=[])
    world.branch("rel-1.24")
    world.land('Revert "Fix"', world.core(l5="line 5"), body="Reverts #1")
    world.land("Fix again", world.core(l5="fixed", l6="more"))
    assert "needs a person" in world.report("--mode", "each", code=1)["notices"][-1]
    [pull] = world.backports()
    assert world.report(2, "--mode", "each")["writes"] == []
    pass_checks(world, pull, "test")
    world.run("ci", pull.number)
    assert not pull.auto_merge


def test_never_after_the_verify_command_failed(world, started):
    started.clear()
    world.land("Fix", {"a": "1"})
    world.pick()
    world.pick("--verify-command", "test ! -e a", code=1)
    [pull] = world.backports()
    pass_checks(world, pull, "test")
    assert "verify command failed" in world.run("ci", pull.number).out and not pull.auto_merge


def test_ours_goes_off_when_the_verify_command_fails(world, started):
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    assert pull.auto_merge
    assert "turned off" in world.report("--verify-command", "test ! -e a", code=1)["notices"][-1]
    assert "until `pick --verify` has passed" in world.run("ci", pull.number, "--auto-merge", code=4).out
    assert not pull.auto_merge
    world.pick("--verify-command", "true")
    world.run("ci", pull.number, "--auto-merge", code=4)
    assert pull.auto_merge


def test_ours_goes_off_for_a_late_failure_and_on_again_once_that_passes(world, started):
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.pick()
    head = world.tip(pull.head)
    world.checks.set_status(head, "late tests", "FAILURE", "buildkite")
    assert "Would turn off" in world.run("ci", pull.number, "--dry-run", code=1).out and pull.auto_merge
    assert "was turned off until late tests" in world.run("ci", pull.number, code=1).out
    assert not pull.auto_merge
    world.checks.set_status(head, "late tests", "SUCCESS", "buildkite")
    world.run("ci", pull.number, code=4)
    assert pull.auto_merge and pull.body.count("auto-merge") == 1
    assert pull.body.splitlines()[-1].startswith("Co-authored-by")


def test_a_persons_stays_on_even_with_the_same_account(world, started):
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    world.disable_auto_merge(pull)
    world.enable_auto_merge(pull)
    world.checks.set_status(world.tip(pull.head), "late tests", "FAILURE", "buildkite")
    world.run("ci", pull.number, code=1)
    assert pull.auto_merge


def test_the_workflows_token_does_not_enter_a_merge_queue(world, started, monkeypatch):
    world.has_merge_queue = True
    world.land("Fix", {"a": "1"})
    with monkeypatch.context() as patch:
        access = Access("workflow", dict.fromkeys(["contents", "pull-requests"], "write"))
        patch.setenv("GITHUB_TOKEN", world.server.issue_token(WORKFLOW_ACCOUNT, access))
        assert "merge queue" in world.report()["notices"][-1]
        [pull] = world.backports()
        assert "personal access token" in world.run("ci", pull.number, "--auto-merge", code=1).out
    assert not pull.auto_merge
    world.run("ci", pull.number, code=4)
    assert pull.auto_merge
