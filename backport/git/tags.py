"""Creates an annotated tag in the clone, signed if git is set to sign."""

from backport.errors import GitError, NeedsPerson
from backport.git.commits import committer_env, signing_is_on
from backport.git.process import Runner, encode
from backport.git.repository import Repository
from backport.model import CommitId, Person

_SIGNING_SETTINGS = ("tag.gpgsign", "tag.forcesignannotated", "commit.gpgsign")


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
    result = Runner(repo.directory, repo.env).attempt(*args, stdin=encode(message), env=committer_env(tagger))
    if result.code:
        hint = "Check user.signingKey and gpg.format." if kind == "--sign" else "Check the tag's name."
        raise GitError(f"Cannot create the tag {name}: {result.err.strip()}", hint)
    return True
