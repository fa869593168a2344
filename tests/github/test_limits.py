"""GitHub's limits: heavy queries, points, and lists that end early."""

import re

import pytest
from standin.limits import weigh

from backport.demo.server import Reply
from backport.errors import HubError
from backport.github import pulls, release_pulls, releases
from backport.github.overview import read_overview
from backport.github.pulls import merged_pulls
from backport.github.retry import Response
from backport.github.snapshot import read_snapshot
from backport.picking.plan import standing

HEAVY = [
    Reply(502, {}),
    Reply(504, {}),
    Reply(200, {"errors": [{"type": "RESOURCE_LIMITS_EXCEEDED", "message": "Too much"}]}),
    Reply(200, {"errors": [{"message": "Something went wrong while executing your query."}]}),
]


def refuse_above(world, most, refusal=HEAVY[0]):
    """Refuse each request with a larger page or batch. Returns a list that collects the refused sizes."""
    refused = []

    def answer(exchange, serve):
        query = exchange.data.get("query", "")
        sizes = [int(size) for size in re.findall(r"(?:first|last): (\d+)", query)]
        size = max([*sizes, len(re.findall(r"item\d+:", query)), int(exchange.data.get("per_page", 0))])
        if size <= most:
            return serve()
        refused.append(size)
        return refusal

    world.server.fault = answer
    return refused


def add_releases(world, count):
    for number in range(count):
        world.releases.append(
            {"id": number, "tag_name": f"v{number}", "body": "", "draft": False, "html_url": ""}
        )


@pytest.mark.parametrize("refusal", HEAVY)
def test_the_page_is_halved_at_the_first_refusal(world, github, refusal):
    world.labels = [f"release {number}" for number in range(60)]
    refused = refuse_above(world, 25, refusal)
    assert read_overview(github, ["release"]).known_labels == world.labels
    assert refused[:2] == [100, 50]


def test_only_a_timeout_while_reading_means_that_a_query_is_heavy():
    assert Response.missing(OSError("Read timed out. (read timeout=30)")).too_heavy
    assert not Response.missing(OSError("Connection to the host timed out.")).too_heavy


def test_every_kind_of_read_gives_the_same_result_in_small_pages(world, github):
    fix = world.land("Fix", {"a": "1"}, labels=[f"area {number}" for number in range(15)])
    pull = world.open("Picks", {"b": "1"}, base="rel-1.24")
    head = world.tip(pull.head)
    for number in range(15):
        suite = world.checks.suite(head, "github-actions", "CI")
        world.checks.end(world.checks.start(suite, "unit"), "FAILURE")
        world.checks.set_status(head, f"status {number}", "FAILURE", "robot")
        world.comment(pull, f"Comment {number}", "ada")
    world.comment(fix, "/retest", "ada")
    add_releases(world, 30)

    def read():
        return [
            read_snapshot(github, pull.number),
            pulls.by_number(github, range(40, 0, -1)),
            merged_pulls(github, [fix.merge_commit]),
            pulls.comments_of(github, [fix.number, pull.number]),
            pulls.recent_comments(github),
            releases.find_release(github, "0"),
        ]

    expected = read()
    refused = refuse_above(world, 12)
    assert read() == expected and refused


def test_the_stand_in_ends_a_query_with_too_many_nodes(world):
    world.land("Fix", {"a": "1"})
    world.server.limits.affordable_nodes = 1000
    assert world.plan() == {1: "clean"}
    world.server.limits.affordable_nodes = 0
    assert "smallest page" in world.run("plan", "--release", "1.24", code=3).err


def test_points_follow_from_the_page_sizes():
    query = "{ a(first: 100) { nodes { b(first: 50) { nodes { c(last: 60) { nodes { id } } } } } } }"
    assert weigh(query) == (5101, 305_100)
    assert (weigh(query).points, weigh("{ viewer { login } }").points) == (51, 1)


def test_a_workflow_has_a_thousand_points_an_hour(world):
    query = "{ a(first: 100) { nodes { b(first: 100) { nodes { c(first: 1) { totalCount } } } } } }"
    replies = [world.server.limits.run("github-actions[bot]", {"query": query}, dict) for _ in range(10)]
    assert replies[:9] == [{}] * 9 and replies[9]["errors"][0]["type"] == "RATE_LIMITED"


def test_used_up_points_end_the_read_with_the_time_to_wait(world, github):
    query = "{ a(first: 100) { nodes { b(first: 100) { nodes { c(first: 1) { totalCount } } } } } }"
    for _ in range(50):
        world.server.limits.run("release-manager", {"query": query}, dict)
    with pytest.raises(HubError, match="rate limit") as raised:
        read_overview(github, [])
    assert re.search(r"in 6[01] min", raised.value.hint)


def test_an_idle_run_over_twenty_releases_costs_fifteen_points_at_most(world):
    for minor in range(20):
        world.branch(f"rel-2.{minor}")
        world.labels.append(f"release:2.{minor}")
    fixes = {
        f"2.{minor}": world.land("Fix", {str(minor): "1"}, labels=[f"release:2.{minor}"]) for minor in (3, 7)
    }
    world.run("pick", "--all-releases")
    before = world.server.limits.points
    reports = world.json("pick", "--all-releases")["releases"]
    assert world.server.limits.points - before <= 15 and len(reports) == 20
    for report in reports:
        fix = fixes.get(report["release"])
        expected = [(fix.number, "queued")] if fix else []
        assert [(item["pr"], item["status"]) for item in report["items"]] == expected


def test_the_pull_requests_of_forks_are_left_out(world, github):
    parent = world.land("Earlier", {"a": "1"})
    fix = world.land("Fix", {"b": "1"}, {"c": "1"})
    fork = world.copy("someone/widget")
    for _ in range(12):  # more than a page, and one has the number of our fix
        foreign = fork.close(fork.add("Sync", "main", "rel-1.24", "someone"))
        foreign.state = "MERGED"
        foreign.landed = [parent.merge_commit]
    assert pulls.of_commits(github, [parent.merge_commit]) == {parent.merge_commit: [parent.number]}
    assert merged_pulls(github, [parent.merge_commit])[parent.merge_commit].title == "Earlier"
    assert not pulls.by_number(github, [fix.number])[fix.number].owns_parent


def test_releases_are_listed_up_to_a_thousand_and_older_ones_are_looked_up(world, github):
    add_releases(world, 1100)
    assert releases.find_release(github, "5").id == 5
    assert len(world.server.log) == 11
    assert releases.find_release(github, "unknown") is None


@pytest.mark.parametrize("base", ["rel-1.24", "main"])
def test_a_drop_is_remembered_behind_any_number_of_pull_requests(world, monkeypatch, base):
    monkeypatch.setattr(release_pulls, "_FIRST_OLDER_PULLS", 100)
    source = "rel-1.24" if base == "main" else "main"
    where = ("--source", source, "--branch", base)
    world.land("Keep", {"a": "1"}, base=source, labels=["port"])
    fix = world.land("Fix", {"b": "1"}, base=source, labels=["port"])
    world.run("pick", *where, "--label", "port")
    world.run("drop", fix.number, *where)
    world.merge(world.backports(base)[0])
    for _ in range(210):
        other = world.add("Other", "main", base, "ada", state="MERGED")
        other.final = world.ends(other)
    [report] = world.json("plan", *where, "--label", "port")["releases"]
    assert "dropped" in report["items"][1]["reason"]


def test_a_search_for_labels_is_read_to_its_end(world, github):
    world.labels = [f"area 1.24 {number}" for number in range(250)]
    assert read_overview(github, ["1.24"]).known_labels == world.labels


def test_every_open_pull_request_of_a_maintainer_is_searched(world, monkeypatch):
    monkeypatch.setattr(standing, "_MAX_STRANGERS_PULLS", 1)
    world.land("Fix", {"a": "1"})
    world.pick()
    for name in "bc":
        world.open("Hotfix", {name: "1"}, base="rel-1.24")
    assert world.plan("--mode", "each") == {1: "queued"}
