"""Pull requests that a bot or a maintainer landed by pushing. GitHub shows them as closed."""

import shlex

import pytest
from world import rows

URL = "https://github.com/acme/widget/pull/{n}"
PR_URL = f"PR-URL: {URL}"
TOOL_LINES = [
    f"Pull Request resolved: {URL}\nApproved by: grace",
    f"{PR_URL}\r\nReviewed-By: Grace\r\n",
    "Reviewers: grace\nCloses #{n} from ada/topic",
]
CLOSING_LINES = ["Closes #99\nCloses #{n} ", f"Closes {URL}"]


def push(world, pull, line, files, subject=None):
    return world.commit("main", f"{subject or pull.title}\n\n{line.format(n=pull.number)}", files)


def land(world, line, title="Guard the queue"):
    """A PR of two commits, with another PR's commit between them."""
    pull = world.close(world.open(title, {"a": "first"}, {"b": "second"}))
    first = push(world, pull, line, {"a": "first"})
    world.land("Stranger", {"z": "stranger"}, labels=[])
    return pull, [first, push(world, pull, line, {"b": "second"}, f"{title}, part 2")]


def findings(world):
    report = world.report(command="audit", code=None)
    return [(finding["kind"], finding["pr"]) for finding in report["findings"]]


def planned_commits(world, *args, **options):
    return [item["commits"] for item in world.report(*args, command="plan", **options)["items"]]


@pytest.mark.parametrize("line", TOOL_LINES + CLOSING_LINES)
def test_every_command_finds_all_commits(world, line):
    pull, commits = land(world, line)
    assert planned_commits(world) == planned_commits(world, pull.number) == [commits]
    assert findings(world) == [("not-picked", pull.number)]
    assert world.report(command="status")["items"][0]["status"] == "missing"

    assert world.pick() == {pull.number: "clean"}
    [backport] = world.backports()
    assert world.files(backport.head) == {"a", "b"}
    other = world.land("Other", {"c": "1"}, labels=[])
    assert world.pick(other.number) == {pull.number: "queued", other.number: "clean"}
    assert rows(backport)[0] == [commits[-1][:10], f"#{pull.number}", pull.title]

    world.merge(backport)
    assert world.pick() == {pull.number: "present"} and not findings(world)
    assert world.json("where", pull.number)["releases"][0]["status"] == "present"
    entry, _ = world.json("notes", "--release", "1.24")["entries"]
    assert (entry["pr"], entry["title"], entry["commits"]) == (pull.number, pull.title, commits)
    assert entry["labels"] == ["release:1.24"]


@pytest.mark.parametrize("line", TOOL_LINES)
def test_offline(world, line):
    pull, commits = land(world, line)
    assert planned_commits(world, pull.number, "--offline") == [commits]
    world.commit("rel-1.24", world.at(commits[0]).message, {"a": "first"})
    world.commit("rel-1.24", world.at(commits[1]).message, {"b": "second"})
    [entry] = world.json("notes", "--release", "1.24", "--offline", cwd=world.path)["entries"]
    assert (entry["pr"], entry["title"], entry["commits"]) == (pull.number, pull.title, commits)


def test_offline_a_closing_line_counts_only_where_it_is_the_convention(world):
    pull, commits = land(world, "Closes #{n}")
    [item] = world.report(pull.number, "--offline", command="plan", cwd=world.path, code=1)["items"]
    assert item["status"] == "skipped" and commits[0][:10] in item["reason"]
    for number in range(50, 55):
        world.commit("main", f"Change {number}\n\nCloses #{number}", {f"f{number}": "1"})
    assert planned_commits(world, pull.number, "--offline", cwd=world.path) == [commits]


def test_a_series_with_the_line_only_on_its_last_commit(world):
    pull = world.close(world.open("Guard the queue", {"a": "first"}, {"b": "second"}))
    first = push(world, pull, "", {"a": "first"})
    last = push(world, pull, "Closes #{n}", {"b": "second"}, "Reworded")
    assert planned_commits(world) == [[first, last]]


@pytest.mark.parametrize(
    "line",
    [
        "See #{n}",
        f"Refs: {URL}",
        f"Backport-{PR_URL}",
        f"Original message:\n\n    {PR_URL}",
        f"```\n{PR_URL}\n```",
        "PR-URL: https://github.com/other/library/pull/{n}",
        f"{PR_URL}0",
        "Closes #{n}",
        f"{PR_URL}\n\nPR-URL: https://github.com/acme/widget/pull/77",
    ],
)
def test_a_mention_of_a_rejected_pull_is_no_landing(world, line):
    pull = world.close(world.open("Rejected", {"a": "bad idea"}))
    push(world, pull, line, {"b": "good idea"}, "Do it another way")
    [item] = world.report()["items"]
    assert item["reason"] == "closed without being merged" and not findings(world)


def test_a_merged_pull_that_replaces_a_rejected_one(world):
    pull = world.close(world.open("Guard the queue", world.core(l5="bad idea")))
    world.land("Guard the queue", world.core(l5="good idea"), labels=[], body=f"Closes #{pull.number}")
    assert world.pick() == {pull.number: "skipped"}


def test_an_unclear_landing_needs_a_person_until_it_is_dismissed(world):
    pull = world.close(world.open("Guard the queue", world.core(l5="one way")))
    sha = push(world, pull, "Closes #{n}", world.core(l5="another way"), "Rework the queue")
    [item] = world.report(code=1)["items"]
    assert item["status"] == "skipped" and sha[:10] in item["reason"]
    assert findings(world) == [("not-picked", pull.number)]
    world.label(pull, "backport-skip:1.24")
    assert world.pick() == {pull.number: "skipped"} and not findings(world)


def test_a_landing_with_no_line_is_a_finding_whose_command_works(world):
    pull, _ = land(world, "")
    assert world.pick(code=1) == {pull.number: "skipped"}
    [finding] = world.report(command="audit", code=1)["findings"]
    world.run(*shlex.split(finding["command"])[1:])
    assert world.files(world.backports()[0].head) == {"a", "b"}
    assert world.pick()[pull.number] == "queued"


@pytest.mark.parametrize("offline", [[], ["--offline"]])
@pytest.mark.parametrize("quoted", ["", PR_URL])
@pytest.mark.parametrize("trailer", ["", "\n(cherry picked from commit {sha})"])
def test_only_the_last_landing_is_picked(world, offline, quoted, trailer):
    pull = world.close(world.open("Guard the queue", {"a": "right"}))
    first = push(world, pull, PR_URL, {"a": "wrong"})
    push(world, pull, f"This reverts commit {first}.\n\n{quoted}", {"a": None}, f'Revert "{pull.title}"')
    cwd = world.path if offline else None
    assert planned_commits(world, pull.number, *offline, cwd=cwd) == [[first]]
    again = push(world, pull, PR_URL + trailer.format(sha=first), {"a": "right"})
    assert planned_commits(world, pull.number, *offline, cwd=cwd) == [[again]]


def test_a_cherry_pick_that_quotes_the_line_is_not_a_part(world):
    pull, commits = land(world, PR_URL)
    push(world, pull, f"{PR_URL}\n(cherry picked from commit {commits[0]})", {"vendor/a": "first"})
    assert planned_commits(world) == [commits]


@pytest.mark.parametrize(("line", "args"), [(PR_URL, []), (PR_URL, ["1", "--offline"]), ("Closes #{n}", [])])
def test_a_landing_before_the_branch_point_is_present(world, line, args):
    pull, _ = land(world, line)
    world.branch("rel-1.24")
    world.land("Later", {"c": "1"}, labels=[])
    assert world.plan(*args) == {pull.number: "present"}


def test_audit_follows_a_fix_that_names_a_pushed_pull(world):
    pull, _ = land(world, PR_URL)
    world.pick()
    world.merge(world.backports()[0])
    fix = world.land("Repair", {"b": "repaired"}, labels=[], body=f"Fixes a regression from #{pull.number}.")
    assert findings(world) == [("missed-fix", fix.number)]


@pytest.mark.parametrize("body", ["Check the length", "* Check the length\n\n* Add a test"])
def test_a_fix_from_a_private_fork_has_its_real_title(world, body):
    sha = world.commit("main", f"Merge commit from fork\n\n{body}", {"a": "1"})
    assert world.report(sha)["items"][0]["title"] == "Check the length"
    world.merge(world.backports()[0], "rebase")
    [entry] = world.json("notes", "--release", "1.24")["entries"]
    assert (entry["commit"], entry["title"]) == (sha, "Check the length")


def test_an_adapted_copy_of_a_fix_from_a_private_fork_is_present(world):
    message = "Merge commit from fork\n\nCheck the length of each header"
    sha = world.commit("main", message, {"a": "check\nthe\nlength\nof\nheaders\n"})
    world.commit("rel-1.24", message, {"a": "check\nthe\nlength\nof\nold headers\n"})
    assert world.report(sha, command="plan")["items"][0]["status"] == "present"
