"""Duplicate comments, which two runs at the same time leave behind."""

import pytest

from backport.demo.server import VIEWER, Reply
from backport.picking.publish import pr_body
from backport.picking.publish.source_prs import is_untouched
from backport.text import marks


def section(branch, text):
    return f"{marks.mark('release', branch.encode().hex())}\n{text}"


STALE = section("rel-1.24", "Not picked for `rel-1.24`: not merged yet.")
OTHER_RELEASE = section("rel-1.23", "`rel-1.23` holds this change, in 0123456789.")
PICKED = section("rel-1.24", "Picked for `rel-1.24` in #2.")


@pytest.fixture
def fix(world):
    world.configure("[backport.source_prs]\ncomment = true")
    return world.land("Fix", {"a": "1"})


def bodies(pull):
    return [note.body for note in pull.comments]


def post_at_the_same_time(world, pull, text_for, *, first):
    """Another run posts a comment just before or just after each one of ours."""

    def answer(exchange, serve):
        if not exchange.path.endswith(f"issues/{pull.number}/comments"):
            return serve()
        reply = None if first else serve()
        world.comment(pull, text_for(exchange.data["body"]), VIEWER)
        return reply or serve()

    world.server.fault = answer


def assert_settled(world):
    world.server.log.clear()
    world.pick()
    assert not world.server.writes


@pytest.mark.parametrize("first", [True, False])
def test_a_race_leaves_the_oldest_comment_with_every_release(world, fix, first):
    post_at_the_same_time(world, fix, lambda _: f"{OTHER_RELEASE}\n\n{STALE}", first=first)
    oldest_id = world.next_id() + 1
    world.pick()
    assert [(note.id, note.body) for note in fix.comments] == [(oldest_id, f"{OTHER_RELEASE}\n\n{PICKED}")]
    assert_settled(world)


def test_a_section_that_another_run_overwrote_is_written_again(world, fix):
    note = world.comment(fix, STALE, VIEWER)

    def overwrite_once(exchange, serve):
        reply = serve()
        if exchange.path.endswith(f"comments/{note.id}"):
            note.body = f"{OTHER_RELEASE}\n\n{STALE}"
            world.server.fault = None
        return reply

    world.server.fault = overwrite_once
    world.pick()
    assert bodies(fix) == [f"{OTHER_RELEASE}\n\n{PICKED}"]


def test_a_remark_in_our_comment_outlasts_the_outcome(world, fix):
    world.comment(fix, f"{STALE}\n\nI will look at this.\n- #7 is related", VIEWER)
    world.pick()
    assert bodies(fix) == [f"{PICKED}\n\nI will look at this.\n- #7 is related"]
    assert_settled(world)


def test_a_later_run_heals_duplicates_and_spares_what_people_wrote(world, fix):
    world.pick()
    peoples = [(f"{STALE}\n\nI will look at this.", VIEWER), (f"Why?\n{STALE}", "ada"), (STALE, "stranger")]
    for text, author in [(STALE, VIEWER), (OTHER_RELEASE, VIEWER), *peoples]:
        world.comment(fix, text, author)
    before = bodies(fix)
    assert world.report("--dry-run")["writes"].count("delete a duplicate comment on #1") == 2
    assert bodies(fix) == before
    world.pick()
    assert bodies(fix) == [f"{OTHER_RELEASE}\n\n{PICKED}", *[text for text, _ in peoples]]
    assert_settled(world)


@pytest.mark.parametrize("author", [VIEWER, "ada"])
def test_a_duplicate_that_we_may_not_delete_loses_its_text(world, fix, author):
    world.pick()
    world.comment(fix, STALE, author)
    if author == VIEWER:
        world.server.fault = lambda exchange, serve: (
            Reply(403, {}) if exchange.method == "DELETE" else serve()
        )
    world.pick()
    assert bodies(fix) == [PICKED, "An earlier comment replaces this one."]
    assert_settled(world)


def test_a_duplicate_stays_while_its_sections_are_nowhere_else(world, fix):
    world.pick()
    world.comment(fix, OTHER_RELEASE, VIEWER)
    world.server.fault = lambda exchange, serve: Reply(403, {}) if exchange.method == "PATCH" else serve()
    world.pick()
    assert bodies(fix) == [PICKED, OTHER_RELEASE]


def test_every_section_that_we_write_counts_as_untouched(world, fix):
    world.land("Refactor", world.core(l5="new"), labels=[])
    stuck = world.land("Stuck", world.core(l5="fixed"))
    waiting = world.open("Later", {"b": "1"})
    skipped = world.land("Skipped", {"c": "1"}, labels=["release:1.24", "backport-skip:1.24"])
    world.pick(code=1)
    texts = bodies(fix) + bodies(stuck) + bodies(waiting) + bodies(skipped)
    world.merge(world.backports()[0])
    world.pick(code=1)
    texts += bodies(fix)
    assert len(set(texts)) >= 4
    assert all(map(is_untouched, texts))


@pytest.mark.parametrize("first", [True, False])
def test_a_race_leaves_one_comment_for_each_page_of_the_table(world, monkeypatch, first):
    monkeypatch.setattr(pr_body, "BODY_LIMIT", 2_500)
    world.land("First", {"a": "1"})
    world.pick()
    [pull] = world.backports()
    later = [world.land(f"Fix {n} " + "long " * 40, {f"f{n}": "1"}).number for n in range(9)]
    post_at_the_same_time(world, pull, lambda ours: ours.rpartition("\n")[0], first=first)
    world.pick()
    assert [row.pr for row in marks.listed_changes("\n".join([pull.body, *bodies(pull)]))] == [1, *later]
    assert_settled(world)
