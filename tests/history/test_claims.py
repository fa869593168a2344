"""What messages claim and blame, apart from any diff."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backport.history.messages.blame import read_blame
from backport.history.messages.claims import read_claims
from backport.history.messages.references import Project
from backport.history.messages.reverts import reverted_references
from backport.history.messages.titles import title_key

SHA = "4f2a9c1d7e3b5a6c8d9e0f1a2b3c4d5e6f7a8b9c"
OURS = Project("acme/widget")


def named(message, project=OURS):
    return {claim.sha or claim.number for claim in read_claims(message, project) if not claim.title}


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"Fix\n\n(cherry-picked from commit {SHA})", {SHA}),
        (f"Fix\n\nBackport of commit\n{SHA[:12]}.", {SHA[:12]}),
        (f"Fix\n\n[ Upstream commit {SHA} ]", {SHA}),
        (f"Fix\n\ncommit {SHA} upstream.", {SHA}),
        (f"Fix\n\nCherry-pick of https://github.com/acme/widget/commit/{SHA}", {SHA}),
        (f"Fix\n\nCherry-picked-from: {SHA}", {SHA}),
        (f"Fix\n\nSource-Commit: {SHA}", {SHA}),
        (f"Fix\n\nGit-commit: {SHA}", {SHA}),
        (f"Fix\n\nOrigin: upstream, {SHA}", {SHA}),
        (f"Fix\n\nUpstream-Status: Backport [{SHA}]", {SHA}),
        (f"Merge\n\nBackport-Forward: {SHA}", set()),
        (f"Fix\n\nDepends-On: {SHA}\nChange-Id: {SHA}\nCommit: {SHA}", set()),
        ("[1.24] Fix it (#12) (#34)", {12, 34}),
        ("Merge pull request #34 from acme/backport-12-to-8.3.x", {12, 34}),
        ("Merge pull request #34 from bot/cherry-pick-12-to-release/1.7", {12, 34}),
        (f"Merge pull request #34 from acme/patchback/backports/8.3.x/{SHA}/pr-12", {12, 34}),
        ("Merge pull request #34 from acme/backport-1.24", {34}),
        ("Round 2\n\n1. #12\n2. acme/widget#13 Fix\n3. other/library#14", {12, 13}),
        ("Round 2\n\n- [x] #12\n- [ ] #13", {12}),
        (f"Round 2\n\n{SHA[:7]} Fix the parser", {SHA[:7]}),
        (f"Round 2\n\n|  `{SHA[:7]}`|#12   |See #13|", {SHA[:7], 12}),
        ("Round 2\n\n- #12\n\nLeft out:\n- #13\n\nAlso taken:\n- #14", {12, 14}),
        ("Round 2\n\n<!-- backport:1 notes -->\n- #13\n<!-- backport:1 end -->", set()),
        ("Tidy\n\nThis is a follow-up to\n#12", set()),
        ("Tidy\n\nWe didn't backport #12.", set()),
        ("Tidy\n\nNeeded before we cherry-pick #12.", set()),
        ('Revert "Fix it (#12)"', set()),
    ],
)
def test_claims(message, expected):
    assert named(message) == expected


def test_a_forks_plain_numbers_are_its_own():
    fork = Project("vendor/widget", "acme/widget")
    assert named("Round\n\n- #11\n- acme#12\n- acme/widget#13\n- vendor#14", fork) == {12, 13}


def test_a_partial_pick_says_so():
    [claim] = [c for c in read_claims(f"Fix\n\nPartial cherry-pick of {SHA}", OURS) if c.sha]
    assert claim.partial


def test_titles_lose_what_backporting_adds():
    subjects = [
        "Fix the race",
        "[release/1.7] Fix  the race (#1) (#2)",
        "Backport: fix the race.",
        "1.7: Fix the race",
    ]
    assert set(map(title_key, subjects)) == {"fix the race"}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f'Fixes: {SHA[:12]} ("Add the cache")', [SHA[:12]]),
        (f"Fixes: {SHA[:8]}, 0123abcd", [SHA[:8], "0123abcd"]),
        ("This is a regression from #12.", [12]),
        ("Regressed in\n#12.", [12]),
        ("This was introduced in PR 4898.", [4898]),
        ("PR 12 introduced a leak.", [12]),
        ("It was broken by https://github.com/acme/widget/pull/12/files.", [12]),
        ("[This change](acme#12) is causing build failures.", [12]),
        (f'Commit {SHA[:9]} ("Add (some) cache") forgot the lock.', [SHA[:9]]),
        ("The build fails since #12.", [12]),
        ("Fixes #12", []),
        ("Follow-up to #12. Depends on #13. See #14.", []),
        ("This was not caused by #12.", []),
        ("Uses the cache introduced in #12.", []),
        ("It is unused since #12.", []),
        ("Regression from other/library#12.", []),
        ("> regression from #12", []),
        ("<!-- For example: regression from #12 -->", []),
    ],
)
def test_blame(body, expected):
    found = read_blame(f"Handle empty input (#99)\n\n{body}", OURS)
    assert [blame.target.sha or blame.target.number for blame in found] == expected


def test_tidying_up_repairs_nothing_unless_something_was_wrong():
    assert not read_blame(f"Simplify the cache\n\nThis avoids a copy since {SHA}.", OURS)
    assert read_blame(f"Simplify the cache\n\nIt leaked since {SHA}.", OURS)


@pytest.mark.parametrize(
    "message",
    [
        'Revert "Add it (#12)" (#13)',
        "Undo\n\nReverts acme/widget#12",
        "Revert #12",
        "Undo\n\nThis reverts PR 12.",
    ],
)
def test_reverts(message):
    assert [reference.number for reference in reverted_references(message, OURS)] == [12]


PIECES = [
    "#1",
    " ",
    "\n",
    "(",
    ")",
    "|",
    "- ",
    "cherry-pick of ",
    "Revert ",
    '"',
    "fixes ",
    SHA,
    "[",
    "]",
    "\udcff",
    "İ",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_whatever_is_named_stands_in_the_text(text):
    found = [*(blame.target for blame in read_blame(text, OURS)), *reverted_references(text, OURS)]
    for each in [*found, *read_claims(text, OURS)]:
        assert each.sha in text and (not each.number or str(each.number) in text)


@pytest.mark.parametrize(
    "piece", ["a", "#1 ", "(", "backport ", "fix ", "[", "abcdef1 ", "\n", "<!-- ", "Revert "]
)
def test_a_huge_message_is_read_to_its_end(piece):
    message = f"Fix\n\n{piece * (100_000 // len(piece))}\n\n(cherry picked from commit {SHA})"
    assert SHA in named(message)
    names_a_change = piece in ("#1 ", "abcdef1 ")
    assert names_a_change or not read_blame(message, OURS)
    assert not reverted_references(message, OURS)
