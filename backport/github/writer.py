"""Every write to GitHub. Each goes through the recorder, and none happens twice if a response is lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import quote

from backport.errors import HubError, NeedsPerson
from backport.github import pulls
from backport.github.client import GitHubClient, hinting, literal, raw
from backport.github.pulls import Issue
from backport.github.release_pulls import read_open_pulls
from backport.github.releases import NewRelease, Release, find_release, parse_release
from backport.model import Json, Pull
from backport.recorder import WriteRecorder
from backport.text import marks

if TYPE_CHECKING:
    from github.Repository import Repository

    from backport.github.checks import Workflow

T = TypeVar("T")

# Words in GitHub's refusal to enable auto-merge, and our hint for them. The first that matches is used.
_AUTO_MERGE_HINTS = {
    "is in clean status": "Nothing is left to wait for. Merge it yourself.",
    "is in unstable status": "No required check or review is left to wait for. Merge it yourself once green.",
    "protected branch rules not configured": "Require a check or a review on the branch, or merge by hand.",
    "auto merge is not allowed": "Turn on Settings > General > 'Allow auto-merge'.",
    "not accessible by": "Give the token, or the workflow's job, the permission `contents: write`.",
    "not allowed": "Choose a merge method that the repository allows, as in --auto-merge merge.",
}
_RERUN_HINT = "The token needs `actions: write`. A run can be rerun for 30 days, at most 50 times."
_RELEASE_HINT = (
    "The token needs `contents: write`. If the release branch's workflow files differ from the default "
    "branch's, it also needs the `workflow` scope (`gh auth refresh -s workflow`) or the Workflows "
    "permission, which a workflow's GITHUB_TOKEN never has."
)


class GitHubWriter:
    """Writes to one repository. In a dry run, a pull request that was not opened has the number 0."""

    def __init__(self, github: GitHubClient, recorder: WriteRecorder) -> None:
        self._github = github
        self._recorder = recorder

    @property
    def dry_run(self) -> bool:
        return self._recorder.dry_run

    # Pull requests

    def open_pull(self, new_pull: Pull) -> Pull | None:
        """Open a pull request with the title, body, branches and draft state of `new_pull`.

        Returns `new_pull` itself, with its number, id and URL filled in. If a pull request turns out to be
        open for that branch already, returns that one instead. Returns None in a dry run.
        """
        owner = _fork_owner(new_pull)
        fields = {"title": new_pull.title, "body": new_pull.body, "draft": new_pull.draft}
        fields |= {"base": new_pull.base, "head": f"{owner}:{new_pull.head}" if owner else new_pull.head}
        if owner.lower() == self._github.slug.partition("/")[0].lower():  # so `head` does not name the fork
            fields["head_repo"] = new_pull.head_repo

        def request(repo: Repository) -> Pull:
            created = raw("POST", "pulls", fields)(repo)  # PyGithub's `create_pull` has no `head_repo`
            new_pull.number = created["number"]
            new_pull.id = created["node_id"]
            new_pull.url = created["html_url"]
            return new_pull

        def find_existing() -> Pull | None:
            for pull in pulls.from_head(self._github, new_pull.head):
                has_same_owner = _fork_owner(pull).lower() == owner.lower()
                if pull.state == "OPEN" and pull.base == new_pull.base and has_same_owner:
                    return pull
            return None

        kind = "a draft pull request" if new_pull.draft else "a pull request"
        return self._write(
            f"open {kind} against {new_pull.base}: {new_pull.title}",
            request,
            what="open the pull request",
            already_applied=find_existing,
            if_refused=lambda error: find_existing() if _exists_already(error) else None,
        )

    def set_body(self, number: int, body: str, *, listed: bool = True) -> None:
        """Replace a description. Give `listed=False` when only a hidden mark changes."""
        description = f"update the description of #{number}" if listed else ""
        self._write(description, lambda repo: repo.get_pull(number).edit(body=body), what=f"update #{number}")

    def close_with_body(self, number: int, body: str) -> None:
        """Close a pull request, and replace its description in the same request."""
        self._write(f"close #{number}", lambda repo: repo.get_pull(number).edit(body=body, state="closed"))

    def make_draft(self, pull: Pull) -> None:
        self._mutate("convertPullRequestToDraft", pull, f"make #{pull.number} a draft")

    def enable_auto_merge(self, pull: Pull, method: str) -> bool:
        """Enable auto-merge, for the current head only. Returns False in a dry run.

        GitHub refuses if it could merge at once. That raises `NeedsPerson`: we never merge instead.
        """
        inputs = f"""pullRequestId: {literal(pull.id)}
            mergeMethod: {method.upper()} expectedHeadOid: {literal(pull.head_sha)}"""
        what = f"turn on auto-merge for #{pull.number}"
        try:
            self._recorder.write(
                f"turn on auto-merge ({method}) for #{pull.number}",
                lambda: self._github.mutate("enablePullRequestAutoMerge", inputs, what),
            )
        except HubError as error:
            for words, hint in _AUTO_MERGE_HINTS.items():
                if words in error.message.lower():
                    raise NeedsPerson(error.message, hint) from None
            raise
        return not self.dry_run

    def disable_auto_merge(self, pull: Pull) -> None:
        self._mutate("disablePullRequestAutoMerge", pull, f"turn off auto-merge for #{pull.number}")

    def _mutate(self, name: str, pull: Pull, what: str) -> None:
        inputs = f"pullRequestId: {literal(pull.id)}"
        self._recorder.write(what, lambda: self._github.mutate(name, inputs, what))

    # Issues and comments

    def open_issue(self, title: str, body: str, label: str) -> Issue | None:
        """Open an issue that is found again by its label. Returns None in a dry run."""

        def request(repo: Repository) -> Issue:
            created = repo.create_issue(title, body, labels=[label])
            if not created.labels:  # GitHub drops the labels of an account without write access, silently
                hint = f"Label it {label} by hand, and use a token with write access."
                raise NeedsPerson(f"#{created.number} was opened, but could not be labelled.", hint)
            return Issue(created.number, title, body, created.html_url)

        def find() -> Issue | None:
            return next(
                (issue for issue in pulls.labelled_issues(self._github, label) if issue.body == body), None
            )

        return self._write(f"open an issue: {title}", request, what="open the issue", already_applied=find)

    def set_issue_body(self, number: int, body: str) -> None:
        self._write(f"update the issue #{number}", lambda repo: repo.get_issue(number).edit(body=body))

    def close_issue(self, number: int, body: str) -> None:
        """Close an issue, and replace its description in the same request."""
        self._write(
            f"close the issue #{number}", lambda repo: repo.get_issue(number).edit(body=body, state="closed")
        )

    def post_comment(self, number: int, body: str, *, purpose: str = "", after: int = 0) -> None:
        """Post a comment. It is listed with its `purpose`, or else with its text.

        `after` is the id of the newest comment known, so that an older one with the same text is not
        taken for this one.
        """

        def is_posted() -> bool:
            newer = [each for each in pulls.comments_of(self._github, [number])[number] if each.id > after]
            return any(each.mine and each.body.strip() == body.strip() for each in newer)

        detail = f" to {purpose}" if purpose else f": {body}"
        self._post_comment(f"comment on {_name(number)}{detail}", number, body, is_posted)

    def post_comment_once(self, number: int, body: str, *, is_pull: bool, verb: str = "answer") -> None:
        """Post a comment on a pull request or issue, unless we have posted it before.

        A comment that starts with a hidden mark is recognised by that mark, even if its text differs.
        """

        def is_posted() -> bool:
            comments = pulls.comments_of(self._github, [number], "pullRequest" if is_pull else "issue")
            return any(each.mine and _identity(each.body) == _identity(body) for each in comments[number])

        if not is_posted():
            self._post_comment(f"{verb} on #{number}", number, body, is_posted)

    def _post_comment(self, description: str, number: int, body: str, is_posted: Callable[[], bool]) -> None:
        self._write(
            description,
            lambda repo: bool(repo.get_issue(number).create_comment(body)),
            what=f"comment on #{number}",
            already_applied=is_posted,
        )

    def edit_comment(self, number: int, comment_id: int, body: str, *, purpose: str) -> None:
        description = f"edit the comment on #{number} to {purpose}"
        self._write(description, lambda repo: repo.get_issue(number).get_comment(comment_id).edit(body))

    def delete_duplicate_comment(self, number: int, comment_id: int) -> None:
        description = f"delete a duplicate comment on #{number}"
        self._write(description, lambda repo: repo.get_issue(number).get_comment(comment_id).delete())

    # Labels, reviewers, assignees and milestones

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        """Add labels. GitHub creates those that do not exist, if the token may."""
        names = ", ".join(labels)
        try:
            self._write(
                f"label {_name(number)}: {names}",
                lambda repo: repo.get_issue(number).add_to_labels(*labels),
                what=f"label #{number}",
            )
        except HubError as error:
            if error.status != HTTPStatus.FORBIDDEN:
                raise
            # The cause is in the message, because a notice shows no hint.
            message = f"{error.message.rstrip('.')}. To create a label, the token needs `issues: write`."
            hint = f"Create {names}, or give the token `issues: write` and `pull-requests: write`."
            raise HubError(message, hint, error.status) from None

    def create_label(self, name: str, description: str) -> None:
        """Create a label that nothing has. It is no error if it exists."""
        self._write(
            f"create the label {name}",
            lambda repo: bool(repo.create_label(name, "ededed", description)),
            if_refused=_exists_already,
        )

    def remove_label(self, number: int, label: str) -> None:
        """Remove a label. It is no error if the label is already gone."""
        # PyGithub's `remove_from_labels` does not escape a `/` in the name, as in `backport/1.24`.
        request = raw("DELETE", f"issues/{number}/labels/{quote(label, safe='')}")
        self._write(f"unlabel #{number}: {label}", request, what=f"unlabel #{number}", if_refused=_is_gone)

    def request_review(self, number: int, *, people: Sequence[str] = (), teams: Sequence[str] = ()) -> None:
        names = ", ".join([*people, *teams])
        self._write(
            f"ask for a review of {_name(number)}: {names}",
            lambda repo: repo.get_pull(number).create_review_request(list(people), list(teams)),
            what=f"ask {names} to review",
        )

    def assign(self, number: int, people: Sequence[str]) -> list[str]:
        """Assign people. Returns those that GitHub ignored, which it does without an error."""

        def request(repo: Repository) -> list[str]:
            issue = repo.get_issue(number)
            issue.add_to_assignees(*people)
            assigned = {user.login.lower() for user in issue.assignees or []}
            return [login for login in people if login.lower() not in assigned]

        description = f"assign {_name(number)}: {', '.join(people)}"
        return self._write(description, request, what=f"assign #{number}") or []

    def set_milestone(self, number: int, milestone: int, title: str) -> None:
        self._write(
            f"put {_name(number)} in {title}",
            lambda repo: repo.get_issue(number).edit(milestone=repo.get_milestone(milestone)),
            what=f"set the milestone of #{number}",
        )

    # Workflows and releases

    def rerun_failed_jobs(self, workflow: Workflow) -> None:
        """Rerun a workflow's failed jobs. It is no error if someone else has just done so."""

        def has_changed(repo: Repository) -> bool:
            run = repo.get_workflow_run(workflow.id)
            return run.status != "completed" or run.updated_at.timestamp() > workflow.changed

        def is_restarted() -> bool:
            return self._github.rest(f"show the run of {workflow.name}", has_changed)

        with hinting(_RERUN_HINT, HTTPStatus.FORBIDDEN):
            self._write(
                f"rerun the failed jobs of {workflow.name}",
                lambda repo: repo.get_workflow_run(workflow.id).rerun_failed_jobs(),
                what=f"rerun {workflow.name}",
                already_applied=is_restarted,
                # GitHub also refuses to rerun a workflow that is running.
                if_refused=lambda error: error.status == HTTPStatus.FORBIDDEN and is_restarted(),
            )

    def create_draft_release(self, tag: str, branch: str, body: str) -> Release | None:
        """Create a draft release for a tag that need not exist yet. Returns None in a dry run."""
        fields = {"tag_name": tag, "name": tag, "body": body, "draft": True, "target_commitish": branch}
        description = f"create the draft release {tag}"
        return self._write_release(description, None, fields, lambda: find_release(self._github, tag))

    def update_draft_release(self, release: Release, branch: str, body: str) -> None:
        fields = {"tag_name": release.tag, "body": body, "target_commitish": branch}
        self._write_release(f"update the draft release {release.tag}", release, fields)

    def publish_release(self, new: NewRelease, draft: Release | None) -> Release | None:
        """Publish the release of an existing tag, from its draft if it has one. None in a dry run."""
        fields = {
            "tag_name": new.tag,
            "body": new.body,
            "draft": False,
            "target_commitish": new.target,
            "prerelease": new.is_pre_release,
            "make_latest": "true" if new.is_latest else "false",
        }
        if not draft:  # a draft's name stays, since a person may have chosen it
            fields["name"] = new.tag

        def find_published() -> Release | None:
            release = find_release(self._github, new.tag)
            return release if release and not release.draft else None

        return self._write_release(f"publish the release {new.tag}", draft, fields, find_published)

    def _write_release(
        self,
        description: str,
        existing: Release | None,
        fields: Json,
        already_applied: Callable[[], Release | None] | None = None,
    ) -> Release | None:
        """Set only these fields. PyGithub's `update_release` would overwrite the others."""
        send = (
            raw("PATCH", f"releases/{existing.id}", fields) if existing else raw("POST", "releases", fields)
        )
        # GitHub answers 404 or 403 if the release's workflows differ, and the token may not change them.
        with hinting(_RELEASE_HINT, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            return self._write(
                description, lambda repo: parse_release(send(repo)), already_applied=already_applied
            )

    def _write(
        self,
        description: str,
        request: Callable[[Repository], T],
        *,
        what: str = "",
        already_applied: Callable[[], T | None] | None = None,
        if_refused: Callable[[HubError], T | None] | None = None,
    ) -> T | None:
        """Record a REST write. `description` lists it, unless empty, and is the default for `what`.

        `if_refused` gives the result, if an error only means that someone else has done the same.
        """

        def send() -> T:
            try:
                return self._github.rest(what or description, request, already_applied)
            except HubError as error:
                result = if_refused(error) if if_refused else None
                if not result:
                    raise
                return result

        return self._recorder.write(description, send) if description else self._recorder.write_unlisted(send)


class ScratchWriter(GitHubWriter):
    """The writes that only the smoke test makes. No other command merges, closes or deletes these things."""

    def merge_pull(self, number: int, method: str) -> None:
        def is_merged() -> bool:
            pull = pulls.read_backport_pull(self._github, number)
            return pull is not None and pull.state == "MERGED"

        self._write(
            f"merge #{number}",
            lambda repo: bool(repo.get_pull(number).merge(merge_method=method)),
            already_applied=is_merged,
        )

    def close_pulls_against(self, base: str) -> None:
        for pull in read_open_pulls(self._github, [base])[base]:
            self.close_with_body(pull.number, pull.body)

    def delete_label(self, name: str) -> None:
        request = raw("DELETE", f"labels/{quote(name, safe='')}")
        self._write(f"delete the label {name}", request, if_refused=_is_gone)

    def delete_draft_release(self, tag: str) -> None:
        release = find_release(self._github, tag)
        if release and release.draft:
            request = raw("DELETE", f"releases/{release.id}")
            self._write(f"delete the draft release {tag}", request, if_refused=_is_gone)


def _name(number: int) -> str:
    return f"#{number}" if number else "the new pull request"


def _identity(comment: str) -> str:
    """What makes two comments the same: the mark on the first line, or else the whole text."""
    text = comment.strip()
    first_line = text.partition("\n")[0].strip()
    return first_line if marks.kind_of(first_line) else text


def _fork_owner(pull: Pull) -> str:
    """The owner of the fork that has the PR's branch. Empty if the branch is not in a fork."""
    return pull.head_repo.partition("/")[0]


def _exists_already(error: HubError) -> bool:
    return error.status == HTTPStatus.UNPROCESSABLE_ENTITY and "already" in error.message


def _is_gone(error: HubError) -> bool:
    return error.status == HTTPStatus.NOT_FOUND
