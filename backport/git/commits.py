"""Creates commits, signed if git is set to sign, and looks up the people in them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from backport.errors import GitError, UsageError
from backport.git.process import Runner, decode, encode
from backport.git.repository import Repository
from backport.model import Commit, CommitId, Person, TreeId

_IDENTITY = re.compile(r"(.*) <(.*)> (.*)\n")


class Signature(NamedTuple):
    """An author or committer line: who, and when in git's raw format."""

    person: Person
    date: str


def author_of(commit: Commit) -> Signature:
    return Signature(commit.author, commit.author_date)


def read_committer(repo: Repository, fallback: Person | None = None) -> Signature:
    """Who commits here, with the current time. `fallback` is used if git has no identity."""
    git = Runner(repo.directory, repo.env)
    result = git.attempt("var", "GIT_COMMITTER_IDENT")
    if result.code and fallback:
        result = git.attempt("var", "GIT_COMMITTER_IDENT", env=committer_env(fallback))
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
) -> Commit:
    """Store a commit. No ref moves."""
    if sign:
        sha = _create_signed(repo, tree, parent, message, author, committer.person)
    else:
        sha = repo.objects.write_commit(
            f"tree {tree}\n"
            f"parent {parent}\n"
            f"author {author.person} {author.date}\n"
            f"committer {committer.person} {committer.date}\n"
            f"\n{message}"
        )
    time = int(committer.date.split()[0])
    return Commit(sha, (parent,), tree, author.person, author.date, time, message)


def _create_signed(
    repo: Repository, tree: TreeId, parent: CommitId, message: str, author: Signature, committer: Person
) -> CommitId:
    env = {
        "GIT_AUTHOR_NAME": author.person.name,
        "GIT_AUTHOR_EMAIL": author.person.email,
        "GIT_AUTHOR_DATE": f"@{author.date}",
        **committer_env(committer),
    }
    git = Runner(repo.directory, repo.env)
    # commit-tree does not read commit.gpgSign itself.
    args = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-S", "-p", parent, tree)
    result = git.attempt(*args, stdin=encode(message), env=env)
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
