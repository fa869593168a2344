"""`smoke-test`, against the stand-in."""

import os
import subprocess
import sys

import pytest
from standin.access import Access
from world import ROOT, git

from backport.commands import smoke
from backport.demo.server import TOKEN

COMMAND = ("smoke-test", "acme/widget", "--confirm", "acme/widget")


@pytest.fixture
def actions(world, monkeypatch):
    """Plays GitHub Actions: the job fails on a new backport PR, and passes when it is rerun."""
    monkeypatch.setattr(smoke, "POLL_PAUSE", 0)

    def run_workflow(exchange, serve):
        reply = serve()
        pull = world.pulls.get(max(world.pulls, default=0))
        is_new_backport = exchange.path.endswith("/pulls") and "/rel-" in pull.base
        if is_new_backport or exchange.path.endswith("/rerun-failed-jobs"):
            suite = world.checks.suite(world.ends(pull).head, "github-actions", "Backport smoke test")
            if is_new_backport:
                world.checks.end(world.checks.start(suite, "flaky"), "FAILURE")
            else:
                world.checks.end(suite.runs[-1], "SUCCESS")
        return reply

    world.server.fault = run_workflow


def contents(world):
    branches = git(world.path, "for-each-ref", "refs/heads", "refs/tags")
    open_pulls = [pull.number for pull in world.pulls.values() if pull.state == "OPEN"]
    return branches, list(world.labels), list(world.releases), open_pulls


def states(report):
    return {check["name"]: check["state"] for check in report["checks"]}


def test_every_step_passes_and_nothing_else_is_touched(world, actions):
    world.land("Their fix", {"a": "1"})
    world.open("Their open PR", {"b": "1"})
    before = contents(world)

    report = world.json(*COMMAND, "--timeout", "1", cwd=world.root)

    steps = ["set up", "label", "pick", "rerun", "merge", "audit", "notes", "clean up"]
    assert list(states(report).items()) == [(step, "passed") for step in steps]
    assert [world.pulls[number].state for number in (3, 4)] == ["MERGED", "MERGED"]
    assert "POST /repos/acme/widget/releases" in world.server.writes
    assert contents(world) == before


def test_it_cleans_up_when_ci_never_runs(world):
    before = contents(world)
    report = world.json(*COMMAND, "--timeout", "0", code=1, cwd=world.root)
    assert list(states(report).items())[-2:] == [("rerun", "failed"), ("clean up", "passed")]
    assert contents(world) == before


def test_a_token_without_the_workflow_scope_is_told_so(world):
    world.server.access[TOKEN] = Access("classic", {})
    before = contents(world)
    first = world.json(*COMMAND, code=3, cwd=world.root)["checks"][0]
    assert first["state"] == "failed" and "gh auth refresh -s workflow" in first["fix"]
    assert contents(world) == before


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("", 2),
        ("acme/widget", 2),
        ("acme/widget --confirm acme/other", 2),
        ("widget --confirm widget", 2),
        ("acme/widget --dry-run", 0),
    ],
)
def test_nothing_is_sent_without_a_confirmed_name(world, words, code):
    world.run("smoke-test", *words.split(), code=code, cwd=world.root, stdin="acme/widget\n")
    assert not world.server.log


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_asks_for_the_name(world):
    ours, theirs = os.openpty()
    os.write(ours, b"yes\n")
    command = [sys.executable, "-m", "backport", "smoke-test", "acme/widget"]
    done = subprocess.run(command, cwd=ROOT, stdin=theirs, capture_output=True, text=True, timeout=60)
    os.close(theirs)
    os.close(ours)
    assert done.returncode == 2 and "Type the repository's name" in done.stderr
    assert not world.server.log
