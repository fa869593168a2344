"""Green means tested: what counts as a test, and which tests a project with no config must have."""

import pytest

from backport.ci.testing import workflow_starts
from backport.model import Pull

PASS, FAIL = "SUCCESS", "FAILURE"


def run_workflow(stage, sha, name, jobs, event="pull_request"):
    suite = stage.checks.add_suite(sha, "github-actions", name)
    suite.event = event
    for job, conclusion in jobs.items():
        stage.checks.end(stage.checks.start(suite, job), conclusion)
    return suite


def merge_earlier(stage, *workflows, pipelines=(), base="rel-1.24"):
    """Merge a PR that passed these workflows and Azure pipelines. Returns its head."""
    world = stage.world
    pull = world.open("Earlier", {f"earlier-{len(world.pulls)}": "1"}, base=base)
    head = world.tip(pull.head)
    for name in workflows:
        run_workflow(stage, head, name, {"run": PASS})
    for name in pipelines:
        stage.report(name, PASS, sha=head)
    world.merge(pull)
    return head


def add_workflow_file(stage, name, triggers):
    stage.world.commit(stage.pull.head, "Workflow", {f".github/workflows/{name}.yml": f"on: {triggers}\n"})


def ready_check(world):
    checks = world.report(command="ready", code=None)["checks"]
    return next(check for check in checks if check["name"] == "ci")


@pytest.mark.parametrize(
    ("workflow", "job", "event", "code"),
    [
        ("CLA Assistant", "check", "pull_request_target", 1),
        ("Pull request", "lint-title", "pull_request", 1),
        ("Housekeeping", "run", "pull_request_target", 1),
        ("Integration", "gpu tests", "pull_request_target", 0),
        ("Rust", "stable", "pull_request", 0),
        ("Go", "build", "push", 0),
        ("CodeQL", "Analyze (python)", "pull_request", 1),
        ("Dependency Review", "dependency-review", "pull_request", 1),
        ("PR checks", "run", "pull_request", 1),
        ("Check signed commits", "verify", "pull_request", 1),
        ("Remove safe to test label", "remove", "pull_request_target", 1),
        ("Deploy docs", "build", "push", 1),
        ("Lint", "ubuntu", "pull_request", 1),
        ("Tests", "golangci-lint", "pull_request", 1),
        ("Lint and test", "3.12", "pull_request", 0),
        ("Security", "unit tests", "pull_request", 0),
        ("Semantic Kernel", "build (ubuntu, Release)", "pull_request", 0),
    ],
)
def test_only_a_sign_of_a_test_is_green(stage, workflow, job, event, code):
    run_workflow(stage, stage.head, workflow, {job: PASS}, event)
    stage.wait(11)
    assert ("Cannot tell" in stage.text(code=code)) == bool(code)
    stage.ci("--pipeline", workflow, code=0)


@pytest.mark.parametrize(
    ("name", "app", "code"),
    [
        ("pre-commit.ci - pr", "pre-commit-ci", 1),
        ("ci/netlify: deploy-preview", "netlify", 1),
        ("quality gate", "some-app", 1),
        ("ci/circleci: py312", "circleci", 0),
    ],
)
def test_an_app_is_no_test_just_because_it_reports_on_the_release(stage, name, app, code):
    for sha in (stage.head, stage.world.tip("rel-1.24")):
        stage.checks.set_status(sha, name, PASS, app)
    stage.wait(11)
    stage.ci(code=code)


@pytest.mark.parametrize(("skipped", "code"), [("test", 1), ("run", 1), ("deploy", 0)])
def test_the_job_that_skips_the_tests_is_no_test(stage, skipped, code):
    run_workflow(stage, stage.head, "CI", {"first": PASS, skipped: "SKIPPED"})
    stage.wait(11)
    stage.ci(code=code)


@pytest.mark.parametrize(("is_usual", "code"), [(True, 1), (False, 0)])
def test_a_usual_workflow_that_skipped_every_job_is_missed(stage, is_usual, code):
    add_workflow_file(stage, "Tests", "pull_request")
    merge_earlier(stage, "Tests", "Build")
    merge_earlier(stage, "Build", *(["Tests"] if is_usual else []))
    run_workflow(stage, stage.head, "Tests", {"run": "SKIPPED"})
    run_workflow(stage, stage.head, "Build", {"run": PASS})
    stage.wait(11)
    assert stage.ci("--dry-run", code=code)["by_name"].keys() == ({"run", "Tests"} if is_usual else {"run"})


def test_a_new_branch_learns_from_the_source(stage):
    world = stage.world
    world.commit("rel-1.24", "Workflow", {".github/workflows/Tests.yml": "on: pull_request\n"})
    world.commit("main", "Workflow", {".github/workflows/New tests.yml": "on: pull_request\n"})
    merge_earlier(stage, "Tests", "New tests", "Build", base="main")
    run_workflow(stage, stage.head, "Build", {"run": PASS})
    stage.wait(11)
    assert stage.ci(code=1)["by_name"].keys() == {"run", "Tests"}


def test_a_workflow_that_was_renamed_is_not_missed(stage):
    old, new = ".github/workflows/Old tests.yml", ".github/workflows/Tests.yml"
    stage.world.commit("rel-1.24", "Workflow", {old: "on: pull_request\n"})
    merge_earlier(stage, "Old tests")
    stage.world.commit("rel-1.24", "Rename", {old: None, new: "on: pull_request\n"})
    run_workflow(stage, stage.head, "Tests", {"run": PASS})
    stage.wait(11)
    stage.ci(code=0)


def test_a_pipeline_of_most_pull_requests_must_run_unless_its_filter_says_no(stage):
    for pipelines in (["GPU"], [], ["GPU"]):
        merge_earlier(stage, "Build", pipelines=pipelines)
    run_workflow(stage, stage.head, "Build", {"run": PASS})
    stage.wait(11)
    stage.ci(code=4)
    assert stage.sent == ["/azp run GPU"]
    reply = "Azure Pipelines could not run because the pipeline triggers exclude this branch/path."
    stage.say("azure-pipelines", reply)
    stage.ci(code=0)


def test_a_usual_workflow_that_never_started_is_missed(stage):
    merge_earlier(stage, "Tests", "Build")
    merge_earlier(stage)
    run_workflow(stage, stage.head, "Build", {"run": PASS})
    assert stage.ci("--auto-merge", code=4)["by_name"]["Tests"]["state"] == "missing"
    stage.wait(11)
    assert "recent pull requests had it" in stage.text("--auto-merge", code=1)
    assert not stage.world.server.writes
    stage.world.configure('ci.ignore = ["Tests"]')
    stage.ci(code=0)
    stage.world.configure("")
    run_workflow(stage, stage.head, "Tests", {"renamed": PASS})
    stage.ci(code=0)


@pytest.mark.parametrize(("paths", "code"), [("docs/**", 0), ("src/**", 1)])
def test_a_workflows_own_path_filter_decides(stage, paths, code):
    merge_earlier(stage, "Tests", "Build")
    merge_earlier(stage, "Tests", *(["Build"] if code == 0 else []))
    add_workflow_file(stage, "Build", f"{{pull_request: {{paths: ['{paths}']}}}}")
    run_workflow(stage, stage.head, "Tests", {"run": PASS})
    stage.wait(11)
    stage.ci(code=code)


def test_a_pipeline_that_every_recent_pull_request_had_is_started(stage):
    merge_earlier(stage, pipelines=["Linux", "Mac", "Mac (job)", "GPU"])
    head = merge_earlier(stage, pipelines=["Linux", "Mac"])
    run_workflow(stage, head, "After the merge", {"test": PASS})
    stage.report("Linux", PASS)
    stage.wait(11)
    stage.ci(code=4)
    assert stage.sent == ["/azp run Mac"]


@pytest.mark.parametrize(
    ("triggers", "event", "starts"),
    [
        ("pull_request", "pull_request", True),
        ("[push, pull_request]", "pull_request", True),
        ("\n  pull_request:\n  push:", "pull_request", True),
        ("push", "pull_request", False),
        ("workflow_dispatch", "workflow_dispatch", False),
        ("{pull_request: {types: [labeled]}}", "pull_request", False),
        ("{pull_request: {branches: [main]}}", "pull_request", False),
        ("{pull_request: {branches: ['rel-[0-9]+.[0-9]+']}}", "pull_request", True),
        ("{pull_request: {paths: ['*.py']}}", "pull_request", False),
        ("{pull_request: {paths: ['**.py']}}", "pull_request", True),
        ("{pull_request: {paths: ['**/README.md']}}", "pull_request", True),
        ("{pull_request: {paths: ['src/**', '!**/*.py']}}", "pull_request", False),
        ("{pull_request: {paths-ignore: ['*.md']}}", "pull_request", True),
        ("{pull_request: {paths-ignore: ['*.md', 'src/**']}}", "pull_request", False),
        ("{push: {branches-ignore: ['backport/**']}}", "push", False),
        ("{push: {branches: ['**']}}", "push", True),
        ("{unclosed", "pull_request", None),
    ],
)
def test_filters(triggers, event, starts):
    pull = Pull(1, "", "OPEN", base="rel-1.24", head="backport/rel-1.24-round-1")
    assert workflow_starts(f"on: {triggers}\n", event, pull, ["README.md", "src/lib/a.py"]) is starts


def test_path_rules_see_more_files_than_github_lists(stage):
    stage.world.configure('ci = { pipelines = ["A"], rules = [{ paths = ["*.cu"], pipelines = ["GPU"] }] }')
    files = dict.fromkeys([*(f"many/{number}" for number in range(3000)), "z.cu"], "")
    stage.world.commit(stage.pull.head, "Vendor", files)
    stage.report("A", PASS)
    assert stage.ci(code=4)["by_name"]["GPU"]["state"] == "missing"


def test_a_dispatched_run_that_passed_at_last_is_not_rerun(stage):
    suite = run_workflow(stage, stage.head, "CI", {"test": FAIL}, "workflow_dispatch")
    stage.checks.end(stage.checks.start(suite, "test"), PASS)
    assert stage.ci(code=0)["by_name"]["test"]["flaky"]
    stage.checks.required = ["test"]  # GitHub would not accept that run
    stage.wait(11)
    stage.ci(code=1)
    assert not stage.world.server.writes


def test_a_job_that_may_fail_is_not_rerun_unless_it_must_pass(stage):
    jobs = {"test": PASS, "nightly": FAIL, "deploy": "SKIPPED"}
    run_workflow(stage, stage.head, "CI", jobs).outcome = PASS
    assert not stage.ci(code=0)["by_name"]["nightly"]["must_pass"]
    stage.ci("--pipeline", "CI", code=0)
    stage.checks.required = ["nightly"]
    assert stage.ci("--dry-run", code=4)["by_name"]["nightly"]["must_pass"]


def test_ready_follows_the_same_rules(stage):
    world = stage.world
    world.close(stage.pull)
    tip = world.commit("rel-1.24", "Hotfix", {"a": "1"})
    run_workflow(stage, tip, "Release Drafter", {"update": PASS}, "push")
    run_workflow(stage, tip, "Deploy docs", {"build": PASS}, "push")
    assert ready_check(world)["state"] == "failed"
    run_workflow(stage, tip, "CI", {"test": PASS, "nightly": FAIL}, "workflow_dispatch").outcome = PASS
    assert ready_check(world)["state"] == "passed"


def test_ready_does_not_take_an_untested_pull_request_for_green(stage):
    stage.checks.set_status(stage.head, "license/cla", PASS, "cla-bot")
    head = stage.head
    stage.world.merge(stage.pull)
    assert ready_check(stage.world)["state"] == "failed"
    run_workflow(stage, head, "CI", {"test": PASS})
    assert ready_check(stage.world)["state"] == "passed"
