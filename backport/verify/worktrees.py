"""Gives each release of a clone its directories for the user's commands, one run at a time."""

import hashlib
import logging
import os
import re
from pathlib import Path

from backport.errors import UsageError
from backport.git import Repository
from backport.git.refs import Branch
from backport.git.worktree import CommandWorktree

log = logging.getLogger(__name__)


def open_worktree(repo: Repository, release: Branch, remote_url: str | None, purpose: str) -> CommandWorktree:
    """The worktree for a release and a purpose. It is locked until `repo` is closed.

    It is outside the clone, since build tools look for config and packages in parent directories.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
    digest = hashlib.sha256(os.fsencode(f"{repo.common_dir}\0{release.name}")).hexdigest()[:12]
    readable_name = re.sub(r"[^A-Za-z0-9]+", "-", release.name)[:40]
    path = cache / "backport" / f"{readable_name}-{digest}" / purpose
    try:
        path.mkdir(parents=True, exist_ok=True)
        _lock(repo, Path(f"{path}.lock"))
    except OSError as error:
        hint = "Set XDG_CACHE_HOME to a directory that you can write to."
        raise UsageError(f"The worktree {path} cannot be created: {error.strerror}.", hint) from None
    worktree = CommandWorktree(repo, path, release.tip, remote_url)
    worktree.open()
    return worktree


def _lock(repo: Repository, file: Path) -> None:
    from filelock import FileLock, Timeout  # slow to import, and few runs need it

    lock = FileLock(file)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.warning("Waiting for another run that uses the same worktree")
        lock.acquire()
    repo.cleanup.callback(lock.release)
