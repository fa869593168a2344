"""The only code that runs git. Other packages call its named methods, and never build a git command."""

from backport.git.diffs import FileChange, FilePatch, Hunk
from backport.git.merge import Merge, Merger
from backport.git.process import decode, encode, git_version, trust_checkout
from backport.git.repository import Repository

__all__ = [
    "FileChange",
    "FilePatch",
    "Hunk",
    "Merge",
    "Merger",
    "Repository",
    "decode",
    "encode",
    "git_version",
    "trust_checkout",
]
