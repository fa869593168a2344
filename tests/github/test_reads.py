"""What reading from GitHub costs, and lists that are longer than a page."""

import subprocess
import sys

from world import ROOT

from backport.github import releases, trust
from backport.github.overview import read_overview
from backport.github.snapshot import read_snapshot


def test_all_labels_are_read_only_on_request_and_only_once(world, github):
    world.labels = [f"area {number}" for number in range(150)] + ["release:1.24"]
    overview = read_overview(github, ["release"])
    assert overview.known_labels == [*world.labels[:100], "release:1.24"]
    assert len(world.server.log) == 1

    assert overview.read_all_labels() == world.labels
    assert overview.read_all_labels() == world.labels
    assert len(world.server.log) == 2


def test_write_access_is_asked_once_for_each_account(world, github):
    answers = [trust.can_write(github, login) for login in ("ada", "stranger", "ada", "stranger")]
    assert answers == [True, False, True, False]
    assert len(world.server.log) == 2


def test_a_published_release_on_the_second_page_wins_over_a_draft(world, github):
    for number in range(120):
        tag = "v1.0" if number in (0, 119) else f"v2.{number}"
        world.releases.append(
            {"id": number, "tag_name": tag, "body": "", "draft": number > 0, "html_url": ""}
        )
    assert releases.find_release(github, "1.0").id == 0
    assert len(world.server.log) == 2


def test_the_checks_of_the_head_and_the_base_are_read_past_the_first_page(world, github):
    pull = world.open("Picks", {"a": "1"}, base="rel-1.24")
    for branch in (pull.head, pull.base):
        for number in range(105):
            suite = world.checks.suite(world.tip(branch), "github-actions", f"Workflow {number}")
            world.checks.end(world.checks.start(suite, "unit"), "FAILURE")
    snapshot = read_snapshot(github, pull.number)
    assert len(snapshot.runs) == len(snapshot.workflows) == len(snapshot.base_runs) == 105


def test_a_run_that_only_sends_graphql_does_not_import_pygithub(world):
    world.land("Fix", {"a": "1"})
    script = "import sys; from backport import cli; cli.run(sys.argv[1:]); print('github' in sys.modules)"

    def imports_pygithub(command):
        arguments = [sys.executable, "-c", script, command, "--release", "1.24", "-C", world.local]
        return subprocess.run(arguments, cwd=ROOT, capture_output=True, text=True).stdout.split()[-1]

    assert imports_pygithub("plan") == "False"
    assert imports_pygithub("pick") == "True"
    assert imports_pygithub("pick") == "False"  # nothing is left to write
