"""The timeline of a change, and what a commit carries, in plain repositories.

A file is written as words, one for each line. The source's changes are numbered from 1.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backport.demo.project import HostedRepository
from backport.history import lines
from backport.history.landings import CommitRange
from backport.history.messages.references import Project
from backport.history.presence import MergedPulls, Presence


def files(state):
    """`a b | c` has two lines in the middle of one file, and one in the middle of another."""
    result = {}
    for path, words in zip(("one.py", "two.py"), f"{state}|".split("|"), strict=False):
        steps = [*(f"before_{n}" for n in range(4)), *words.split(), *(f"after_{n}" for n in range(4))]
        result[path] = "".join(f"{step}()\n" for step in steps)
    return result


@pytest.fixture
def judge(tmp_path):
    """The state of each source change. A release commit is its files, `@` and the changes it names."""
    hosted = HostedRepository(tmp_path / "plain.git")

    def judge(source_states, release_states):
        hosted.commit("main", "Start", files(""))
        hosted.branch("release")
        shas = []
        for number, each in enumerate(source_states, 1):
            title = f"Change {number}" if each else f'Revert "Change {number - 1}"'
            shas.append(hosted.commit("main", title, files(each)))
        for each in release_states:
            state, _, named = each.partition("@")
            trailers = [f"(cherry picked from commit {shas[int(n) - 1]})" for n in named.split()]
            hosted.commit("release", "\n".join(["Work", "", *trailers]), files(state), "grace")
        source = CommitRange(hosted.repo, hosted.tip("main"), hosted.tip("release"), Project())
        presence = Presence(source, hosted.tip("release"), Project(), MergedPulls(None))
        verdicts = presence.check([source.whole(sha) for sha in shas])
        return " ".join(verdict.state.name.lower() for verdict in verdicts.values())

    yield judge
    hosted.close_files()


CARRYING = {
    "not picked": (["a b c"], ["| x"], "absent"),
    "a copy": (["a b c"], ["a b c @1"], "present"),
    "a copy that was rewritten": (["a b c"], ["x y @1"], "present"),
    "the same lines with no name": (["a b c"], ["a b c"], "present"),
    "among other work": (["a b c"], ["a b c | x y"], "present"),
    "a part with no name": (["a b c"], ["a"], "absent"),
    "the same lines in another file": (["a b c"], ["| a b c"], "absent"),
    "a batch": (["a b c", "a b c | d e f"], ["a b c | d e f @1 2"], "present present"),
    "a batch that lacks one": (["a b c", "a b c | d e f"], ["a b c @1 2"], "present absent"),
    "overwritten in a batch": (["a b c", "d e f"], ["d e f @1 2"], "present present"),
    "overwritten and not named": (["a b c", "d e f"], ["d e f @2"], "absent present"),
}
TIMELINES = {
    "undone": (["a b c"], ["a b c @1", ""], "reverted"),
    "undone with other work": (["a b c"], ["a b c @1", "| x"], "reverted"),
    "undone and made again": (["a b c"], ["a b c @1", "", "a b c"], "present"),
    "half undone": (["a b c | d e f"], ["a b c | d e f @1", "a b c"], "unclear"),
    "rewritten": (["a b c"], ["a b c @1", "x y z"], "present"),
    "moved": (["a b c"], ["a b c @1", "| a b c"], "present"),
    "replaced": (["a b c", "d e f"], ["a b c @1", "d e f @2"], "present present"),
    "the replacement undone": (["a b c", "d e f"], ["a b c @1", "d e f @2", "a b c"], "present reverted"),
    "undone with its replacement": (["a b c", "d e f"], ["a b c @1", "d e f @2", ""], "reverted reverted"),
    "undone one by one": (["a b c", "d e f"], ["a b c @1", "d e f @2", "a b c", ""], "reverted reverted"),
    "undone with an overlap": (["a b c", "a b x y"], ["a b c @1", "a b x y @2", ""], "reverted reverted"),
    "undone with its move": (["a b c", "| a b c"], ["a b c @1", "| a b c @2", ""], "reverted reverted"),
    "undone with its replacement's move": (
        ["a b c", "d e f", "| d e f"],
        ["a b c @1", "d e f @2", "| d e f @3", ""],
        "reverted reverted reverted",
    ),
    "a revert picked beside new code": (
        ["a b c", "", "x y z"],
        ["a b c @1", "x y z @2 3"],
        "reverted present present",
    ),
    "undone with a move of its lines": (
        ["a b c", "d e f b c", "b c | d e f"],
        ["a b c @1", "d e f b c @2", "b c | d e f @3", ""],
        "reverted reverted reverted",
    ),
    "undone with a move from beside new code": (
        ["a b c", "a x y z b c", "x y z | a b c"],
        ["a b c @1", "a x y z b c @2", "x y z | a b c @3", ""],
        "reverted reverted reverted",
    ),
    "undone in a batch beside other work": (
        ["a b c", "d e f", "d e f before_0 x"],
        ["d e f before_0 x @1 2 3", "before_0 x"],
        "reverted reverted present",
    ),
    "picked after its move": (["a b c", "| a b c"], ["| a b c @2", "a b c | a b c @1"], "present unclear"),
    "the move undone": (["a b c", "| a b c"], ["a b c @1", "| a b c @2", "a b c"], "present reverted"),
    "reverted by the source": (["a b c", ""], ["a b c @1", "@2"], "reverted present"),
}
CASES = CARRYING | TIMELINES


@pytest.mark.parametrize(("source", "release", "expected"), CASES.values(), ids=CASES)
def test_the_state_of_each_change(judge, source, release, expected):
    assert judge(source, release) == expected


TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"ab\n", b"\n", b"a"]), max_size=8).map(b"".join)


@given(TEXTS, TEXTS)
def test_common_ends_are_whole_lines(old, new):
    old_rest, new_rest = lines._without_common_ends(old, new)
    for line in {*old.splitlines(), *new.splitlines()}:
        gained = new.splitlines().count(line) - old.splitlines().count(line)
        assert new_rest.count(line) - old_rest.count(line) == gained
