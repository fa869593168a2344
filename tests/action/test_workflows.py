"""The shipped workflows and the README's, in a private repository, with the permissions that they declare."""

import json
import os
import re
from types import SimpleNamespace
from unittest import mock

import pytest
import yaml
from action.runner import run_job, run_step
from standin.access import Access
from standin.limits import WORKFLOW_ACCOUNT
from world import ROOT

from backport.demo.server import TOKEN, VIEWER
from backport.git import isolation
from backport.setup.files import WORKFLOWS, workflow_files
from backport.text import marks


def load(name):
    if name == "README":
        return yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "README.md").read_text())[1])
    [text] = workflow_files([name], "OWNER/backport@v1").values()
    return yaml.safe_load(text)


@pytest.fixture(autouse=True)
def private(world):
    """The config asks for a label that does not exist yet."""
    world.private = True
    config = '[backport.pull_request]\nlabels = ["backport"]\n[backport.source_prs]\ncomment = true\n'
    world.commit("main", "Configure", {".github/backport.toml": config})


def comment_event(text):
    comment = {"id": 5, "body": text, "user": {"login": "ada"}}
    return {"issue": {"number": 1, "pull_request": {}}, "comment": comment}


def test_every_workflow_and_job_has_a_test_here():
    jobs = {name: list(load(name)["jobs"]) for name in WORKFLOWS}
    expected = {
        "schedule": ["backport", "ci"],
        "merge": ["backport"],
        "comment": ["label", "backport", "steer"],
    }
    assert jobs == {**expected, "audit": ["audit"]}


@pytest.mark.parametrize("name", ["schedule", "merge", "comment", "README"])
def test_picking(world, name):
    source = world.land("Fix", {"a": "1"})
    results = run_job(world, load(name), "backport")
    assert [result.code for result in results] == [0] * len(results), results
    [pull] = world.backports()
    assert "a" in world.files(pull.head) and pull.labels == ["backport"] and len(source.comments) == 1


@pytest.mark.parametrize("has_secret", [False, True])
def test_the_schedule_reruns_a_failed_job(world, has_secret):
    permissions = dict.fromkeys(["contents", "pull-requests", "issues", "actions"], "write")
    secret = world.server.issue_token(VIEWER, Access("fine-grained", permissions)) if has_secret else ""
    world.land("Fix", {"a": "1"})
    world.pick()
    suite = world.checks.suite(world.ends(world.backports()[0]).head, "github-actions", "CI")
    world.checks.end(world.checks.start(suite, "test"), "FAILURE")
    world.checks.set_status(world.ends(world.backports()[0]).head, "cla", "SUCCESS", "cla-bot")

    ci, dashboard = run_job(world, load("schedule"), "ci", secret=secret)
    assert dashboard.code == 0 and len(world.issues) == 1

    assert ci.outputs["exit-code"] == "4" and len(suite.runs) == 2, ci
    [rerun] = [exchange for exchange in world.server.log if "rerun" in exchange.path]
    assert (rerun.token == secret) == has_secret


def test_a_comment_creates_its_label(world):
    pull = world.land("Fix", {"a": "1"}, labels=[])
    [result] = run_job(world, load("comment"), "label", event=comment_event("/backport 1.24"))
    assert (result.code, pull.labels, pull.comments) == (0, ["release:1.24"], [])


def test_an_older_workflow_adds_the_labels_that_exist_and_answers_once(world):
    world.branch("rel-1.25")
    world.labels.append("release:1.24")
    pull = world.land("Fix", {"a": "1"}, labels=[])
    workflow = load("comment")
    del workflow["jobs"]["label"]["permissions"]["issues"]
    [result] = run_job(world, workflow, "label", event=comment_event("/backport 1.25 1.24"))
    run_job(world, workflow, "label", event=comment_event("/backport 1.25 1.24"))
    assert (
        result.code == 0 and pull.labels == ["release:1.24"] == json.loads(result.outputs["report"])["labels"]
    )
    [answer] = pull.comments
    assert "release:1.25" in answer.body and "issues: write" in answer.body


def test_auditing(world):
    world.land("Fix", {"a": "1"})
    [result] = run_job(world, load("audit"), "audit", release="1.24")
    assert (result.code, result.outputs["findings"]) == (1, "1")


@pytest.mark.parametrize(
    ("permission", "said"),
    [("contents", "contents: write"), ("pull-requests", "permission"), ("issues", "issues: write")],
)
def test_each_write_permission_is_needed(world, permission, said):
    world.land("Fix", {"a": "1"})
    workflow = load("merge")
    workflow["jobs"]["backport"]["permissions"][permission] = "read"
    [result] = run_job(world, workflow, "backport")
    assert said in result.log and not any(pull.labels for pull in world.backports())


def test_the_workflows_token_skips_a_change_to_a_workflow(world):
    world.land("Change CI", {".github/workflows/ci.yml": "1"})
    world.land("Fix", {"a": "1"})
    [result] = run_job(world, load("merge"), "backport")
    assert (result.outputs["picked"], result.outputs["skipped"]) == ("1", "1")


def test_a_repository_that_lets_no_workflow_open_pull_requests(world):
    world.actions_may_open_pulls = False
    world.land("Fix", {"a": "1"})
    [result] = run_job(world, load("merge"), "backport")
    assert result.code == 3 and "Settings > Actions" in result.log
    assert run_job(world, load("merge"), "backport", secret=TOKEN)[0].code == 0


@pytest.mark.parametrize("variable", ["GH_TOKEN", "GH_ENTERPRISE_TOKEN"])
def test_the_input_wins_over_another_token_in_the_job(world, monkeypatch, variable):
    monkeypatch.setenv(variable, "a-token-for-another-step")
    assert run_job(world, load("audit"), "audit", release="1.24")[0].code == 0


def test_a_container_jobs_checkout_belongs_to_another_user(world, monkeypatch):
    world.land("Fix", {"a": "1"})
    checkout = world.fresh()
    (checkout / "inner").mkdir()
    monkeypatch.setitem(isolation._FIXED_VARIABLES, "GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert (
        "dubious ownership"
        in world.run("plan", 1, "--release", "1.24", "--offline", cwd=checkout, code=2).err
    )
    inputs = {"command": "plan", "releases": "1.24", "args": "1 --offline"}
    result = run_step(world, checkout / "inner", inputs, {"github.token": TOKEN})
    assert (result.code, result.outputs["clean"]) == (0, "1")


def test_the_merge_workflow_runs_on_a_push_to_the_source_branch(world):
    world.branch("c++/dev")
    files = world.json("init", "--workflow", "all", "--source", "c++/dev", "--dry-run")["files"]
    assert not any("pull_request_target" in file["content"] for file in files)
    [merge] = [file["content"] for file in files if file["path"].endswith("merge.yml")]
    assert yaml.safe_load(merge)[True]["push"] == {"branches": [r"c\+\+/dev"]}  # YAML reads `on` as true


def test_another_workflows_comment_that_quotes_a_mark_is_left_alone(world):
    source = world.land("Fix", {"a": "1"})
    quote = f"Summary:\n{marks.mark('release', b'rel-1.24'.hex())}\nText"
    world.comment(source, quote, WORKFLOW_ACCOUNT)
    run_job(world, load("merge"), "backport")
    theirs, ours = source.comments
    assert theirs.body == quote and "Picked" in ours.body


@pytest.mark.parametrize(
    ("text", "state", "job"),
    [
        ("/backport drop #1", "open", "steer"),
        ("/backport: drop #1", "open", "steer"),
        ("/Backport  Add #1", "open", "steer"),
        ("/backport\t`rebuild`", "open", "steer"),
        ("/backport 1.24", "open", "label"),
        ("/cherry-pick 1.24 to add it", "open", "label"),
        ("/backport 1.24, since it adds a check", "closed", "label"),
    ],
)
def test_one_job_gets_each_comment(text, state, job):
    def starts(condition):
        for theirs, ours in {"&&": "and", "||": "or", "!": "not ", "github.event.": ""}.items():
            condition = condition.replace(theirs, ours)
        names = {"startsWith": str.startswith, "contains": str.__contains__}
        names["issue"] = SimpleNamespace(pull_request=True, state=state)
        return eval(condition, names, {"comment": SimpleNamespace(body=text.lower())})

    jobs = load("comment")["jobs"]
    assert [name for name in ("label", "steer") if starts(jobs[name]["if"])] == [job]


def test_a_comment_steers_the_batch(world):
    world.land("First", {"a": "1"})
    world.land("Second", {"b": "1"})
    world.pick()
    [batch] = world.backports()
    event = comment_event("/backport drop #1")
    event["issue"]["number"] = batch.number
    [result] = run_job(world, load("comment"), "steer", event=event)
    assert result.code == 0 and world.files(batch.head) == {"b"}


def test_the_scheduled_ci_may_turn_on_the_auto_merge_that_the_config_asks_for(world):
    world.land("Fix", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    suite = world.checks.suite(world.ends(pull).head, "github-actions", "CI")
    world.checks.end(world.checks.start(suite, "test"), "SUCCESS")
    world.commit(
        "main", "Configure", {".github/backport.toml": "[backport.pull_request]\nauto_merge = 'squash'"}
    )
    assert "contents: write" in run_job(world, load("schedule"), "ci")[0].log
    report = world.json("init", "--dry-run", "--action", "OWNER/backport@v1", cwd=world.fresh())
    [workflow] = report["files"]
    assert run_job(world, yaml.safe_load(workflow["content"]), "ci")[0].code == 0 and pull.auto_merge


@pytest.mark.parametrize("name", ["schedule", "merge", "comment"])
def test_the_build_runs_in_a_job_that_cannot_write(world, name):
    log = world.root / "builds"
    config = f"[backport.verify]\ncommand = 'echo run >>{log}; test ! -e bad'"
    world.commit("main", "Configure", {".github/backport.toml": config})
    world.land("Good", {"a": "1"})
    world.land("Bad", {"bad": "1"})
    [file] = world.json("init", "--dry-run", "--workflow", name, "--action", "OWNER/backport@v1")["files"]
    workflow = yaml.safe_load(file["content"])
    verify, backport = workflow["jobs"]["verify"], workflow["jobs"]["backport"]
    assert set(verify["permissions"].values()) == {"read"} and "secrets" not in str(verify)
    assert (backport["needs"], verify.get("needs")) == ("verify", "label" if name == "comment" else None)

    [planned] = run_job(world, workflow, "verify")
    runs = log.read_text()
    picked = run_job(world, workflow, "backport", builds=planned.outputs["builds"])[-1]

    assert (picked.code, picked.outputs["broken"]) == (0, "1") and log.read_text() == runs
    [pull] = world.backports()
    assert world.files(pull.head) == {"a"} and "Verified:" in pull.body


def verifying(world, name, command="test ! -e bad"):
    """Configure a build. Returns the workflow that `init` then writes."""
    world.commit("main", "Configure", {".github/backport.toml": f"[backport.verify]\ncommand = '{command}'"})
    [file] = world.json("init", "--dry-run", "--workflow", name, "--action", "OWNER/backport@v1")["files"]
    return yaml.safe_load(file["content"])


def build_and_run(world, workflow, name="backport", event=None):
    """Run a job after the one that builds for it, which must write nothing."""
    world.server.log.clear()
    [built] = run_job(world, workflow, workflow["jobs"][name]["needs"], event=event)
    assert not world.server.writes
    return run_job(world, workflow, name, event=event, builds=built.outputs["builds"])[-1]


def test_the_failure_of_the_job_that_builds_fails_the_workflow(world):
    workflow = verifying(world, "merge", "mkae check")
    world.land("Good", {"a": "1"})
    assert "cannot be run" in build_and_run(world, workflow).log
    [without_output] = run_job(world, workflow, "backport")
    assert without_output.code == 3 and "It ended early" in without_output.log

    (world.root / "no folder").touch()
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(world.root / "no folder")):
        result = build_and_run(world, workflow)
    assert result.code == 3 and "cannot be created" in result.log and not world.backports()


def test_a_change_between_the_two_jobs_is_no_failure(world):
    workflow = verifying(world, "merge")
    [built] = run_job(world, workflow, "verify")
    world.land("Late", {"a": "1"})
    [result] = run_job(world, workflow, "backport", builds=built.outputs["builds"])
    assert (result.code, result.outputs["exit-code"]) == (0, "4") and not world.backports()


@pytest.mark.parametrize("mode", ["batch", "each"])
def test_a_pick_that_the_token_may_not_push_holds_back_no_verified_one(world, mode):
    workflow = verifying(world, "merge")
    for job in workflow["jobs"].values():
        job["steps"][-1]["with"]["mode"] = mode
    world.land("Good", {"a": "1"})
    world.land("CI", {".github/workflows/t.yml": "on: push\n"})
    world.land("Bad", {"bad": "1"})
    result = build_and_run(world, workflow)
    assert (result.code, result.outputs["skipped"], result.outputs["broken"]) == (0, "1", "1")
    [pull] = world.backports()
    assert world.files(pull.head) == {"a"} and "Verified:" in pull.body


def test_one_record_of_builds_serves_the_releases_and_their_forward_ports(world):
    workflow = verifying(world, "merge")
    world.land("Good", {"a": "1"})
    world.land("Hotfix", {"hot": "1"}, base="rel-1.24", labels=["backport main"])
    assert build_and_run(world, workflow).outputs["picked"] == "2"


def test_what_a_comment_adds_is_built_first(world):
    workflow = verifying(world, "comment")
    builder = workflow["jobs"][workflow["jobs"]["steer"]["needs"]]
    assert set(builder["permissions"].values()) == {"read"} and "secrets" not in str(builder)
    world.land("First", {"a": "1"})
    world.land("Bad", {"bad": "1"}, labels=[])
    world.land("Good", {"b": "1"}, labels=[])
    world.pick()
    [batch] = world.backports()

    def say(text):
        event = comment_event(text)
        event["issue"]["number"] = batch.number
        event["comment"]["id"] = world.comment(batch, text, event["comment"]["user"]["login"]).id
        assert build_and_run(world, workflow, "steer", event).code == 0
        return batch.comments[-1].body

    assert "#2: the verify command fails with it" in say("/backport add #2 #3")
    assert world.files(batch.head) == {"a", "b"} and "Verified:" in batch.body
    say("/backport drop #1")
    say("/backport rebuild")
    assert world.files(batch.head) == {"b"} and "Verified:" in batch.body


def test_the_next_pick_promises_nothing_that_the_token_was_refused(world):
    world.land("CI", {".github/workflows/t.yml": "on: push\n"})
    world.land("Tidy up", world.core(l6="tidied"), labels=[])
    world.land("Fix beside it", world.core(l5="line 5 again"))
    [result] = run_job(world, load("merge"), "backport")
    predicted = json.loads(result.outputs["report"])["releases"][0]["next_pick"]
    assert [[each["pr"] for each in predicted[key]] for key in ("takes", "leaves")] == [[3], [1]]
