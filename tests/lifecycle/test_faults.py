"""Fail each request of a whole run in turn, and kill the run at each write."""

import copy
import os
import re
import subprocess
import sys
import time

import pytest
from world import ROOT, git

from backport.demo.server import Reply
from backport.github import retry

CONFIG = """
[backport.pull_request]
labels = ["backport"]
authors_as_reviewers = true
[backport.source_prs]
comment = true
[backport.ci]
providers = ["azp"]
pipelines = ["Linux"]
"""
SPENT = (("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "9999999999"))


def lost(serve):
    serve()
    return Reply(502, {"message": "Bad gateway"})


def dropped(serve):
    serve()


FAULTS = {
    "500": lambda serve: Reply(500, {"message": "Server error"}),
    "502 after it took effect": lost,
    "dropped connection": dropped,
    "primary rate limit": lambda serve: Reply(403, {"message": "API rate limit exceeded"}, SPENT),
    "secondary rate limit": lambda serve: Reply(
        403, {"message": "secondary rate limit"}, (("retry-after", "0"),)
    ),
    "errors in a 200": lambda serve: Reply(
        200, {"data": None, "errors": [{"message": "Something went wrong"}]}
    ),
}


class Scene:
    """A world that can be wound back, just before a run that opens a PR, or adds to one."""

    def __init__(self, world, stage):
        self.world = world
        world.configure(CONFIG)
        world.land("First", {"a": "1"})
        if stage == "add":
            world.pick()
            world.land("Second", {"b": "1"}, author="grace")
        self.pulls, self.tip = copy.deepcopy(world.pulls), world.tip("backport/rel-1.24-round-1")
        world.server.log.clear()
        world.pick()
        self.requests, self.undisturbed = list(world.server.log), self.state()

    def rewind(self):
        ref = "refs/heads/backport/rel-1.24-round-1"
        git(self.world.path, "update-ref", *([ref, self.tip] if self.tip else ["-d", ref]))
        self.world.pulls = copy.deepcopy(self.pulls)
        self.world.server.log.clear()

    def state(self):
        return [
            (pull.title, pull.body, pull.labels, pull.reviewers, [note.body for note in pull.comments],
             [(commit.tree, commit.message) for commit in self.world.commits(pull)])
            for pull in self.world.pulls.values()
        ]  # fmt: skip

    def disturb(self, position, fault, lasting=False):
        seen = iter(range(1000))

        def answer(exchange, serve):
            number = next(seen)
            return fault(serve) if number == position or (lasting and number > position) else serve()

        self.world.server.fault = answer

    def check_recovery(self, case):
        self.world.server.fault = None
        self.world.pick()
        assert self.state() == self.undisturbed, case


@pytest.mark.parametrize("stage", ["open", "add"])
@pytest.mark.parametrize("kind", FAULTS)
@pytest.mark.sampled(every=3)
def test_each_request_fails_in_turn(world, stage, kind):
    scene = Scene(world, stage)
    assert sum(request.writes for request in scene.requests) >= 5
    for position, request in enumerate(scene.requests):
        if kind == "errors in a 200" and request.path != "/graphql":
            continue
        scene.rewind()
        scene.disturb(position, FAULTS[kind])
        code = world.run("pick", "--release", "1.24", code=3 if kind == "primary rate limit" else 0).code
        if code:
            scene.check_recovery(position)
        assert scene.state() == scene.undisturbed, position


@pytest.mark.parametrize("stage", ["open", "add"])
def test_every_answer_is_lost_from_each_request_on(world, stage):
    scene = Scene(world, stage)
    for position in range(len(scene.requests)):
        scene.rewind()
        scene.disturb(position, lost, lasting=True)
        assert world.json("pick", "--release", "1.24", code=3)["error"]["hint"]
        scene.check_recovery(position)


def test_each_request_times_out_in_turn(world, monkeypatch):
    scene = Scene(world, "open")
    monkeypatch.setenv("BACKPORT_HTTP_TIMEOUT", "1")
    for position in range(len(scene.requests)):
        scene.rewind()
        scene.disturb(position, lambda serve: (serve(), time.sleep(1.2))[1])
        world.run("pick", "--release", "1.24", code=None)
        scene.check_recovery(position)


def spawn(world, cwd=None):
    command = [sys.executable, "-m", "backport", "pick", "--release", "1.24", "-C", cwd or world.local]
    env = {**os.environ, "TMPDIR": str(world.root)}
    return subprocess.Popen(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("stage", ["open", "add"])
def test_the_process_is_killed_at_each_write(world, stage):
    """The push is among them: the request after it is killed before it takes effect."""
    scene = Scene(world, stage)
    positions = [n for n, request in enumerate(scene.requests) if request.writes]
    for position, takes_effect in [*((n, True) for n in positions), (positions[0] + (stage == "add"), False)]:
        scene.rewind()
        running = []
        scene.disturb(
            position, lambda serve, effect=takes_effect, it=running: (effect and serve(), it[0].kill())[1]
        )
        running.append(spawn(world))
        assert running[0].wait(60) == -9
        scene.check_recovery(position)


@pytest.mark.parametrize("stage", ["open", "add"])
def test_another_run_cuts_in_at_each_request(world, stage):
    scene = Scene(world, stage)
    other = world.fresh()
    for position in range(1, 4):
        scene.rewind()

        def cut_in(serve):
            answer = serve()
            assert spawn(world, other).wait(60) == 0
            return answer

        scene.disturb(position, cut_in)
        world.pick()
        world.server.fault = None
        [pull] = world.backports()
        assert scene.state()[-1][-1] == scene.undisturbed[-1][-1] and "pending" not in pull.body
        assert len(re.findall(r"\| #\d", pull.body)) == len(world.commits(pull))


def test_a_refused_token_and_a_repository_that_forbids_actions_to_open_pulls(world, monkeypatch):
    world.land("Fix", {"a": "1"})
    refusal = Reply(403, {"message": "GitHub Actions is not permitted to create or approve pull requests."})
    world.server.fault = lambda exchange, serve: refusal if exchange.writes else serve()
    assert "Settings > Actions" in world.json("pick", "--release", "1.24", code=3)["error"]["hint"]
    monkeypatch.setenv("GITHUB_TOKEN", "an-expired-token")
    result = world.run("pick", "--release", "1.24", code=3)
    assert "expired" in result.err and "an-expired-token" not in result.err


def test_a_short_rate_limit_is_waited_out(world, monkeypatch):
    waits, answers = [], [Reply(200, {"errors": [{"type": "RATE_LIMITED"}]}, (("retry-after", "7"),))]
    monkeypatch.setattr(retry.time, "sleep", waits.append)
    world.server.fault = lambda exchange, serve: answers.pop() if answers else serve()
    world.land("Fix", {"a": "1"})
    assert "waiting 7 s" in world.run("plan", "--release", "1.24").err and 7 in waits


def test_a_refused_workflow_file_does_not_hold_up_the_rest(world):
    (hook := world.path / "hooks/update").parent.mkdir()
    hook.write_text(
        '#!/bin/sh\ngit ls-tree -r --name-only "$3" | grep -q ^.github/workflows/ || exit 0\n'
        "echo 'refusing to allow a GitHub App to create or update workflow'; exit 1\n"
    )
    hook.chmod(0o755)
    world.land("Workflow", {".github/workflows/ci.yml": "on: push"})
    world.land("Fix", {"a": "1"})
    for status in ("clean", "queued"):
        items = {item["pr"]: item for item in world.report(code=1)["items"]}
        assert "workflows permission" in items[1]["reason"] and items[2]["status"] == status
    assert world.files(world.backports()[0].head) == {"a"}


def test_a_query_that_is_too_heavy_is_asked_in_smaller_pages(world):
    world.land("Fix", {"a": "1"})
    heavy = "pullRequests(first: 100"
    world.server.fault = lambda x, serve: Reply(504, {}) if heavy in x.data.get("query", "") else serve()
    assert world.plan() == {1: "clean"}
