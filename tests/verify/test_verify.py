"""`--verify`: what is built, what is left out, and what the pull request says."""

import shlex
from pathlib import Path

import pytest
from world import git, rows

REL = "rel-1.24"
RELEASE = ("--release", "1.24")
NO_BAD_FILE = "if test -e bad; then echo 'bad: no such symbol'; exit 1; fi"


def verify(world, build, *args, **options):
    return world.report("--verify-command", build.command, *args, **options)


def statuses(report):
    return {item["pr"]: item["status"] for item in report["items"]}


def test_a_good_plan_is_built_once_and_not_again(world, script):
    world.land("Fix a", {"a": "1"})
    world.land("Fix b", {"b": "1"})
    build = script("test -e a && test -e b")
    assert verify(world, build)["verification"] == {"state": "passed", "runs": 1, "output": None}
    [pull] = world.backports()
    assert f"Verified: `{build.command}` passes on commit {world.tip(pull.head)[:10]}" in pull.body
    world.server.log.clear()
    assert verify(world, build, cwd=world.fresh())["verification"]["runs"] == 0
    world.pick()
    assert (build.runs, world.server.writes) == (1, [])

    other = script("true")
    verify(world, other)
    assert other.runs == 1
    world.land("Fix c", {"c": "1"})
    world.pick()
    assert "erified" not in pull.body


def test_the_culprit_is_left_out_and_what_builds_on_it_waits(world, script):
    world.land("Good", {"a": "1"})
    world.land("Bad", {"bad": "unsound"})
    world.land("More of the bad", {"bad": "2"})
    world.land("Also good", {"b": "1"})
    report = verify(world, script(NO_BAD_FILE), code=1)
    assert statuses(report) == {1: "clean", 2: "broken", 3: "conflict", 4: "clean"}
    assert report["items"][1]["verification"]["output"] == "bad: no such symbol"
    assert report["verification"]["state"] == "failed"
    [pull] = world.backports()
    assert world.files(pull.head) == {"a", "b"}
    assert [row[1] for row in rows(pull)] == ["#1", "#4"]
    assert "Verified:" in pull.body and "Bad: the verify command fails with it" in pull.body


def test_each_mode_opens_no_pull_request_for_a_broken_pick(world, script):
    world.land("Bad", {"bad": "1"})
    world.land("Good", {"a": "1"})
    assert statuses(verify(world, script(NO_BAD_FILE), "--mode", "each", code=1)) == {1: "broken", 2: "clean"}
    assert [world.files(pull.head) for pull in world.backports()] == [{"a"}]


@pytest.mark.parametrize("strict", [False, True])
def test_a_broken_release_is_no_picks_fault(world, script, strict):
    world.commit(REL, "Break it", {"bad": "1"})
    world.land("Fix", {"a": "1"})
    report = verify(world, script(NO_BAD_FILE), *(["--strict"] if strict else []), code=1)
    assert statuses(report) == {1: "clean"}
    assert report["verification"] == {"state": "base-failed", "runs": 3, "output": "bad: no such symbol"}
    assert ["Not verified" in pull.body for pull in world.backports()] == ([] if strict else [True])


def test_a_queued_culprit_stays_until_a_person_drops_it(world, script):
    world.land("Good", {"a": "1"})
    world.land("Bad", {"bad": "1"})
    world.pick()
    build = script(NO_BAD_FILE)
    said = world.run("pick", *RELEASE, "--verify-command", build.command, code=1).out
    assert "bad: no such symbol" in said and "Next: backport drop 2 " in said
    [pull] = world.backports()
    assert world.files(pull.head) == {"a", "bad"} and "Not verified" in pull.body
    world.run("drop", 2, *RELEASE)
    assert verify(world, build)["verification"]["state"] == "passed"


def test_a_persons_commit_is_named_if_it_breaks_the_build(world, script):
    world.land("Good", {"a": "1"})
    world.pick()
    commit = world.commit(world.backports()[0].head, "Adapt", {"bad": "1"})
    report = verify(world, script(NO_BAD_FILE), code=1)
    assert statuses(report) == {1: "queued"} and commit[:10] in report["notices"][0]


def test_one_chance_failure_blames_nobody(world, script):
    world.land("Fix", {"a": "1"})
    seen = world.root / "seen"
    report = verify(world, script(f"test -e {seen} || {{ touch {seen}; exit 1; }}"))
    assert statuses(report) == {1: "clean"} and "both failed and passed" in report["notices"][0]


def test_the_origin_of_a_missing_name_is_tried(world, script):
    world.land("Move the parser", {"parse.py": "def parse_mode(text):\n    return text\n"}, labels=[])
    world.land("Fix the mode", {"use.py": "mode = parse_mode(argument)\n"})
    build = script("! test -e use.py || test -e parse.py")
    said = world.run("pick", *RELEASE, "--verify-command", build.command, code=1).out
    assert "It passes after these changes:" in said and "Next: backport pick 1 2 " in said
    assert statuses(verify(world, build, 1, 2)) == {1: "clean", 2: "clean"}


def test_a_resolution_that_fails_stays_in_its_worktree(world, script):
    world.commit(REL, "Differ", world.core(REL, l5="other"))
    world.land("Fix", world.core(l5="fixed"))
    worktree = Path(world.json("resolve", 1, *RELEASE, code=None)["worktree"])
    (worktree / "core.txt").write_text(world.core(REL, l5="typo")["core.txt"])
    build = script("! grep typo core.txt")
    said = world.run("continue", "--verify-command", build.command, code=1)
    assert "typo" in said.out + said.err and not world.backports()
    (worktree / "core.txt").write_text(world.core(REL, l5="right")["core.txt"])
    world.run("continue", "--verify-command", build.command)
    [pull] = world.backports()
    assert "right" in world.read(pull.head, "core.txt") and "Verified" in pull.body


def test_the_config_alone_runs_nothing(world, script):
    build = script("true")
    world.land("Fix", {"a": "1"})
    assert "[backport.verify]" in world.run("plan", *RELEASE, "--verify", code=2).err
    world.configure(f'[backport.verify]\ncommand = "{build.command}"')
    assert world.report(command="plan")["verification"] is None
    world.plan("--verify")
    assert build.runs == 1 and not git(world.local, "status", "--short", "--untracked-files=no")


def test_old_output_of_a_broken_pick_blames_no_other(world):
    world.land("Bad", {"b.src": "BAD"})
    world.land("Good", {"c.src": "ok"})
    build = "mkdir -p out; cp *.src out; ! grep -r BAD out"
    assert world.plan("--verify-command", build, code=1) == {1: "broken", 2: "clean"}


def test_old_output_of_a_deleted_file_does_not_pass_for_it(world):
    world.commit("main", "Configure", {"conf.in": "x"})
    world.branch(REL)
    world.land("Good", {"a": "1"})
    flags = ("--verify-command", "cp conf.in conf.h; cat conf.h")
    world.pick(*flags)
    removal = world.land("Remove it", {"conf.in": None})
    assert world.plan(*flags, code=1)[removal.number] == "broken"


def test_a_mistyped_command_publishes_nothing(world):
    world.land("Fix", {"a": "1"})
    assert "cannot be run" in world.run("pick", *RELEASE, "--verify-command", "mkae check", code=2).err
    assert not world.server.writes


def test_following_the_advice_keeps_a_broken_pick_out(world, script):
    world.commit(REL, "Differ", world.core(REL, l5="an altogether different statement(1, 2, 3)"))
    world.land("Stuck", world.core(l5="checked = guard(value)"))
    world.land("Bad", {"bad": "1"})
    said = world.run("pick", *RELEASE, "--verify-command", script(NO_BAD_FILE).command, code=1).out
    worktree = Path(world.json(*shlex.split(said.partition("Next: backport ")[2]), code=None)["worktree"])
    (worktree / "core.txt").write_text(world.core(REL, l5="mine")["core.txt"])
    world.run("continue", code=1)
    assert world.files(world.backports()[0].head) == set()


@pytest.mark.parametrize(("title", "labels"), [("feat: a parser", []), ("Parse", ["backport-skip:1.24"])])
def test_a_feature_or_a_rejected_change_is_no_advised_cure(world, title, labels):
    world.land(title, {"parse.py": "def parse_mode(text):\n    return text\n"}, labels=labels)
    world.land("Fix the mode", {"use.py": "mode = parse_mode(argument)\n"})
    said = world.run("plan", *RELEASE, "--verify-command", "! test -e use.py || test -e parse.py", code=1).out
    assert "1 broken" in said and "Next: backport pick" not in said


@pytest.mark.parametrize("has_good_pick", [False, True])
@pytest.mark.parametrize("release", ["verified again", "named"])
def test_a_broken_pick_stays_out_of_plain_runs(world, script, has_good_pick, release):
    bad = world.land("Bad", {"bad": "1"})
    if has_good_pick:
        world.land("Good", {"a": "1"})
    build = script(NO_BAD_FILE)
    verify(world, build, code=1)
    assert "backport-broken:1.24" in bad.labels
    if has_good_pick:
        bad.labels.remove("backport-broken:1.24")  # the mark in the backport PR is enough
    assert world.pick(code=1, cwd=world.fresh())[1] == "broken"
    assert all(
        world.files(pull.head) == {"a"} and "Bad: the verify" in pull.body for pull in world.backports()
    )

    report = world.report(1) if release == "named" else verify(world, script("true"))
    assert statuses(report)[1] == "clean" and bad.labels == ["release:1.24"]
    assert world.pick()[1] == "queued" and "backport:1 broken" not in world.backports()[0].body


def test_a_failure_of_the_branch_is_shown_until_it_is_verified_again(world, script):
    world.land("Bad", {"bad": "1"})
    world.pick()
    verify(world, script(NO_BAD_FILE), code=1)
    world.land("Good", {"a": "1"})
    world.pick()
    assert "Not verified" in world.backports()[0].body


def test_old_output_neither_passes_a_broken_pick_nor_blames_another(world, script):
    """The first pick needs a file that only the build with the last one writes, just before it fails."""
    world.land("Needs it", {"needs": "1"})
    world.land("Good", {"a": "1"})
    world.land("Bad", {"bad": "1"})
    build = script(f"test ! -e bad || touch made; {NO_BAD_FILE}; test ! -e needs || test -e made")
    assert statuses(verify(world, build, code=1)) == {1: "broken", 2: "clean", 3: "broken"}


def test_a_pass_that_old_output_helped_is_not_published(world, script):
    """Only the release's own build writes the file that every later one needs."""
    world.land("Needs it", {"needs": "1"})
    world.land("Good", {"a": "1"})
    build = script("test -e needs || touch made; test -e made")
    assert statuses(verify(world, build, code=1)) == {1: "broken", 2: "clean"}
    assert world.files(world.backports()[0].head) == {"a"}


def test_saved_builds_serve_only_the_plan_that_was_built(world, script):
    world.land("Good", {"a": "1"})
    build = script(NO_BAD_FILE)
    file = world.root / "builds.json"
    verify(world, build, "--save-builds", file, command="plan")
    world.land("Bad", {"bad": "1"})
    assert "changed since" in verify(world, build, "--use-builds", file, code=4)["error"]["message"]
    assert build.runs == 1 and not world.server.writes
    file.write_text('{"no": 1}')
    world.run("pick", *RELEASE, "--verify-command", build.command, "--use-builds", file, code=2)


def test_audit_and_status_know_a_broken_pick(world):
    world.land("Good", {"a": "1"})
    bad = world.land("Bad", {"bad": "1"})
    world.pick("--verify-command", "test ! -e bad", code=1)
    world.merge(world.backports()[0])
    [finding] = world.report(command="audit", code=1)["findings"]
    assert finding["command"] == f"backport pick {bad.number} --release 1.24 --verify"
    assert "broken" in world.run("status", code=None).out
