"""`GitHubWriter`: the requests that it makes, dry runs, and responses that are lost or misleading."""

import pytest

from backport.demo.server import Handler, Reply, StandIn
from backport.errors import HubError
from backport.github import pulls, requester
from backport.github.checks import Workflow
from backport.github.client import epoch_seconds
from backport.github.releases import Release
from backport.github.writer import GitHubWriter
from backport.model import Pull
from backport.recorder import WriteRecorder
from backport.text import marks


@pytest.fixture
def writer(github):
    return GitHubWriter(github, WriteRecorder(dry_run=False))


@pytest.fixture
def pull(world):
    return world.open("Fix", {"a": "1"}, labels=["backport/1.24"])


def failed_workflow(world):
    suite = world.checks.suite(world.tip("main"), "github-actions", "CI")
    world.checks.end(world.checks.start(suite, "unit"), "FAILURE")
    return Workflow(suite.id, "CI", "push", "failed", False, epoch_seconds(suite.updated), "")


def write_everything(world, pull, writer):
    """Make each kind of REST write once, and return how many that is."""
    world.milestones.append("1.24")
    old_comment = world.comment(pull, "Old", "release-manager")
    draft = {"id": 7, "tag_name": "v1", "name": "Named", "draft": True, "prerelease": True, "html_url": "url"}
    world.releases.append(draft)
    writes = [
        writer.open_pull(Pull(0, "Picks", "OPEN", head=pull.head, base="rel-1.24")),
        writer.set_body(1, "New body"),
        writer.post_comment(1, "Hello"),
        writer.edit_comment(1, old_comment.id, "Edited", purpose="test"),
        writer.add_labels(1, ["picked"]),
        writer.remove_label(1, "backport/1.24"),
        writer.request_review(1, people=["grace"], teams=["release-team"]),
        writer.assign(1, ["ada"]),
        writer.set_milestone(1, 1, "1.24"),
        writer.rerun_failed_jobs(failed_workflow(world)),
        writer.update_draft_release(Release(7, "v1", "", True, ""), "main", "Notes"),
        writer.create_draft_release("v2", "main", "More notes"),
    ]
    return len(writes)


def test_each_write_takes_effect_with_one_request(world, pull, writer):
    count = write_everything(world, pull, writer)

    assert len(world.server.log) == len(world.server.writes) == count
    assert [each.title for each in world.backports()] == ["Picks"]
    assert (pull.body, pull.labels, pull.milestone) == ("New body", ["picked"], "1.24")
    assert (pull.reviewers, pull.assignees) == (["grace", "release-team"], ["ada"])
    assert [note.body for note in pull.comments] == ["Edited", "Hello"]
    updated, created = world.releases
    assert updated == {
        "target_commitish": "main",
        "id": 7,
        "tag_name": "v1",
        "name": "Named",
        "draft": True,
        "prerelease": True,
        "html_url": "url",
        "body": "Notes",
    }
    assert (created["tag_name"], created["target_commitish"], created["draft"]) == ("v2", "main", True)


def test_a_dry_run_lists_each_write_and_sends_none(world, pull, github):
    recorder = WriteRecorder(dry_run=True)
    writer = GitHubWriter(github, recorder)
    read_pull = pulls.read_backport_pull(github, 1)

    count = write_everything(world, pull, writer)
    writer.make_draft(read_pull)
    writer.post_comment_once(1, "Once", is_pull=True)
    assert not writer.enable_auto_merge(read_pull, "squash")

    assert world.server.writes == []
    assert len(recorder.writes) == count + 3


def test_nothing_is_created_twice_when_every_response_to_a_post_is_lost(world, pull, writer):
    def lose_response(exchange, serve):
        reply = serve()
        return Reply(502, {}) if exchange.writes else reply

    world.server.fault = lose_response
    assert writer.open_pull(Pull(0, "Picks", "OPEN", head=pull.head, base="rel-1.24")).number == 2
    assert writer.create_draft_release("v2", "main", "Notes").tag == "v2"
    writer.post_comment(1, "Hello")
    writer.post_comment_once(1, "Once", is_pull=True)
    writer.rerun_failed_jobs(failed_workflow(world))
    assert len(world.server.writes) == 5


def test_assign_returns_the_people_that_github_ignored(pull, writer):
    assert writer.assign(1, ["ada", "stranger"]) == ["stranger"]


def test_a_refused_rerun_is_an_error(world, writer):
    refusal = Reply(403, {"message": "Resource not accessible by integration"})
    world.server.fault = lambda exchange, serve: refusal if exchange.writes else serve()
    with pytest.raises(HubError) as raised:
        writer.rerun_failed_jobs(failed_workflow(world))
    assert "actions: write" in raised.value.hint


@pytest.mark.parametrize("is_pull", [True, False])
def test_a_comment_is_posted_once_for_each_mark(world, pull, writer, is_pull):
    first = f"{marks.mark('answer', 1)}\nNo."
    second = f"{marks.mark('answer', 2)}\nNo."
    world.comment(pull, first, "stranger")
    for body in (first, first, first.replace("No.", "Still no."), second, "Plain", "Plain"):
        writer.post_comment_once(1, body, is_pull=is_pull)
    assert [note.body for note in pull.comments[1:]] == [first, second, "Plain"]


def test_a_write_follows_the_redirect_of_a_renamed_repository(world, pull, github, writer):
    def redirect(exchange, serve):
        if "old-name" not in exchange.path:
            return serve()
        location = world.server.url + exchange.path.replace("old-name", "widget")
        return Reply(307, {"message": "Moved Permanently"}, (("Location", location),))

    world.server.fault = redirect
    github.slug = "acme/old-name"
    writer.add_labels(1, ["picked"])
    assert "picked" in pull.labels


def test_a_redirect_to_another_server_is_an_error(world, pull, writer):
    other = StandIn(world)
    world.server.fault = lambda exchange, serve: Reply(307, {}, (("Location", other.url + exchange.path),))
    try:
        with pytest.raises(HubError, match="307"):
            writer.add_labels(1, ["picked"])
    finally:
        other.stop()
    assert other.log == []


def test_a_page_from_a_proxy_is_not_taken_for_success(pull, writer, monkeypatch):
    send = Handler.send
    monkeypatch.setattr(Handler, "send", lambda handler, *_: send(handler, 200, b"<html>Log in</html>", ()))
    with pytest.raises(HubError, match="not JSON"):
        writer.add_labels(1, ["picked"])


def test_writes_are_paced_after_the_first_twenty(pull, writer, monkeypatch):
    pauses = []
    monkeypatch.setattr(requester.time, "sleep", pauses.append)
    for number in range(22):
        writer.set_body(1, str(number))
    assert pauses == [1, 1]
