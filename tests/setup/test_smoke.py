"""`smoke-test`, against the stand-in."""

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from standin.access import Access
from world import ROOT, git

from backport.commands import smoke
from backport.demo.server import TOKEN

COMMAND = ("smoke-test", "acme/widget", "--confirm", "acme/widget")


@pytest.fixture
def actions(world, monkeypatch):
    """Plays GitHub Actions: the job fails on each new head of a backport PR, and passes when it is rerun."""
    monkeypatch.setattr(smoke, "POLL_PAUSE", 0)

    def run_workflow(exchange, serve):
        reply = serve()
        pull = world.pulls.get(max(world.pulls, default=0))
        is_open_backport = pull and pull.state == "OPEN" and "/rel-" in pull.base
        is_new_backport = is_open_backport and world.ends(pull).head not in world.checks.suites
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
    open_pulls += [issue.number for issue in world.issues.values() if issue.state == "OPEN"]
    return branches, list(world.labels), list(world.releases), open_pulls


def states(report):
    return {check["name"]: check["state"] for check in report["checks"]}


def test_every_step_passes_and_nothing_else_is_touched(world, actions):
    world.land("Their fix", {"a": "1"})
    world.open("Their open PR", {"b": "1"})
    before = contents(world)

    report = world.json(*COMMAND, "--timeout", "1", cwd=world.root)

    steps = ["set up", "cut", "label", "pick", "prepare", "dashboard", "rerun", "merge", "audit", "notes"]
    steps += ["ship", "clean up"]
    assert list(states(report).items()) == [(step, "passed") for step in steps]
    assert [world.pulls[number].state for number in (3, 4)] == ["MERGED", "MERGED"]
    assert "POST /repos/acme/widget/releases" in world.server.writes
    assert all(
        exchange.data.get("draft", True) for exchange in world.server.log if "/releases" in exchange.path
    )
    assert contents(world) == before


def shapes(file):
    """For each kind of request in a recording, the status and the type of each field of its replies."""
    found = defaultdict(set)
    for exchange in map(json.loads, file.read_text("utf-8").splitlines()):
        path = re.sub(r"^.*/repos/[^/]+/[^/]+|^/api|[0-9a-f]{40}|backport-.*|\d+", "", exchange["path"])
        for place, kind in [("status", exchange["status"]), *field_types(exchange["reply"])]:
            found[exchange["method"], path, place].add(kind)
    return found


def field_types(value, place=""):
    if isinstance(value, dict):
        for name, field in value.items():
            yield from field_types(field, f"{place}.{name}")
    elif isinstance(value, list):
        for item in value:
            yield from field_types(item, place)
    elif value is not None:
        yield place, type(value).__name__


def test_the_traffic_is_saved_without_tokens_and_can_check_the_stand_in(world, actions, request):
    """With `--traffic FILE`, the stand-in's replies are compared with those of a real run."""
    run_workflow = world.server.fault

    def add_tokens(exchange, serve):
        reply = run_workflow(exchange, serve)
        if exchange.path.endswith("/pulls"):
            reply.data["base"] = {"repo": {"temp_clone_token": "another-secret", "description": TOKEN}}
        return reply

    world.server.fault = add_tokens
    file = world.root / "traffic.jsonl"
    world.run(*COMMAND, "--timeout", "0.2", "--record", file, cwd=world.root)
    text = file.read_text()
    assert len(text.splitlines()) == len(world.server.log) and '"request": {"title": "Add a file' in text
    assert TOKEN not in text and "another-secret" not in text
    world.run(*COMMAND, "--record", file, cwd=world.root, code=2)
    assert file.read_text() == text

    ours = shapes(file)
    assert ours["POST", "/pulls", "status"] == {201}
    if recorded := request.config.getoption("--traffic"):
        real = shapes(Path(recorded))
        assert {
            key: (ours[key], real[key]) for key in ours.keys() & real.keys() if not ours[key] & real[key]
        } == {}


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
