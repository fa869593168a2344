"""The commands in comments."""

import json

import pytest

from backport.demo.server import Reply
from backport.text.comment_commands import parse_command, read_later_lines, read_releases


@pytest.mark.parametrize(
    "text, taken, ignored",
    [
        ("/Backport 1.24", ["1.24"], []),
        ("/backport-to v1.24.x", ["1.24"], []),
        ("/backport: 1.24", ["1.24"], []),
        ("/cherry-pick release-1.24\r\n1.23", ["release-1.24"], []),
        ("/backport this to `1.24`, 1.25 and heron, please!", ["1.24", "1.25", "heron"], []),
        ("/backport 1.24.", ["1.24"], []),
        ("/backport 1.24 but not 1.23", ["1.24"], ["1.23"]),
    ],
)
def test_the_releases_of_a_request(text, taken, ignored):
    command = parse_command(text)
    assert read_releases(command.words, lambda word: word == "heron") == (taken, ignored)


@pytest.mark.parametrize(
    "text", ["/backports are fun", "/backport-foo 1.24", "> /backport 1.24", "backport 1.24"]
)
def test_other_text_is_no_command(text):
    assert parse_command(text) is None


def write(world, pull, text, login="grace"):
    """Post a comment, and return the file with its event."""
    note = world.comment(pull, text, login)
    said = {"id": note.id, "body": text, "user": {"login": login}, "created_at": note.created}
    event = world.root / f"event-{note.id}.json"
    event.write_text(json.dumps({"comment": said, "issue": {"number": pull.number, "pull_request": {}}}))
    return event


def handle(world, event, code=0):
    return world.json("comment", "--event", event, code=code).get("answer")


def say(world, pull, text, login="grace"):
    return handle(world, write(world, pull, text, login))


def test_people_with_write_access_steer_the_batch(world):
    first = world.land("First", {"a": "1"})
    second = world.land("Second", {"b": "1"}, labels=[])
    world.pick()
    [batch] = world.backports()
    assert "write access" in say(world, batch, f"/backport drop #{first.number}", "stranger")
    assert "only on the open pull request" in say(world, first, "/backport rebuild")
    assert "not understood" in say(world, batch, "/backport add it")
    assert "no pull request" in say(world, batch, "/backport add #99")
    assert world.files(batch.head) == {"a"}

    assert say(world, batch, f"/backport add #{second.number} please") == f"- #{second.number}: added."
    assert "dropped" in say(world, batch, f"/Backport drop #{first.number}")
    assert world.files(batch.head) == {"b"} and second.labels == ["release:1.24"]
    assert "Rebuilt" in say(world, batch, "/backport rebuild") and len(world.commits(batch)) == 1
    assert world.report()["writes"] == []


@pytest.mark.parametrize(
    "text, requests, has_ignored",
    [
        ("/cherry-pick 1.24\r\n\r\n/cherry-pick 1.23\nThanks", [["1.23"]], False),
        ("/backport 1.24\nDo not write:\n/backport 1.23", [], True),
        ("/backport 1.24\n/backport drop #3", [], True),
        ("/backport add #2\n/backport drop #3", [], True),
        ("/backport rebuild\nplease", [], False),
    ],
)
def test_commands_on_later_lines_are_taken_or_answered(text, requests, has_ignored):
    later = read_later_lines(text)
    assert ([command.words for command in later.requests], later.has_ignored) == (requests, has_ignored)


def test_a_request_that_no_run_would_pick_is_answered(world):
    world.branch("rel-1.23")
    fix = world.land("Fix", {"a": "1"}, labels=[])
    assert say(world, fix, "/cherry-pick 1.24\n/cherry-pick 1.23") is None
    assert fix.labels == ["release:1.24", "release:1.23"]
    world.label(fix, "backport-skip:1.23")
    assert "`backport pick 1 --release 1.23`" in say(world, fix, "/backport 1.23")

    hotfix = world.land("Hotfix", {"b": "1"}, base="rel-1.24")
    assert "on the original pull request" in say(world, hotfix, "/backport 1.23")
    assert "on the original" in say(world, hotfix, "/backport 1.24") and "release:1.24" not in hotfix.labels
    assert say(world, hotfix, "/backport main") is None and "backport main" in hotfix.labels

    world.configure("milestone = 'v{release}'")
    planned = world.land("Planned", {"c": "1"}, labels=[], milestone="v1.24")
    assert say(world, planned, "/backport 1.24") is None
    assert "Set the milestone `v1.24`" in say(world, fix, "/backport 1.24")


@pytest.fixture
def batch(world):
    world.land("First", {"a": "1"})
    world.land("Second", {"b": "1"})
    world.pick()
    return world.backports()[0]


def test_the_rerun_of_a_drop_does_not_undo_a_later_pick(world, batch):
    event = write(world, batch, "/backport drop #2")
    assert "dropped" in handle(world, event)
    world.pick(2)
    world.server.log.clear()
    assert handle(world, event) is None
    assert world.files(batch.head) == {"a", "b"} and not world.server.writes


def test_a_job_that_runs_late_does_not_overrule_a_later_comment(world, batch):
    overruled = write(world, batch, "/backport drop #2")
    unrelated = write(world, batch, "/backport drop #1")
    say(world, batch, "/backport add 2")
    assert "a later comment" in handle(world, overruled)
    assert "dropped" in handle(world, unrelated) and world.files(batch.head) == {"b"}


def test_the_rerun_of_a_request_does_not_bring_back_a_removed_label(world):
    fix = world.land("Fix", {"a": "1"}, labels=[])
    event = write(world, fix, "/backport 1.24")
    handle(world, event)
    world.unlabel(fix, "release:1.24")
    assert "was removed after" in handle(world, event) and fix.labels == []
    assert say(world, fix, "/backport 1.24") is None and fix.labels == ["release:1.24"]


def test_a_failure_is_answered_and_a_rerun_still_acts(world, batch):
    event = write(world, batch, "/backport drop #2")
    world.configure("no_such_key = 1")
    handle(world, event, code=2)
    assert "That failed" in batch.comments[-1].body
    world.configure("")
    refusal = Reply(403, {"message": "Resource not accessible by integration"})
    world.server.fault = lambda exchange, serve: refusal if "/permission" in exchange.path else serve()
    handle(world, event, code=3)
    world.server.fault = None
    assert "dropped" in handle(world, event) and world.files(batch.head) == {"a"}


def test_a_request_for_what_was_dropped_or_shipped_is_answered(world, batch):
    world.run("drop", 2, "--release", "1.24")
    world.merge(batch)
    first, second = world.pulls[1], world.pulls[2]
    second.labels = []
    answer = say(world, second, "/backport 1.24")
    assert "was dropped" in answer and "`backport pick 2 --release 1.24`" in answer
    assert "already has" in say(world, first, "/backport 1.24")
