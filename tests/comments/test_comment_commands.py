"""The commands in comments."""

import json

import pytest

from backport.comments import syntax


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
    command = syntax.parse_command(text)
    assert syntax.read_releases(command.words, lambda word: word == "heron") == (taken, ignored)


@pytest.mark.parametrize(
    "text", ["/backports are fun", "/backport-foo 1.24", "> /backport 1.24", "backport 1.24"]
)
def test_other_text_is_no_command(text):
    assert syntax.parse_command(text) is None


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
