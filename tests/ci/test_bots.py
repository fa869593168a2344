"""`/bot`, Prow, and a bot of the project's own."""

import pytest

BOT = ("--provider", "bot")


class Blossom:
    def __init__(self, stage):
        self.stage, self.runs = stage, []
        stage.world.listeners.append(self.hear)

    def hear(self, pull, note):
        if note.body.startswith("/bot run"):
            self.runs.append(self.stage.head[:7])
            self.reply(
                f"triggered by Bot. Commit: `{self.runs[-1]}` [Link](https://x.example#issuecomment-{note.id})"
            )

    def reply(self, text, run=None, author="tensorrt-cicd"):
        self.stage.say(author, f"[PR_Github #{run or len(self.runs)}](https://ci.example/1) [ run ] {text}")

    def end(self, status, **who):
        pipeline = f"[/LLM/main/L0 pipeline #6391](https://ci.example/2) completed with status: '{status}'"
        self.reply(f"completed with state `SUCCESS`. Commit: `{self.runs[-1]}`\n{pipeline}", **who)


@pytest.fixture
def blossom(stage):
    return Blossom(stage)


def test_success_with_a_failed_pipeline_is_a_failure(stage, blossom):
    stage.world.configure('ci.providers = ["bot"]\nci.provider.bot.arguments = "--disable-fail-fast"')
    stage.ci(code=4)
    assert stage.ci(code=4)["by_name"]["blossom-ci"]["state"] == "running"
    blossom.end("FAILURE")
    assert stage.ci(code=4)["by_name"]["blossom-ci"]["state"] == "failed"
    blossom.end("SUCCESS")
    assert stage.ci(code=0)["by_name"]["blossom-ci"]["flaky"]
    assert stage.sent == ["/bot run --disable-fail-fast"] * 2


def test_the_budget_counts_runs_that_only_replies_tell_of(stage, blossom):
    stage.between_polls = lambda: blossom.end("FAILURE")
    stage.ci(*BOT, "--watch", code=1)
    assert len(stage.sent) == 4


def test_only_the_bots_account_is_believed(stage, blossom):
    stage.ci(*BOT, code=4)
    blossom.end("SUCCESS", author="mallory")
    assert stage.ci(*BOT, code=4)["by_name"]["blossom-ci"]["state"] == "running"


def test_a_run_for_an_older_head_is_not_killed_and_does_not_count(stage, blossom):
    stage.ci(*BOT, code=4)
    stage.push()
    assert stage.ci(*BOT, code=4)["triggered"] == []
    blossom.end("SUCCESS")
    report = stage.ci(*BOT, code=4)
    assert (report["by_name"]["blossom-ci"]["state"], len(stage.sent)) == ("missing", 2)


def test_a_late_abort_of_the_run_before_does_not_end_the_new_one(stage, blossom):
    stage.say("ada", "/bot run")
    stage.say("ada", "/bot run")
    blossom.reply("completed with state `ABORTED`.", run=1)
    assert stage.ci(*BOT, code=4)["triggered"] == []


def test_a_run_that_never_completes_goes_stale(stage, blossom):
    stage.ci(*BOT, code=4)
    stage.wait(359)
    assert not stage.ci(*BOT, code=4)["triggered"]
    stage.wait(2)
    assert stage.ci(*BOT, code=4)["triggered"]


def test_a_probe_kills_nothing_and_is_never_green(stage, blossom):
    for flags in (("--probe", "A, B"), ("--probe", "A, B"), ()):
        stage.ci(*BOT, *flags, code=4)
    assert stage.sent == ['/bot run --stage-list "A, B"']
    blossom.end("SUCCESS")
    states = {check["name"]: check["state"] for check in stage.ci(*BOT, code=4)["checks"]}
    assert (states, stage.sent[1:]) == ({"blossom-ci": "missing", "blossom-ci probe": "passed"}, ["/bot run"])


def test_a_persons_partial_run_is_not_green_either(stage, blossom):
    stage.say("ada", "/bot run --gpu-type A100")
    blossom.end("SUCCESS")
    assert stage.ci(code=4)["triggered"] == [{"provider": "bot", "text": "/bot run"}]


def test_older_replies_without_a_commit_are_read(stage):
    stage.say("ada", "/bot run")
    stage.say("tensorrt-cicd", "PR_Github #8803 [ run ] triggered by Bot")
    done = "PR_Github #8803 [ run ] completed with state SUCCESS\npipeline completed with status: 'FAILURE'"
    stage.say("tensorrt-cicd", done)
    assert stage.ci(code=4)["by_name"]["blossom-ci"]["state"] == "failed"


def prow(stage, **states):
    for name, state in states.items():
        stage.checks.set_status(stage.head, name, state, "k8s-ci-robot")


def test_prow_is_asked_for_the_job_that_its_report_names(stage):
    prow(stage, unit="FAILURE", e2e="PENDING", lint="SUCCESS", tide="PENDING")
    row = "unit | 0123abc | [link](https://ci.example) | true | `/test pull-unit`"
    stage.say(
        "k8s-ci-robot", f"@ada: The following test **failed**, say `/retest`:\n\n{row}\n<!-- test report -->"
    )
    stage.ci(code=4)
    stage.ci(code=4)
    assert stage.sent == ["/test pull-unit"]
    prow(stage, unit="PENDING")
    prow(stage, unit="SUCCESS", e2e="SUCCESS")
    unit = stage.ci(code=0)["by_name"]["unit"]
    assert (unit["attempts"], unit["flaky"]) == (2, True)


def test_prow_retests_a_job_that_has_no_row_within_the_budget(stage):
    prow(stage, unit="ERROR")
    stage.between_polls = lambda: [prow(stage, unit=state) for state in ("PENDING", "ERROR")]
    stage.ci("--watch", code=1)
    assert stage.sent == ["/retest"] * 3


def test_prow_gets_no_retest_that_would_rerun_a_broken_base(stage):
    prow(stage, unit="FAILURE", e2e="FAILURE")
    stage.checks.set_status(stage.world.tip("rel-1.24"), "e2e", "FAILURE", "k8s-ci-robot")
    stage.ci(code=1)
    assert stage.sent == ["/test unit"]


def test_prows_refusal_is_an_error(stage):
    stage.ci("--provider", "prow", "--pipeline", "a", "--pipeline", "b", code=4)
    stage.say("k8s-ci-robot", "@release-manager: Cannot trigger testing until a trusted user reviews the PR")
    assert "trusted user" in stage.text("--provider", "prow", "--pipeline", "a", code=3)
    assert stage.sent == ["/test a b"]


def test_a_bot_of_ones_own_takes_three_lines(stage):
    stage.world.configure(
        '[backport.ci.provider.jenkins]\naccount = "jenkins"\nrun = "retest {names} please"'
    )
    for name, state in {"unit": "FAILURE", "docs": "SUCCESS"}.items():
        stage.checks.set_status(stage.head, name, state, "jenkins")
    stage.ci(code=4)
    stage.ci(code=4)
    assert stage.sent == ["retest unit please"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('ci.providers = ["azure"]', "no provider `azure`"),
        ('ci.provider.mine.account = "x"', "needs `run`"),
        ("ci.provider.prow.account = 5", 'account = "5"'),
        ('ci.provider.azp.started = "("', "not a regex"),
        ('ci.provider.bot.arguments = "--stage-list A"', "never update its check"),
        ('ci.provider.mine = { run = "/go", passed = "ok" }', "needs `check` and `account`"),
        ("ci.retries = -1", "0 or more"),
    ],
)
def test_config_mistakes_are_explained(stage, config, words):
    stage.world.configure(config)
    assert words in stage.world.run("ci", 1, code=2).err
