"""Shell scripts that play the project's build, generators and resolver."""

import sys

import pytest

from backport.git.worktree import CommandWorktree


class Script:
    """A shell command that counts its runs."""

    def __init__(self, folder, text):
        folder.mkdir()
        self._log = folder / "runs"
        self._log.touch()
        file = folder / "script"
        file.write_text(f"echo run >>{self._log}\n{text}\n")
        self.command = f"sh {file}"

    @property
    def runs(self):
        return len(self._log.read_text().split())


@pytest.fixture
def script(tmp_path, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("needs a POSIX shell")
    # These scripts read the files, and not their times, so they need no pause between two checkouts.
    monkeypatch.setattr(CommandWorktree, "_wait_for_next_second", lambda worktree: None)
    made = []

    def make(text):
        made.append(Script(tmp_path / f"script-{len(made)}", text))
        return made[-1]

    return make
