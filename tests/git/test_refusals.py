"""Each kind of refused push gets its own hint, and shows what the refuser printed."""

import shlex

import pytest

from backport.demo.server import TOKEN
from backport.git.refusals import Cause, push_refusal

TIMEOUT = "Unable to determine if workflow can be created or updated due to timeout"
VIOLATIONS = "error: GH013: Repository rule violations found for refs/heads/x.\n- "
PROTECTED = "error: GH006: Protected branch update failed for refs/heads/x.\n- "


def install(git_dir, name, script):
    hook = git_dir / "hooks" / name
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def refused(world):
    return world.json("pick", "--release", "1.24", code=3)["error"]


def test_refusals_of_the_server(world):
    world.land("Fix", {"a": "1"})
    hints = {
        PROTECTED + "Changes must be made through a pull request.": "[backport.pull_request]",
        VIOLATIONS + "Commits must have verified signatures.": "commit.gpgSign",
        "refusing to allow an OAuth App to create or update workflow `t.yml`": "even if no pick",
        "error: GH008: Your push referenced at least 3 unknown Git LFS objects:": "git lfs",
        TIMEOUT: "timed out",
        "A ticket already exists for this": "hook on the server",
    }
    for said, hint in hints.items():
        install(world.path, "update", f"echo {shlex.quote(said)}; exit 1")
        error = refused(world)
        assert said.splitlines()[-1] in error["message"]
        assert hint in error["hint"] and "--fork" not in error["hint"]


def test_a_timeout_of_the_workflow_check_is_tried_again(world):
    world.land("Fix", {".github/workflows/t.yml": "1"})
    install(world.path, "update", f"test -f tried && exit 0; touch tried; echo '{TIMEOUT}'; exit 1")
    assert world.pick() == {1: "clean"} and world.backports()


def test_a_local_hook_is_quoted_as_text_and_runs_once(world):
    world.land("Fix", {"a": "1"})
    script = (
        "echo run >> runs; echo 'To fix, see on stdout: protected branch already exists'; "
        "echo 'hint: run the linter' >&2; printf '::error::\\033[2J%s\\n' \"$GITHUB_TOKEN\"; exit 1"
    )
    install(world.local / ".git", "pre-push", script)
    result = world.run("pick", "--release", "1.24", code=3)
    shown = result.out + result.err
    assert "on stdout" in shown and "run the linter" in shown and "local pre-push hook" in shown
    assert "\x1b" not in shown and "\n::" not in shown and TOKEN not in shown
    assert (world.local / "runs").read_text() == "run\n"


def rejected(reason, said=""):
    errors = "".join(f"remote: {line}\n" for line in said.splitlines())
    return 1, f"To origin\n!\tabc:refs/heads/x\t[remote rejected] ({reason})\nDone", errors


FAILED = "\nerror: failed to push some refs to 'origin'"
DECLINED = "pre-receive hook declined"


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        (rejected("cannot lock ref 'refs/heads/x': is at a but expected b"), Cause.BRANCH_MOVED),
        (rejected(TIMEOUT), Cause.WORKFLOW_TIMEOUT),
        (
            rejected("refusing to allow a GitHub App to create or update workflow `a`"),
            Cause.WORKFLOW_PERMISSION,
        ),
        (
            rejected("protected branch hook declined", PROTECTED + "Commits must have valid signatures."),
            Cause.SIGNATURES,
        ),
        (
            rejected("push declined due to repository rule violations", VIOLATIONS + "Cannot create ref"),
            Cause.PROTECTION,
        ),
        (rejected("push declined", VIOLATIONS + "GITHUB PUSH PROTECTION"), Cause.SECRET),
        (rejected("push declined due to email privacy restrictions"), Cause.PRIVATE_EMAIL),
        (rejected(DECLINED, "error: GH001: Large files detected. Try Git LFS."), Cause.LARGE_FILE),
        (rejected(DECLINED, "warning: GH001: Large files detected.\n" + PROTECTED), Cause.PROTECTION),
        (rejected("permission denied"), Cause.ACCESS),
        ((1, "", "batch response: This repository is over its data quota." + FAILED), Cause.LFS),
        (
            (1, "", "This repository is configured for Git LFS but 'git-lfs' was not found" + FAILED),
            Cause.LFS,
        ),
        ((1, "Uploading LFS objects: 100% (1/1), done.", "tests failed" + FAILED), Cause.LOCAL_HOOK),
        ((1, "", "sh: ./lint: Permission denied" + FAILED), Cause.LOCAL_HOOK),
        ((1, "", "error: RPC failed; HTTP 500" + FAILED), Cause.CONNECTION),
        ((128, "", "remote: Permission to a/b.git denied to me.\nfatal: unable to access 'x'"), Cause.ACCESS),
        ((128, "", "fatal: unable to access 'x': Could not resolve host"), Cause.CONNECTION),
        ((128, "", "ERROR: This repository was archived so it is read-only."), Cause.ARCHIVED),
        ((128, "", "fatal: something new"), Cause.UNKNOWN),
    ],
)
def test_the_cause(result, cause):
    error = push_refusal("push x", *result)
    assert error.cause is cause
    assert ("--fork" in error.hint) == (cause is Cause.ACCESS)
