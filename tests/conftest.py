"""The fixtures and options that all tests share."""

import functools
import gc
import os
import shutil
import tempfile
from collections import Counter

import github_schema
import pytest
import typer
from hypothesis import settings
from world import World

from backport import cli
from backport.github import retry

MEMORY_DIRECTORY = "/dev/shm"
ROOM_NEEDED = 2 << 30  # bytes

# Without maintenance, git starts one process less for each commit, fetch and push.
GIT_CONFIG = """\
[maintenance]
auto = false
[user]
name = Release Manager
email = manager@example.com
"""

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--require-schema",
        action="store_true",
        help="Fail if requests cannot be checked against GitHub's schema.",
    )
    parser.addoption(
        "--traffic",
        metavar="FILE",
        help="Compare the stand-in with what `backport smoke-test --record FILE` saw on GitHub.",
    )
    parser.addoption(
        "--thorough",
        action="store_true",
        help="Run every case of the tests that are marked `sampled`.",
    )
    parser.addoption(
        "--lives",
        default="0",
        metavar="SEEDS",
        help="Seeds such as 0-9,15 for the property test of a release's life. Each runs 40 steps.",
    )


def pytest_generate_tests(metafunc):
    if "life_seed" in metafunc.fixturenames:
        seeds = []
        for part in metafunc.config.getoption("--lives").split(","):
            first, _, last = part.partition("-")
            seeds += range(int(first), int(last or first) + 1)
        metafunc.parametrize("life_seed", seeds)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--thorough"):
        return
    seen = Counter()
    kept = []
    left_out = []
    for item in items:
        marker = item.get_closest_marker("sampled")
        is_kept = not marker or seen[item.function] % marker.kwargs["every"] == 0
        (kept if is_kept else left_out).append(item)
        seen[item.function] += 1
    config.hook.pytest_deselected(items=left_out)
    items[:] = kept


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "sampled(every): without --thorough, run one of so many slow combinations"
    )
    github_schema.configure(config)
    _keep_files_in_memory()
    gc.set_threshold(cli.GC_THRESHOLD)


def _keep_files_in_memory():
    """The tests make and remove very many small files, which is thirty times faster there than on a disk."""
    if "TMPDIR" in os.environ or not os.access(MEMORY_DIRECTORY, os.W_OK):
        return
    runs_hooks = not os.statvfs(MEMORY_DIRECTORY).f_flag & os.ST_NOEXEC
    if runs_hooks and shutil.disk_usage(MEMORY_DIRECTORY).free > ROOM_NEEDED:
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY_DIRECTORY


@pytest.fixture(autouse=True, scope="session")
def commands_built_once():
    """Typer prepares all of a command's options for each run, and the tests make thousands of runs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cli, "build_app", functools.cache(cli.build_app))
        patch.setattr(typer.main, "get_command", functools.cache(typer.main.get_command))
        yield


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    """No test sees the machine's git config, tokens, proxies or terminal, or waits before a retry."""
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("GIT_", "GITHUB_", "GH_", "BACKPORT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COLUMNS", "1000")
    home = tmp_path / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(GIT_CONFIG)
    for name in ("HOME", "XDG_CONFIG_HOME", "GH_CONFIG_DIR"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("BACKPORT_DEBUG", "1")
    monkeypatch.setattr(retry, "PAUSES", (0, 0, 0))


@pytest.fixture
def world(tmp_path, monkeypatch, sealed):
    """`acme/widget` on the stand-in, with `core.txt` on `main` and `rel-1.24`."""
    made = World(tmp_path, monkeypatch)
    yield made
    made.finish()
