"""What must be true after every step, judged by the real trees."""

import difflib

from world import git, rows

from life.model import RELEASE
from life.steps import LABEL, OPTIONS


def handwork(life):
    """The files that people wrote, on the release and on the open backport PR."""
    branches = [RELEASE, life.backport.head] if life.backport else [RELEASE]
    return {path for branch in branches for path in life.world.files(branch) if path.startswith("handwork")}


def check_answers(life):
    """`present` and `queued` are true, no request vanishes, and all commands agree."""
    items = _planned(life)
    assert set(life.labelled()) <= set(items), sorted(items)
    for number, item in items.items():
        if item["status"] == "present":
            assert _may_be_present(life, number), f"#{number} is not present"
        if item["status"] == "queued" and not item["needs_person"]:
            half_undone = {each for each in items if "lacks some or all" in (items[each]["reason"] or "")}
            assert _is_in_backport(life, number, _queued(items) | half_undone), f"#{number} is not queued"
    _check_status(life, items)
    _check_audit(life, items)
    _check_where(life, items)
    _check_notes(life)


def check_after_pick(life):
    """The table matches the branch, no fix is removed unasked, and a second run writes nothing."""
    world = life.world
    refs = git(world.path, "for-each-ref", "refs/heads")
    body = life.backport and life.backport.body
    world.server.log.clear()
    world.pick(code=None)
    new_body = life.backport and life.backport.body
    assert new_body == body, "\n".join(difflib.ndiff(body.splitlines(), new_body.splitlines()))
    assert not world.server.writes, [each for each in world.server.log if each.writes]
    assert git(world.path, "for-each-ref", "refs/heads") == refs

    items = _planned(life)
    if life.backport:
        listed = {int(row[1][1:]) for row in rows(life.backport) if row[1]}
        assert listed >= _queued(items)
        for number in listed - {number for number in items if items[number]["warnings"]}:
            assert _is_in_backport(life, number, listed), f"row #{number}"
    for fix in life.fixes:
        is_all_requested = all(LABEL in pull.labels for pull in fix.pulls)
        if fix.steered or not is_all_requested:
            continue
        if not any(items[pull.number]["status"] == "conflict" for pull in fix.pulls):
            assert _states_after_merge(life, fix) == fix.states(world, "main"), f"task {fix.slot} differs"


def _planned(life):
    """The plan's item for each whole pull request."""
    items = life.world.report(command="plan", code=None)["items"]
    pulls = life.world.pulls
    return {
        item["pr"]: item for item in items if item["pr"] and item["commit"] == pulls[item["pr"]].merge_commit
    }


def _queued(items):
    return {number for number, item in items.items() if item["status"] == "queued"}


def _has_effect(life, number, revision):
    fix = life.fix_of(number)
    return fix.states(life.world, revision) == {fix.turns_on(number)}


def _may_be_present(life, number):
    """The release has the change, or a part of it and lacks only what the source has taken out too."""
    fix = life.fix_of(number)
    is_a_part = len(fix.states(life.world, RELEASE)) == 2
    return _has_effect(life, number, RELEASE) or (is_a_part and not _has_effect(life, number, "main"))


def _states_after_merge(life, fix):
    """Each part's state once the backport PR is merged: the PR's, if it has changed that part."""
    world = life.world
    if not life.backport:
        return fix.states(world, RELEASE)
    base = git(world.path, "merge-base", RELEASE, life.backport.head)
    states = set()
    for part in fix.parts:
        old, ours, theirs = (
            part.is_on(world.read(each, part.path)) for each in (base, life.backport.head, RELEASE)
        )
        states.add(theirs if ours == old else ours)
    return states


def _is_in_backport(life, number, queued):
    """The PR has the change, or has it together with another source change that undoes it."""
    fix = life.fix_of(number)
    if {fix.turns_on(number)} in (fix.states(life.world, life.backport.head), _states_after_merge(life, fix)):
        return True
    opposites = [pull.number for pull in fix.pulls if fix.turns_on(pull.number) != fix.turns_on(number)]
    return not queued.isdisjoint(opposites)


def _check_status(life, items):
    [release] = life.world.json("status", *OPTIONS)["releases"]
    for cell in release["items"]:
        item = items[cell["pr"]]
        is_tried = item["status"] in ("clean", "conflict") or "picks before it" in (item["reason"] or "")
        is_being_dropped = "dropped" in (item["reason"] or "") and cell["status"] == "queued"
        # `status` looks at the release's tip, and `plan` at what people have put on the work branch.
        is_changed_by_hand = is_tried and cell["status"] == "present" and life.fix_of(cell["pr"]).steered
        if not is_being_dropped and not is_changed_by_hand:
            assert cell["status"] == ("missing" if is_tried else item["status"]), (cell, item)


def _check_audit(life, items):
    [release] = life.world.json("audit", *OPTIONS, code=None)["releases"]
    reported = {
        each["pr"] for each in release["findings"] + release["dismissed"] if each["kind"] == "not-picked"
    }
    for number in life.labelled():
        fix = life.fix_of(number)
        if items[number]["status"] == "present":
            assert number not in reported
        elif number == fix.pulls[-1].number and not _has_effect(life, number, RELEASE):
            assert number in reported, f"#{number} vanished"


def _check_where(life, items):
    if not items:
        return
    number = life.random.choice(sorted(items))
    [place] = life.world.json("where", number, *OPTIONS)["releases"]
    if items[number]["status"] in ("present", "queued"):
        assert place["status"] == items[number]["status"], f"where #{number}"
    if place["status"] == "present":
        assert _may_be_present(life, number), f"where #{number}"


def _check_notes(life):
    source_pulls = [pull.number for fix in life.fixes for pull in fix.pulls]
    for entry in life.world.json("notes", *OPTIONS)["entries"]:
        if entry["pr"] in source_pulls and entry["evidence"] and not entry["partial"]:
            is_whole = entry["commit"] == life.world.pulls[entry["pr"]].merge_commit
            is_whole = is_whole and len(entry["commits"]) == len(life.world.pulls[entry["pr"]].landed)
            assert not is_whole or _has_effect(life, entry["pr"], RELEASE), f"notes list #{entry['pr']}"
