"""`--resolver`: what the command is told, and which of its answers are believed."""

import json
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from world import ROOT

REL = "rel-1.24"
RELEASE = ("--release", "1.24")


def answer(text):
    return f"sed -i.old '/^<<<<<<< /,/^>>>>>>> /c\\\n{text}\n' core.txt"


@pytest.fixture
def conflict(world):
    world.commit(REL, "Differ", world.core(REL, l5="an altogether different statement(1, 2, 3)"))
    return world.land("Fix the core", world.core(l5="checked = guard(value)"))


def ask(world, command, *args, code=1):
    [item] = world.report("--resolver-command", command, *args, code=code)["items"]
    return item


def test_the_question_and_the_answer(world, script, conflict):
    world.branch("rel-1.25", "main~")
    message = f"Fix the core\n\n(cherry picked from commit {conflict.merge_commit})"
    copy = world.commit("rel-1.25", message, world.core(l5="checked = guard(value) # 1.25"))
    question = world.root / "question"
    resolver = script(f"cat >{question}; grep '^||||||| base' core.txt && {answer('adapted')}")
    item = ask(world, resolver.command, "--accept-proposals", "all", code=0)
    assert item["proposal"]["rules"] == {"core.txt": "resolver command"} and resolver.runs == 1
    [pull] = world.backports()
    assert pull.draft and world.files(pull.head) == set()
    assert world.read(pull.head, "core.txt") == world.core(REL, l5="adapted")["core.txt"]

    asked = json.loads(question.read_text())
    assert (asked["commit"], asked["attempt"]) == (conflict.merge_commit, 1)
    assert asked["message"].startswith("Fix the core") and "+checked" in asked["diff"]
    [path] = asked["paths"]
    line_5 = [path[side]["text"].split("\n")[5][:7] for side in ("base", "ours", "theirs")]
    assert line_5 == ["line 5", "an alto", "checked"]
    assert [(each["branch"], each["commit"]) for each in asked["other_releases"]] == [("rel-1.25", copy)]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("true", "did not resolve core.txt"),
        ("git add core.txt", "conflict markers"),
        ("sed -i.old '/^<<<<<<</d; /^>>>>>>>/d' core.txt", "conflict markers"),
        (f"{answer('adapted')}; echo out of credit; exit 1", "out of credit"),
    ],
)
def test_answers_that_are_not_believed(world, script, conflict, text, warning):
    item = ask(world, script(text).command, "--accept-proposals", "all")
    assert warning in item["warnings"][0] and not world.backports()


def test_a_conflict_without_markers_needs_a_decision(world, script):
    world.commit(REL, "Delete it", {"core.txt": None})
    world.land("Fix", world.core(l5="fixed") | {"a": "1"})
    assert "did not resolve" in ask(world, "true")["warnings"][0]
    item = ask(world, "git rm -qf core.txt && echo fixed >moved.txt && git add moved.txt")
    assert item["proposal"]["blobs"]["core.txt"] is None and item["proposal"]["blobs"]["moved.txt"]


def test_a_failed_build_goes_back_to_the_resolver(world, script, conflict):
    resolver = script(f"if grep -q 'undefined: typo'; then {answer('right')}; else {answer('typo')}; fi")
    build = script("if grep -q typo core.txt; then echo 'undefined: typo'; exit 1; fi")
    item = ask(
        world, resolver.command, "--verify-command", build.command, "--accept-proposals", "all", code=0
    )
    assert item["proposal"]["verified"] is True and resolver.runs == 2
    assert "right" in world.read(world.backports()[0].head, "core.txt")


def test_the_tries_are_bounded(world, script, conflict):
    resolver = script(f"{answer('typo')}; echo $$ >>core.txt")
    world.configure(f'[backport.conflicts]\nresolver = "{resolver.command}"\nresolver_tries = 2')
    flags = ("--resolver", "--verify-command", "! grep typo core.txt", "--accept-proposals", "all")
    assert world.pick(*flags, code=1) == {1: "broken"}
    assert resolver.runs == 2 and not world.backports()


@pytest.mark.skipif(not shutil.which("wiggle"), reason="needs wiggle")
@pytest.mark.parametrize("number", [0, 1])
def test_the_documented_wiggle_recipes(world, number):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/resolver.md").read_text(), re.S)
    recipe = tomllib.loads(examples[number])["backport"]["conflicts"]["resolver"]
    world.commit("main", "Call it", world.core(l5="result = call(first, second, third)"))
    world.branch(REL)
    world.commit("main", "A name that keeps the built-in proposal low", {"b.c": "int helper;\n"})
    world.commit(REL, "Differ", world.core(REL, l5="result = call(first, second, older)"))
    world.land("Fix", {**world.core(l5="checked = call(first, second, third)"), "a.c": "int a = helper;\n"})
    item = ask(world, recipe, "--accept-proposals", "all", code=0)
    assert item["proposal"]["rules"] == {"core.txt": "resolver command"}
    assert "checked = call(first, second, older)\n" in world.read(world.backports()[0].head, "core.txt")


def test_the_suggested_resolve_starts_from_the_resolvers_answer(world, script, conflict):
    said = world.run("plan", *RELEASE, "--resolver-command", script(answer("adapted")).command, code=1).out
    opened = world.json(*shlex.split(said.partition("Next: backport ")[2]), code=None)
    assert "line 4\nadapted\n" in Path(opened["worktree"], "core.txt").read_text()
