"""The only code that runs git."""

from backport.git.diffs import FileChange, FilePatch, Hunk
from backport.git.merge import Merge, Merger
from backport.git.repository import Repository

__all__ = ["FileChange", "FilePatch", "Hunk", "Merge", "Merger", "Repository"]
