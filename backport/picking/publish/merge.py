"""The work branch and the pull request of a forward merge.

The branch only grows, as a round's does: a later run merges what is new into it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from backport.errors import NeedsPerson
from backport.git.refs import RefStore
from backport.git.writer import GitWriter
from backport.history.own_work import marked_merges
from backport.history.releases.release import Release
from backport.model import Commit, CommitId, Pull
from backport.picking.publish.pr_metadata import metadata_for_merge
from backport.picking.publish.publication import Publication
from backport.picking.publish.pull_request import ACTIONS_TOKEN_NOTICE, PullRequestChanged
from backport.picking.work_branch import UNPUSHED_REFS
from backport.text import markdown, marks
from backport.text.document import BODY_LIMIT, Document, take_what_fits

_INTRODUCTION = """This merges {origin} into {target}.

**Merge it with a merge commit. Do not squash or rebase it:** git would not record the release as merged."""


class MergeBranch(NamedTuple):
    """The branch as it stands before this run. If it does not exist yet, its `tip` is the target's."""

    name: str
    tip: CommitId
    pull: Pull | None = None
    remote_tip: CommitId | None = None
    local_tip: CommitId | None = None


class MergeBranches:
    """The branches that merge `origin` into `target`, whose source it is. They are pushed to `remote`."""

    def __init__(self, target: Release, origin: str, remote: RefStore) -> None:
        self._target = target
        self._repo = target.repo
        self._names = target.work_branch_names
        self._origin = origin
        self._remote = remote

    def merged_pulls(self) -> list[Pull]:
        return list(filter(self._is_ours, self._target.pulls.merged))

    def squashed(self) -> list[CommitId]:
        """The release commits that earlier merges brought, which the target does not descend from."""
        repo = self._repo
        source = self._target.source
        heads = [pull.head_sha for pull in self.merged_pulls()]
        self._remote.fetch(commits=heads)
        merged = [repo.merge_base(head, source.tip) for head in heads]
        merged += marked_merges(repo, source.base, source.tip)
        return [sha for sha in dict.fromkeys(merged) if sha and sha in source.commits]

    def current(self, squashed: Sequence[CommitId]) -> MergeBranch:
        """That of the open PR, or one that was left unpushed, or else a new one."""
        repo = self._repo
        pull = next(filter(self._is_ours, self._target.pulls.open), None)
        local = repo.refs("refs/heads/")
        unpushed = [
            name for name in repo.refs(UNPUSHED_REFS) if self._names.origin_of_merge(name) == self._origin
        ]
        unpushed = [name for name in unpushed if name in local and not self._is_merged(local[name], squashed)]
        name = pull.head if pull else next(iter(unpushed), self._new_name())
        if pull and name not in self._remote.pushed_branches:
            self._remote.refresh()
        self._remote.fetch([name])
        remote_tip = self._remote.pushed_branches.get(name)
        is_ahead = name in unpushed and (not remote_tip or repo.is_ancestor(remote_tip, local[name]))
        tip = local[name] if is_ahead else remote_tip or self._target.tip
        return MergeBranch(name, tip, pull, remote_tip, local.get(name))

    def declined(self) -> Pull | None:
        """The PR for the release as it stands, if a person has closed it."""
        closed = filter(self._is_ours, self._target.pulls.closed)
        return next((pull for pull in closed if pull.head.startswith(self._name_for(1))), None)

    def _new_name(self) -> str:
        used = {pull.head for pull in (*self._target.pulls.closed, *self._target.pulls.merged)}
        return next(name for name in map(self._name_for, range(1, len(used) + 2)) if name not in used)

    def _name_for(self, attempt: int) -> str:
        return self._names.for_merge(self._origin, self._target.source.tip, attempt)

    def _is_merged(self, tip: CommitId, squashed: Sequence[CommitId]) -> bool:
        brought = self._repo.merge_base(tip, self._target.source.tip) or tip
        return any(self._repo.is_ancestor(brought, each) for each in (self._target.tip, *squashed))

    def _is_ours(self, pull: Pull) -> bool:
        return self._names.is_our_merge(pull) and self._names.origin_of_merge(pull.head) == self._origin


def keep_locally(git: GitWriter, target: Release, branch: MergeBranch, tip: CommitId) -> None:
    """For --no-push and --offline."""
    repo = target.repo
    if tip == branch.local_tip:
        return
    if branch.local_tip and (repo.is_checked_out(branch.name) or not repo.is_ancestor(branch.local_tip, tip)):
        hint = "Switch to another branch, or rename that one, and run again."
        raise NeedsPerson(f"Your {branch.name} is checked out or has other commits.", hint)
    git.move_local_branch(branch.name, tip, branch.local_tip, "the merge")
    git.set_ref(UNPUSHED_REFS + branch.name, tip)


def publish_merge(run: Publication, branch: MergeBranch, tip: CommitId) -> None:
    """Push, and open or update the pull request."""
    target = run.release
    origin = run.job.selector.source_name
    merges = [each for each in target.repo.log(tip, exclude=[target.tip, target.source.tip]) if each.is_merge]
    resolutions = [value for each in merges for value in marks.trailers(each.message, marks.RESOLVED_TRAILER)]
    is_unchecked = any(marks.is_by_proposal(each) or each.endswith(marks.BACKS_OUT) for each in resolutions)
    pull = branch.pull
    is_new = tip != branch.remote_tip
    if is_new:
        _push(run, branch, tip, make_draft=is_unchecked)
    if pull:
        pull = run.read_again(pull)
        if pull.state != "OPEN" and pull.head_sha != tip:
            raise PullRequestChanged(pull)
        if (body := _described(pull.body, merges)) != pull.body:
            run.github.set_body(pull.number, body)
    else:
        introduction = _INTRODUCTION.format(origin=markdown.code(origin), target=markdown.code(target.branch))
        pull = Pull(
            number=0,
            title=markdown.inert(f"Merge {origin} into {target.branch}"),
            state="OPEN",
            body=_described(introduction, merges),
            draft=is_unchecked or run.job.request.draft or run.job.config.pull_request.draft,
            author=run.viewer,
            base=target.branch,
            head=branch.name,
            head_repo=target.work_branch_names.fork,
        )
        if opened := run.github.open_pull(pull):
            run.outcome.opened.append(pull := opened)
    if is_new or not branch.pull:
        metadata_for_merge(run, tip, new=not branch.pull).apply(run, pull)


def _push(run: Publication, branch: MergeBranch, tip: CommitId, *, make_draft: bool) -> None:
    if not branch.remote_tip:
        run.job.work_branches.check_can_create(branch.name)
    if branch.pull and make_draft and not branch.pull.draft:
        run.github.make_draft(branch.pull)
    run.git.push(branch.name, tip, branch.remote_tip)
    if branch.tip == branch.local_tip:
        run.git.delete_ref(UNPUSHED_REFS + branch.name)
    if run.viewer == "github-actions":
        run.outcome.notices.append(ACTIONS_TOKEN_NOTICE)


def _described(body: str, merges: Sequence[Commit]) -> str:
    """A squash may take the description for its message. The trailer then still says what was merged."""
    document = Document(body, "The pull request", BODY_LIMIT)
    starts = (marks.SETTLED_NOTE, f"{marks.FORWARD_TRAILER}: ")
    document = document.claim(index for index, line in enumerate(document.lines) if line.startswith(starts))
    notes = [
        marks.SETTLED_NOTE + markdown.code(value)
        for merge in reversed(merges)
        for value in marks.trailers(merge.message, marks.RESOLVED_TRAILER)
    ]
    brought = [
        f"{marks.FORWARD_TRAILER}: {sha}" for merge in merges for sha in marks.forwarded(merge.message)
    ]
    return document.update([take_what_fits(list(dict.fromkeys(notes)), document.room)[0], brought[:1]])
