"""The user's git settings do not change any answer."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from world import World, git

CONFIG = """\
[attr]
tree = origin/rel-1.24
[blame]
ignoreRevsFile = missing
[color]
ui = always
diff = always
grep = always
[commit]
cleanup = scissors
[core]
abbrev = 4
attributesFile = {folder}/attributes
bigFileThreshold = 1
commentChar = ";"
ignoreStat = true
quotePath = false
sparseCheckout = true
splitIndex = true
useReplaceRefs = true
[diff]
algorithm = patience
context = 9
external = false
indentHeuristic = false
interHunkContext = 30
noprefix = true
orderFile = missing
renameLimit = 1
renames = false
suppressBlankEmpty = true
[diff "default"]
binary = true
[fetch]
prune = true
pruneTags = true
[format]
pretty = oneline
[grep]
column = true
lineNumber = true
patternType = fixed
[i18n]
commitEncoding = ISO-8859-1
logOutputEncoding = UTF-16
[log]
decorate = full
follow = true
showRoot = false
showSignature = true
[mailmap]
file = {folder}/mailmap
[merge]
conflictStyle = diff3
default = union
directoryRenames = true
renames = false
renormalize = true
verbosity = 0
[pull]
twohead = ours
[push]
default = nothing
followTags = true
pushOption = ci.skip
[rerere]
enabled = true
[status]
showUntrackedFiles = no
[submodule]
recurse = true
[trace2]
normalTarget = /dev/stdout
"""
VARIABLES = {
    "GIT_DIR": "{folder}/other/.git",
    "GIT_COMMON_DIR": "{folder}/other/.git",
    "GIT_WORK_TREE": "{folder}/other",
    "GIT_INDEX_FILE": "{folder}/other/.git/index",
    "GIT_OBJECT_DIRECTORY": "{folder}/other/.git/objects",
    "GIT_ATTR_SOURCE": "missing",
    "GIT_CHERRY_PICK_HELP": "help",
    "GIT_CONFIG": os.devnull,
    "GIT_CONFIG_GLOBAL": "{folder}/config",
    "GIT_CONFIG_PARAMETERS": "'merge.renames=false'",
    "GIT_DIFF_OPTS": "--unified=9",
    "GIT_EXTERNAL_DIFF": "false",
    "GIT_GLOB_PATHSPECS": "1",
    "GIT_ICASE_PATHSPECS": "1",
    "GIT_NAMESPACE": "elsewhere",
    "GIT_NOTES_DISPLAY_REF": "refs/notes/*",
    "GIT_TRACE": "/dev/stdout",
    "GIT_TRACE2_EVENT": "/dev/stdout",
}
ATTRIBUTES = "* -diff merge=union\n"
MAILMAP = "Somebody Else <ada@example.com>\n"


def lines(word):
    return "".join(f"{word} {n}\n" for n in range(20))


def build_history(world):
    """#1 is picked by hand already. #2 and #3 need a rename. #5 needs #4. #6 is in a renamed directory."""
    world.commit("main", "More", {"old.txt": lines("old"), "lib/a": lines("a"), "lib/b": lines("b")})
    world.branch("rel-1.24")
    moved = {"old.txt": None, "new.txt": lines("old"), "lib/a": None, "lib/b": None}
    world.commit("rel-1.24", "Move", {**moved, "src/a": lines("a"), "src/b": lines("b")})
    world.land("Guard the queue", world.core(l30="guard the queue"))
    world.commit("rel-1.24", "The same, in other words", world.core("rel-1.24", l30="guard the queue"))
    world.land("Répare le café ✓", {"old.txt": lines("old") + "more\n", "café.txt": "1\n"})
    world.land("Two steps", {"x.py": "import os\n"}, {"x.py": "import os\n\nos.sync()\n"}, method="merge")
    world.land("Refactor", {**world.core(l5="new"), "util.py": "def helper_name():\n    pass\n"}, labels=[])
    world.land("Fix the core", {**world.core(l5="fixed"), "naïve": "1\n"})
    world.land("Add to the library", {"lib/c": "1\n"})
    world.land("Use the helper", {"use.py": "from util import helper_name\n\nhelper_name()\n"})
    world.land("Next to the core", world.core(l6="beside"))


def make_hostile(world):
    """Put settings in the clone, and return the variables for the environment."""
    folder = world.root / "hostile"
    git(world.root, "init", "-q", folder / "other")
    identity = Path(os.environ["HOME"], ".gitconfig").read_text()
    (folder / "config").write_text(identity + CONFIG.format(folder=folder.as_posix()))
    (folder / "attributes").write_text(ATTRIBUTES)
    (folder / "mailmap").write_text(MAILMAP)
    clone = world.local
    (clone / ".gitattributes").write_text(ATTRIBUTES)
    (clone / ".mailmap").write_text(MAILMAP)
    git(clone, "replace", world.pulls[2].merge_commit, world.pulls[1].merge_commit)
    (clone / ".git/info").mkdir()
    (clone / ".git/info/attributes").write_text(ATTRIBUTES)
    (clone / ".git/info/grafts").write_text(f"{world.pulls[4].merge_commit}\n")
    (clone / ".git/info/sparse-checkout").write_text("/nothing\n")
    return {name: value.format(folder=folder) for name, value in VARIABLES.items()}


def life_cycle(root, *, hostile):
    """Every answer from a release's life, and what is on GitHub in the end."""
    with pytest.MonkeyPatch.context() as patch:
        world = World(root, patch)
        build_history(world)
        git(world.local, "tag", "-am", "Mine", "local-only", "origin/rel-1.24")
        variables = make_hostile(world) if hostile else {}
        answers = []

        def run(*words):
            with pytest.MonkeyPatch.context() as for_one_run:
                for name, value in variables.items():
                    for_one_run.setenv(name, value)
                result = world.run(*words, "--release", "1.24", "--json", code=None)
                assert all(os.environ[name] == value for name, value in variables.items())
            assert result.code < 2, result
            answers.append([words, result.code, json.loads(result.out)])
            return answers[-1][-1]

        run("doctor")
        run("plan", "--diff")
        run("plan", 8, "--diff")
        run("pick")
        worktree = Path(run("resolve", 5)["worktree"])
        answers.append(re.sub(r"\b[0-9a-f]{7}\b", "SHA", (worktree / "core.txt").read_text()))
        [pull] = world.backports()
        (worktree / "core.txt").write_text(world.core(pull.head, l5="by hand")["core.txt"])
        run("abort")
        run("continue")
        run("drop", 3)
        world.commit("rel-1.24", "Moves on", {"z": "1"})
        run("pick", "--rebuild")
        answers.append([(commit.tree, commit.message, commit.author) for commit in world.commits(pull)])
        world.merge(pull)
        world.land("Repair", {"café.txt": "2\n"}, labels=[], body="Fixes a regression from #2.")
        run("audit")
        run("where", 2)
        run("notes", "--columns", "author", "--format", "markdown")
        answers += [pull.body, git(world.local, "tag"), git(world.path, "tag")]
        text = json.dumps(answers, indent=1).replace(root.name, "ROOT")
        commits = git(world.path, "rev-list", "--all").split()
        commits += git(world.local, "cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        trees = {commit.tree for commit in world.commits(pull)}
        world.finish()
    # Commit ids depend on the time.
    varying = {sha[:6] for sha in commits if sha not in trees} - {"000000"}  # that stands for no file
    return re.sub(r"\b[0-9a-f]{6,40}\b", lambda match: "SHA" if match[0][:6] in varying else match[0], text)


def test_a_whole_life_cycle_gives_the_same_answers(tmp_path):
    clean = life_cycle(tmp_path / "first-run", hostile=False)
    for expected in (
        '"patch',
        '"needs"',
        "file location",
        "helper_name",
        "|||||||",
        "missed-fix",
        "local-only",
    ):
        assert expected in clean
    assert life_cycle(tmp_path / "second-run", hostile=True) == clean


def test_the_projects_merge_driver_and_the_users_push_hook_still_run(world, monkeypatch):
    world.commit(
        "rel-1.24", "Diverge", {**world.core(l5="release"), ".gitattributes": "core.txt merge=mine\n"}
    )
    world.land("Fix", world.core(l5="main"))
    git(world.local, "config", "merge.mine.driver", "echo merged > %A")
    hook = world.local / ".git/hooks/pre-push"
    hook.parent.mkdir()
    hook.write_text('#!/bin/sh\necho "$GIT_USERNAME" > pushed-by\n')
    hook.chmod(0o755)
    monkeypatch.setenv("GIT_USERNAME", "jenkins")
    monkeypatch.setenv("GIT_TRACE", str(world.root / "trace"))
    world.pick()
    assert world.read(world.backports()[0].head, "core.txt") == "merged\n"
    assert (world.local / "pushed-by").read_text() == "jenkins\n"
    assert "merge-tree" in (world.root / "trace").read_text()


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_signed_commit_is_utf_8_whatever_the_users_encoding(world):
    key = world.root / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    settings = {"commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": key}
    for name, value in {**settings, "i18n.commitEncoding": "ISO-8859-1"}.items():
        git(world.local, "config", name, value)
    world.land("Café", {"a": "1"})
    world.pick()
    head = world.backports()[0].head
    assert "gpgsig" in git(world.path, "cat-file", "commit", head)
    assert world.at(head).subject == "Café (#1)"
