"""The only code that runs git."""

from backport.repo.diffs import FileChange, FilePatch, Hunk
from backport.repo.merge import Merge, Merger
from backport.repo.repository import Repo

__all__ = ["FileChange", "FilePatch", "Hunk", "Merge", "Merger", "Repo"]
