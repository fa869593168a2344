"""Who made each commit of a work branch, in a plain repository."""

import pytest

from backport.demo.project import HostedRepository
from backport.git import Merger
from backport.history.landings import CommitRange
from backport.history.messages.references import Project
from backport.history.presence import MergedPulls, Presence
from backport.picking.todo import TodoList

FIX = {"fix.py": "check_the_input()\n"}
OTHER = {"other.py": "close_the_file()\n"}
NOTE = {"note.txt": "for the reviewers\n"}
PICK = "Fix\n\n(cherry picked from commit {fix})"
SQUASH = PICK + "\n\nOther\n\n(cherry picked from commit {other})"
DROP = 'Revert "Fix"\n\nThis reverts commit {previous}.\n\nBackport-Drop: {fix}'
NUDGE = "Run CI\n\nBackport-Nudge: the last pick tells CI not to run"


@pytest.fixture
def read(tmp_path):
    """The todo list of a work branch with these commits, each a message and its files."""
    hosted = HostedRepository(tmp_path / "plain.git")
    hosted.commit("main", "Start", {"core.py": "start()\n"})
    hosted.branch("release")
    hosted.branch("work")
    sources = {"fix": hosted.commit("main", "Fix", FIX), "other": hosted.commit("main", "Other", OTHER)}

    def read(commits):
        for message, files in commits:
            hosted.commit("work", message.format(previous=hosted.tip("work"), **sources), files)
        repo = hosted.repo
        release = hosted.tip("release")
        source = CommitRange(repo, hosted.tip("main"), release, Project())
        presence = Presence(source, release, Project(), MergedPulls(None))
        own = repo.log(hosted.tip("work"), exclude=[release], oldest_first=True)
        return TodoList(tuple(own), tuple(presence.picks_in(own))), Merger(repo, repo.tree_of(release))

    yield read
    hosted.close_files()


@pytest.mark.parametrize(
    ("commits", "expected"),
    [
        pytest.param([(PICK, FIX)], "ours", id="untouched"),
        pytest.param([(PICK + "\nSigned-off-by: Ada <ada@example.com>", FIX)], "ours", id="signed off"),
        pytest.param([(PICK, FIX | NOTE)], "edited", id="amended"),
        pytest.param([(PICK.replace("Fix", "Fix it well"), FIX)], "edited", id="reworded"),
        pytest.param([(SQUASH, FIX | OTHER)], "edited", id="squashed"),
        pytest.param([(PICK, FIX), ("Add a note", NOTE)], "ours person", id="a person's commit"),
        pytest.param([(PICK, FIX), (DROP, {"fix.py": None})], "void void", id="dropped"),
        pytest.param([(PICK, FIX), (DROP, {"fix.py": None} | NOTE)], "person person", id="amended drop"),
        pytest.param([(PICK, FIX), (NUDGE, {})], "ours void", id="commit for CI"),
        pytest.param([(PICK, FIX), (NUDGE, NOTE)], "ours person", id="amended commit for CI"),
    ],
)
def test_only_trees_and_messages_prove_an_origin(read, commits, expected):
    todo, merger = read(commits)
    origins = todo.origins(merger, rewrites_messages=False)
    assert " ".join(origins[entry.commit.sha].name.lower() for entry in todo.entries) == expected


@pytest.mark.parametrize(
    ("files", "kept", "lost"),
    [
        pytest.param(FIX, [], [], id="none"),
        pytest.param(FIX | NOTE, ["note.txt"], [], id="beside the pick"),
        pytest.param({"fix.py": "check_the_input(strictly)\n"}, [], ["fix.py"], id="in the pick's lines"),
    ],
)
def test_amendments_are_kept_if_they_can_be_separated(read, files, kept, lost):
    todo, merger = read([(PICK, files)])
    [entry] = todo.entries
    amendments = entry.amendments(merger)
    assert (list(amendments.kept), list(amendments.lost)) == (kept, lost)
