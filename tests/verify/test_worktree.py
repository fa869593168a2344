"""What the verify command finds around it: files, submodules and LFS, but no credentials."""

import shutil
import sys

import psutil
import pytest
from world import git

from backport.demo.server import TOKEN
from backport.git.worktree import CommandWorktree

RELEASE = ("--release", "1.24")


def assert_passes(world, build, *args, **options):
    report = world.report("--verify-command", build.command, *args, command="plan", code=None, **options)
    assert (report["error"], report["verification"]["state"]) == (None, "passed"), report


def test_no_credentials_and_no_terminal(world, script, monkeypatch):
    world.land("Fix", {"a": "1"})
    monkeypatch.setenv("ANY_NAME", f"Bearer {TOKEN}")
    monkeypatch.setenv("ACTIONS_RUNTIME_TOKEN", "secret-1")
    monkeypatch.setenv("SSH_AUTH_SOCK", "secret-2")
    git(world.local, "config", "http.extraheader", "AUTHORIZATION: secret-3")
    git(world.local, "config", "--global", "credential.helper", "!echo password=secret-4")
    seen = world.root / "seen"
    assert_passes(world, script(f'(env; git config --list) >{seen}; ! (: </dev/tty) && test -z "$(cat)"'))
    assert "PATH=" in seen.read_text()
    assert "secret-" not in seen.read_text() and TOKEN not in seen.read_text()


def test_the_time_limit_ends_the_children_too(world, script):
    world.land("Hang", {"hang": "1"})
    pids = world.root / "pids"
    detach = f"{sys.executable} -c 'import os, time; os.setsid(); time.sleep(600)'"
    build = script(
        f"(sleep 600 & echo $! >>{pids}); test -e hang || exit 0; ({detach} & echo $! >>{pids}); sleep 600"
    )
    world.configure("[backport.verify]\ntimeout_minutes = 0.03")
    [item] = world.report("--verify-command", build.command, command="plan", code=1)["items"]
    assert item["status"] == "broken" and "time limit" in item["verification"]["output"]
    for pid in filter(psutil.pid_exists, map(int, pids.read_text().split())):
        assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_run_starts_without_old_output_or_damaged_files(world, script):
    git(world.path, "tag", "v1.24.0", "rel-1.24")
    world.land("Fix", {"a": "1"})
    assert_passes(world, script("touch output; echo damage >a; git describe --tags | grep ^v1.24.0-1-"))
    world.land("Fix more", {"b": "1"})
    assert_passes(world, script("test ! -e output && test $(cat a) = 1"))


def test_a_changed_file_gets_a_later_second(world):
    """Python and other tools miss a change that keeps a file's size and the second of its time."""
    worktree = CommandWorktree(world.repo, world.root / "build", world.at("main").sha, None)
    worktree.open()
    seconds = []
    for value in "123":
        worktree.check_out(world.at(world.commit("main", "Set it", {"value": value})).tree)
        seconds.append(int((worktree.path / "value").stat().st_mtime))
    assert seconds[0] < seconds[1] < seconds[2]


def test_a_partial_clone(world, script):
    git(world.path, "config", "uploadpack.allowFilter", "true")
    world.commit("rel-1.24", "Only here", {"only": "here"})
    world.land("Fix", {"a": "1"})
    clone = world.fresh("--no-local", "--filter=blob:none")
    assert_passes(world, script("grep here only"), cwd=clone)


@pytest.mark.parametrize("offline", [False, True])
def test_submodules(world, script, offline):
    git(world.root, "config", "--global", "protocol.file.allow", "always")
    library = world.copy("library")
    library.commit("main", "Add the header", {"header.h": "1"})
    git(world.local, "submodule", "add", "-q", "../library.git", "vendor")
    git(world.local, "commit", "-qm", "Use the library")
    git(world.local, "push", "-q", "origin", "HEAD:main", "HEAD:rel-1.24")
    world.land("Fix", {"a": "1"})
    git(world.local, "fetch", "-q")
    flags = ["origin/main", "--offline"] if offline else []
    build = script("test -e vendor/header.h && test -e a && test ! -e vendor/output && touch vendor/output")
    for _ in range(2):
        assert_passes(world, build, *flags)


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
def test_lfs_files(world, script):
    git(world.local, "lfs", "install", "--skip-repo")
    git(world.local, "lfs", "track", "*.bin")
    (world.local / "model.bin").write_text("weights")
    git(world.local, "add", "-A")
    git(world.local, "commit", "-qm", "Add the model")
    git(world.local, "push", "-q", "--no-verify", "origin", "HEAD:main", "HEAD:rel-1.24")
    world.land("Fix", {"a": "1"})
    assert_passes(world, script("grep weights model.bin"))


def test_netrc_is_hidden_and_the_rest_of_home_is_not(world, script):
    (world.root / "home/.netrc").write_text("machine example.com login me password secret\n")
    (world.root / "home/.toolrc").write_text("setting")
    world.land("Fix", {"a": "1"})
    assert_passes(world, script("test ! -e ~/.netrc && grep setting ~/.toolrc"))
    assert (world.root / "home/.toolrc").exists()


def test_a_flood_of_output_reaches_no_file(world, script):
    world.land("Fix", {"a": "1"})
    build = script(
        "test -e a || exit 0; yes | head -n 3000000; test -p /dev/stdout && echo last line; exit 1"
    )
    [item] = world.report("--verify-command", build.command, command="plan", code=1)["items"]
    assert item["verification"]["output"].endswith("y\nlast line")
