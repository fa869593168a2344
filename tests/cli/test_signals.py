"""SIGTERM cleans up, as Ctrl-C does."""

import os
import subprocess
import sys

import psutil
import pytest
from world import git

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")

PROGRAM = (sys.executable, "-m", "backport")


def test_the_smoke_test_removes_what_it_made(world):
    def terminate(exchange, serve):
        if "mergeable" in exchange.data.get("query", ""):
            process.terminate()
        return serve()

    before = git(world.path, "for-each-ref", "refs/heads"), list(world.labels)
    world.server.fault = terminate
    command = [*PROGRAM, "smoke-test", "acme/widget", "--confirm", "acme/widget"]
    process = subprocess.Popen(command, cwd=world.root)
    assert process.wait(60) == 143
    assert (git(world.path, "for-each-ref", "refs/heads"), world.labels) == before
    assert not any(pull.state == "OPEN" for pull in world.pulls.values())


@pytest.mark.parametrize(("name", "code"), [("TERM", 143), ("HUP", 129)])
def test_a_verify_command_is_ended(world, name, code):
    world.land("Fix", {"a": "1"})
    pid_file = world.root / "pid"
    script = f"echo $$ > '{pid_file}'; sleep 1; kill -{name} $PPID; sleep 60"
    command = [*PROGRAM, "plan", "--release", "1.24", "--verify-command", script]
    assert subprocess.run(command, cwd=world.local, timeout=60).returncode == code
    assert not psutil.pid_exists(int(pid_file.read_text()))
