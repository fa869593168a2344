"""GitHub Actions, required checks, watching, auto-merge, and the triggers of `pick`."""

import pytest

from backport.demo.server import Reply

PASS, FAIL = "SUCCESS", "FAILURE"


def reruns(stage):
    return sum(write.endswith("rerun-failed-jobs") for write in stage.world.server.writes)


def test_failed_jobs_are_rerun_once_their_workflow_has_ended(stage):
    stage.job("unit", FAIL)
    slow = stage.job("e2e", None)
    assert stage.ci(code=4)["triggered"] == []
    stage.checks.end(slow, PASS)
    assert stage.ci(code=4)["triggered"] == [{"provider": "actions", "text": "rerun the failed jobs of CI"}]
    assert stage.ci(code=4)["by_name"]["unit"]["attempts"] == 2
    assert reruns(stage) == 1


def test_reruns_stop_at_the_budget_though_answers_get_lost(stage):
    suite = stage.checks.suite(stage.head, "github-actions", "CI")
    stage.job("unit", FAIL)
    stage.world.server.fault = lambda call, serve: [serve(), Reply(502, {})][call.writes]
    stage.between_polls = lambda: stage.checks.end(suite.runs[-1], FAIL)
    assert stage.ci("--watch", code=1)["by_name"]["unit"]["attempts"] == 4
    assert reruns(stage) == 3


@pytest.mark.parametrize(
    ("outcome", "note"), [("ACTION_REQUIRED", "approval"), ("STARTUP_FAILURE", "no failed job")]
)
def test_a_workflow_with_no_jobs_is_reported_and_left_alone(stage, outcome, note):
    stage.job("lint", PASS, "Lint")
    stage.checks.suite(stage.head, "github-actions", "CI").outcome = outcome
    assert note in stage.ci(code=1)["by_name"]["CI"]["note"]
    assert stage.world.server.writes == []


def test_a_queued_workflow_keeps_the_pull_request_from_green(stage):
    stage.job("lint", PASS, "Lint")
    stage.checks.suite(stage.head, "github-actions", "CI")
    assert stage.ci(code=4)["by_name"]["CI"]["state"] == "running"


def test_a_failure_on_the_release_branch_too_is_not_rerun(stage):
    stage.job("unit", FAIL)
    stage.job("unit", FAIL, sha=stage.world.tip("rel-1.24"))
    assert "fails on the release branch too" in stage.text(code=1)
    assert reruns(stage) == 0
    stage.ci("--force", code=4)
    assert reruns(stage) == 1


def test_required_checks_come_from_protection_and_from_rulesets(stage):
    stage.report("A", PASS)
    stage.checks.required = ["B (job)"]
    rule = {"type": "required_status_checks", "parameters": {"required_status_checks": [{"context": "C"}]}}
    stage.world.rules.append(rule)
    for name in "BC":
        stage.report(name, PASS, sha=stage.world.tip("rel-1.24"))
    stage.wait(11)
    stage.ci(code=4)
    assert stage.sent == ["/azp run B, C"]


def test_with_pipelines_named_other_checks_are_only_shown(stage):
    stage.report("A", PASS)
    stage.report("Nightly", FAIL)
    report = stage.ci("--pipeline", "A", code=0)
    assert (report["by_name"]["Nightly"]["must_pass"], stage.sent) == (False, [])


def test_a_failure_that_nobody_can_rerun_needs_a_person_unless_ignored(stage):
    stage.report("A", PASS)
    stage.report("codecov/patch", FAIL, "codecov")
    stage.ci(code=1)
    stage.world.configure('ci.ignore = ["codecov/*"]')
    stage.ci(code=0)


def test_no_checks_is_not_green(stage):
    stage.checks.suite(stage.head, "some-app")
    assert stage.ci("--auto-merge", code=4)["state"] == "pending"
    stage.wait(11)
    assert stage.ci("--auto-merge", code=1)["state"] == "red"
    assert stage.world.server.writes == []


def test_a_dry_run_and_a_closed_pull_request_get_no_writes(stage):
    stage.report("A", FAIL)
    stage.job("unit", FAIL)
    assert "Would trigger azp: /azp run A" in stage.text("--dry-run", "--auto-merge", "--watch", code=4)
    stage.world.close(stage.pull)
    stage.ci(code=1)
    assert stage.world.server.writes == []


def test_a_poll_of_a_hundred_checks_costs_two_requests_after_the_first(stage):
    for n in range(50):
        stage.job(f"job {n}", None)
        stage.checks.set_status(stage.head, f"status {n}", "PENDING", "k8s-ci-robot")
    log, marks = stage.world.server.log, [1]  # the first request opens the repository
    stage.between_polls = lambda: marks.append(len(log))
    document = stage.world.json("ci", 1, "--watch", "--timeout", "1", code=4)
    assert (document["timed_out"], len(document["pull_requests"][0]["checks"])) == (True, 100)
    assert [after - before for before, after in zip(marks, [*marks[1:], len(log)], strict=True)] == [5, 2, 2]


def test_checks_and_triggers_past_the_first_page_are_seen(stage):
    for n in range(120):
        stage.report(f"P{n}", PASS if n < 119 else FAIL)
    stage.ci(code=4)
    for _ in range(110):
        stage.say("ada", "Any news?")
    stage.ci(code=4)
    assert stage.sent == ["/azp run P119"]


@pytest.mark.parametrize(("flags", "method"), [((), "SQUASH"), (("rebase",), "REBASE")])
def test_auto_merge_takes_an_optional_method(stage, flags, method):
    stage.report("A", None)
    stage.checks.required = ["A"]
    stage.world.run("ci", "--auto-merge", *flags, stage.pull.number, code=4)
    assert stage.pull.auto_merge == method


def test_a_refused_auto_merge_is_explained_and_nothing_is_merged(stage):
    stage.report("A", PASS)
    stage.checks.auto_merge_refusal = "Pull request Pull request is in clean status"
    assert "Merge it yourself" in stage.ci("--auto-merge=squash", code=1)["error"]["hint"]
    assert (stage.pull.state, len(stage.world.server.writes)) == ("OPEN", 1)


def test_a_draft_gets_no_auto_merge(stage):
    stage.report("A", None)
    stage.pull.draft = True
    assert "draft" in stage.text("--auto-merge", code=1)
    assert stage.pull.auto_merge is None


@pytest.mark.parametrize(
    "args",
    [
        ("1", "99"),
        ("main",),
        ("other/repo#1",),
        ("1", "--provider", "azure"),
        ("1", "--pipeline", "A\n/approve"),
        ("1", "--auto-merge", "sqash"),
        ("1", "--probe", "A"),
        (),
    ],
)
def test_mistakes_write_nothing(stage, args):
    stage.report("A", FAIL)
    assert "hint:" in stage.world.run("ci", *args, code=2).err
    assert stage.world.server.writes == []


def test_a_checks_name_stays_text(stage):
    stage.report("\x1b[2J\n::error::x", PASS)
    shown = stage.text(code=0)
    assert "\x1b" not in shown and "\n::" not in shown


def test_pick_starts_the_pipelines_for_its_paths_after_each_push_and_only_then(world):
    rules = 'ci.rules = [{ paths = ["cuda/"], pipelines = ["GPU"] }]'
    world.configure(f'ci.providers = ["azp"]\nci.pipelines = ["Linux"]\n{rules}')
    world.land("Docs", {"docs/a.md": "a"})
    world.pick()
    world.pick()
    world.land("Kernel", {"src/cuda/k.cu": "k"})
    world.pick()
    [pull] = world.backports()
    [report] = world.json("ci", "--release", "1.24", code=4)["pull_requests"]
    assert [check["name"] for check in report["checks"]] == ["GPU", "Linux"]
    triggers = [note.body for note in pull.comments if note.body.startswith("/")]
    assert triggers == ["/azp run Linux", "/azp run Linux, GPU"]


def test_a_release_with_no_open_pull_request_is_nothing_to_do(world):
    assert "No backport pull request" in world.run("ci", "--release", "1.24").out
