"""What `suggest` lists, in which order, and how decisions are recorded."""

import pytest
import typer

from backport.cli import dialogs
from backport.cli.dialogs import terminal_question
from backport.commands.suggest import suggest
from backport.errors import UsageError
from backport.model import Change
from backport.options import Options
from backport.picking.suggest import habits
from backport.picking.suggest.suggestion import Suggestion

REL = "rel-1.24"
RELEASE = ("--release", "1.24")


def listed(world, *args, **options):
    return world.report(*args, command="suggest", **options)["suggestions"]


def numbers(world, *args, **options):
    return [each["pr"] for each in listed(world, *args, **options)]


def unlabelled(world, title, *commits, **details):
    return world.land(title, *commits, **{"labels": [], **details})


def test_defaults_rank_security_then_fixes_then_features(world):
    unlabelled(world, "[SECURITY] Escape the names", {"a.py": "escape()\n"})
    unlabelled(world, "Fix a crash at start", {"b.py": "one()\n"}, {"c.py": "two()\n"}, method="rebase")
    unlabelled(world, "Add a turbo mode", {"d.py": "turbo()\n"})
    world.land("Fix, and labelled", {"e.py": "five()\n"})
    first, second, third = listed(world)
    assert [each["pr"] for each in (first, second, third)] == [1, 2, 3]
    assert first["reasons"][0] == "security fix" and (second["lines"], second["applies"]) == (2, True)
    assert numbers(world, "--limit", 1) == [1] and not world.server.writes


def test_labels_and_the_linked_issue_count(world):
    issue = world.open_issue("It stops", "alan", labels=["regression"])
    by_issue = unlabelled(world, "Change a", {"a.py": "a()\n"}, body=f"Closes #{issue.number}")
    by_label = unlabelled(world, "Change b", {"b.py": "b()\n"}, labels=["kind/bug"])
    plain = unlabelled(
        world, "Change c", {"c.py": "c()\n"}, body="- [ ] Bug fix for a crash\n<!-- CVE-2020-1 -->"
    )
    assert numbers(world) == [by_issue.number, by_label.number, plain.number]
    assert "its issue #1 has the label regression" in listed(world)[0]["reasons"]
    assert numbers(world, "--label", "kind/bug") == [by_label.number]


def test_the_releases_own_state_counts(world):
    world.branch("rel-1.25")
    unlabelled(world, "Change a", {"a.py": "a()\n"}, labels=["release:1.25"])
    world.run("pick", "--release", "1.25")
    world.merge(world.backports("rel-1.25")[0])
    reverted = unlabelled(world, "Fix the lock", world.core(l5="locked"))
    unlabelled(world, 'Revert "Fix the lock"', world.core(l5="line 5"), body=f"Reverts #{reverted.number}")
    unlabelled(world, "Add the store", {"store.py": "old()\n"})
    needy = unlabelled(world, "Change the store", {"store.py": "new()\n"})
    by_number = {each["pr"]: each for each in listed(world)}
    order = list(by_number)
    assert (order[0], order[-1]) == (1, reverted.number) and "already on 1.25" in by_number[1]["reasons"]
    assert by_number[needy.number]["applies"] is False
    assert "changes store.py, which this release lacks" in by_number[needy.number]["reasons"]


def test_habits_are_learned_from_earlier_backports(world, monkeypatch):
    monkeypatch.setattr(habits, "_TIME_TO_DECIDE", -3600)  # this history is a few seconds long
    taken = []
    for number in range(5):
        unlabelled(world, f"Adjust the engine, step {number}", {f"src/{number}.py": f"code({number})\n"})
        taken.append(
            unlabelled(world, f"Adjust the guide, step {number}", {f"docs/{number}.md": f"{number}\n"})
        )
    start = world.tip("main")
    world.pick(*[pull.number for pull in taken])
    docs = unlabelled(world, "Change one", {"docs/new.md": "new\n"})
    code = unlabelled(world, "Change two", {"src/new.py": "new()\n"})
    assert numbers(world, "--from", start) == [code.number, docs.number]
    world.merge(world.backports()[0], "rebase")
    first, _ = listed(world, "--from", start)
    assert (
        first["pr"] == docs.number and "this project backported 5 of 5 changes to docs/" in first["reasons"]
    )


def test_filters_and_offline(world):
    first = unlabelled(world, "Fix a", {"src/a.py": "a()\n"})
    unlabelled(world, "Fix b", {"docs/b.md": "b\n"})
    assert numbers(world, "--path", "src/") == [1] and numbers(world, "--from", first.merge_commit) == [2]
    assert "match the filters" in world.run("suggest", *RELEASE, "--until", "1990-01-01").out
    assert len(numbers(world, "--since", "1990-01-01")) == 2
    assert numbers(world, "--offline", cwd=world.path) == [1, 2]
    for bad in (["--since", "June"], ["--limit", "-1"], ["--from", "nope"], ["--offline", "--accept", "1"]):
        world.run("suggest", *RELEASE, *bad, code=2)


def test_decisions_are_labels_and_last(world):
    wanted = unlabelled(world, "Fix a", {"a.py": "a()\n"}, labels=["backport-skip:1.24"])
    unwanted = unlabelled(world, "Fix b", {"b.py": "b()\n"})
    pushed = world.commit("main", "Fix c", {"c.py": "c()\n"})
    flags = ("--accept", wanted.merge_commit, "--reject", unwanted.number, "--reject", pushed)
    assert (
        len(world.report(*flags, "--dry-run", command="suggest")["writes"]) == 4 and not world.server.writes
    )
    assert listed(world, *flags) == [] and listed(world, cwd=world.fresh()) == []
    assert (wanted.labels, unwanted.labels) == (["release:1.24"], ["backport-skip:1.24"])
    assert world.report(*flags, command="suggest")["writes"] == []
    assert [release["release"] for release in world.json("status")["releases"]] == ["1.24"]


def test_a_decision_that_cannot_be_recorded_writes_nothing(world):
    unlabelled(world, "Fix a", {"a.py": "a()\n"})
    world.commit("main", "Fix c", {"c.py": "c()\n"})
    world.close(world.open("Given up", {"b.py": "b()\n"}, labels=[]))
    for flag, value, message in [
        ("--reject", "#1", "both accepted and rejected"),
        ("--accept", "main", "no pull request to label"),
        ("--accept", "2", "closed without being merged"),
        ("--reject", REL, "not a source commit"),
        ("--label", "bgu", "no label bgu"),
    ]:
        assert message in world.run("suggest", *RELEASE, "--accept", "1", flag, value, code=2).err
    assert not world.server.writes


def test_accepting_sets_the_milestone_that_the_config_selects_by(world):
    world.branch("rel-1.23")
    world.configure('milestone = "v{release}"')
    world.milestones += ["v1.24.10", "v1.24.2"]
    wanted = unlabelled(world, "Fix a", {"a.py": "a()\n"}, milestone="v2.0")
    unlabelled(world, "Fix b", {"b.py": "b()\n"}, milestone="v1.23.5")
    assert "only one milestone" in world.run("suggest", *RELEASE, "--accept", "2", code=2).err
    assert numbers(world, "--accept", "1") == [2] and (wanted.milestone, wanted.labels) == ("v1.24.2", [])
    assert world.plan() == {1: "clean"}
    assert world.report("--accept", "1", command="suggest")["writes"] == []


def test_questions_are_about_one_release(world):
    world.branch("rel-1.23")
    with pytest.raises(UsageError, match="one release"):
        suggest(Options(directory=world.local, releases=["1.23", "1.24"]), ask=lambda *_: "accept")


def test_each_answer_is_recorded_before_the_next_question(world):
    pulls = [unlabelled(world, f"Fix {name}", {name: f"{name}()\n"}) for name in "abcd"]
    answers = iter(["accept", "later", "reject", "stop"])

    def ask(suggestion, diff):
        assert f"+{suggestion.change.title[-1]}()" in diff
        return next(answers)

    suggest(Options(directory=world.local, releases=["1.24"]), ask=ask)
    assert [pull.labels for pull in pulls] == [[], ["backport-skip:1.24"], [], ["release:1.24"]]


def test_ctrl_c_ends_the_questions_so_that_the_writes_are_reported(monkeypatch):
    def interrupt(*_, **__):
        raise typer.Abort

    monkeypatch.setattr(typer, "prompt", interrupt)
    monkeypatch.setattr(dialogs, "_require_terminal", lambda hint: None)
    suggestion = Suggestion(Change(1, "a" * 40, "Fix"), (), "1", 0.0, (), 0)
    assert terminal_question()(suggestion, "") == "stop"


def test_of_several_rewrites_the_reason_names_the_first(world):
    names = ["a.py", "b.py", "c.py"]
    for name in names:
        world.land(f"Add {name}", {name: "old()\n"})
    world.pick()
    world.merge(world.backports()[0])
    unlabelled(world, "Fix the calls", *({name: "new()\n"} for name in names), method="merge")
    [suggestion] = listed(world)
    assert "rewrites lines that #1 added to a.py, which this release has" in suggestion["reasons"]


def test_a_branch_that_merges_the_source_has_chosen_nothing(world):
    world.branch("rel-1.25")
    world.commit("rel-1.25", "Start the next line", {"next.py": "1\n"})
    titles = [f"Change how part {number} of the store is read" for number in range(6)]
    files = {f"src/{number}.py": f"read({number})\n" for number in range(6)}
    for title, path in zip(titles, files, strict=True):
        unlabelled(world, title, {path: files[path]})
    message = "Merge branch 'main' into rel-1.25\n\n* main:\n  " + "\n  ".join(
        f"{title} (#{number})" for number, title in enumerate(titles, 1)
    )
    world.join("rel-1.25", "main", message, files)
    reasons = " ".join(reason for each in listed(world) for reason in each["reasons"])
    assert "already on" not in reasons and "backported" not in reasons
