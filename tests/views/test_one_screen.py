"""The default output says what happened and what to do next, and --verbose has the rest."""

import os
import re
import subprocess
import sys
import textwrap

import pytest
from world import ROOT, git

from backport.cli.reports import parts
from backport.conflicts.checks.proposal import CONFIDENCE_CHECKS
from backport.errors import NeedsPerson
from backport.text.terminal import unstyled

RELEASE = ("--release", "1.24")
TRACEBACK = (
    f'Traceback (most recent call last):\n  File "{"a long path/" * 9}a.py", line 1\n    a  = b\nNameError'
)


@pytest.fixture(autouse=True)
def narrow(sealed, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def conflicts(world, number):
    """So many PRs conflict, each in a line of its own. One more applies."""
    for index in range(number):
        line = f"l{index * 4}"
        world.commit("rel-1.24", "Diverge", world.core("rel-1.24", **{line: f"ours({index})"}))
        world.land(f"Stuck {index}", world.core(**{line: f"theirs = {index}"}))
    world.land("Fine", {"a": "1"})


def low_proposal(world):
    """#1 also edits a file that the release lacks, which its proposal leaves out."""
    world.commit("main", "Add a module", {"new.py": "a = 1\n"})
    world.land("Fix both", {"new.py": "a = 2\n", **world.core(l5="fixed")})


def test_many_conflicts_get_a_row_each(world):
    conflicts(world, 9)
    shown = world.run("plan", *RELEASE, code=1).out
    assert len(re.findall(r"(?m)^conflict ", shown)) == 9 and len(shown.splitlines()) < 24
    assert "conflicts in" not in shown and "--verbose explains" in shown and "Next: " in shown
    assert world.run("plan", *RELEASE, "-v", code=1).out.count("conflicts in:") == 9


def test_a_known_conflict_is_explained_once(world):
    conflicts(world, 1)
    assert "core.txt (content)" in world.run("pick", *RELEASE, code=1).out
    again = world.run("pick", *RELEASE, code=1).out
    assert "core.txt" not in again and "conflict  #1" in again and "Next: backport resolve 1" in again
    assert "core.txt (content)" in world.run("pick", *RELEASE, "-v", code=1).out


def test_a_proposal_has_one_line_and_its_pick_is_not_called_clean(world):
    low_proposal(world)
    doubt = "  Proposal, low confidence: it leaves out a part of the change\n"
    planned = world.run("plan", *RELEASE, code=1).out
    assert doubt in planned and "Check" not in planned
    assert "Check failed, complete" in world.run("plan", *RELEASE, "-v", code=1).out
    assert world.plan("--proposal-for", 1) == {1: "clean"}
    picked = world.run("pick", *RELEASE, "--proposal-for", 1).out
    assert "1 unsure" in picked and doubt in picked and "clean" not in picked


def test_a_proposal_that_was_taken_is_not_offered_again(world):
    low_proposal(world)
    assert "Take it:" in world.run("resolve", 1, *RELEASE).out
    assert "Take it:" not in world.run("resolve", 1, *RELEASE, "--use-proposal").out
    assert "1 resolved" in world.run("continue").out


def test_a_merge_commit_without_a_title_is_shown_with_that_of_its_commit(world):
    world.branch("topic")
    world.commit("topic", "Fix the crash", {"a": "1"})
    parents = ("-p", "main", "-p", "topic")
    merge = git(world.path, "commit-tree", "topic^{tree}", *parents, "-m", "Merge pull request #9 from ada/a")
    git(world.path, "update-ref", "refs/heads/main", merge)
    assert "Fix the crash" in world.run("plan", merge, *RELEASE, "--offline", cwd=world.path).out


def test_every_check_that_lowers_the_confidence_has_its_words():
    assert parts._DOUBTS.keys() == CONFIDENCE_CHECKS.keys()


def test_a_traceback_can_be_pasted(world):
    world.land("Breaks", {"bad": TRACEBACK})
    shown = world.run("plan", *RELEASE, "--verify-command", "! cat bad", code=1).out
    in_error = "\n".join(parts.error_lines(NeedsPerson(f"It failed:\n{TRACEBACK}", "Fix it.")))
    for output in (shown, in_error):
        assert textwrap.indent(TRACEBACK, "    ") in output


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_dialog_shows_diffs_on_request_in_the_pager(world):
    world.commit("rel-1.24", "Diverge", world.core(l5="ours"))
    world.land("Stuck", {**world.core(l5="theirs"), "long": "a long file\n" * 500})
    paged = world.root / "paged"
    ours, theirs = os.openpty()
    os.write(ours, b"d\nq\n")
    command = [sys.executable, "-m", "backport", "resolve", *RELEASE, "-i", "-C", world.local]
    env = {**os.environ, "PAGER": f"(cat; env) > {paged}"}
    subprocess.run(command, cwd=ROOT, env=env, stdin=theirs, stdout=theirs, stderr=theirs, timeout=60)
    os.close(theirs)
    shown = unstyled(os.read(ours, 1 << 16).decode())
    os.close(ours)
    assert "core.txt (content)" in shown and "a long file" not in shown
    assert (
        paged.read_text().count("+a long file") == 500 and os.environ["GITHUB_TOKEN"] not in paged.read_text()
    )


def test_suggest_gives_two_lines_to_a_change_and_offers_no_merge_of_a_branch(world):
    world.commit("rel-1.24", "Hotfix", {"hot": "1"})
    world.branch("adapted")
    world.commit("adapted", "Adapt it", {"hot": "2"})
    adapted = "adapted^{tree}"
    parents = ("-p", "main", "-p", "rel-1.24")
    merge = git(world.path, "commit-tree", adapted, *parents, "-m", "Merge rel-1.24 into main")
    git(world.path, "update-ref", "refs/heads/main", merge)
    for number in range(12):
        world.land(f"Fix crash {number}", world.core(**{f"l{number * 3}": "new"}), labels=[])
    shown = world.run("suggest", *RELEASE).out
    assert shown.count("Fix crash") == 10 and len(shown.splitlines()) <= 25
    assert "merged today" in world.run("suggest", *RELEASE, "-v").out
    suggestions = world.report(command="suggest")["suggestions"]
    assert "Merge rel-1.24 into main" not in [each["title"] for each in suggestions]
    assert not re.search("calls it a fix|has the lines", str(suggestions)) and len(suggestions) > 10


def test_prepare_counts_many_lines(world):
    for version in ("1.24.0", "1.24.1"):
        files = {f"part{number}/VERSION": f"{version}\n" for number in range(9)}
        world.commit("rel-1.24", f"Release {version}", files)
        world.tag(f"v{version}", "rel-1.24")
    world.commit("rel-1.24", "Fix", {"a": "1"})
    shown = world.run("prepare", *RELEASE, "--dry-run").out
    assert "on 9 lines" in shown and shown.count("/VERSION: 1 line") == 9 and "+ 1.24.2" not in shown
    assert world.run("prepare", *RELEASE, "--dry-run", "-v").out.count("+ 1.24.2") == 9


def test_init_shows_the_config_and_names_the_workflows(world):
    shown = world.run("init", "--dry-run").out
    assert "[backport]" in shown and "workflows/backport-schedule.yml" in shown and "jobs:" not in shown
    assert "jobs:" in world.run("init", "--dry-run", "-v").out


@pytest.mark.parametrize("command", ["plan", "pick", "forward", "resolve", "suggest", "ci"])
def test_a_long_help_starts_with_the_common_options(world, command):
    common, more = world.run(command, "--help", cwd=world.root).out.split("More options:")
    assert 4 <= len(re.findall(r"(?m)^  -", common)) <= 8 and "--release X" in common
    assert "--config" in more and "--release X" not in more


def test_the_demo_shows_the_main_job_with_straight_columns(world, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    shown = world.run("demo", cwd=world.root).out
    assert re.findall(r"\$ backport (\w+)", shown) == ["plan", "pick", "ci", "ci"] and "demo --all" in shown
    lines = shown.splitlines()
    assert len(lines) < 60 and max(map(len, lines)) <= 80
    heading, _, row = lines[lines.index(next(line for line in lines if line.startswith("Check "))) :][:3]
    assert heading.index("Provider") == row.index("azp")
