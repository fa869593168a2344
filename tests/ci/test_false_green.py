"""Cases in which every visible result looks good, and the pull request is still not green."""

import pytest

from backport.demo.sample import Azure
from backport.demo.server import Reply

PASS, FAIL, SKIP = "SUCCESS", "FAILURE", "SKIPPED"


def run_in_new_suite(stage, conclusion, app="github-actions", workflow="CI", file="", sha=None):
    suite = stage.checks.add_suite(sha or stage.head, app, workflow, file)
    stage.checks.end(stage.checks.start(suite, "build"), conclusion)
    return suite


def results(report):
    return sorted((check["state"], check["flaky"]) for check in report["checks"])


def edit_pull(stage, edit):
    """Change the pull request in each response that has its checks."""

    def answer(exchange, serve):
        reply = serve()
        if "mergeable" in exchange.data.get("query", ""):
            edit(reply.data["data"]["repository"]["pullRequest"])
        return reply

    stage.world.server.fault = answer


def test_two_workflow_files_with_one_name_are_two_workflows(stage):
    failed = run_in_new_suite(stage, FAIL, file="a.yml")
    run_in_new_suite(stage, PASS, file="b.yml")
    run_in_new_suite(stage, FAIL, file="b.yml", sha=stage.world.tip("rel-1.24"))
    assert results(stage.ci(code=4)) == [("failed", False), ("passed", False)]
    [write] = stage.world.server.writes
    assert f"/runs/{failed.id}/" in write


@pytest.mark.parametrize(("newer", "code"), [(PASS, 0), (SKIP, 4)])
def test_a_newer_run_replaces_a_failure_unless_it_was_skipped(stage, newer, code):
    stage.job("lint", PASS, "Lint")
    run_in_new_suite(stage, FAIL)
    run_in_new_suite(stage, newer)
    assert bool(stage.ci(code=code)["triggered"]) == (newer == SKIP)


def test_two_jobs_with_one_name_are_not_two_attempts(stage):
    first, second = stage.job("build", None), stage.job("build", None)
    stage.checks.end(first, FAIL)
    stage.checks.end(second, PASS)
    stage.checks.suite(stage.head, "github-actions", "CI").outcome = FAIL
    build = stage.ci("--pipeline", "build", code=4)["by_name"]["build"]
    assert (build["state"], build["attempts"]) == ("failed", 1)


@pytest.mark.parametrize("hidden", [False, True])
def test_two_apps_with_one_check_name_are_two_checks(stage, hidden):
    for app, conclusion in (("circleci", FAIL), ("buildkite", PASS)):
        run_in_new_suite(stage, conclusion, app, workflow="").app_is_hidden = hidden
    assert results(stage.ci(code=1)) == [("failed", False), ("passed", False)]
    assert ("build [circleci]" in stage.text(code=1)) != hidden


@pytest.mark.parametrize("conclusion", [SKIP, "NEUTRAL"])
def test_skipped_checks_alone_are_not_green(stage, conclusion):
    stage.job("backport", conclusion)
    assert stage.ci("--auto-merge", code=4)["by_name"]["backport"]["skipped"]
    stage.wait(11)
    assert "nothing was tested" in stage.text("--auto-merge", code=1)
    stage.report("Optional", PASS)
    stage.ci("--pipeline", "backport", "--auto-merge", code=1)
    assert stage.pull.auto_merge is None
    stage.ci(code=0)


def test_a_skip_by_the_bot_is_not_a_pass(stage):
    stage.say("tensorrt-cicd", "[PR_Github #1](https://ci.example) [ skip ] completed with state `SUCCESS`.")
    stage.checks.set_status(stage.head, "blossom-ci", PASS, "tensorrt-cicd")
    assert stage.ci(code=4)["by_name"]["blossom-ci"]["skipped"]


@pytest.mark.parametrize("trigger", ["/azp run Linux", "/azp run", "/azp run Mac", "/bot run", "/test unit"])
def test_an_unanswered_trigger_is_waited_for(stage, trigger):
    stage.report("Mac", PASS)
    stage.say("ada", trigger)
    assert "Waiting for" in stage.text("--auto-merge", code=4)
    assert stage.world.server.writes == []


def test_a_pipeline_that_was_asked_for_must_report(stage):
    stage.say("ada", "/azp run Linux, Mac")
    stage.report("Mac", PASS)
    stage.ci(code=4)
    stage.wait(11)
    assert "asked for Linux, and nothing started" in stage.text(code=1)
    stage.ci("--pipeline", "Mac", code=0)
    stage.report("Linux", PASS)
    stage.ci(code=0)


def test_a_trigger_that_will_start_nothing_does_not_block(stage):
    Azure(stage.world, {})
    stage.report("Mac", PASS)
    stage.say("ada", "/azp run Misspelt")
    stage.say("mallory", "/azp run Other")
    stage.ci(code=0)
    stage.say("ada", "/retest")  # this project has no Prow
    stage.wait(11)
    stage.ci(code=0)


@pytest.mark.parametrize("flags", [(), ("--pipeline", "Linux")])
def test_auto_merge_names_a_refusal_as_its_obstacle(stage, flags):
    Azure(stage.world, {"Linux": [PASS]})
    stage.world.writers.remove("release-manager")
    stage.report("license/cla", PASS, "cla")
    stage.say("release-manager", "/azp run Linux")
    report = stage.ci(*flags, "--auto-merge", code=3)
    assert "refused" in report["notes"][-1] and stage.pull.auto_merge is None


@pytest.mark.parametrize("conclusion", [PASS, FAIL])
def test_a_head_that_lags_is_pending_and_gets_no_writes(stage, conclusion):
    stage.report("A", PASS)
    old = stage.head
    stage.push()
    stage.report("A", conclusion)
    edit_pull(stage, lambda pull: pull.update(headRefOid=old))
    assert stage.ci("--auto-merge", code=4)["head"] == stage.head
    assert stage.world.server.writes == []


def test_a_hidden_app_does_not_end_the_command(stage):
    run_in_new_suite(stage, PASS, "internal", workflow="").app_is_hidden = True
    stage.wait(11)
    assert stage.ci(code=0)["by_name"]["build"]["posted_by"] is None


@pytest.mark.parametrize("path", [["contexts", "nodes", 1], ["checkSuite", "workflowRun"], None])
def test_any_other_forbidden_field_is_an_error(stage, path):
    def answer(exchange, serve):
        reply = serve()
        if "mergeable" not in exchange.data.get("query", ""):
            return reply
        return Reply(200, reply.data | {"errors": [{"type": "FORBIDDEN", "path": path, "message": "No"}]})

    stage.report("A", PASS)
    stage.world.server.fault = answer
    assert "`checks: read`" in stage.world.run("ci", 1, code=3).err


def test_a_check_that_is_given_as_null_is_not_green(stage):
    def hide(pull):
        pull["commits"]["nodes"][0]["commit"]["statusCheckRollup"]["contexts"]["nodes"].append(None)

    stage.report("A", PASS)
    edit_pull(stage, hide)
    assert "hides some checks" in stage.text("--auto-merge", code=1)
    assert stage.pull.auto_merge is None


def test_a_skipped_pipeline_does_not_excuse_its_failed_job(stage):
    stage.report("Mac", PASS)
    stage.report("GPU (build)", FAIL)
    stage.report("GPU", "NEUTRAL")
    assert stage.ci(code=1)["by_name"]["GPU (build)"]["must_pass"]


def pass_cla(stage):
    stage.checks.set_status(stage.head, "license/cla", PASS, "cla-bot")


def run_workflow(stage, jobs, file=""):
    suite = stage.checks.add_suite(stage.head, "github-actions", "CI", file)
    for name, conclusion in jobs.items():
        run = stage.checks.start(suite, name)
        if conclusion:
            stage.checks.end(run, conclusion)
    return suite


@pytest.mark.parametrize("evidence", ["provider", "release branch", "bot skip", None])
def test_a_cla_alone_is_never_green(stage, evidence):
    pass_cla(stage)
    if evidence == "provider":
        stage.world.configure('ci.providers = ["azp", "actions"]')
    elif evidence == "release branch":
        stage.report("build", PASS, "circleci", sha=stage.world.tip("rel-1.24"))
    elif evidence == "bot skip":
        stage.say("tensorrt-cicd", "PR_Github #1 [ skip ] completed with state `SUCCESS`.")
        stage.checks.set_status(stage.head, "blossom-ci", PASS, "tensorrt-cicd")
    stage.ci("--auto-merge", code=4)
    stage.wait(11)
    stage.ci(code=1)
    assert stage.world.server.writes == []


def test_an_app_of_the_release_branch_is_awaited_only_for_a_while(stage):
    stage.world.configure('ci.providers = ["azp", "actions"]')
    stage.job("publish", PASS, sha=stage.world.tip("rel-1.24"))
    stage.report("Linux", PASS)
    stage.ci(code=4)
    stage.wait(11)
    stage.ci(code=0)


def test_a_pull_request_with_conflicts_is_red(stage):
    stage.job("label", PASS)
    edit_pull(stage, lambda pull: pull.update(mergeable="CONFLICTING"))
    assert "has conflicts" in stage.text(code=1)


@pytest.mark.parametrize("config", ['ci.ignore = ["setup"]', 'ci.pipelines = ["lint", "test"]'])
def test_a_failure_that_may_have_skipped_a_job_is_rerun(stage, config):
    stage.world.configure(config)
    run_workflow(stage, {"lint": PASS, "setup": FAIL, "test": SKIP})
    assert stage.ci("--auto-merge", code=4)["triggered"]
    assert stage.ci("--auto-merge", code=4)["auto_merge"] is False


def test_an_ignored_job_is_awaited_and_may_fail_after_a_skip(stage):
    stage.world.configure('ci.ignore = ["nightly"]')
    suite = run_workflow(stage, {"test": PASS, "deploy": SKIP, "nightly": None})
    stage.ci(code=4)
    stage.wait(20)
    stage.checks.end(suite.runs[-1], FAIL)
    stage.ci(code=0)


@pytest.mark.parametrize("failed", ["test", "test (3.12)"])
def test_a_later_run_that_skips_a_job_leaves_its_failure(stage, failed):
    first = run_workflow(stage, {"changes": PASS, failed: FAIL})
    run_workflow(stage, {"changes": PASS, "test": SKIP}).outcome = PASS
    assert stage.ci(code=4)["by_name"][failed]["state"] == "failed"
    stage.checks.end(first.runs[-1], PASS)
    stage.ci(code=0)


@pytest.mark.parametrize("labels", [["needs-ok-to-test"], []])
def test_a_status_that_is_no_test_does_not_lift_prows_hold(stage, labels):
    stage.pull.author = "mallory"
    stage.world.label(stage.pull, *labels)
    stage.checks.set_status(stage.head, "dco", PASS, "k8s-ci-robot")
    stage.ci("--auto-merge", code=1)
    stage.ci("--provider", "prow", "--pipeline", "unit", code=1)
    assert stage.world.server.writes == []


@pytest.mark.parametrize("edited_to", [None, "~~/bot run --debug~~", "/bot run"])
def test_a_probe_stays_a_probe_when_its_comment_changes(stage, edited_to):
    if edited_to == "/bot run":  # then only the unchanged status gives it away
        stage.checks.set_status(stage.head, "blossom-ci", FAIL, "tensorrt-cicd")
    probe = stage.say("ada", edited_to or "/bot run --debug")
    reply = f"PR_Github #1 [ run ] completed with state `SUCCESS`. https://x.example#issuecomment-{probe.id}"
    stage.say("tensorrt-cicd", reply)
    if not edited_to:
        stage.pull.comments.remove(probe)
    stage.ci(code=4)
    assert stage.sent == ["/bot run"]


def test_path_rules_use_the_files_of_the_head_once_it_has_caught_up(stage):
    stage.world.configure('ci = { pipelines = ["A"], rules = [{ paths = ["*.cu"], pipelines = ["GPU"] }] }')
    old = stage.head
    stage.world.commit(stage.pull.head, "Kernel", {"k.cu": "1"})
    stage.report("A", PASS)
    stage.report("GPU", FAIL)

    def lag(exchange, serve):
        reply = serve()
        if "mergeable" in exchange.data.get("query", ""):
            reply.data["data"]["repository"]["pullRequest"]["headRefOid"] = old
        if "files(" in exchange.data.get("query", ""):
            reply.data["data"]["repository"]["item0"]["files"]["nodes"] = []
        return reply

    stage.world.server.fault = lag
    stage.between_polls = lambda: setattr(stage.world.server, "fault", None)
    stage.ci("--watch", "--timeout", "0.5", code=4)
    assert stage.sent == ["/azp run GPU"]


@pytest.mark.parametrize("conclusion", [FAIL, None])
def test_auto_merge_waits_for_a_check_that_github_would_not_wait_for(stage, conclusion):
    stage.job("test", conclusion)
    assert "GitHub would not wait" in stage.text("--auto-merge", code=4)
    stage.checks.required = ["test", "blossom-ci"]
    stage.ci("--provider", "bot", "--probe", "A", "--auto-merge", code=4)
    assert stage.pull.auto_merge is None
    assert stage.ci("--auto-merge", code=4)["auto_merge"]


@pytest.mark.parametrize(("conclusion", "code"), [(FAIL, 1), (None, 4)])
def test_overlapping_checks_of_one_app_do_not_replace_each_other(stage, conclusion, code):
    first = stage.checks.start(stage.checks.add_suite(stage.head, "circleci"), "build")
    run_in_new_suite(stage, PASS, "circleci", workflow="")
    if conclusion:
        stage.checks.end(first, conclusion)
    stage.wait(11)
    stage.ci(code=code)


def test_a_bots_pipeline_is_not_satisfied_by_a_job_of_that_name(stage):
    stage.report("build", PASS, sha=stage.world.tip("rel-1.24"))
    stage.job("build", PASS)
    stage.ci("--provider", "azp", "--pipeline", "build", code=4)
    assert stage.sent == ["/azp run build"]


def test_a_ruleset_may_require_a_check_from_one_app(stage):
    parameters = {"required_status_checks": [{"context": "build", "integration_id": 7}]}
    stage.world.rules.append({"type": "required_status_checks", "parameters": parameters})
    stage.job("build", PASS)
    stage.ci(code=4)
    run_in_new_suite(stage, PASS, "circleci", workflow="").app_id = 7
    stage.ci(code=0)


def test_branch_protection_may_require_a_check_from_one_app(stage):
    stage.checks.required = ["build"]
    stage.checks.required_apps = {"build": 7}
    stage.job("build", PASS)
    stage.ci(code=4)
    run_in_new_suite(stage, PASS, "circleci", workflow="").app_id = 7
    stage.ci(code=0)


def test_a_status_stands_for_an_apps_check_only_if_github_says_so(stage):
    parameters = {"required_status_checks": [{"context": "build", "integration_id": 7}]}
    stage.world.rules.append({"type": "required_status_checks", "parameters": parameters})
    stage.checks.set_status(stage.head, "build", PASS, "someone")
    stage.ci(code=4)
    stage.checks.required = ["build"]
    stage.ci(code=0)


def test_a_ruleset_may_require_a_workflow(stage):
    parameters = {"workflows": [{"path": ".github/workflows/scan.yml", "repository_id": 1}]}
    stage.world.rules += [{"type": "deletion"}] * 100 + [{"type": "workflows", "parameters": parameters}]
    stage.report("A", PASS)
    assert stage.ci("--pipeline", "A", code=4)["by_name"]["scan.yml"]["state"] == "missing"
    suite = run_workflow(stage, {"scan": None}, "scan.yml")
    stage.ci("--pipeline", "A", code=4)
    stage.checks.end(suite.runs[0], PASS)
    stage.ci("--pipeline", "A", code=0)


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [
        (403, "Resource not accessible by integration", 3),
        (403, "Upgrade to GitHub Pro or make this repository public to enable this feature.", 0),
        (502, "Bad gateway", 0),
    ],
)
def test_a_full_page_of_rules_is_refused(stage, status, message, code):
    def refuse(exchange, serve):
        is_refused = "/rules/" in exchange.path and exchange.data["per_page"] == "100"
        return Reply(status, {"message": message}) if is_refused else serve()

    stage.report("A", PASS)
    stage.world.server.fault = refuse
    assert (stage.ci(code=code)["state"] == "green") == (code == 0)


def test_a_strangers_command_to_a_bot_that_is_not_in_use_changes_nothing(stage):
    stage.job("test", PASS)
    stage.say("mallory", "/retest")
    stage.ci(code=0)
