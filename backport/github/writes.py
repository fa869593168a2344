"""Writes to pull requests. None of them happens twice, whatever answer gets lost."""

from collections.abc import Collection, Sequence
from urllib.parse import quote

from backport.errors import HubError
from backport.github import pulls
from backport.github.client import GitHubClient
from backport.model import Json, Pull


def open_pull(github: GitHubClient, pull: Pull) -> Pull:
    """Open it, and return it with its number. If the branch already has an open PR, return that."""

    def existing() -> Pull | None:
        same = (p for p in pulls.from_head(github, pull.head) if p.state == "OPEN" and p.base == pull.base)
        return next((p for p in same if p.head_repo.split("/")[0].lower() == owner.lower()), None)

    owner = pull.head_repo.split("/")[0]
    head = f"{owner}:{pull.head}" if owner else pull.head
    request = {"title": pull.title, "body": pull.body, "base": pull.base, "head": head, "draft": pull.draft}
    try:
        made = github.write("POST", "pulls", request, "open the pull request", existing)
    except HubError as error:
        if error.status != 422 or "already exists" not in error.message or not (made := existing()):
            raise
    if isinstance(made, Pull):
        return made
    pull.number, pull.id, pull.url = made["number"], made["node_id"], made["html_url"]
    return pull


def set_body(github: GitHubClient, number: int, body: str) -> None:
    github.write("PATCH", f"pulls/{number}", {"body": body}, f"update #{number}")


def make_draft(github: GitHubClient, pull: Pull) -> None:
    mutation = f'convertPullRequestToDraft(input: {{pullRequestId: "{pull.id}"}}) {{ clientMutationId }}'
    github.query(f"mutation {{ {mutation} }}", f"make #{pull.number} a draft")


def post_comment(github: GitHubClient, number: int, body: str, after: int = 0) -> None:
    """`after` is the id of the last comment known before, so that an older twin is not taken for this one."""

    def saved() -> bool:
        comments = pulls.comments_of(github, [number])[number]
        return any(c.mine and c.id > after and c.body.strip() == body.strip() for c in comments)

    github.write("POST", f"issues/{number}/comments", {"body": body}, f"comment on #{number}", saved)


def edit_comment(github: GitHubClient, comment: int, body: str) -> None:
    github.write("PATCH", f"issues/comments/{comment}", {"body": body}, "edit a comment")


def add_labels(github: GitHubClient, number: int, labels: Collection[str]) -> None:
    github.write("POST", f"issues/{number}/labels", {"labels": list(labels)}, f"label #{number}")


def remove_label(github: GitHubClient, number: int, label: str) -> None:
    try:
        github.write("DELETE", f"issues/{number}/labels/{quote(label, safe='')}", None, f"unlabel #{number}")
    except HubError as error:
        if error.status != 404:
            raise


def request_review(github: GitHubClient, number: int, people: Sequence[str], teams: Sequence[str]) -> None:
    request = {"reviewers": list(people), "team_reviewers": list(teams)}
    github.write(
        "POST",
        f"pulls/{number}/requested_reviewers",
        request,
        f"ask {', '.join([*people, *teams])} to review",
    )


def assign(github: GitHubClient, number: int, people: Sequence[str]) -> list[str]:
    """Those that GitHub passed over, which it does in silence."""
    issue: Json = github.write(
        "POST", f"issues/{number}/assignees", {"assignees": list(people)}, f"assign #{number}"
    )
    assigned = {user["login"].lower() for user in issue.get("assignees") or []}
    return [login for login in people if login.lower() not in assigned]


def set_milestone(github: GitHubClient, number: int, milestone: int) -> None:
    github.write("PATCH", f"issues/{number}", {"milestone": milestone}, f"set the milestone of #{number}")
