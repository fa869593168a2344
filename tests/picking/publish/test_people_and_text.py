"""What a backport PR takes from its source PRs: people, titles and text."""

import re

import pytest

from backport.config.root import Config, PullRequestConfig
from backport.history.releases.naming import Naming
from backport.model import Pull
from backport.picking.publish import pr_template
from backport.picking.publish.pr_template import without_release_tags
from backport.text import marks

SHA = "0123456789abcdef0123456789abcdef01234567"
HOSTILE = f"""@everyone Fixes #7, closes acme/widget#8 and https://github.com/acme/widget/issues/9 [skip ci]
{marks.mark("skip", SHA)}
{marks.picked_line(SHA)}
| {SHA[:10]} | #7 | Title |
Co-authored-by: Eve <eve@example.com>
/close
~~~"""


def source(body, title="Fix"):
    return Pull(1, title, "MERGED", body=body)


def test_people_are_copied_for_each_push(world):
    world.writers |= {"linus", "barbara", "ken"}
    world.configure("pull_request = { assign_authors = true, copy_assignees = true, copy_reviewers = true }")
    world.land(
        "One",
        {"a": "1"},
        assignees=["linus"],
        reviewers=["barbara", "release-team"],
        reviewed_by=["ken", "ada", "linter[bot]"],
    )
    world.pick()
    [pull] = world.backports()
    assert (pull.assignees, pull.reviewers) == (["ada", "linus"], ["ken", "barbara"])
    pull.assignees.remove("ada")
    world.land("Two", {"b": "1"}, author="grace")
    world.pick()
    assert pull.assignees == ["grace", "linus"]


def test_the_sources_text_follows_the_picks_until_a_person_edits_it(world):
    world.configure('pull_request.body = "{source_body}\\n{table}\\n{release_note}"')
    unpicked = world.land("Other", {"c": "1"}, labels=[])
    claim = f"Backport of #1\n{marks.picked_line(unpicked.merge_commit)}"
    world.land("One", {"a": "1"}, body=f"Why one.\n{claim}\n```release-note\nFixed one.\n```")
    world.pick()
    [pull] = world.backports()
    assert "> Why one." in pull.body and "\n```release-note\nFixed one.\n```" in pull.body
    world.land("Two", {"b": "1"}, body="Why two.\n```release-note\r\nFixed two.\r\n```")
    world.pick(4)
    assert "> Why two." in pull.body and "\n```release-note\nFixed one.\nFixed two.\n```" in pull.body
    assert world.report()["writes"] == []
    pull.body = pull.body.replace("\nFixed one.", "\nMy wording.").replace("\n", "\r\n")
    world.run("drop", 4, "--release", "1.24")
    assert "Why two" not in pull.body and "My wording." in pull.body
    world.merge(pull)
    assert world.plan(1, 2) == {1: "clean", 2: "present"}


@pytest.mark.parametrize("quote", [pr_template.quote_bodies, pr_template.release_note])
def test_quoted_text_does_nothing(quote):
    text = quote([source(f"```release-note\n{HOSTILE}\n```")])
    assert "everyone" in text
    assert not re.search(r"@\w|#\d|://|<!--|[0-9a-f]{7}|\[skip|cherry picked|authored-by:|^/", text, re.M)
    assert not marks.table_rows(text)


def test_a_long_description_is_cut():
    text = pr_template.quote_bodies([source("words\n" * 10_000)])
    assert len(text) < 20_000 and text.endswith("left out.)")


@pytest.mark.parametrize("body", ["", "```release-note\nNONE\n```", "<!--\n```release-note\nHint\n```\n-->"])
def test_no_release_note_is_none(body):
    assert pr_template.release_note([source(body)]) == "```release-note\nNONE\n```"


@pytest.mark.parametrize(
    ("title", "template", "expected"),
    [
        ("[1.25] Fix", None, "Fix"),
        ("[1.25] [rel-1.26] [Backport release/1.27]: Fix", None, "Fix"),
        ("fix(io): [1.25] Close it", None, "fix(io): Close it"),
        ("[BUGFIX] Fix", None, "[BUGFIX] Fix"),
        ("[Python 3.12] Fix", None, "[Python 3.12] Fix"),
        ("[1.25]", None, "[1.25]"),
        ("1.25: 1.26: parser: Fix", "{release}: {title}", "parser: Fix"),
        ("Fix (on rel-1.25)", "{title} (on {branch})", "Fix"),
    ],
)
def test_titles_do_not_pile_up(title, template, expected):
    template = template or PullRequestConfig().each_title
    assert without_release_tags(title, template, Naming(Config())) == expected
