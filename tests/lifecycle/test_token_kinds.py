"""The commands under each kind of token."""

import contextlib

import pytest
from standin.access import Access
from standin.limits import WORKFLOW_ACCOUNT

from backport.demo.sample import Azure
from backport.demo.server import TOKEN, VIEWER, Reply
from backport.github.client import GitHubClient
from backport.github.server import api_address
from backport.github.snapshot import read_pull_checks

WRITES = {"contents": "write", "pull-requests": "write"}
CHECKS = {
    "contents": "read",
    "pull-requests": "read",
    "checks": "read",
    "statuses": "read",
    "actions": "read",
}
FINE_GRAINED = Access("fine-grained", {**CHECKS, **WRITES, "actions": "write"})


@pytest.fixture
def use(world, monkeypatch):
    """Puts a new workflow's token with these permissions in a variable."""

    def use(permissions, variable="GITHUB_TOKEN"):
        monkeypatch.setenv(
            variable, world.server.issue_token(WORKFLOW_ACCOUNT, Access("workflow", permissions))
        )

    return use


@pytest.fixture
def failing(world):
    """A backport PR in a private repository, whose pipeline has failed."""
    world.private = True
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    azure = Azure(world, {"Linux CI": ["FAILURE"]})
    azure.start(pull, "Linux CI")
    azure.finish()
    return pull


def triggers(pull):
    return [note.author for note in pull.comments if note.body.startswith("/azp")]


def test_a_fine_grained_token_writes_and_the_workflows_token_reads_checks(world, failing, use):
    world.server.access[TOKEN] = FINE_GRAINED
    assert "classic token" in world.json("ci", "--release", "1.24", code=3)["error"]["hint"]
    use(CHECKS, "BACKPORT_CHECKS_TOKEN")
    for _ in range(2):
        world.run("ci", "--release", "1.24", code=4)
    assert triggers(failing) == [VIEWER]
    assert {exchange.token for exchange in world.server.log if exchange.writes} == {TOKEN}


def test_the_main_token_reads_checks_if_the_workflows_token_may_not(world, failing, use):
    use(WRITES, "BACKPORT_CHECKS_TOKEN")
    world.run("ci", "--release", "1.24", code=4)
    assert triggers(failing) == [VIEWER]


def cannot_run(world, code):
    report = world.json("doctor", code=code)
    return {command["name"]: command["lacks"] for command in report["commands"] if not command["can_run"]}


def test_doctor_says_which_commands_a_token_can_run(world, failing, use):
    world.server.log.clear()
    assert cannot_run(world, code=0) == {}
    world.server.access[TOKEN] = FINE_GRAINED
    assert cannot_run(world, code=1) == {
        "ci": ["checks"],
        "ready": ["checks"],
        "ship": ["checks"],
        "dashboard": ["issues"],
    }
    assert "cannot run dashboard, ci, ready, ship." in world.run("doctor", code=1).out
    use(CHECKS, "BACKPORT_CHECKS_TOKEN")
    assert cannot_run(world, code=0) == {"dashboard": ["issues"]}
    use({"contents": "write"})
    assert {"plan", "pick", "audit", "notes", "comment"} <= cannot_run(world, code=1).keys()
    assert not world.server.writes


def test_a_private_members_description_counts_for_a_workflows_token(world, use):
    world.private_members.add("grace")
    world.land("Fix the parser", world.core(l5="check the size", l6="check the type", l7="use the new API"))
    adapted = world.core("rel-1.24", l5="check the size", l6="check the type", l7="use the old API")
    port = world.open("Adapt", adapted, base="rel-1.24", author="grace")
    port.body = "Backport of #1"
    world.merge(port, body="")
    local = world.report(command="audit", code=None)["findings"]
    use(CHECKS)
    assert world.report(command="audit", code=None)["findings"] == local
    world.writers.remove("grace")
    assert world.report(command="audit", code=None)["findings"] != local


def test_a_branch_with_many_contributors_costs_few_requests(world, use):
    world.land("Fix", {"a": "1"})
    for number in range(52):
        body = "Backport of #1" if number == 0 else "See #1"
        world.add("Change", "main", "rel-1.24", f"author{number}", body=body, draft=True)
    use(CHECKS)
    world.plan()
    asked = [exchange.path for exchange in world.server.log if exchange.path.endswith("/permission")]
    assert asked == ["/repos/acme/widget/collaborators/author0/permission"]


def test_a_person_and_a_workflow_share_one_comment(world, use, monkeypatch):
    world.private_members.add(VIEWER)
    world.configure("[backport.source_prs]\ncomment = true")
    first = world.land("Fix", {"a": "1"})
    world.comment(first, "Thanks", "stranger")
    world.pick()
    second = world.land("Another", {"b": "1"})
    use(WRITES)
    world.pick()
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    world.pick()
    assert [note.author for note in first.comments] == ["stranger", VIEWER]
    assert [note.author for note in second.comments] == [WORKFLOW_ACCOUNT]
    assert not any("stranger" in exchange.path for exchange in world.server.log)


def test_a_private_members_trigger_is_not_repeated(world, failing, use):
    world.private_members.add("grace")
    world.listeners.clear()  # the bot has not answered yet
    world.comment(failing, "/azp run Linux CI", "grace")
    use({**CHECKS, **WRITES})
    world.run("ci", "--release", "1.24", code=4)
    assert triggers(failing) == ["grace"]


@pytest.mark.parametrize(("author", "trusted"), [("grace", True), ("stranger", False)])
def test_ci_does_not_take_a_private_members_pull_request_for_a_strangers(world, author, trusted):
    world.private_members.add("grace")
    pull = world.open("Port", {"a": "1"}, base="rel-1.24", author=author)
    checks_token = world.server.issue_token(WORKFLOW_ACCOUNT, Access("workflow", CHECKS))
    with contextlib.closing(GitHubClient(api_address(None), TOKEN, world.slug, checks_token)) as github:
        assert read_pull_checks(github, pull.number).pull.trusted == trusted


def test_a_draft_release_that_needs_the_workflow_permission(world, use, monkeypatch):
    world.commit("rel-1.24", "Change CI", {".github/workflows/ci.yml": "1"})
    command = ("notes", "--release", "1.24", "--draft-release")
    use(WRITES)
    assert "`workflow` scope" in world.json(*command, code=3)["error"]["hint"]
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    world.run(*command)
    world.commit("rel-1.24", "More", {"a": "1"})
    use(WRITES)
    assert "`workflow` scope" in world.json(*command, code=3)["error"]["hint"]


def test_doctor_does_not_blame_the_token_for_an_outage(world):
    world.land("Fix", {"a": "1"})
    world.server.fault = lambda exchange, serve: Reply(503, {}) if "releases" in exchange.path else serve()
    [failed] = [check for check in world.json("doctor", code=1)["checks"] if check["state"] == "failed"]
    assert "releases" in failed["message"] and "permission" not in failed["fix"]
