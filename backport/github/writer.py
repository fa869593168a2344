"""Every write to GitHub. Each goes through the recorder, and none happens twice if a response is lost."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote

from backport import marks
from backport.errors import HubError, NeedsPerson
from backport.github import graphql, issues, pulls, rest
from backport.github.checks import Workflow
from backport.github.client import GitHubClient
from backport.github.issues import Issue
from backport.github.releases import NewRelease, Release, find_release, parse_release
from backport.model import Pull
from backport.recorder import WriteRecorder

if TYPE_CHECKING:
    from github.Repository import Repository

# Words in GitHub's refusal to enable auto-merge, and our hint for them. The first that matches is used.
_AUTO_MERGE_HINTS = {
    "is in clean status": "Nothing is left to wait for. Merge it yourself.",
    "is in unstable status": "No required check or review is left to wait for. Merge it yourself once green.",
    "protected branch rules not configured": "Require a check or a review on the branch, or merge by hand.",
    "auto merge is not allowed": "Turn on Settings > General > 'Allow auto-merge'.",
    "not accessible by": "Give the token, or the workflow's job, the permission `contents: write`.",
    "not allowed": "Choose a merge method that the repository allows, as in --auto-merge merge.",
}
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
        kind = "a draft pull request" if new_pull.draft else "a pull request"
        description = f"open {kind} against {new_pull.base}: {new_pull.title}"
        return self._recorder.write(description, lambda: _open_pull(self._github, new_pull))

    def set_body(self, number: int, body: str, *, listed: bool = True) -> None:
        """Replace a description. Give `listed=False` when only a hidden mark changes."""

        def write() -> None:
            rest.send(self._github, f"update #{number}", lambda repo: repo.get_pull(number).edit(body=body))

        if listed:
            self._recorder.write(f"update the description of #{number}", write)
        else:
            self._recorder.write_unlisted(write)

    def close_with_body(self, number: int, body: str) -> None:
        """Close a pull request, and replace its description in the same request."""
        what = f"close #{number}"
        self._write(what, what, lambda repo: repo.get_pull(number).edit(body=body, state="closed"))

    def make_draft(self, pull: Pull) -> None:
        what = f"make #{pull.number} a draft"
        inputs = f"pullRequestId: {graphql.literal(pull.id)}"
        self._recorder.write(
            what, lambda: graphql.mutate(self._github, "convertPullRequestToDraft", inputs, what)
        )

    def enable_auto_merge(self, pull: Pull, method: str) -> bool:
        """Enable auto-merge, for the current head only. Returns False in a dry run.

        GitHub refuses if it could merge at once. That raises `NeedsPerson`: we never merge instead.
        """
        description = f"turn on auto-merge ({method}) for #{pull.number}"
        self._recorder.write(description, lambda: _enable_auto_merge(self._github, pull, method))
        return not self._recorder.dry_run

    # Issues

    def open_issue(self, title: str, body: str, label: str) -> Issue | None:
        """Open an issue that is found again by its label. Returns None in a dry run."""
        return self._recorder.write(
            f"open an issue: {title}", lambda: _open_issue(self._github, title, body, label)
        )

    def set_issue_body(self, number: int, body: str) -> None:
        self._write(
            f"update the issue #{number}",
            f"update #{number}",
            lambda repo: repo.get_issue(number).edit(body=body),
        )

    # Comments

    def post_comment(self, number: int, body: str, *, purpose: str = "", after: int = 0) -> None:
        """Post a comment. It is listed with its `purpose`, or else with its text.

        `after` is the id of the newest comment known, so that an older one with the same text is not
        taken for this one.
        """

        def is_posted() -> bool:
            comments = pulls.comments_of(self._github, [number])[number]
            return any(
                each.mine and each.id > after and each.body.strip() == body.strip() for each in comments
            )

        detail = f" to {purpose}" if purpose else f": {body}"
        self._post_comment(f"comment on {_name(number)}{detail}", number, body, is_posted)

    def post_comment_once(self, number: int, body: str, *, is_pull: bool, verb: str = "answer") -> None:
        """Post a comment on a pull request or issue, unless we have posted it before.

        A comment that starts with a hidden mark is recognised by that mark, even if its text differs.
        """

        def is_posted() -> bool:
            comments = pulls.comments_of(self._github, [number], "pullRequest" if is_pull else "issue")[
                number
            ]
            return any(each.mine and _identity(each.body) == _identity(body) for each in comments)

        if not is_posted():
            self._post_comment(f"{verb} on #{number}", number, body, is_posted)

    def edit_comment(self, number: int, comment_id: int, body: str, *, purpose: str) -> None:
        self._write(
            f"edit the comment on #{number} to {purpose}",
            "edit a comment",
            lambda repo: repo.get_issue(number).get_comment(comment_id).edit(body),
        )

    def delete_duplicate_comment(self, number: int, comment_id: int) -> None:
        self._write(
            f"delete a duplicate comment on #{number}",
            "delete a comment",
            lambda repo: repo.get_issue(number).get_comment(comment_id).delete(),
        )

    # Labels, reviewers, assignees and milestones

    def add_labels(self, number: int, labels: Sequence[str]) -> None:
        """Add labels. GitHub creates those that do not exist, if the token may."""
        description = f"label {_name(number)}: {', '.join(labels)}"
        self._recorder.write(description, lambda: _add_labels(self._github, number, labels))

    def create_label(self, name: str, description: str) -> None:
        """Create a label that nothing has. It is no error if it exists."""
        self._recorder.write(
            f"create the label {name}", lambda: _create_label(self._github, name, description)
        )

    def remove_label(self, number: int, label: str) -> None:
        """Remove a label. It is no error if the label is already gone."""
        self._recorder.write(
            f"unlabel #{number}: {label}", lambda: _remove_label(self._github, number, label)
        )

    def request_review(self, number: int, *, people: Sequence[str] = (), teams: Sequence[str] = ()) -> None:
        names = ", ".join([*people, *teams])
        self._write(
            f"ask for a review of {_name(number)}: {names}",
            f"ask {names} to review",
            lambda repo: repo.get_pull(number).create_review_request(list(people), list(teams)),
        )

    def assign(self, number: int, people: Sequence[str]) -> list[str]:
        """Assign people. Returns those that GitHub ignored, which it does without an error."""

        def request(repo: "Repository") -> list[str]:
            issue = repo.get_issue(number)
            issue.add_to_assignees(*people)
            assigned = {user.login.lower() for user in issue.assignees or []}
            return [login for login in people if login.lower() not in assigned]

        description = f"assign {_name(number)}: {', '.join(people)}"
        ignored = self._recorder.write(
            description, lambda: rest.send(self._github, f"assign #{number}", request)
        )
        return ignored or []

    def set_milestone(self, number: int, milestone: int, title: str) -> None:
        self._write(
            f"put {_name(number)} in {title}",
            f"set the milestone of #{number}",
            lambda repo: repo.get_issue(number).edit(milestone=repo.get_milestone(milestone)),
        )

    # Workflows and releases

    def rerun_failed_jobs(self, workflow: Workflow) -> None:
        """Rerun a workflow's failed jobs. It is no error if someone else has just done so."""
        description = f"rerun the failed jobs of {workflow.name}"
        self._recorder.write(description, lambda: _rerun_failed_jobs(self._github, workflow))

    def create_draft_release(self, tag: str, branch: str, body: str) -> Release | None:
        """Create a draft release for a tag that need not exist yet. Returns None in a dry run."""

        def request(repo: "Repository") -> Release:
            created = repo.create_git_release(
                tag, name=tag, message=body, draft=True, target_commitish=branch
            )
            return parse_release(created)

        def write() -> Release:
            what = "create the draft release"
            return rest.send(self._github, what, request, lambda: find_release(self._github, tag))

        with _explaining_release_refusal():
            return self._recorder.write(f"create the draft release {tag}", write)

    def update_draft_release(self, release: Release, body: str) -> None:
        # PyGithub's `update_release` would also overwrite the name, and the draft and pre-release flags.
        changes = {"tag_name": release.tag, "body": body}
        with _explaining_release_refusal():
            self._write(
                f"update the draft release {release.tag}",
                "update the draft release",
                lambda repo: rest.raw(repo, "PATCH", f"releases/{release.id}", body=changes),
            )

    def publish_release(self, new: NewRelease, draft: Release | None) -> Release | None:
        """Publish the release of an existing tag, from its draft if it has one. None in a dry run."""
        latest = "true" if new.is_latest else "false"

        def request(repo: "Repository") -> Release:
            if not draft:
                created = repo.create_git_release(
                    new.tag, new.tag, new.body, prerelease=new.is_pre_release, make_latest=latest
                )
                return parse_release(created)
            changes = {  # the name stays, since a person may have chosen it
                "tag_name": new.tag,
                "body": new.body,
                "draft": False,
                "prerelease": new.is_pre_release,
                "make_latest": latest,
            }
            answer = rest.raw(repo, "PATCH", f"releases/{draft.id}", body=changes)
            return Release(draft.id, new.tag, new.body, False, answer["html_url"])

        def find_published() -> Release | None:
            release = find_release(self._github, new.tag)
            return release if release and not release.draft else None

        def write() -> Release:
            return rest.send(self._github, f"publish the release {new.tag}", request, find_published)

        with _explaining_release_refusal():
            return self._recorder.write(f"publish the release {new.tag}", write)

    def _post_comment(self, description: str, number: int, body: str, is_posted: Callable[[], bool]) -> None:
        self._write(
            description,
            f"comment on #{number}",
            lambda repo: repo.get_issue(number).create_comment(body),
            already_applied=is_posted,
        )

    def _write(
        self,
        description: str,
        what: str,
        request: Callable[["Repository"], object],
        already_applied: Callable[[], bool] | None = None,
    ) -> None:
        """Record a REST write. `description` is for the list of writes, and `what` for an error."""
        self._recorder.write(description, lambda: rest.send(self._github, what, request, already_applied))


def _name(number: int) -> str:
    return f"#{number}" if number else "the new pull request"


def _identity(comment: str) -> str:
    """What makes two comments the same: the mark on the first line, or else the whole text."""
    text = comment.strip()
    first_line = text.partition("\n")[0].strip()
    return first_line if marks.kind_of(first_line) else text


def _open_pull(github: GitHubClient, new_pull: Pull) -> Pull:
    fork_owner = _fork_owner(new_pull)
    head = f"{fork_owner}:{new_pull.head}" if fork_owner else new_pull.head

    def request(repo: "Repository") -> Pull:
        created = repo.create_pull(
            new_pull.base, head, title=new_pull.title, body=new_pull.body, draft=new_pull.draft
        )
        new_pull.number = created.number
        new_pull.id = created.node_id
        new_pull.url = created.html_url
        return new_pull

    def find_existing() -> Pull | None:
        for pull in pulls.from_head(github, new_pull.head):
            has_same_owner = _fork_owner(pull).lower() == fork_owner.lower()
            if pull.state == "OPEN" and pull.base == new_pull.base and has_same_owner:
                return pull
        return None

    try:
        return rest.send(github, "open the pull request", request, find_existing)
    except HubError as error:
        is_duplicate = error.status == HTTPStatus.UNPROCESSABLE_ENTITY and "already exists" in error.message
        existing = find_existing() if is_duplicate else None
        if existing is None:
            raise
        return existing


def _open_issue(github: GitHubClient, title: str, body: str, label: str) -> Issue:
    def request(repo: "Repository") -> Issue:
        created = repo.create_issue(title, body, labels=[label])
        if not created.labels:  # GitHub drops the labels of an account without write access, silently
            hint = f"Label it {label} by hand, and use a token with write access."
            raise NeedsPerson(f"#{created.number} was opened, but could not be labelled.", hint)
        return Issue(created.number, title, body, created.html_url)

    def find_existing() -> Issue | None:
        return next((issue for issue in issues.labelled(github, label) if issue.body == body), None)

    return rest.send(github, "open the issue", request, find_existing)


def _create_label(github: GitHubClient, name: str, description: str) -> None:
    try:
        rest.send(
            github, f"create the label {name}", lambda repo: repo.create_label(name, "ededed", description)
        )
    except HubError as error:
        if error.status != HTTPStatus.UNPROCESSABLE_ENTITY or "already" not in error.message:
            raise


def _fork_owner(pull: Pull) -> str:
    """The owner of the fork that has the PR's branch. Empty if the branch is not in a fork."""
    return pull.head_repo.partition("/")[0]


def _enable_auto_merge(github: GitHubClient, pull: Pull, method: str) -> None:
    inputs = f"""
        pullRequestId: {graphql.literal(pull.id)}
        mergeMethod: {method.upper()}
        expectedHeadOid: {graphql.literal(pull.head_sha)}"""
    try:
        graphql.mutate(github, "enablePullRequestAutoMerge", inputs, f"turn on auto-merge for #{pull.number}")
    except HubError as error:
        for words, hint in _AUTO_MERGE_HINTS.items():
            if words in error.message.lower():
                raise NeedsPerson(error.message, hint) from None
        raise


def _add_labels(github: GitHubClient, number: int, labels: Sequence[str]) -> None:
    try:
        rest.send(github, f"label #{number}", lambda repo: repo.get_issue(number).add_to_labels(*labels))
    except HubError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        # The cause is in the message, because a notice shows no hint.
        message = f"{error.message.rstrip('.')}. To create a label, the token needs `issues: write`."
        hint = f"Create {', '.join(labels)}, or give the token `issues: write` and `pull-requests: write`."
        raise HubError(message, hint, error.status) from None


@contextmanager
def _explaining_release_refusal() -> Iterator[None]:
    """GitHub answers 404 or 403 if the release's workflows differ, and the token may not change them."""
    try:
        yield
    except HubError as error:
        if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        raise HubError(error.message, _RELEASE_HINT, error.status) from None


def _remove_label(github: GitHubClient, number: int, label: str) -> None:
    # PyGithub's `remove_from_labels` does not escape a `/` in the name, as in `backport/1.24`.
    path = f"issues/{number}/labels/{quote(label, safe='')}"
    try:
        rest.send(github, f"unlabel #{number}", lambda repo: rest.raw(repo, "DELETE", path))
    except HubError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise


def _rerun_failed_jobs(github: GitHubClient, workflow: Workflow) -> None:
    def rerun(repo: "Repository") -> bool:
        return repo.get_workflow_run(workflow.id).rerun_failed_jobs()

    def has_changed(repo: "Repository") -> bool:
        run = repo.get_workflow_run(workflow.id)
        return run.status != "completed" or run.updated_at.timestamp() > workflow.changed

    def is_restarted() -> bool:
        return rest.send(github, f"show the run of {workflow.name}", has_changed)

    try:
        rest.send(github, f"rerun {workflow.name}", rerun, is_restarted)
    except HubError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        if not is_restarted():  # GitHub also refuses to rerun a workflow that is running
            hint = "The token needs `actions: write`. A run can be rerun for 30 days, at most 50 times."
            raise HubError(error.message, hint, error.status) from None
