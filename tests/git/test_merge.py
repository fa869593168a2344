"""Every tree equals what `git cherry-pick` gives on a checkout of the release branch."""

import itertools
import shutil
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from world import git

from backport.git import Repository
from backport.git.objects import format_commit
from backport.model import Entry

LINES = [f"line {n} of a file that is long enough to be followed\n".encode() for n in range(12)]
START = {
    "a.txt": ("100644", b"".join(LINES)),
    "dir/b.txt": ("100644", b"".join(line.upper() for line in LINES)),
    "dir/crlf.txt": ("100644", b"".join(LINES[::-1]).replace(b"of a", b"OF").replace(b"\n", b"\r\n")),
    "image": ("100644", b"\0\1\2\n" * 12),
    "link": ("120000", b"a.txt"),
    "module": ("160000", b"1"),
}
KINDS = [
    "edit",
    "edit",
    "edit",
    "rename",
    "delete",
    "mode",
    "add",
    "symlink",
    "line ends",
    "move dir",
    "union",
]
edits = st.lists(
    st.tuples(st.sampled_from(KINDS), st.integers(0, 5), st.integers(0, 11)), min_size=1, max_size=3
)
counter = itertools.count()


def edited(files, changes, side):
    files = dict(files)
    for kind, which, line in changes:
        path = sorted(files)[which % len(files)]
        mode, data = files[path]
        if kind == "edit":
            lines = data.splitlines(keepends=True)
            lines[line % len(lines)] = f"{side}{line}".encode() + b"\n" * (mode[:3] == "100")
            files[path] = mode, b"".join(lines)
        elif kind == "rename":
            files[f"{path}-{line % 2}"] = files.pop(path)
        elif kind == "delete":
            del files[path]
        elif kind == "mode" and mode[:3] == "100":
            files[path] = "100755", data
        elif kind == "add":
            files[f"dir/néw {line % 2}"] = "100644", f"{side}\n".encode()
        elif kind == "symlink":
            files[path] = "120000", side.encode()
        elif kind == "line ends" and mode[:3] == "100":
            files[path] = (
                mode,
                data.replace(b"\r\n", b"\n") if b"\r" in data else data.replace(b"\n", b"\r\n"),
            )
        elif kind == "move dir":
            files = {name.replace("dir/", "moved/"): value for name, value in files.items()}
        elif kind == "union" and side == "release":
            files[".gitattributes"] = "100644", b"a.txt merge=union\n"
        files = files or {"last": ("100644", b"1\n")}
    return files


def commit(world, files, *parents):
    def entry(mode, data):
        return Entry(mode, world.repo.objects.write_blob(data))  # any id will do for a submodule

    tree = world.repo.objects.edit_tree(
        world.repo.empty_tree, {path: entry(*file) for path, file in files.items()}
    )
    signature = f"Ada <ada@example.com> {int(time.time())} +0000"
    text = format_commit(tree, parents, signature, signature, f"Commit {next(counter)}\n")
    return world.repo.objects.write_commit(text)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(on_release=edits, unpicked=edits, picked=edits)
def test_the_tree_is_cherry_picks(world, on_release, unpicked, picked):
    root = commit(world, START)
    release = commit(world, edited(START, on_release, "release"), root)
    before = edited(START, unpicked, "unpicked")
    source = commit(world, edited(before, picked, "picked"), commit(world, before, root))
    flags = ("--offline", "--branch", release, "--source", source)
    [report] = world.json("plan", source, *flags, cwd=world.path, code=None)["releases"]

    checkout = world.root / f"checkout-{next(counter)}"
    git(world.path, "worktree", "add", "-q", "--detach", checkout, release)
    git(checkout, "cherry-pick", "-n", source, check=False)
    unmerged = {
        row.split("\t")[1].split("~")[0] for row in git(checkout, "ls-files", "-uz").split("\0") if row
    }
    [item] = report["items"]
    assert {conflict["path"] for conflict in item["conflicts"]} == unmerged
    assert unmerged or report["tree"] == git(checkout, "write-tree")
    shutil.rmtree(checkout)


@pytest.mark.parametrize("version", [None, (2, 38)])
def test_the_releases_attributes_rule_and_not_the_checkouts(world, monkeypatch, version):
    if version:  # a process for each merge
        monkeypatch.setattr("backport.git.repository.git_version", lambda: version)
    world.commit(
        "rel-1.24",
        "Union",
        {"docs/.gitattributes": "LOG merge=union\n", "docs/LOG": "release\n", **world.core(l5="r")},
    )
    log, core = world.land("Log", {"docs/LOG": "main\n"}), world.land("Core", world.core(l5="main"))
    (world.local / ".gitattributes").write_text("core.txt merge=union\n")
    assert world.plan(code=1) == {log.number: "clean", core.number: "conflict"}


def test_a_picked_attribute_rules_the_picks_after_it(world):
    world.commit("rel-1.24", "Log", {"LOG": "release\n"})
    world.land("Union", {".gitattributes": "LOG merge=union\n"})
    world.land("Log", {"LOG": "main\n"})
    assert set(world.plan().values()) == {"clean"}


def test_a_file_added_to_a_renamed_directory(world):
    world.commit("main", "Add", {"old/a": "1\n"})
    world.branch("rel-1.24")
    world.commit("rel-1.24", "Rename", {"old/a": None, "new/a": "1\n"})
    world.land("More", {"old/b": "2\n"})
    assert world.report(command="plan", code=1)["items"][0]["conflicts"] == [
        {"path": "new/b", "kind": "file location"}
    ]


def test_a_branch_wins_over_a_tag_of_its_name(world):
    world.tag("rel-1.24", world.land("Fix", {"a": "1"}).merge_commit)
    assert world.plan() == world.plan(1, "--offline", "--branch", "rel-1.24") == {1: "clean"}


def test_a_commit_in_another_encoding_and_a_sha256_repository(world):
    git(world.root, "init", "-q", "-b", "main", "--object-format=sha256", "wide")
    wide = world.root / "wide"
    git(wide, "commit", "-q", "--allow-empty", "-m", "Start")
    git(wide, "branch", "rel-1.24")
    (wide / "a").write_text("1")
    git(wide, "add", "a")
    git(wide, "-c", "i18n.commitEncoding=latin1", "commit", "-q", "-F-", stdin="Caf\udce9 (#1)")
    assert world.pick(1, "--offline", cwd=wide) == {1: "clean"}
    with Repository(wide) as repo:
        assert repo.commit("backport/rel-1.24-round-1").subject == "Café (#1)"
