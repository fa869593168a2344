"""What a user is told when GitHub refuses, and the requests that it would refuse."""

import pytest
from standin.access import Access
from world import git

from backport.demo.server import TOKEN, Reply
from backport.errors import HubError
from backport.github import pulls

RULESET = """#!/bin/sh
echo "error: GH013: Repository rule violations found for $1."
echo "- Cannot create ref due to creations being restricted."
exit 1
"""


@pytest.mark.parametrize(
    ("reply", "is_final"),
    [
        (Reply(422, {"message": "Validation Failed"}), True),
        (Reply(200, {"errors": [{"type": "FORBIDDEN", "message": "No"}]}), True),
        (Reply(200, {"errors": [{"type": "UNPROCESSABLE", "message": "No"}]}), True),
        (
            Reply(200, {"errors": [{"message": "No such field", "extensions": {"code": "undefinedField"}}]}),
            True,
        ),
        (Reply(200, {"errors": [{"type": "SERVICE_UNAVAILABLE", "message": "Later"}]}), False),
        (Reply(503, {}), False),
    ],
)
def test_only_an_outage_says_to_run_again(world, github, reply, is_final):
    world.server.fault = lambda exchange, serve: reply
    with pytest.raises(HubError) as raised:
        pulls.newest_number(github)
    assert raised.value.final == is_final
    assert ("again" in raised.value.hint) != is_final


def test_a_validation_error_names_its_field(world):
    error = {"resource": "PullRequest", "field": "base", "code": "invalid"}
    reply = Reply(422, {"message": "Validation Failed", "errors": [error]})
    world.server.fault = lambda exchange, serve: reply if exchange.path.endswith("/pulls") else serve()
    world.land("Fix", {"a": "1"})
    assert "Validation Failed: base invalid" in world.report(code=3)["error"]["message"]


def test_a_token_that_cannot_read_checks_still_picks_and_keeps_the_dashboard(world):
    world.private = True
    permissions = dict.fromkeys(["contents", "pull-requests", "issues"], "write")
    world.server.access[TOKEN] = Access("fine-grained", permissions)
    world.configure("pull_request.auto_merge = 'squash'")
    world.land("Fix", {"a": "1"})
    [notice] = world.report()["notices"]
    assert "Auto-merge stays off" in notice and "BACKPORT_CHECKS_TOKEN" in notice
    world.report(command="dashboard")
    [issue] = world.issues.values()
    assert "CI cannot be read with this token" in issue.body


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (("cut", "1.25"), "a branch of this name"),
        (("ship", "--release", "1.24", "--skip", "ci", "--skip", "audit"), "covers this tag"),
        (("pick", "--release", "1.24", "1"), "covers the work branch"),
    ],
)
def test_a_rulesets_hint_fits_the_ref_that_was_refused(world, command, words):
    world.tag("v1.24.0", "rel-1.24")
    world.land("Fix", {"a": "1"}, labels=[])
    world.commit("rel-1.24", "Hotfix", {"b": "1"})
    hook = world.path / "hooks" / "update"
    hook.parent.mkdir()
    hook.write_text(RULESET)
    hook.chmod(0o755)
    result = world.run(*command, code=3)
    assert words in " ".join((result.out + result.err).split())


def test_a_gh_command_names_a_host_that_is_not_github_com(world):
    world.land("Fix", {"a": "1"})
    world.pick()
    [finding] = world.report("--repo", world.slug, command="audit", code=1)["findings"]
    host = world.server.url.removeprefix("http://")
    assert finding["command"] == f"gh pr merge 2 --repo {host}/acme/widget"


def test_a_fork_with_the_same_owner(world):
    world.land("Fix", {"a": "1"})
    fork = world.copy("acme/widget-fork")
    git(world.local, "remote", "add", "fork", f"{world.server.url}/{fork.slug}.git")
    assert world.pick("--fork") == {1: "clean"}
    [pull] = world.backports()
    assert pull.fork is fork
    assert world.pick("--fork") == {1: "queued"}
