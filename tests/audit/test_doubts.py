"""Findings that a release can ship without are only advice."""

REL = "rel-1.24"
BLAME = "This is a regression from #1."


def land(world, title, files, body="", **details):
    return world.land(title, files, body=body, labels=[], **details)


def verdicts(world):
    """The doubt about each reported title. It is None for a finding."""
    report = world.report("--offline", command="audit", code=None, cwd=world.path)
    assert not any(each["doubt"] for each in report["findings"])
    return {each["title"]: each["doubt"] for each in report["findings"] + report["advice"]}


def test_fixes_that_users_do_not_need(world):
    cause = land(world, "Add the cache", {"cache.py": "cache = {}\n"})
    world.branch(REL)
    support = "changes only tests, CI or tools"
    cases = [
        ("Fix the guide", {"docs/cache.md": "Use it\n"}, BLAME, "changes only documentation"),
        ("Fix a remark", {"a.c": "/* Is cached */\n"}, BLAME, "changes only documentation"),
        ("Fix a build tag", {"a.go": "//go:build linux\n"}, BLAME, None),
        ("docs: fix a docstring", {"b.py": "'Text'\n"}, BLAME, "is about documentation"),
        ("Fix a flake", {"tests/a.py": "wait()\n"}, BLAME, support),
        ("Fix a test", {"tests/b.py": "wait()\n"}, f"Fixes: {cause.merge_commit}", None),
        ("Fix a pin", {"go.mod": "require x v2\n"}, BLAME, None),
        ("Remove unused helpers", {"c.py": "c()\n"}, BLAME, "looks like a clean-up"),
        ("Allow a larger cache", {"d.py": "d()\n"}, "Introduced in #1.", "looks like a feature"),
        ("Allow fewer names", {"e.py": "e()\n"}, f"{BLAME} See CVE-2020-1234.", None),
        ("Compute it later", {"f.py": "f()\n"}, "Introduced in #1.", "is not described as a fix"),
        (
            "Fix that",
            {"g.py": "g()\n"},
            "Broken by #12.",
            "is needed only with a change that is itself advice",
        ),
    ]
    for title, files, body, _ in cases:
        land(world, title, files, body)
    assert verdicts(world) == {title: doubt for title, _, _, doubt in cases}


def test_a_todo_and_a_sync_merge_are_not_blamed(world):
    land(world, "Join the keyring", world.core(l5="join()  # TODO: log"))
    sync = land(world, "Merge release 1.23 into main", {"a.py": "a()\n"}, method="merge")
    world.branch(REL)
    land(world, "Log a failure", world.core(l5="log(join())"), "Fixes a failure, and the TODO added by #1.")
    land(world, "Fix the start", {"b.py": "b()\n"}, f"Broken by #{sync.number}.")
    assert verdicts(world) == {}


def test_a_plain_revert_is_a_finding_unless_it_lands_a_change_again(world):
    held = land(world, "Undo the new signature for 1.24", {"a.py": "old()\n"})
    old = land(world, "Patch the ranges", {"b.py": "patch()\n"})
    bad = land(world, "Skip the reset", {"c.py": "skip()\n"})
    world.branch(REL)
    land(world, "Bring it back", {"a.py": None}, f"This reverts commit {held.merge_commit}.")
    land(world, "Drop the patch", {"b.py": None}, f"This reverts commit {old.merge_commit}.")
    land(world, "Reset again", {"c.py": None}, f"This reverts commit {bad.merge_commit}.\n\nIt crashes.")
    found = verdicts(world)
    assert "held back" in found["Bring it back"]
    assert found["Drop the patch"] is None and found["Reset again"] is None


def test_a_releases_own_chores_change_no_exit_code(world):
    world.commit("main", "Add a check", {"scripts/check.pl": "allow(one)\n"})
    world.branch(REL)
    world.commit(REL, "Allow two more files", {"scripts/check.pl": "allow(two)\n"})
    world.commit(REL, "[1.24-only] Keep the old name", world.core(REL, l5="alias"))
    text = world.run("audit", "--release", "1.24").out
    assert "But it changes only tests, CI or tools." in text and "for one release only" in text


def test_work_that_suits_only_its_release_is_advice(world):
    titles = [
        "Fix the backport of the cache",
        "Fix the build for Python 3.8",
        "Default to the old path for 1.24",
        "Post cherry-pick fixes",
        "Create release 1.24.1",
    ]
    for number, title in enumerate([*titles, "Guard the parser", "Fix the reader (backport)"]):
        world.commit("rel-1.24", title, {f"file{number}.c": f"int value{number} = call({number});\n"})
    titles.append("Skip a gem that does not install")
    world.commit("rel-1.24", titles[-1], {"Gemfile": "gem 'other', '!= 2.0'\n"})
    report = world.report("--offline", command="audit", code=1, cwd=world.path)
    assert [finding["title"] for finding in report["findings"]] == [
        "Guard the parser",
        "Fix the reader (backport)",
    ]
    assert [finding["title"] for finding in report["advice"]] == titles
