"""Finds the open conflict that a person means. A wrong match could delete their work, so none is fuzzy."""

from collections.abc import Collection
from pathlib import Path

from backport.errors import UsageError
from backport.git import Repository
from backport.git.worktree import Worktree
from backport.history.landings import Landing
from backport.history.messages.references import names_repository, parse_ref
from backport.model import CommitId
from backport.options import Options
from backport.picking.resolve.state import ResolveSession, open_sessions
from backport.versions import line_of, normalize, version_key

_SHORTEST_SHA = 7  # as git abbreviates


def find_session(repo: Repository, ref: str | None, options: Options) -> ResolveSession:
    """Of the conflicts that fit the REF and the release: the one that we are inside, or else the only one."""
    sessions = open_sessions(repo)
    if not sessions:
        raise UsageError("No conflict is open in this clone.", "Start with `backport resolve REF`.")
    branch = None
    if options.branch:
        branch = _plain_branch_name(repo, options.branch, {each.branch for each in sessions.values()})
    if ref:  # as in `pick`, digits that are both a commit and a number mean the commit
        ref = _find_commit(repo, parse_ref(ref).revision) or ref

    def fits(session: ResolveSession) -> bool:
        if ref and not _is_named_by(session, ref):
            return False
        if options.source_repo and not _is_from(session, options.source_repo):
            return False
        return branch in (None, session.branch) and all(_is_for(session, each) for each in options.releases)

    fitting = {git_dir: session for git_dir, session in sessions.items() if fits(session)}
    if repo.git_dir in fitting:
        return fitting[repo.git_dir]
    if len(fitting) == 1:
        return next(iter(fitting.values()))
    known = "; ".join(f"{each.name} for {each.branch}, in {each.path}" for each in sessions.values())
    problem = "Several conflicts are open." if fitting else "That conflict is not open."
    raise UsageError(problem, f"Name its REF and release, or run inside its worktree: {known}.")


def find_open(
    repo: Repository, change: Landing, branch: str, source_repo: str | None
) -> ResolveSession | None:
    """The session for this change and release branch. One whose worktree was deleted is cleared away."""
    for session in open_sessions(repo).values():
        if session.branch != branch or not _covers(session, change, source_repo):
            continue
        files = Worktree(repo, Path(session.path))
        if files.exists:
            return session
        files.remove()
    return None


def _covers(session: ResolveSession, change: Landing, source_repo: str | None) -> bool:
    """Whether a session is about this change, or about a pull request that has all of its commits."""
    if session.merge:
        return False
    if change.all_commits and change.all_commits <= session.known_commits:
        return True
    if change.merge_commit in session.known_commits:  # it stands for the whole pull request
        return True
    if not _is_from(session, source_repo):
        return False
    if not session.commits:
        return session.name == change.name
    # The commits of a pull request change when the source branch is rewritten.
    return change.pull is not None and session.refs[0] == str(change.pr)


def _is_named_by(session: ResolveSession, text: str) -> bool:
    ref = parse_ref(text)
    short_sha = ref.revision.lower()
    if len(short_sha) >= _SHORTEST_SHA and any(sha.startswith(short_sha) for sha in session.known_commits):
        return True
    if not ref.number or (ref.number != session.pr and f"#{ref.number}" != session.name):
        return False
    if not ref.place or not session.repositories:
        return True
    return any(names_repository(ref.place, slug) for slug in session.repositories)


def _is_from(session: ResolveSession, source_repo: str | None) -> bool:
    """Whether `resolve` had this --source-repo. In another repository, a number is another PR."""
    own: str = session.options["source_repo"] or ""
    return own.casefold() == (source_repo or "").casefold()


def _is_for(session: ResolveSession, release: str) -> bool:
    """A conflict for 1.24.3 is also one for 1.24, unless 1.24.3 has a branch of its own."""
    [own] = session.options["releases"]
    names = [own, session.branch]
    numbers = version_key(own)
    has_own_branch = version_key(session.branch)[-len(numbers) :] == numbers
    if not has_own_branch:
        names.append(line_of(own))
    return release in names or normalize(release) in names


def _plain_branch_name(repo: Repository, text: str, open_branches: Collection[str]) -> str:
    """The branch that --branch names, without `refs/heads/` or the name of a remote."""
    if text.startswith("refs/heads/"):
        return text.removeprefix("refs/heads/")
    remotes = repo.remote_names
    own_refs = [f"refs/heads/{text}", *[f"refs/remotes/{remote}/{text}" for remote in remotes]]
    if text in open_branches or any(map(repo.resolve, own_refs)):
        return text
    name = text.removeprefix("refs/").removeprefix("remotes/")
    if name in open_branches and text != name:  # --offline takes the branch of any remote as it is
        return name
    for remote in remotes:
        if name.startswith(f"{remote}/"):
            return name.removeprefix(f"{remote}/")
    return text


def _find_commit(repo: Repository, revision: str) -> CommitId | None:
    """The commit that a revision names, or the only one in a range."""
    start, is_range, end = revision.partition("..")
    if not is_range:
        return _resolve(repo, revision) if revision else None
    first = _resolve(repo, start)
    last = _resolve(repo, end)
    if not first or not last:
        return None
    commits = repo.log(last, exclude=[first], first_parent=True, limit=2)
    return commits[0].sha if len(commits) == 1 else None


def _resolve(repo: Repository, revision: str) -> CommitId | None:
    for prefix in ("", *[f"refs/remotes/{remote}/" for remote in repo.remote_names]):
        sha = repo.resolve(prefix + revision)
        if sha:
            return sha
    return None
