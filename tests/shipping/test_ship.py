"""`ready` and `ship`."""

import subprocess

import pytest
from world import git

from backport.commands import Options
from backport.commands.ship import ship
from backport.demo.server import Reply

RELEASE = ("--release", "1.24")


@pytest.fixture
def prepared(released):
    """The release has a fix, the version 1.24.2 and its changelog. No check has run on it."""
    released.fix = released.land("Fix the new fault", {"a": "1"})
    released.pick()
    released.run("prepare", *RELEASE)
    released.round = released.merge(released.backports()[0])
    return released


def failures(world, *args):
    checks = world.report(*args, command="ready", code=None)["checks"]
    return {check["name"]: check for check in checks if check["state"] == "failed"}


def test_each_failure_has_a_fix_and_stops_ship(released):
    world = released
    assert world.report(command="ready")["already_tagged"]
    cause = world.land("Fix", {"a": "1"})
    assert failures(world)["picks"]["fix"] == f"backport pick {cause.number} --release 1.24"
    assert not world.report(command="ship", code=1)["ready"]
    world.pick()
    world.merge(world.backports()[0])
    world.land("Repair it", {"a": "2"}, labels=[], body=f"Fixes a regression from #{cause.number}.")
    failed = failures(world)
    assert list(failed) == ["audit", "version", "changelog", "ci"]
    assert failed["version"]["fix"] == "backport prepare --release 1.24"
    world.run("ship", *RELEASE, code=1)
    assert not world.releases and "v1.24.2" not in git(world.path, "tag")
    assert "no such check" in world.run("ready", *RELEASE, "--skip", "tests", code=2).err


def test_ci_is_green_only_on_evidence(prepared, monkeypatch):
    world = prepared
    world.green("SKIPPED")
    assert "no check has run" in failures(world)["ci"]["detail"]
    world.green(revision=world.round.final[1])
    assert not failures(world)  # the pull request tested the same files
    world.green(None, "GPU CI")
    assert "still running" in failures(world)["ci"]["detail"]
    world.green("FAILURE", "GPU CI")
    assert "failed on" in failures(world)["ci"]["detail"]
    world.green("SUCCESS", "GPU CI")
    own = world.checks.suite(world.tip("rel-1.24"), "github-actions", "Ship")
    world.checks.start(own, "ship")
    monkeypatch.setenv("GITHUB_RUN_ID", str(own.id))
    assert not failures(world)
    world.configure('[backport.ci]\npipelines = ["Mac CI"]')
    assert "Mac CI has not run" in failures(world)["ci"]["detail"]


def test_ship_finishes_after_an_interruption_and_repeats_nothing(prepared):
    world = prepared
    world.green()
    world.configure('[backport.prepare]\nnext_version = "{next}.dev0"')
    world.tag("v1.25.0", "main")  # it has no release, so it does not count as the latest
    flags = ("--notify", "--next-version", "--carry-changelog", "--also-tag", "lib/v1.24.2")
    world.server.log.clear()
    assert len(world.report(*flags, "--dry-run", command="ship")["writes"]) == 8
    assert not world.server.writes and "v1.24.2" not in git(world.local, "tag")

    def no_release(exchange, serve):
        return Reply(500, {}) if exchange.writes and exchange.path.endswith("releases") else serve()

    world.server.fault = no_release
    world.run("ship", *RELEASE, *flags, code=3)
    world.server.fault = None
    report = world.report(*flags, command="ship")
    assert world.report(*flags, command="ship")["writes"] == []

    assert git(world.path, "cat-file", "-t", "v1.24.2") == "tag"
    assert git(world.path, "tag", "--points-at", "rel-1.24").split() == ["lib/v1.24.2", "v1.24.2"]
    [release] = world.releases
    assert release["make_latest"] == "true" and "Fix the new fault" in release["body"]
    [comment] = world.fix.comments
    assert comment.body.endswith("This was released in `v1.24.2`.")
    next_version, changelog = (world.pulls[pull["number"]] for pull in report["pull_requests"])
    assert (next_version.base, world.read(next_version.head, "VERSION")) == ("rel-1.24", "1.24.3.dev0\n")
    assert changelog.base == "main" and "Fix the new fault" in world.read(changelog.head, "CHANGELOG.md")
    world.merge(next_version)
    assert "changes" in failures(world)
    assert "Set the version" not in world.run("notes", *RELEASE).out


def test_ship_asks_tags_what_it_checked_and_publishes_the_draft(prepared):
    world = prepared
    world.green()
    world.run("notes", *RELEASE, "--draft-release")
    reworded = world.releases[0]["body"].replace("Fix the new fault", "It works")
    world.releases[0]["body"] = f"Read this first.\n\n{reworded}"
    options = Options(directory=world.local, releases=["1.24"])
    assert ship(options, confirm=lambda report: False).exit_code == 1 and world.releases[0]["draft"]
    checked = world.tip("rel-1.24")
    ship(options, confirm=lambda report: bool(world.commit("rel-1.24", "Meanwhile", {"z": "1"})))
    [release] = world.releases
    assert world.at("v1.24.2").sha == checked and release["body"].startswith("Read this first.")
    assert "It works" in release["body"] and "Fix the new fault" not in release["body"]
    assert (release["draft"], release["make_latest"]) == (False, "true")


def test_a_tag_is_never_moved(prepared):
    world = prepared
    world.green()
    options = Options(directory=world.local, releases=["1.24"])
    report = ship(options, confirm=lambda report: not world.tag("v1.24.2", "main"))
    assert "never moved" in report.error.message and world.at("v1.24.2").sha == world.tip("main")
    assert "v1.24.2" not in git(world.local, "tag") and not world.releases
    assert "is not on rel-1.24" in world.run("ship", *RELEASE, "--version", "1.24.2", code=2).err


def test_the_tag_is_signed_if_git_signs(prepared):
    world = prepared
    key = world.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in (("gpg.format", "ssh"), ("user.signingKey", key), ("tag.gpgSign", "true")):
        git(world.local, "config", name, value)
    world.run("ship", *RELEASE, "--skip", "ci")
    assert "BEGIN SSH SIGNATURE" in git(world.path, "cat-file", "tag", "v1.24.2")


def test_a_new_line_learns_its_development_version_from_the_line_before(released):
    world = released
    for version in ("1.24.1+dev", "1.24.2"):
        world.commit("rel-1.24", f"Set {version}", {"VERSION": f"{version}\n"})
    world.tag("v1.24.2", "rel-1.24")
    world.branch("rel-1.25")
    world.commit("rel-1.25", "Release 1.25.0", {"VERSION": "1.25.0\n"})
    world.tag("v1.25.0", "rel-1.25")
    world.run("ship", "--release", "1.25", "--next-version")
    assert world.read(world.backports("rel-1.25")[0].head, "VERSION") == "1.25.0+dev\n"


def test_a_plain_pick_is_the_fix_only_if_it_takes_the_changes(released):
    world = released
    for name in "ab":
        world.land(f"Fix {name}", {name: f"{name}()\n"})
    assert failures(world)["picks"]["fix"] == "backport pick --release 1.24"
    world.pick()
    world.merge(world.backports()[0])
    world.commit("rel-1.24", "Take the round out", {"a": None, "b": None})
    assert failures(world)["picks"]["fix"] == "backport audit --release 1.24"


def test_a_reverted_request_is_shown_as_such(released):
    world = released
    world.land("Fix a", {"a": "a()\n"})
    world.pick()
    world.merge(world.backports()[0])
    world.commit("rel-1.24", "Take it out", {"a": None})
    detail = failures(world)["picks"]["detail"]
    assert "reverted on rel-1.24" in detail and "label it backport-skip:1.24" in detail
