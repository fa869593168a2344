"""The commands in comments."""

import json

import pytest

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


def say(world, pull, text, login="grace"):
    said = {"id": world.next_id(), "body": text, "user": {"login": login}}
    event = world.root / "event.json"
    event.write_text(json.dumps({"comment": said, "issue": {"number": pull.number, "pull_request": {}}}))
    return world.json("comment", "--event", event)["answer"]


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
