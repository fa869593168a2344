"""The issue that `dashboard` keeps up to date."""

import pytest

from backport.commands.dashboard import compose, mark_for, ticked_pulls
from backport.demo.server import Reply

RELEASE = ("--release", "1.24")


def update(world, *args):
    world.server.log.clear()
    return world.report(*args, command="dashboard")


def section(issue, heading):
    return issue.body.partition(f"### {heading}")[2].partition("###")[0]


def test_one_page_that_is_written_only_when_something_changed(world):
    world.commit("rel-1.24", "Differ", world.core("rel-1.24", l5="other"))
    world.land("Stuck", world.core(l5="fixed"))
    world.land("Good, says @ada", {"a": "1"})
    world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    world.pick(code=1)
    assert update(world, "--dry-run")["writes"] and not world.issues
    update(world)
    [issue] = world.issues.values()
    assert "#1 Stuck: conflicts in core.txt" in section(issue, "Needs a person")
    assert "#2 Good, says `@ada`" in section(issue, "Queued") and "#4: CI is" in issue.body
    assert "- [ ] #3 Fix a leak" in section(issue, "Suggestions")
    issue.body = issue.body.replace("\n", "\r\n")
    assert update(world)["writes"] == [] and not world.server.writes


def test_a_tick_labels_the_pull_request_and_peoples_text_stays(world):
    fix = world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    world.land("Fix a hang", {"c.py": "wake()\n"}, labels=[])
    update(world)
    [issue] = world.issues.values()
    edited = issue.body.replace("- [ ] #1", "Ask Ada first.\n- [x] #1").replace(
        "Fix a hang", "Fix a hang (risky)"
    )
    issue.body, issue.editor = f"Ship on Friday.\n\n{edited}\n\nThanks.", "grace"
    update(world)
    assert fix.labels == ["release:1.24"] and "#1 Fix a leak" in section(issue, "To be picked")
    assert issue.body.startswith("Ship on Friday.")
    assert all(text in issue.body for text in ("Ask Ada first.", "(risky)", "Thanks."))
    assert update(world)["writes"] == [] and world.pick() == {1: "clean"}


def test_strangers_decide_nothing(world):
    fix = world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    update(world)
    [issue] = world.issues.values()
    ticked = issue.body.replace("- [ ]", "- [x]")
    issue.body, issue.editor = ticked, "mallory"
    assert "no write access" in update(world)["notices"][0]
    issue.state = "CLOSED"
    world.open_issue("A copy", "mallory", ticked, ["backport-dashboard"])
    assert "closed" in update(world)["notices"][0] and not world.server.writes and fix.labels == []


def test_a_tick_during_the_run_is_not_lost(world):
    fix = world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    update(world)
    [issue] = world.issues.values()
    world.land("Fix more", {"c": "1"})

    def tick_after_the_first_read(exchange, serve):
        answer = serve()
        if "issues(" in exchange.data.get("query", "") and not fix.labels:
            issue.body = issue.body.replace("- [ ]", "- [x]")
        return answer

    world.server.fault = tick_after_the_first_read
    update(world)
    assert fix.labels == ["release:1.24"]


def test_long_lists_are_shortened_to_fit():
    lines = [f"- #{number} {'long ' * 30}" for number in range(2000)]
    text = compose("Mine. " * 2000, "rel", {"Queued": lines, "Short": lines[:3]})
    assert len(text) < 65_536 and "### Queued (2000)" in text and " more." in text
    assert text.count("Mine.") == 2000 and "more." not in text.partition("### Short")[2]


PAGE = {"Suggestions": ["- [ ] #1 Fix a leak", "- [ ] #2 Fix a hang"]}


@pytest.mark.parametrize(
    ("old", "new"), [("- [ ] #1 Fix a leak", "- [x] #1 Fix a leak (urgent)"), ("- [ ] #1", "- [X] #1")]
)
def test_a_tick_counts_once_even_with_a_remark_on_its_line(old, new):
    edited = compose("", "rel", PAGE).replace(old, new)
    assert ticked_pulls(edited, "rel") == [1]
    assert ticked_pulls(compose(edited, "rel", PAGE), "rel") == []


def test_a_line_that_a_person_copied_below_is_theirs():
    text = compose("", "rel", PAGE)
    [line] = [line for line in text.splitlines() if "#1" in line]
    mine = f"\n\nFor Friday:\n{line.replace('[ ]', '[x]')}"
    assert compose(text + mine, "rel", {}).endswith(mine) and ticked_pulls(text + mine, "rel") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<!-- backport:1 end -->", "First.\n\nSecond."),
        ("### Sugg", "First.\n\nSecond.\n\n### Sugg"),
        (mark_for("rel"), f"First.\n\nSecond.\n {mark_for('rel')} "),
    ],
)
def test_paragraphs_survive_and_a_damaged_mark_is_repaired(old, new):
    text = compose(compose("", "rel", PAGE).replace(old, new), "rel", PAGE)
    assert "First.\n\nSecond." in text and text.count("#1 Fix") == text.count("backport:1 end") == 1
    assert compose(text, "rel", PAGE) == text


def test_a_tick_overrules_no_rejection_and_no_approval(world):
    world.configure('approval_label = "approved:{release}"')
    unapproved = world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    rejected = world.land("Fix a hang", {"c.py": "wake()\n"}, labels=[])
    update(world)
    [issue] = world.issues.values()
    issue.body = issue.body.replace("- [ ]", "- [x]")
    world.label(rejected, "backport-skip:1.24")
    assert "skip label" in update(world)["notices"][0]
    assert (unapproved.labels, rejected.labels) == (["release:1.24"], ["backport-skip:1.24"])
    assert "#1 Fix a leak: it lacks the label" in section(issue, "Left out")


def test_a_second_dashboard_is_closed_and_its_ticks_and_text_are_kept(world):
    fix = world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    update(world)
    [first] = world.issues.values()
    ticked = "My note.\n\n" + first.body.replace("- [ ]", "- [x]")
    second = world.open_issue(first.title, first.author, ticked, first.labels)
    update(world)
    assert fix.labels == ["release:1.24"] and (first.state, second.state) == ("OPEN", "CLOSED")
    assert second.body == f"My note.\n\nThis continues in #{first.number}."
    assert update(world)["writes"] == []


@pytest.mark.parametrize("lookup", ["permission", "pull request"])
def test_a_tick_outlasts_a_failed_lookup(world, lookup):
    fix = world.land("Fix a leak", {"b.py": "free()\n"}, labels=[])
    update(world)
    [issue] = world.issues.values()
    issue.body, issue.editor = issue.body.replace("- [ ]", "- [x]"), "grace"

    def fail(exchange, serve):
        if lookup == "permission" and exchange.path.endswith("/permission"):
            return Reply(403, {"message": "Resource not accessible by integration"})
        if lookup == "pull request" and "item0: pullRequest(" in exchange.data.get("query", ""):
            world.server.fault = None
            return Reply(200, {"data": {"repository": {"item0": None}}, "errors": [{"type": "NOT_FOUND"}]})
        return serve()

    world.server.fault = fail
    world.report(command="dashboard", code=3 if lookup == "permission" else 0)
    assert ticked_pulls(issue.body, "rel-1.24") == [1] and not fix.labels
    world.server.fault = None
    update(world)
    assert fix.labels == ["release:1.24"] and ticked_pulls(issue.body, "rel-1.24") == []
