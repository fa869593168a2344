"""Runs a workflow's jobs in this process. Each job's token has exactly the permissions that it declares."""

import contextlib
import io
import json
import os
import re
from typing import NamedTuple
from unittest import mock

import yaml
from standin.access import Access
from standin.limits import WORKFLOW_ACCOUNT
from world import ROOT, git

from backport.cli import action

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


class StepResult(NamedTuple):
    code: int
    outputs: dict
    summary: str
    log: str


def expand(value, context):
    """Replace each `${{ a || b }}`. A name that the context lacks is an error."""

    def first_set(match):
        names = [name.strip() for name in match[1].split("||")]
        values = [name.strip("'") if name.startswith("'") else context[name] for name in names]
        return next(filter(None, values), "")

    return re.sub(r"\$\{\{(.*?)\}\}", first_set, str(value))


def run_step(world, checkout, given, context, event=None):
    """Run the Action's step as `action.yml` does, with the inputs in `given`."""
    assert given.keys() <= ACTION["inputs"].keys()
    inputs = {"steps.install.outputs.python": ""}
    for name, spec in ACTION["inputs"].items():
        inputs[f"inputs.{name}"] = expand(given.get(name, spec["default"]), context)
    env = {name: expand(value, inputs) for name, value in ACTION["runs"]["steps"][-1]["env"].items()}
    env |= {"GITHUB_ACTIONS": "true", "RUNNER_TEMP": str(world.root)}
    for name, text in (
        ("GITHUB_OUTPUT", ""),
        ("GITHUB_STEP_SUMMARY", ""),
        ("GITHUB_EVENT_PATH", json.dumps(event)),
    ):
        (world.root / name).write_text(text)
        env[name] = str(world.root / name)
    log = io.StringIO()
    with (
        mock.patch.dict(os.environ, env),
        contextlib.chdir(checkout),
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        code = action.run()
    outputs = dict(line.split("=", 1) for line in (world.root / "GITHUB_OUTPUT").read_text().splitlines())
    return StepResult(code, outputs, (world.root / "GITHUB_STEP_SUMMARY").read_text(), log.getvalue())


def run_job(world, workflow, name, *, secret="", event=None, release="", builds=""):
    """Run a job, with git over HTTP. Returns the result of each step that uses the Action."""
    job = workflow["jobs"][name]
    permissions = job.get("permissions", workflow["permissions"])
    token = world.server.issue_token(WORKFLOW_ACCOUNT, Access("workflow", permissions))
    context = {"github.token": token, "secrets.BACKPORT_TOKEN": secret, "inputs.release": release}
    context[f"needs.{job.get('needs')}.outputs.builds"] = builds
    checkout_step, *steps = job["steps"]
    assert checkout_step["uses"].startswith("actions/checkout@") and "contents" in permissions
    checkout = world.fresh("--depth=1")
    git(checkout, "remote", "set-url", "origin", f"{world.server.url}/{world.slug}.git")
    results = []
    for each in steps:
        assert each["uses"].startswith("OWNER/backport@")
        results.append(run_step(world, checkout, each["with"], context, event))
    return results
