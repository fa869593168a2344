"""GitPython, which runs the git commands that reach a remote or a working tree. Private to this package."""

from pathlib import Path
from typing import TYPE_CHECKING

from backport.git.isolation import REMOTE_SETTINGS, Settings, overrides
from backport.git.process import Env

if TYPE_CHECKING:
    from git import Git

# Makes a GitPython command return its exit code, stdout and stderr, and never raise.
WITH_STATUS = {"with_extended_output": True, "with_exceptions": False}


def open_git(directory: Path, env: Env, settings: Settings = REMOTE_SETTINGS) -> "Git":
    """GitPython's command interface for a directory. `settings` override the user's config."""
    from git import Git  # slow to import, and an offline pick never needs it

    git = Git(directory)
    git.update_environment(**{**overrides(settings), **env})
    return git
