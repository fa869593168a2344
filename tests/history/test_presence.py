"""Whether a branch holds a change, as `plan` reports it."""

import pytest
from world import git

REL = "rel-1.24"


def lines(name, count=6):
    return "".join(f"{name}_step_{n}()\n" for n in range(count))


def items(world, *shas):
    report = world.json("plan", *shas, "--offline", "--branch", REL, cwd=world.path, code=None)
    by_commit = {item["commit"]: item for item in report["releases"][0]["items"]}
    return [by_commit[sha] for sha in shas]


def kinds(world, *shas):
    """The evidence of each commit, or None where it is not known to be there."""
    return [item["evidence"]["kind"] if item["status"] == "present" else None for item in items(world, *shas)]


def where(world, ref):
    return world.json("where", ref, "--offline", "--branch", REL, cwd=world.path)["releases"][0]


def test_claims_with_half_of_the_lines(world):
    messages = {
        "trailer": "Other words\n\n(cherry picked from commit {sha})",
        "subject": "[1.24] {title} (#{n}) (#34)",
        "table": "Round 1\n\n| Commit ID | PR Number | Commit Title |\n|-|-|-|\n| {sha:.7} | #{n} | x |",
        "list": "Round 1 (#35)\n\n* {title}",
        "number": "Socket work (#36)\n\nBackport of #{n}.",
        None: "Socket work (#37)\n\nFollow-up to #{n}.",
    }
    shas = []
    for n, message in enumerate(messages.values(), 1):
        title = f"Close socket {n} on errors"
        shas.append(world.commit("main", f"{title} (#{n})", {f"net{n}.py": lines("close")}))
        world.commit(REL, message.format(sha=shas[-1], n=n, title=title), {f"net{n}.py": lines("close", 3)})
    assert kinds(world, *shas) == list(messages)


def test_a_claim_that_the_diff_does_not_bear_out(world):
    kept = world.commit("main", "Keep this one (#1)", world.core(l5="kept"))
    lost = world.commit("main", "Lose this one (#2)", world.core(l30="lost"))
    twin = world.commit("main", "Same line, other file (#3)", {"other.txt": "kept\n"})
    world.commit(REL, "Round 1 (#9)\n\n- #1\n- #2\n- #3", world.core(REL, l5="kept"))
    assert kinds(world, kept, lost, twin) == ["list", None, None]


@pytest.mark.parametrize(("last", "expected"), [("third", 3), ("second", 2), ("first", 1)])
def test_changes_of_one_batch_overwrite_each_other(world, last, expected):
    shas = [
        world.commit("main", f"Set {w} (#{n})", world.core(l5=w))
        for n, w in enumerate(["first", "second", "third"], 1)
    ]
    world.commit(REL, "Round 1 (#9)\n\n- #1\n- #2\n- #3", world.core(REL, l5=last))
    assert kinds(world, *shas) == ["list"] * expected + [None] * (3 - expected)


def test_a_silent_batch_is_opened_by_content(world):
    first = world.commit("main", "Add a (#1)", {"a.py": lines("a")})
    second = world.commit("main", "Edit a (#2)", {"a.py": lines("a", 5) + "edited()\n"})
    absent = world.commit("main", "Edit core (#3)", world.core(l30="absent"))
    third = world.commit("main", "Edit core too (#4)", world.core(l5="there"))
    world.commit(
        REL, "Cherry pick round 2", {"a.py": world.read("main", "a.py"), **world.core(REL, l5="there")}
    )
    world.commit(REL, "Rewrite it all", {"a.py": "gone\n", "core.txt": "gone\n"})
    assert kinds(world, first, second, absent, third) == ["content", "content", None, "content"]


def test_the_same_line_in_another_place_is_another_change(world):
    sha = world.commit("main", "Lock early", world.core(l5="line 5\nlock()"))
    world.commit(REL, "Lock late", world.core(REL, l30="line 30\nlock()"))
    assert kinds(world, sha) == [None]


def test_indentation_is_part_of_a_change(world):
    sha = world.commit("main", "Guard the call", world.core(l5="    call()"))
    world.commit(REL, "Make the call", world.core(REL, l5="call()"))
    assert kinds(world, sha) == [None]


def test_a_repeated_subject_proves_nothing(world):
    one = world.commit("main", "Update all dependencies", {"pins": "a 1\nb 1\nc 1\n"})
    two = world.commit("main", "Update all dependencies", {"pins": "a 1\nb 2\nc 2\nd 2\n"})
    world.commit(REL, "Update all dependencies", {"pins": "a 1\nb 1\nc 1\nd 2\n"})
    assert kinds(world, one, two) == ["subject", None]


def test_a_pick_into_a_file_of_another_name(world):
    world.commit("main", "Move it", {"core.txt": None, "src/heart.txt": world.read("main", "core.txt")})
    sha = world.commit(
        "main", "Repair the fifth line", {"src/heart.txt": world.core(REL, l5="new")["core.txt"]}
    )
    world.commit(REL, "[1.24] Repair the fifth line", world.core(REL, l5="new"))
    assert kinds(world, sha) == ["subject"]


def test_a_trailer_leads_through_another_release(world):
    sha = world.commit("main", "Fix", {"a": lines("a")})
    world.branch("rel-1.25", REL)
    copy = world.commit("rel-1.25", f"Fix\n\n(cherry picked from commit {sha})", {"a": lines("a", 4)})
    world.commit(REL, f"Reworded\n\n(cherry picked from commit {copy})", {"a": lines("a", 2)})
    assert kinds(world, sha) == ["trailer"]


def test_a_fix_that_went_to_the_release_first(world):
    first = world.commit(REL, "Hotfix", {"a": lines("a", 3)})
    port = world.commit("main", f"Port it\n\n(cherry picked from commit {first})", {"a": lines("a")})
    assert kinds(world, port) == ["forward-port"]


def test_picks_stay_known_after_the_release_is_merged_back(world):
    sha = world.commit("main", "Fix", {"a": "1\n"})
    world.commit(REL, f"Fix\n\n(cherry picked from commit {sha})", {"a": "1\n"})
    world.merge_branch("main", REL)
    world.commit(REL, "Move on", {"a": "2\n"})
    assert kinds(world, sha) == ["trailer"]


def test_a_partial_pick_is_shown_as_one(world):
    sha = world.commit("main", "Fix", {"a": lines("a")})
    world.commit(REL, f"Some of it\n\nPartial cherry-pick of {sha}", {"a": lines("a", 1)})
    assert where(world, sha)["status"] == "partial"


def test_a_merged_pull_request_picked_as_one_holds_its_commits(world):
    pull = world.land("Two steps", {"a": "1\n"}, {"a": "2\n"}, method="merge")
    world.commit(REL, f"Squashed\n\n(cherry picked from commit {pull.merge_commit})", {"a": "2\n"})
    world.commit(REL, "Move on", {"a": "3\n"})
    assert kinds(world, *pull.landed) == ["trailer"] * 3


def test_naming_a_pull_request_does_not_bring_all_of_its_commits(world):
    pull = world.land("Two steps", {"a": lines("a")}, {"b": lines("b")}, method="merge")
    world.commit(REL, f"Backport #{pull.number}", {"a": lines("a")})
    assert kinds(world, *pull.landed) == ["number", None, None]
    assert where(world, pull.number)["status"] == "partial"


def test_a_pull_request_that_reverts_its_own_commit_is_whole(world):
    world.branch("topic")
    tried = world.commit("topic", "Try it", {"a": "1\n"})
    world.commit("topic", f'Revert "Try it"\n\nThis reverts commit {tried}.', {"a": None})
    world.commit("topic", "Do better", {"b": "1\n"})
    world.merge(world.add("Fix it", "topic", "main", "ada", labels=["release:1.24"]), "merge")
    world.pick()
    world.merge(world.backports()[0], "rebase")
    assert world.plan() == {1: "present"}


@pytest.mark.parametrize(
    "message",
    ['Revert "Fix the parser"\n\nThis reverts commit {pick}.', "Undo\n\nReverts #1", "It did not work"],
)
def test_a_reverted_pick_is_skipped_until_it_is_reapplied(world, message):
    pull = world.land("Fix the parser", world.core(l5="fixed"))
    pick = world.commit(
        REL,
        f"Fix the parser (#1)\n\n(cherry picked from commit {pull.merge_commit})",
        world.core(REL, l5="fixed"),
    )
    revert = world.commit(REL, message.format(pick=pick), world.core(REL, l5="line 5"))
    [item] = world.report(command="plan")["items"]
    assert item["status"] == "skipped" and revert[:10] in item["reason"]
    assert world.plan("1") == {1: "clean"}

    world.commit(REL, f"Reapply\n\nThis reverts commit {revert}.", world.core(REL, l5="fixed"))
    assert world.plan() == {1: "present"}


def test_a_revert_takes_only_its_own_change_out_of_a_batch(world):
    world.land("Keep", {"a": lines("a")})
    world.land("Undo", {"b": lines("b")})
    batch = world.commit(REL, "Round 1\n\n- #1\n- #2", {"a": lines("a"), "b": lines("b")})
    world.commit(REL, f"Back one out\n\nThis reverts commit {batch}, in part.", {"b": None})
    assert world.plan() == {1: "present", 2: "skipped"}


def test_a_batch_that_holds_a_change_and_its_revert(world):
    change = world.land("Try a thing", world.core(l5="tried"))
    world.land("Fix elsewhere", world.core(l30="fixed"))
    world.land(
        'Revert "Try a thing"', world.core(l5="line 5"), body=f"This reverts commit {change.merge_commit}."
    )
    world.pick()
    world.merge(world.backports()[0])
    assert world.plan() == {1: "skipped", 2: "present", 3: "present"}


def test_a_change_from_before_the_cut_can_be_reverted(world):
    sha = world.commit("main", "Add it (#1)", {"a": lines("a")})
    world.branch(REL)
    assert where(world, 1)["evidence"]["kind"] == "ancestry"
    revert = world.commit(REL, f"Not yet\n\nThis reverts commit {sha}.", {"a": None})
    assert (where(world, 1)["status"], where(world, 1)["reverted_by"]) == ("reverted", revert)


def test_the_body_of_a_squash_that_kept_only_its_title(world):
    world.land("Fix the parser", {"a": lines("a")})
    world.merge(world.open("Round 1", {"a": lines("a", 3)}, base=REL, body="- #1"), body="")
    assert world.report(command="plan")["items"][0]["evidence"]["kind"] == "pr-body"


def test_a_blobless_clone_is_searched_by_content(world):
    world.land("Fix", world.core(l5="fixed"))
    world.commit(REL, "Round 1", world.core(REL, l5="fixed", l30="also"))
    world.commit(REL, "Move on", world.core(REL, l5="moved on"))
    assert world.plan(cwd=world.fresh("--filter=blob:none", "--no-checkout")) == {1: "present"}


@pytest.mark.parametrize(
    ("message", "is_pick"),
    [
        ("Work around it\n\nTODO: cherry-pick #1", False),
        ("Work around it\n\nFIXME: cherry-pick {sha}", False),
        ("Work around it instead of backporting #1", False),
        ("Work around it\n\nThis is a small patch that we made instead of\nbackporting #1.", False),
        ("Work around it\n\nIt is safer than a backport of {sha}.", False),
        ("Work around it\n\nBackport #1 once the ABI allows it.", False),
        ("Work around it\n\nLater:\n- #1", False),
        ("net: backport #1", True),
        ("Socket work\n\nThe release needs it too. This is a manual backport of #1.", True),
        ("Socket work\n\nNeeded for the release\nCherry-pick of {sha}", True),
    ],
)
def test_only_a_plain_statement_claims_a_change(world, message, is_pick):
    sha = world.commit("main", "Close the socket on errors (#1)", {"net.py": lines("close")})
    world.commit(REL, message.format(sha=sha), {"net.py": lines("close", 3)})
    assert (kinds(world, sha) != [None]) == is_pick


@pytest.mark.parametrize("has_new_fix", [False, True])
def test_a_forward_port_is_present_unless_it_has_more(world, has_new_fix):
    hotfix = world.commit(REL, "Hotfix", {"net.py": lines("close")})
    files = {"net.py": lines("close")} | (world.core(l5="new fix") if has_new_fix else {})
    port = world.commit("main", f"Hotfix (#1)\n\n(cherry picked from commit {hotfix})", files)
    assert items(world, port)[0]["status"] == ("clean" if has_new_fix else "present")


@pytest.mark.parametrize(("author", "kind"), [("ada", "subject"), ("grace", None)])
def test_the_authors_own_rewritten_port(world, author, kind):
    world.commit("main", "Add the pool", {"net/pool.py": "pool = Pool()\n"})
    title = "Close idle sockets after a timeout"
    sha = world.commit("main", title, {"net/pool.py": "pool = Pool(idle_timeout=30, on_idle=close_socket)\n"})
    world.commit(REL, title, {"sockets.py": "if idle > idle_timeout:\n    close_socket(peer)\n"}, author)
    assert kinds(world, sha) == [kind]


def test_a_pull_that_is_pushed_again_with_more_code(world):
    pull = world.close(world.open("Guard the queue", world.core(l5="guard\nlock\nunlock")))
    message = f"Guard the queue\n\nPull Request resolved: https://github.com/acme/widget/pull/{pull.number}"
    original = world.core()
    first = world.commit("main", message, world.core(l5="guard\nlock\nunlock"))
    world.pick()
    world.merge(world.backports()[0])
    world.commit("main", f'Revert "Guard the queue"\n\nThis reverts commit {first}.', original)
    world.commit("main", message, world.core(l5="guard\nlock\nunlock", l30="release the lock"))
    assert world.plan() == {pull.number: "clean"}


def test_a_copy_is_no_batch_if_git_tidied_the_line_ends_of_its_message(world):
    clone = world.fresh()
    (clone / "guide.md").write_text("one\ntwo\nthree\n")
    (clone / "core.txt").write_text(world.core(l5="# see the guide")["core.txt"])
    git(clone, "add", "-A")
    message = "Explain the cache (#7)\n\n* Explain it\r\n* Review\r\n"
    git(clone, "commit", "-q", "--cleanup=verbatim", "-m", message)
    original = git(clone, "rev-parse", "HEAD")
    git(clone, "checkout", "-q", "rel-1.24")
    git(clone, "checkout", original, "guide.md")
    git(clone, "commit", "-q", "--cleanup=whitespace", "-C", original)
    [place] = world.json("where", original, "--offline", "--branch", "HEAD", "--source", "main", cwd=clone)[
        "releases"
    ]
    assert (place["status"], place["reverted_by"]) == ("absent", None)


def test_a_pick_that_left_out_much_is_partial_until_the_rest_arrives(world):
    rest = {"b.c": "check(b);\nlock(b);\n"}
    fix = world.land("Fix both", world.core(l5="fixed") | rest)
    message = f"Fix both\n\n(cherry picked from commit {fix.merge_commit})"
    world.commit("rel-1.24", message, world.core("rel-1.24", l5="fixed"))
    [item] = world.report(command="plan")["items"]
    assert item["evidence"]["partial"] and item["warnings"][0].endswith("left out code in b.c")
    world.commit("rel-1.24", "Add the rest", rest)
    assert not world.report(command="plan")["items"][0]["evidence"]["partial"]
