"""The Action: its step in this process, and all of it under `act`."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from action.runner import ACTION, run_step
from world import ROOT, git

from backport.demo.server import TOKEN


@pytest.fixture
def act(world):
    """Runs the step as `action.yml` does. Returns the exit code, outputs, summary and log."""

    def run(event=None, **given):
        inputs = {name.replace("_", "-"): value for name, value in given.items()}
        return run_step(world, world.local, inputs, {"github.token": TOKEN}, event)

    return run


def test_outputs_summary_and_the_default_tokens_limits(world, act):
    world.server.accounts[TOKEN] = "github-actions[bot]"
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Stuck\n::set-output name=x::1", world.core(l5="main"))
    world.land("Fix <b>", {"a": "1"})

    code, outputs, summary, log = act(releases="1.24")

    assert outputs.keys() == ACTION["outputs"].keys()
    assert (code, outputs["pull-requests"], outputs["picked"], outputs["conflicts"]) == (0, "[3]", "1", "1")
    assert json.loads(outputs["report"])["schema"] == 1 and r"| clean | #2 | Fix \<b> |" in summary
    commands = [line for line in log.splitlines() if line.lstrip().startswith("::")]
    assert len(commands) == 2 and all(line.startswith("::warning title=backport::") for line in commands)
    assert "personal access token" in commands[0]
    assert git(world.path, "log", "-1", "--format=%cn", world.pulls[3].head) == "github-actions[bot]"
    assert act(releases="all", fail_on_conflict="true")[0] == 1
    assert act(command="ci", releases="all")[0] == 0
    code, outputs, summary, _ = act(command="audit", releases="1.24")
    assert code == 1 and int(outputs["findings"]) >= 2 and "not-picked" in summary


@pytest.mark.parametrize(
    ("given", "picked"),
    [
        ({"args": "--strict"}, "0"),
        ({"args": "--dry-run"}, "0"),
        ({"command": "plan"}, "0"),
        ({"args": "--no-push"}, "1"),
        ({"mode": "each"}, "1"),
        ({}, "1"),
    ],
)
def test_picked_counts_only_what_was_written(world, act, given, picked):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.land("Earlier", {"a": "1"})
    world.pick()
    world.land("Stuck", world.core(l5="main"))
    world.land("Fix", {"b": "1"})
    outputs = act(releases="1.24", **given)[1]
    assert (outputs["picked"], outputs["clean"], outputs["conflicts"]) == (picked, "1", "1")


def test_verifying(world, act):
    world.land("Good", {"a": "1"})
    world.land("Bad", {"bad": "2"})
    build = 'test -z "$GITHUB_TOKEN$GITHUB_OUTPUT" && ! test -e bad || { echo ::error::unsound; exit 1; }'

    def in_two_jobs(command):
        _, outputs, _, log = act(command="plan", releases="1.24", verify_command=command, save_builds="true")
        assert not any(line.lstrip().startswith("::error") for line in log.splitlines())
        return act(releases="1.24", verify_command=command, builds=outputs["builds"])

    code, outputs, summary, log = in_two_jobs(build)
    assert (code, outputs["picked"], outputs["broken"]) == (0, "1", "1") and "unsound" in summary
    assert not any(line.lstrip().startswith("::error") for line in log.splitlines())
    assert in_two_jobs("false")[0] == 1
    assert act(command="audit", releases="1.24", verify="true")[0] == 2


@pytest.mark.parametrize("command", ["pick", "comment"])
def test_a_job_that_writes_builds_nothing(world, act, command):
    world.land("Good", {"a": "1"})
    code, _, summary, _ = act(command=command, releases="1.24", verify_command=f"touch {world.root}/ran")
    assert code == 2 and "`builds` is empty" in summary
    assert not (world.root / "ran").exists() and not world.server.writes


def test_picked_leaves_out_a_release_whose_push_failed(world, act):
    world.branch("rel-1.23")
    world.land("Fix", {"a": "1"}, labels=["release:1.23", "release:1.24"])
    git(world.path, "config", "receive.hideRefs", "refs/heads/backport/rel-1.23-round-1")
    code, outputs, _, _ = act(releases="all")
    assert (code, outputs["picked"], outputs["clean"]) == (3, "1", "2")


@pytest.mark.parametrize(
    "given",
    [
        {"command": "rm -rf"},
        {"args": "'"},
        {"committer": "me"},
        {"releases": "1.2"},
        {"fail_on_conflict": "maybe"},
    ],
)
def test_bad_inputs(world, act, given):
    code, outputs, summary, _ = act(**{"releases": "1.24", **given})
    assert code == 2 and json.loads(outputs["report"])["error"]["hint"] and "failed" in summary


@pytest.mark.parametrize(
    ("login", "text", "labels", "answer"),
    [
        ("ada", "/backport v1.24\r\nThanks", ["release:1.24"], None),
        ("ada", "/backport to rel-1.24", ["release:1.24"], None),
        ("stranger", "/backport 1.24", [], "write access"),
        ("ada", "/backport 1.2", [], "rel-1.24"),
        ("ada", "/backport main", [], "not a release"),
        ("ada", "/backport", [], "not understood"),
        ("ada", "/backport $(id)", [], "not understood"),
        ("ada", "/backports are fun", [], None),
    ],
)
def test_a_comment_becomes_a_label_or_gets_one_answer(world, act, login, text, labels, answer):
    pull = world.land("Fix", {"a": "1"}, labels=[])
    event = {
        "issue": {"number": 1, "pull_request": {}},
        "comment": {"id": 5, "body": text, "user": {"login": login}},
    }
    for _ in range(2):
        code, outputs, _, _ = act(event, command="comment")
    assert code == 0 and pull.labels == labels == json.loads(outputs["report"])["labels"]
    assert [answer in note.body for note in pull.comments] == [True] * bool(answer)


WORKFLOW = """
on: workflow_dispatch
jobs:
  backport:
    runs-on: host
    steps:
      - run: git clone -q --depth=1 "$ORIGIN" checkout && cp -r "$ACTION" action
      - uses: ./action
        id: backport
        with: {releases: all, working-directory: checkout, python: "${{ env.INTERPRETER }}"}
      - run: echo "opened $PULLS"
        env: {PULLS: "${{ steps.backport.outputs.pull-requests }}"}
"""


@pytest.mark.skipif(not shutil.which("act"), reason="needs act; .ci/run installs it")
def test_the_whole_action_under_act(world):
    """On a shallow checkout, with no git identity, and with pip's real install."""
    world.land("Fix", {"a": "1", "backport/__init__.py": "raise SystemExit('the checkout was run')"})
    folder, action = world.fresh(), world.root / "action"
    shutil.copytree(ROOT / "backport", action / "backport", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("action.yml", "action-requirements.txt"):
        shutil.copy(ROOT / name, action)
    (folder / "workflow.yml").write_text(WORKFLOW)
    (world.root / "home/.gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    variables = {"ORIGIN": world.path.as_uri(), "ACTION": action, "INTERPRETER": sys.executable}
    variables |= {
        name: value for name, value in world.server.environment(world.slug).items() if name != "GITHUB_TOKEN"
    }
    command = [
        "act",
        "workflow_dispatch",
        "-W",
        "workflow.yml",
        "-P",
        "host=-self-hosted",
        "-s",
        f"GITHUB_TOKEN={TOKEN}",
    ]
    command += [
        "--action-offline-mode",
        "--no-cache-server",
        "--container-daemon-socket",
        "-",
        "--artifact-server-addr",
        "127.0.0.1",
    ]
    command += [f"--env={name}={value}" for name, value in variables.items()]
    env = {**os.environ, "XDG_CACHE_HOME": str(world.root), "ACT_DISABLE_VERSION_CHECK": "1"}
    done = subprocess.run(
        command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0 and "opened [2]" in done.stdout, done.stdout + done.stderr
    assert "a" in world.files(world.backports()[0].head)


def test_a_forward_merge_that_conflicts_is_shown(world, act):
    world.commit("rel-1.24", "Diverge", world.core(l5="release"))
    world.commit("main", "Diverge too", world.core(l5="main"))
    _, outputs, summary, log = act(command="forward", releases="1.24", args="--method merge")
    assert outputs["conflicts"] == "1"
    assert "core.txt: conflict" in summary
    assert "needs a person: core.txt" in log
