import pytest

from backport.demo.sample import Azure
from backport.demo.server import TOKEN, Reply

PASS, FAIL = "SUCCESS", "FAILURE"


def named(*names):
    return ["--provider", "azp", *(word for name in names for word in ("--pipeline", name))]


def test_only_what_failed_or_never_started_is_asked_for_and_only_once(stage):
    for name, result in {"Linux": PASS, "GPU": FAIL, "GPU (Build (x64))": FAIL, "Mac": None}.items():
        stage.report(name, result)
    first = stage.ci(*named("Linux", "GPU", "Mac", "Web"), code=4)
    assert {check["name"]: check["state"] for check in first["checks"]} == {
        "GPU": "failed",
        "GPU (Build (x64))": "failed",
        "Linux": "passed",
        "Mac": "running",
        "Web": "missing",
    }
    assert first["triggered"] == [{"provider": "azp", "text": "/azp run GPU, Web"}]
    assert stage.ci(*named("Linux", "GPU", "Mac", "Web"), code=4)["triggered"] == []
    assert stage.sent == ["/azp run GPU, Web"]


def test_a_pipeline_is_left_alone_while_one_of_its_jobs_runs(stage):
    stage.report("GPU", None)
    stage.report("GPU (a)", FAIL)
    assert stage.ci(code=4)["triggered"] == []


def test_a_pipeline_may_have_parentheses_in_its_own_name(stage):
    for name, result in {"Linux": PASS, "Linux (GPU)": FAIL, "Linux (GPU) (build)": FAIL}.items():
        stage.report(name, result)
    stage.ci(code=4)
    assert stage.sent == ["/azp run Linux (GPU)"]


def test_a_passed_pipeline_speaks_for_a_job_that_may_fail(stage):
    stage.report("GPU (optional)", FAIL)
    stage.report("GPU", PASS)
    assert stage.ci(code=0)["state"] == "green"


def test_comments_are_split_at_ten_names(stage):
    stage.ci(*named(*(f"P{n:02}" for n in range(23))), code=4)
    assert [comment.count("P") for comment in stage.sent] == [10, 10, 3]


def test_the_pipeline_that_did_not_start_is_named_and_never_asked_for_again(stage):
    azure = Azure(stage.world, dict.fromkeys("ABCD", (PASS,)))
    stage.ci(*named(*"ABCDE"), code=4)
    report = stage.ci(*named(*"ABCDE"), code=1)
    assert [check["name"] for check in report["checks"] if check["note"]] == ["E"]
    assert "started running 4 pipeline(s)" in report["notes"][0]
    azure.finish()
    stage.wait(1000)
    stage.ci(*named(*"ABCDE"), code=1)
    assert stage.sent == ["/azp run A, B, C, D, E"]
    assert stage.ci(*named(*"ABCDE"), "--force", code=4)["triggered"][0]["text"] == "/azp run E"


def test_seven_rounds_get_exactly_the_comments_they_need(stage):
    scripts = {"A": [FAIL] * 6 + [PASS], "B": [FAIL, FAIL, PASS], "C": [PASS]}
    stage.between_polls = Azure(stage.world, scripts).finish
    report = stage.ci(*named(*"ABC"), "--watch", "--retries", "6", code=0)
    assert stage.sent == ["/azp run A, B, C", *["/azp run A, B"] * 2, *["/azp run A"] * 4]
    assert [trigger["text"] for trigger in report["triggered"]] == stage.sent
    assert [(c["attempts"], c["flaky"]) for c in report["checks"]] == [(7, True), (3, True), (1, False)]


@pytest.mark.parametrize("started_by_push", [False, True])
def test_the_budget_holds_across_machines_and_starts_anew_with_each_head(stage, started_by_push):
    azure = Azure(stage.world, {"A": [FAIL]})
    if started_by_push:
        azure.start(stage.pull, "A")
    for _ in range(5):
        azure.finish()
        result = stage.world.run("ci", stage.pull.number, *named("A"), cwd=stage.world.fresh(), code=None)
    assert (result.code, len(stage.sent)) == (1, 3 if started_by_push else 4)
    assert "no reruns left (the limit is 3)" in result.out
    stage.push()
    assert stage.ci(*named("A"), code=4)["triggered"]


def test_the_budget_holds_when_earlier_attempts_leave_no_trace(stage):
    azure = Azure(stage.world, {"A": [FAIL]})

    def finish_and_forget():
        azure.finish()
        del stage.checks.suite(stage.head, "azure-pipelines").runs[:-1]

    stage.between_polls = finish_and_forget
    stage.ci(*named("A"), "--watch", code=1)
    assert len(stage.sent) == 4


def test_a_502_after_the_comment_was_saved_posts_one_comment(stage):
    def lose(exchange, serve):
        reply = serve()
        return Reply(502, {}) if exchange.writes else reply

    stage.world.server.fault = lose
    stage.ci(*named("A"), code=4)
    assert stage.sent == ["/azp run A"]


def test_a_colleagues_trigger_is_not_repeated(stage):
    stage.report("A", FAIL)
    stage.say("ada", "/AzurePipelines run a")
    assert stage.ci(code=4)["triggered"] == []


def test_a_strangers_triggers_neither_block_nor_use_the_budget(stage):
    Azure(stage.world, {"A": [PASS]})
    for _ in range(5):
        stage.say("mallory", "/azp run A")
    stage.ci(*named("A"), code=4)
    assert stage.sent == ["/azp run A"]


def test_a_refusal_is_an_error_that_says_so(stage):
    Azure(stage.world, {"A": [PASS]})
    stage.world.writers.remove("release-manager")
    stage.ci(*named("A"), code=4)
    assert "sufficient privileges" in stage.ci(*named("A"), code=3)["error"]["message"]
    assert len(stage.sent) == 1


@pytest.mark.parametrize(
    ("sender", "cause"), [("release-manager", "list of senders"), ("ci[bot]", "app's token")]
)
def test_silence_is_reported_with_its_likely_cause(stage, sender, cause):
    stage.world.server.accounts[TOKEN] = sender
    stage.ci(*named("A"), code=4)
    stage.wait(11)
    assert cause in stage.text(*named("A"), code=1)
    assert len(stage.pull.comments) == 1
    stage.wait(360)
    assert stage.ci(*named("A"), code=4)["triggered"]


def test_an_unknown_reply_is_shown_and_the_check_runs_are_believed(stage):
    stage.ci(*named("A"), code=4)
    stage.say("azure-pipelines[bot]", "<samp>\nNo commit pushedDate could be found for PR 1<br>\n\n</samp>")
    stage.report("A", PASS)
    assert stage.ci(*named("A"), code=0)["notes"] == [
        "azure-pipelines replied: No commit pushedDate could be found for PR 1"
    ]


def test_a_run_that_never_ends_goes_stale(stage):
    stage.report("A", None)
    stage.wait(361)
    assert stage.ci(code=4)["by_name"]["A"]["note"] == "started and never finished"
    stage.ci(code=4)
    assert stage.sent == ["/azp run A"]


def test_a_name_that_would_change_the_command_is_never_sent(stage):
    stage.report("A, B", FAIL)
    stage.report("C\n/approve", FAIL)
    stage.ci(code=1)
    assert stage.sent == []
