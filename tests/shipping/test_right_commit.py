"""The right commit, with the right version, shipped once."""

import pytest
from world import git

from backport.demo.server import Reply

RELEASE = ("--release", "1.24")


def go_out(world, title, files, *flags, method="squash", body=""):
    """Land, pick, prepare and merge a change."""
    pull = world.land(title, files, body=body)
    world.pick()
    world.run("prepare", *RELEASE, *flags)
    world.round = world.merge(world.backports()[0], method)
    return pull


def verdict(world, *flags):
    report = world.report(*flags, command="ready", code=None)
    return {check["name"]: check for check in report["checks"] if check["state"] in ("failed", "unknown")}


def tags(world):
    return git(world.path, "tag", "--points-at", "rel-1.24").split()


@pytest.mark.parametrize("method", ["squash", "merge", "rebase"])
def test_a_candidate_stays_one_with_no_version_file(world, method):
    world.tag("v1.24.0", "rel-1.24")
    go_out(world, "Fix", {"a": "1"}, "--version", "1.24.1-rc.1", method=method)
    world.run("ship", *RELEASE, "--skip", "ci")
    assert tags(world) == ["v1.24.1-rc.1"] and world.releases[0]["prerelease"]


@pytest.mark.parametrize("method", ["squash", "rebase"])
def test_a_picked_message_sets_no_version(released, method):
    world = released
    fix = world.commit("main", "Fix the fault\n\nBackport-Prepare: 1.24.9", {"a": "1"})
    world.pick(fix)
    world.merge(world.backports()[0], method)
    assert world.report(command="ready", code=1)["version"] == "1.24.2"


def test_a_fix_of_a_tag_beside_the_branch(released):
    world = released
    urgent = world.land("Refuse bad paths", {"guard.c": "check(path);\n"}, labels=[])
    world.branch("urgent", "rel-1.24")
    message = f"Refuse bad paths\n\n(cherry picked from commit {urgent.merge_commit})"
    world.commit("urgent", message, {"guard.c": "check(path);\n"})
    world.commit("urgent", "Release 1.24.2", {"VERSION": "1.24.2\n"})
    world.tag("v1.24.2", "urgent")
    go_out(world, "Fix", {"a": "1"})
    [check] = verdict(world, "--skip", "ci").values()
    assert check["detail"] == f"v1.24.2 shipped what this lacks: #{urgent.number}"
    world.run(*check["fix"].split()[1:])
    world.merge(world.backports()[0])
    assert not verdict(world, "--skip", "ci")


def test_a_green_job_on_the_tip_hides_no_red_pull_request(released):
    world = released
    go_out(world, "Fix", {"a": "1"})
    world.green("FAILURE", revision=world.round.final[1])
    world.green(name="Labeller")
    assert "Linux CI" in verdict(world)["ci"]["detail"]
    world.commit("rel-1.24", "Reword", {"README.md": "a\n"})
    world.green(name="Build docs")
    assert "Linux CI" in verdict(world)["ci"]["detail"]
    world.green()
    assert not verdict(world)


def test_anyones_conflict_markers(released):
    world = released
    go_out(world, "Fix", {"a": "1"})
    world.commit("rel-1.24", "Backport", {"docs/b.md": "<<<<<<< HEAD\n=======\nb\n>>>>>>> 1234567 (Fix)\n"})
    assert verdict(world, "--skip", "ci")["changes"]["detail"] == "conflict markers in docs/b.md"


def test_a_message_that_would_stop_the_tags_workflow(released):
    world = released
    go_out(world, "Fix", {"a": "1"})
    world.commit("rel-1.24", "Reword [skip ci]", {"README.md": "a\n"})
    world.green()
    assert not verdict(world)
    world.commit(
        "rel-1.24", "Build [skip ci]", {".github/workflows/tag.yml": "on:\n  push:\n    tags: [v*]\n"}
    )
    world.green()
    assert "would start no workflow" in verdict(world)["ci"]["detail"]


def test_a_higher_published_release_stays_the_latest(released):
    world = released
    world.branch("rel-1.25")
    world.commit("rel-1.25", "Start", {"b": "1"})
    world.tag("v1.25.0", "rel-1.25")
    world.run("ship", "--release", "1.25")
    go_out(world, "Fix", {"a": "1"})
    assert world.report("--skip", "ci", "--skip", "audit", command="ship")["latest"] is False


def test_an_earlier_tag_of_ours_gets_its_release_first(released):
    world = released
    go_out(world, "Fix a", {"a": "1"})
    world.server.fault = lambda exchange, serve: Reply(403, {}) if exchange.writes else serve()
    world.run("ship", *RELEASE, "--skip", "ci", code=3)
    world.server.fault = None
    go_out(world, "Fix b", {"b": "1"})
    world.run("ship", *RELEASE, "--skip", "ci", cwd=world.fresh("--no-tags"))
    [release] = world.releases
    assert release["tag_name"] == "v1.24.2" and "Fix b" not in release["body"] and not tags(world)
    world.run("ship", *RELEASE, "--skip", "ci")
    assert tags(world) == ["v1.24.3"]


def test_a_draft_is_published_later_with_what_people_wrote(released):
    world = released
    fix = go_out(world, "Fix", {"a": "1"})
    assert world.report("--skip", "ci", "--draft", "--notify", command="ship")["draft"]
    [release] = world.releases
    assert release["draft"] and tags(world) == ["v1.24.2"] and not fix.comments
    assert release["target_commitish"] == "main"  # GitHub judges the token by that branch's workflows
    release["body"] = f"Read this.\n\n{release['body']}"
    world.commit("rel-1.24", "Meanwhile", {"z": "1"})
    world.run("ship", *RELEASE, "--notify")
    assert not release["draft"] and release["body"].startswith("Read this.") and fix.comments


def test_an_immutable_release_waits_for_its_assets(released):
    world = released
    world.run("ship", *RELEASE)
    world.releases[0].update(immutable=True, assets=[{"name": "widget.zip"}])
    go_out(world, "Fix", {"a": "1"})
    for _ in range(2):
        assert world.report("--skip", "ci", command="ship")["draft"] and world.releases[1]["draft"]
    assert not world.report("--no-draft", "--dry-run", command="ship")["draft"]
    world.releases[1]["assets"] = [{"name": "widget.zip"}]
    world.run("ship", *RELEASE)
    assert not world.releases[1]["draft"]


def test_the_open_round_is_judged_as_if_merged(released):
    world = released
    fix = world.land("Fix", {"a": "1"})
    world.pick()
    notes = world.json("notes", *RELEASE, "--pending")
    assert (notes["tag"], [entry["pr"] for entry in notes["entries"]]) == ("v1.24.2", [fix.number])
    assert list(verdict(world, "--pending")) == ["version", "changelog", "ci"]
    world.run("prepare", *RELEASE)
    [pull] = world.backports()
    world.green(revision=pull.head)
    assert f"with #{pull.number} is ready for v1.24.2" in world.run("ready", *RELEASE, "--pending").out
    assert "picks" in verdict(world)


@pytest.mark.parametrize(("title", "blocks"), [("Repair it", False), ("Repair CVE-2026-1234", True)])
def test_a_finding_that_was_true_of_the_previous_tag(released, title, blocks):
    world = released
    cause = go_out(world, "Speed it up", {"a": "1"})
    world.run("ship", *RELEASE, "--skip", "ci")
    world.land(title, {"a": "2"}, labels=[], body=f"Fixes a regression from #{cause.number}.")
    go_out(world, "Fix b", {"b": "1"})
    assert list(verdict(world, "--skip", "ci")) == ["audit"] * blocks


def test_a_final_release_has_the_text_of_its_candidates(released):
    world = released
    go_out(world, "Fix a", {"a": "1"}, "--version", "1.24.2-rc.1")
    world.run("ship", *RELEASE, "--skip", "ci")
    log = world.read("rel-1.24", "CHANGELOG.md").replace(
        "## ", "## 1.24.2 (2026-03-01)\n\nThe same.\n\n## ", 1
    )
    world.commit("rel-1.24", "Release", {"VERSION": "1.24.2\n", "CHANGELOG.md": log})
    notes = world.report("--skip", "ci", command="ship")["notes"]
    assert notes.startswith("The same.") and "Fix a" in notes


def test_a_locked_pull_request_stops_no_other_comment(released):
    world = released
    locked = world.land("Fix a", {"a": "1"})
    other = go_out(world, "Fix b", {"b": "1"})

    def refuse(exchange, serve):
        is_locked = exchange.writes and exchange.path.endswith(f"/{locked.number}/comments")
        return Reply(403, {"message": "The issue is locked."}) if is_locked else serve()

    world.server.fault = refuse
    notices = world.report("--skip", "ci", "--notify", command="ship")["notices"]
    assert f"#{locked.number}" in notices[0] and other.comments
