"""Creates commits and tags, signed if git is set to sign, and looks up the people in them."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from backport.errors import GitError, NeedsPerson, UsageError
from backport.git.objects import format_commit
from backport.git.process import Runner, decode, encode
from backport.git.repository import TOKEN_VARIABLE, Repository
from backport.model import Commit, CommitId, Entry, Person, TreeId

_IDENTITY = re.compile(r"(.*) <(.*)> (.*)\n")

_SIGNING_SETTINGS = ("tag.gpgsign", "tag.forcesignannotated", "commit.gpgsign")

# In a partial clone every command has the token. Signing downloads nothing, and starts the user's program.
_WITHOUT_TOKEN = {TOKEN_VARIABLE: ""}

_SMOKE_TESTER = Person("Backport smoke test", "smoke-test@example.com")


class Signature(NamedTuple):
    """An author or committer line: who, and when in git's raw format."""

    person: Person
    date: str

    def __str__(self) -> str:
        return f"{self.person} {self.date}"


def author_of(commit: Commit) -> Signature:
    return Signature(commit.author, commit.author_date)


def read_committer(repo: Repository, fallback: Person | None = None) -> Signature:
    """Who commits here, with the current time. `fallback` is used if git has no identity."""
    result = repo.git.attempt("var", "GIT_COMMITTER_IDENT")
    if result.code and fallback:
        result = repo.git.attempt("var", "GIT_COMMITTER_IDENT", env=committer_env(fallback))
    match = _IDENTITY.fullmatch(decode(result.out))
    if not match:
        raise UsageError("Git does not know who you are.", "Set user.name and user.email with `git config`.")
    return Signature(Person(match[1], match[2]), match[3])


def committer_env(person: Person) -> dict[str, str]:
    return {"GIT_COMMITTER_NAME": person.name, "GIT_COMMITTER_EMAIL": person.email}


def signing_is_on(repo: Repository, setting: str = "commit.gpgsign") -> bool:
    """Whether git's config asks for signed commits, or has another such setting turned on."""
    return repo.settings.get(setting, "false").lower() not in ("false", "no", "off", "0", "")


def create_commit(
    repo: Repository,
    tree: TreeId,
    parent: CommitId,
    message: str,
    *,
    author: Signature,
    committer: Signature,
    sign: bool,
    merged: CommitId | None = None,
) -> Commit:
    """Store a commit. No ref moves. `merged` is the second parent of a merge."""
    parents = (parent, merged) if merged else (parent,)
    if sign:
        sha = _create_signed(repo, tree, parents, message, author, committer.person)
    else:
        sha = repo.objects.write_commit(format_commit(tree, parents, str(author), str(committer), message))
    seconds = int(committer.date.split()[0])
    return Commit(sha, parents, tree, author.person, author.date, seconds, message)


def trial_commit(repo: Repository, tree: TreeId, parent: CommitId) -> Commit:
    """A commit that is never published, for code that takes a commit where there is only a tree."""
    nobody = Signature(Person("backport", ""), f"{repo.commit(parent).time} +0000")
    return create_commit(repo, tree, parent, "Trial\n", author=nobody, committer=nobody, sign=False)


def _create_signed(
    repo: Repository,
    tree: TreeId,
    parents: Sequence[CommitId],
    message: str,
    author: Signature,
    committer: Person,
) -> CommitId:
    env = {
        "GIT_AUTHOR_NAME": author.person.name,
        "GIT_AUTHOR_EMAIL": author.person.email,
        "GIT_AUTHOR_DATE": f"@{author.date}",
        **committer_env(committer),
        **_WITHOUT_TOKEN,
    }
    # commit-tree does not read commit.gpgSign itself.
    args = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", *(f"-p{sha}" for sha in parents), tree)
    result = repo.git.attempt(*args, stdin=encode(message), env=env)
    if result.code:
        hint = "Check user.signingKey and gpg.format."
        raise GitError(f"Cannot sign the commit: {result.err.strip()}", hint)
    return CommitId(result.out.decode().strip())


def apply_mailmap(repo: Repository, tip: CommitId, people: Iterable[Person]) -> dict[Person, Person]:
    """Each person's name and address according to the `.mailmap` in `tip`."""
    asked = list(dict.fromkeys(people))
    lines = "".join(f"{person}\n" for person in asked).replace("\0", "")
    git = repo.without_checkout
    output = git.text("-c", f"mailmap.blob={tip}:.mailmap", "check-mailmap", "--stdin", stdin=lines)
    mapped = {}
    for person, line in zip(asked, output.split("\n"), strict=False):
        name, _, email = line.rpartition("<")
        mapped[person] = Person(name.strip(), email.removesuffix(">"))
    return mapped


def create_tag(repo: Repository, name: str, sha: CommitId, message: str, tagger: Person) -> bool:
    """Tag a commit. Returns False if the clone has that tag already, as after an interrupted run."""
    existing = repo.objects.lookup(f"refs/tags/{name}")
    if existing and existing.kind == "tag" and repo.resolve(f"refs/tags/{name}") == sha:
        return False
    if existing:
        message = (
            f"Your clone has a tag {name} that was never pushed, and is not an annotated tag of {sha[:10]}."
        )
        raise NeedsPerson(message, "Delete it with `git tag -d`, or rename it, and run again.")
    setting = next((setting for setting in _SIGNING_SETTINGS if setting in repo.settings), None)
    kind = "--sign" if setting and signing_is_on(repo, setting) else "--annotate"
    args = ("tag", kind, "--cleanup=verbatim", "--file=-", "--", name, sha)
    result = repo.git.attempt(*args, stdin=encode(message), env=committer_env(tagger) | _WITHOUT_TOKEN)
    if result.code:
        hint = "Check user.signingKey and gpg.format." if kind == "--sign" else "Check the tag's name."
        raise GitError(f"Cannot create the tag {name}: {result.err.strip()}", hint)
    return True


def create_clone(directory: Path, url: str) -> None:
    """Create the smoke test's bare repository, whose `origin` is `url`. Nothing is fetched."""
    git = Runner(directory)
    git.run("init", "--bare", "--quiet", "--template=", ".")
    git.run("remote", "add", "origin", url)
    git.run("config", "user.name", _SMOKE_TESTER.name)
    git.run("config", "user.email", _SMOKE_TESTER.email)
    git.run("config", "commit.gpgSign", "false")
    git.run("config", "tag.gpgSign", "false")


def commit_files(
    repo: Repository, parent: CommitId | None, message: str, files: Mapping[str, str]
) -> CommitId:
    """Write a commit that adds these files to `parent`, or that starts a history with them."""
    edits = {path: Entry("100644", repo.objects.write_blob(encode(text))) for path, text in files.items()}
    tree = repo.objects.edit_tree(repo.tree_of(parent) if parent else repo.empty_tree, edits)
    signature = f"{_SMOKE_TESTER} {int(time.time())} +0000"
    parents = [parent] if parent else []
    return repo.objects.write_commit(format_commit(tree, parents, signature, signature, f"{message}\n"))
