"""What format 1 wrote, spelled out. Add samples for a new format; never change these."""

import re

from world import rows

BODY = """This cherry-picks the following commits for the release:

| Commit ID | PR Number | Commit Title |
|---|---|---|
| {needed:.10} | #1 | Needed (needed for #2) |
| {fix:.10} | #2 | Fix |

<!-- backport:1 notes -->
**Notes from `backport`**

- Resolved: [PR 2](../pull/2) Fix: `by hand`
- Left out: [PR 3](../pull/3) Dropped: it was dropped from this release; name it to pick it again
- Left out: [PR 4](../pull/4) Never picked: it was dropped from this release; name it to pick it again
<!-- backport:1 end -->

<!-- backport:1 skip {dropped} -->
<!-- backport:1 skip {never} -->

Co-authored-by: Ada <ada@example.com>"""


def test_a_pull_request_in_format_1(world):
    titles = ("Needed", "Fix", "Dropped", "Never picked")
    needed, fix, dropped, never = (world.land(title, {title: "1"}).merge_commit for title in titles)
    world.pulls[1].labels = []
    world.branch(work := "backport/rel-1.24-round-1", "rel-1.24")
    world.commit(
        work, f"Needed (#1)\n\n(cherry picked from commit {needed})\nBackport-Needed-For: #2", {"Needed": "1"}
    )
    world.commit(
        work, f"Fix (#2)\n\n(cherry picked from commit {fix})\nBackport-Resolved: by hand", {"Fix": "1"}
    )
    pick = world.commit(work, f"Dropped (#3)\n\n(cherry picked from commit {dropped})", {"Dropped": "1"})
    world.commit(
        work,
        f'Revert "Dropped (#3)"\n\nThis reverts commit {pick}.\n\nBackport-Drop: {dropped}',
        {"Dropped": None},
    )
    tip = world.commit(work, "Run CI for the picks\n\nBackport-Nudge: the last pick tells CI not to run", {})
    body = BODY.format(needed=needed, fix=fix, dropped=dropped, never=never)
    pull = world.add(
        "Picks",
        work,
        "rel-1.24",
        "release-manager",
        body=f"{body}\n\n<!-- backport:1 pending {tip[:12]} new 0 -->",
    )
    other = "<!-- backport:1 release 72656c2d312e3233 -->\nPicked for `rel-1.23` in #9."
    old = "<!-- backport:1 release 72656c2d312e3234 -->\nNot picked for `rel-1.24`: Old."
    note = world.comment(world.pulls[2], f"{other}\n\n{old}", "release-manager")
    world.configure("pull_request.labels = ['backport']\nsource_prs.comment = true")

    assert world.pick() == {1: "queued", 2: "queued", 3: "skipped", 4: "skipped"}

    assert re.sub(" <!-- [0-9a-f]{4} -->", "", pull.body) == body  # the notes have gained checksums
    assert (pull.labels, world.tip(work), len(rows(pull))) == (["backport"], tip, 2)
    assert world.pulls[2].comments == [note] and note.body.startswith(other) and "Old." not in note.body
    world.merge(pull)
    assert world.pick() == {2: "present", 3: "skipped", 4: "skipped"}
