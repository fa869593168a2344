"""Makes a throwaway clone and its commits, for the smoke test."""

import time
from collections.abc import Mapping
from pathlib import Path

from backport.git.process import Runner, encode
from backport.git.repository import Repository
from backport.model import CommitId, Entry, Person

_AUTHOR = Person("Backport smoke test", "smoke-test@example.com")


def create_clone(directory: Path, url: str) -> None:
    """Create a bare repository whose `origin` is `url`. Nothing is fetched."""
    git = Runner(directory)
    git.run("init", "--bare", "--quiet", "--template=", ".")
    git.run("remote", "add", "origin", url)
    git.run("config", "user.name", _AUTHOR.name)
    git.run("config", "user.email", _AUTHOR.email)
    git.run("config", "commit.gpgSign", "false")


def commit_files(repo: Repository, parent: CommitId, message: str, files: Mapping[str, str]) -> CommitId:
    """Write a commit that adds these files to `parent`."""
    edits = {path: Entry("100644", repo.objects.write_blob(encode(text))) for path, text in files.items()}
    tree = repo.objects.edit_tree(repo.tree_of(parent), edits)
    signature = f"{_AUTHOR} {int(time.time())} +0000"
    headers = f"tree {tree}\nparent {parent}\nauthor {signature}\ncommitter {signature}"
    return repo.objects.write_commit(f"{headers}\n\n{message}\n")
