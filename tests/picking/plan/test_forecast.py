"""The forecast for a requested pull request that is still open."""

import pytest
from world import git

from backport.demo.server import Reply
from backport.git.remote import Remote

LABEL = "backport-will-conflict:1.24"
COMMENTS = "[backport.source_prs]\ncomment = true"


@pytest.fixture
def stuck(world):
    """An open PR that needs #1, which nobody has requested."""
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    return world.open("Fix", world.core(l5="fixed"))


@pytest.fixture
def told(world, stuck):
    """The same, after `pick` has told its author."""
    world.configure(COMMENTS)
    world.pick()
    return stuck


def forecasts(world, *args, command="plan"):
    return {item["pr"]: item["forecast"] for item in world.report(*args, command=command)["items"]}


def said(pull):
    [comment] = pull.comments
    return comment.body


def assert_settled(world):
    assert world.report(code=None)["writes"] == []


@pytest.mark.parametrize("command", ["plan", "pick", "status"])
def test_it_names_the_files_and_what_is_needed(world, stuck, command):
    fine = world.open("Fine", {"a": "1"}, {"a": "2"}, draft=True)
    found = forecasts(world, command=command)
    assert found[fine.number] == {"status": "clean", "conflicts": [], "needs": []}
    forecast = found[stuck.number]
    assert forecast["status"] == "conflict" and [each["pr"] for each in forecast["needs"]] == [1]
    assert forecast["conflicts"] == [{"path": "core.txt", "kind": "content"}]
    text = world.run(command, "--release", "1.24").out
    assert "will conflict in core.txt" in text and "needs #1" in text and "will apply" in text
    assert not world.server.writes


@pytest.mark.parametrize("flag", ["--depth=1", "--filter=blob:none"])
def test_an_incomplete_clone_fetches_what_it_needs(world, stuck, flag):
    git(world.path, "config", "uploadpack.allowFilter", "true")
    world.land("Later", world.core(l15="later"), labels=[])
    [item] = world.report(command="plan", cwd=world.fresh("--single-branch", flag))["items"]
    assert [each["pr"] for each in item["forecast"]["needs"]] == [1]


def test_the_dashboard_shows_it(world, stuck):
    world.run("dashboard", "--release", "1.24")
    [issue] = world.issues.values()
    assert "#2 Fix: not merged yet; will conflict in core.txt; needs `#1`" in issue.body


@pytest.mark.parametrize(("mode", "status"), [("batch", "clean"), ("each", "conflict")])
def test_it_is_what_pick_says_after_the_merge(world, stuck, mode, status):
    world.label(world.pulls[1], "release:1.24")
    world.land("Later", world.core(l5="refactored", l15="later"), labels=[])
    assert forecasts(world, "--mode", mode)[stuck.number]["status"] == status
    world.merge(stuck)
    assert world.plan("--mode", mode, code=None)[stuck.number] == status


def test_what_cannot_be_tried_has_none(world, stuck):
    stacked = world.open("On top", {"b": "1"}, base=stuck.head, labels=["release:1.24"])
    skipped = world.open("Skipped", {"c": "1"}, labels=["release:1.24", "backport-skip:1.24"])
    gone, fine = world.open("Gone", {"d": "1"}), world.open("Fine", {"e": "1"})
    world.land("Conflicts with the fix", world.core(l5="other"), labels=[])

    def lose_the_head(exchange, serve):
        reply = serve()
        for listing in (reply.data.get("data") or {}).get("repository", {}).values():
            for node in listing.get("nodes", []) if isinstance(listing, dict) else ():
                if node.get("number") == gone.number:
                    node["headRefOid"] = "1" * 40
        return reply

    world.server.fault = lose_the_head
    found = forecasts(world)
    assert found.pop(fine.number)["status"] == "clean"
    assert found == dict.fromkeys([stuck.number, stacked.number, skipped.number, gone.number])


def test_one_fetch_serves_forks_and_releases_and_nothing_of_theirs_runs(world, monkeypatch):
    world.branch("rel-1.25")
    ran = world.root / "ran"
    clone = world.fresh()
    git(clone, "config", "merge.trap.driver", f"touch {ran}; false")
    world.land("Elsewhere", world.core(l15="main"), labels=[])
    git(clone, "fetch", "-q")
    fork = world.copy("stranger/widget")
    for release in ("1.24", "1.25"):
        fork.branch(release, "rel-1.24")
        files = {".gitattributes": "* merge=trap\n", **world.core("rel-1.24", l5=release)}
        fork.commit(release, "Fix", files)
        pull = world.add("Fix", release, "main", "stranger", fork=fork, labels=[f"release:{release}"])
        world.ends(pull)
    fetches = []
    fetch = Remote._fetch
    monkeypatch.setattr(Remote, "_fetch", lambda *args, **more: fetches.append(args) or fetch(*args, **more))

    command = f"touch {ran}"
    flags = ["--verify-command", command, "--resolver-command", command]
    releases = world.json("plan", "--all-releases", *flags, cwd=clone)["releases"]

    assert [item["forecast"]["status"] for each in releases for item in each["items"]] == ["clean"] * 2
    assert len(fetches) == 1 and not ran.exists()


def test_only_a_conflict_is_told_and_only_once(world, told):
    fine = world.open("Fine", {"a": "1"})
    assert_settled(world)
    assert "will conflict with `rel-1.24` in `core.txt`" in said(told) and "- #1 Refactor" in said(told)
    assert LABEL in told.labels and not fine.comments and fine.labels == ["release:1.24"]
    assert "looks like a request" not in world.run("doctor", code=None).out


@pytest.mark.parametrize(
    ("event", "text"),
    [
        (lambda world, pull: world.label(world.pulls[1], "release:1.24"), "no longer conflicts"),
        (lambda world, pull: world.merge(pull), "This conflicts with"),
        (lambda world, pull: world.close(pull), "closed without being merged"),
        (lambda world, pull: world.unlabel(pull, "release:1.24"), "no longer requested"),
        (lambda world, pull: world.label(pull, "backport-skip:1.24"), "no longer requested"),
        (lambda world, pull: world.land("Other", world.core(l5="other"), labels=[]), "cannot be tried"),
    ],
)
def test_the_comment_is_corrected(world, told, event, text):
    told.comments[0].body += "\n\nI will look at it."
    event(world, told)
    world.pick(code=None)
    assert text in said(told) and said(told).endswith("I will look at it.")
    assert "will conflict" not in said(told) and "once it is merged" not in said(told)
    assert (LABEL in told.labels) == (text == "cannot be tried")
    assert_settled(world)


def test_each_release_corrects_its_own_section(world, stuck):
    world.branch("rel-1.23", "rel-1.24")
    world.label(stuck, "release:1.23")
    world.configure(COMMENTS)
    world.run("pick", "--all-releases")
    world.unlabel(stuck, "release:1.23")
    world.run("pick", "--all-releases")
    assert "Not picked for `rel-1.23`" in said(stuck) and "will conflict with `rel-1.24`" in said(stuck)
    assert stuck.labels == ["release:1.24", LABEL]


def test_a_run_for_other_changes_takes_nothing_back(world, told):
    other = world.land("Other", {"a": "1"}, labels=["bug"])
    world.pick(other.number)
    world.pick("--label", "bug")
    assert "will conflict" in said(told)


def test_a_refused_label_stops_nothing(world, stuck):
    world.configure(COMMENTS)
    refusal = Reply(403, {"message": "Resource not accessible by integration"})
    world.server.fault = lambda exchange, serve: refusal if "/labels" in exchange.path else serve()
    world.pick()
    assert "will conflict" in said(stuck)
    world.close(stuck)
    world.pick()
    assert "closed without being merged" in said(stuck)


def test_a_forward_port_is_forecast_and_taken_back(world):
    world.configure(COMMENTS)
    world.land("Refactor", world.core(l5="refactored"), labels=[])
    hotfix = world.open("Fix", world.core("rel-1.24", l5="fixed"), base="rel-1.24", labels=["backport main"])
    world.run("pick", "--all-releases")
    assert "will conflict with `main`" in said(hotfix)
    world.unlabel(hotfix, "backport main")
    world.run("pick", "--all-releases")
    assert "no longer requested" in said(hotfix) and not hotfix.labels
