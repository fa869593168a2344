"""Which triggers are sent, to whom, and when."""

import tomllib

import pytest

from backport.demo.server import Reply

PASS, FAIL = "SUCCESS", "FAILURE"


def test_a_bot_is_asked_only_for_its_own_required_checks_and_not_at_once(stage):
    stage.checks.required = ["build", "license/cla", "Linux CI"]
    base = stage.world.tip("rel-1.24")
    stage.report("Linux CI", PASS, sha=base)
    stage.job("build", PASS, sha=base)
    assert stage.ci("--provider", "azp", code=4)["triggered"] == []
    stage.wait(11)
    report = stage.ci("--provider", "azp", code=1)
    assert stage.sent == ["/azp run Linux CI"]
    assert "--pipeline" in report["by_name"]["license/cla"]["note"]


def test_configured_pipelines_get_time_if_a_push_starts_them(stage):
    stage.world.configure('ci = { providers = ["azp"], pipelines = ["A", "build"], start_on_push = false }')
    stage.job("build", PASS, sha=stage.world.tip("rel-1.24"))
    assert stage.ci(code=4)["triggered"] == []
    stage.wait(11)
    stage.ci(code=1)
    assert stage.sent == ["/azp run A"]


@pytest.mark.parametrize(
    ("refusal", "code"),
    [("This workflow run cannot be retried", 1), ("Resource not accessible by integration", 3)],
)
def test_a_run_that_cannot_be_rerun_blocks_no_other_trigger(stage, refusal, code):
    stage.job("analyze", FAIL, "CodeQL")
    stage.job("unit", FAIL, "Tests")
    stage.report("Linux", FAIL)
    path = f"/{stage.checks.suite(stage.head, 'github-actions', 'CodeQL').id}/rerun-failed-jobs"

    def refuse(exchange, serve):
        return Reply(403, {"message": refusal}) if exchange.path.endswith(path) else serve()

    stage.world.server.fault = refuse
    report = stage.ci("--auto-merge", code=code)
    assert [each["text"] for each in report["triggered"]] == [
        "rerun the failed jobs of Tests",
        "/azp run Linux",
    ]
    assert refusal in str(report) and stage.pull.auto_merge is None


@pytest.mark.parametrize(
    ("account", "config"),
    [
        ("kubernetes-prow[bot]", ""),
        ("k8s-ci-robot", ""),
        ("new-robot", 'ci.provider.prow.account = ["old-robot", "new-robot[bot]"]'),
    ],
)
def test_each_account_of_a_provider_is_recognised(stage, account, config):
    stage.world.configure(config)
    stage.checks.set_status(stage.head, "unit", FAIL, account)
    stage.say(account, "unit | 0123abc | [link](https://ci.example) | true | `/test pull-unit`")
    stage.ci(code=4)
    assert stage.sent == ["/test pull-unit"]


def test_tide_is_ignored_whoever_posts_it(stage):
    stage.checks.required = ["tide"]
    stage.report("A", PASS)
    assert list(stage.ci(code=0)["by_name"]) == ["A"]
    stage.checks.set_status(stage.head, "tide", "PENDING", "unknown-robot")
    assert list(stage.ci(code=0)["by_name"]) == ["A"]


def test_init_detects_the_accounts_of_prow(world):
    pull = world.land("Fix", {"a": "1"})
    for author in ("acme-prow[bot]", "acme-robot", "acme-robot", "mallory"):
        world.comment(pull, "The following test **failed**\n<!-- test report -->", author)
    world.run("init")
    ci = tomllib.loads((world.local / ".github/backport.toml").read_text())["backport"]["ci"]
    assert "prow" in ci["providers"]
    assert ci["provider"] == {"prow": {"account": ["acme-prow", "acme-robot"]}}


@pytest.mark.parametrize(
    "reply",
    [
        "Azure Pipelines:<br>1 pipeline(s) were filtered out due to trigger conditions.",
        "Azure Pipelines:<br>Successfully started running 1 pipeline(s).<br>1 pipeline(s) were filtered out.",
    ],
)
def test_a_pipeline_that_azure_filtered_out_needs_a_person_at_once(stage, reply):
    flags = ("--provider", "azp", "--pipeline", "A", "--pipeline", "B")
    stage.ci(*flags, code=4)
    stage.say("azure-pipelines[bot]", reply)
    stage.report("A", PASS)
    assert stage.ci(*flags, code=1)["by_name"]["B"]["note"] == "requested, but did not start"


def test_a_bot_run_that_needs_a_label_is_rerun_only_with_it(stage):
    label = "ci: full pre-merge approved"
    stage.say("ada", "/bot run")
    stage.say("tensorrt-cicd", f"PR_Github #1 [ run ] completed with state `FAILURE`.\nAsk for `{label}`.")
    assert label in stage.text(code=1)
    stage.world.label(stage.pull, label)
    stage.ci(code=4)
    assert stage.sent == ["/bot run"]


@pytest.mark.parametrize("labels", [["needs-ok-to-test"], []])
@pytest.mark.parametrize("allowed_by", ["force", "label"])
def test_a_strangers_pull_request_gets_no_jobs_until_it_is_allowed(stage, labels, allowed_by):
    stage.pull.author = "mallory"
    stage.world.label(stage.pull, *labels)
    flags = ["--provider", "prow", "--pipeline", "unit"]
    assert "holds the tests back" in stage.text(*flags, code=1)
    assert stage.sent == []
    if allowed_by == "force":
        flags.append("--force")
    else:
        stage.world.label(stage.pull, "ok-to-test")
    stage.ci(*flags, code=4)
    assert stage.sent == ["/test unit"]


def test_a_held_pull_request_is_not_green_and_gets_no_rerun(stage):
    stage.world.label(stage.pull, "needs-ok-to-test")
    stage.report("license/cla", PASS, "cla")
    stage.ci("--auto-merge", code=1)
    stage.job("unit", FAIL)
    stage.ci(code=1)
    assert stage.world.server.writes == []
