"""Cases in which every visible result looks good, and the pull request is still not green."""

import pytest

from backport.demo.bots import Azure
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
    assert "permission" in stage.world.run("ci", 1, code=3).err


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
