"""Presents a project as the objects of GitHub's GraphQL API.

A field that is costly, or that leads back to its own object, is a function, so it is built only if selected.
"""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from backport.demo.graphql import NotFound, connection
from backport.demo.project import Attempt, Issue, Note, Project, Request, Suite
from backport.model import CommitId, Json


def web_url(project: Project, path: str = "") -> str:
    return f"https://github.example/{project.slug}/{path}".rstrip("/")


def link(number: int) -> str:
    """The URL of a run's page."""
    return f"https://ci.example/{number}"


def pull_node_id(project: Project, pull: Request) -> str:
    return f"PR_{project.slug}#{pull.number}"


class Nodes:
    """Builds the objects of one project, as one account sees them."""

    def __init__(self, project: Project, viewer: str) -> None:
        self.project = project
        self.viewer = viewer

    def root(self) -> Json:
        """The top-level fields of a query."""
        return {"repository": lambda **_: self.repository(), "viewer": {"login": self.viewer}}

    def repository(self) -> Json:
        project = self.project

        def labels(query: str = "", **page: Any) -> Json:
            found = [{"name": name} for name in project.labels if query.lower() in name.lower()]
            return connection(found, **page)

        def numbered(number: int) -> Json:
            if number not in project.pulls:
                raise NotFound(f"Could not resolve to a PullRequest with the number of {number}.")
            return self.pull(project.pulls[number])

        permission = "WRITE" if self.viewer in project.writers else "READ"
        return {
            "nameWithOwner": project.slug,
            "url": web_url(project),
            "viewerPermission": None if self.viewer.endswith("[bot]") else permission,
            "defaultBranchRef": {"name": "main"},
            "labels": labels,
            "pullRequest": numbered,
            "issueOrPullRequest": numbered,
            "issues": self.issues,
            "pullRequests": self.pulls,
            "object": lambda oid: self.commit(oid) if project.repo.resolve(oid) else None,
        }

    def pulls(self, **arguments: Any) -> Json:
        """A page of the pull requests that match the arguments."""
        pulls = [pull for pull in self.project.pulls.values() if self.matches(pull, arguments)]
        if arguments.get("orderBy", {}).get("direction") == "DESC":
            pulls.reverse()
        return connection([partial(self.pull, pull) for pull in pulls], **arguments)

    def matches(self, pull: Request, arguments: Json) -> bool:
        """Whether a pull request passes the filters of `pullRequests`."""
        exact_filters = {"baseRefName": pull.base, "headRefName": pull.head}
        for name, value in exact_filters.items():
            if name in arguments and arguments[name] != value:
                return False
        if "states" in arguments and pull.state not in arguments["states"]:
            return False
        if "labels" in arguments:
            wanted = {label.lower() for label in arguments["labels"]}
            return any(label.lower() in wanted for label in pull.labels)
        return True

    def issues(self, labels: Sequence[str], **page: Any) -> Json:
        found = [issue for issue in self.project.issues.values() if set(labels) & set(issue.labels)]
        return connection([self.issue(issue) for issue in found], **page)

    def issue(self, issue: Issue) -> Json:
        return {
            "number": issue.number,
            "title": issue.title,
            "body": issue.body,
            "url": web_url(self.project, f"issues/{issue.number}"),
            "state": issue.state,
            "labels": partial(connection, [{"name": name} for name in issue.labels]),
            "editor": self._authorship(issue.editor)["author"] if issue.editor else None,
            **self._authorship(issue.author),
        }

    def _closed_by(self, pull: Request, **page: Any) -> Json:
        numbers = map(int, re.findall(r"(?i)\b(?:fix|close|resolve)\w* #(\d+)", pull.body))
        issues = [self.project.issues[number] for number in numbers if number in self.project.issues]
        return connection([self.issue(issue) for issue in issues], **page)

    def _authorship(self, login: str) -> Json:
        association = "MEMBER" if login in self.project.writers else "NONE"
        kind = "Bot" if login.endswith("[bot]") else "User"
        return {
            "author": {"__typename": kind, "login": login.removesuffix("[bot]")},
            "authorAssociation": association,
            "viewerDidAuthor": login == self.viewer,
        }

    def pull(self, pull: Request) -> Json:
        project = self.project

        def commits(**page: Any) -> Json:
            found = [{"commit": partial(self.commit, commit.sha)} for commit in project.commits(pull)]
            return connection(found, **page)

        def base_ref() -> Json:
            return {"refUpdateRule": None, "target": self.commit(project.at(pull.base).sha)}

        def head_ref() -> Json | None:
            tip = project.tip(pull.head)
            return {"target": {"oid": tip}} if tip else None

        return {
            "__typename": "PullRequest",
            "id": pull_node_id(project, pull),
            "number": pull.number,
            "title": pull.title,
            "body": pull.body,
            "url": web_url(project, f"pull/{pull.number}"),
            "state": pull.state,
            "isDraft": pull.draft,
            "createdAt": pull.created,
            "mergedAt": pull.merged,
            **self._authorship(pull.author),
            "baseRepository": {"nameWithOwner": project.slug},
            "baseRefName": pull.base,
            "headRefName": pull.head,
            "headRefOid": lambda: project.ends(pull).head,
            "isCrossRepository": False,
            "headRepository": {"nameWithOwner": project.slug},
            "labels": partial(connection, [{"name": name} for name in pull.labels]),
            "mergeCommit": partial(self.commit, pull.merge_commit) if pull.merge_commit else None,
            "autoMergeRequest": None,
            "milestone": None,
            "isInMergeQueue": False,
            "mergeable": "UNKNOWN",
            "baseRef": base_ref,
            "headRef": head_ref,
            "timelineItems": partial(connection, []),
            "closingIssuesReferences": partial(self._closed_by, pull),
            "commits": commits,
            "comments": partial(connection, [partial(self.comment, note) for note in pull.comments]),
        }

    def comment(self, note: Note) -> Json:
        return {
            "fullDatabaseId": str(note.id),
            "body": note.body,
            "createdAt": note.created,
            **self._authorship(note.author),
        }

    def commit(self, sha: CommitId) -> Json:
        commit = self.project.at(sha)
        contexts = self.contexts(sha)
        suites = self.project.checks.suites.get(sha, [])
        return {
            "__typename": "Commit",
            "oid": sha,
            "parents": partial(connection, [partial(self.commit, parent) for parent in commit.parents]),
            "associatedPullRequests": lambda **page: connection(self.associated(sha), **page),
            "committedDate": datetime.fromtimestamp(commit.time, UTC).isoformat(),
            "statusCheckRollup": {"contexts": partial(connection, contexts)} if contexts else None,
            "checkSuites": partial(connection, [partial(self.suite, suite) for suite in suites]),
        }

    def associated(self, sha: CommitId) -> list[Callable[[], Json]]:
        """The pull requests that landed a commit."""
        return [partial(self.pull, pull) for pull in self.project.pulls.values() if sha in pull.landed]

    def contexts(self, sha: CommitId) -> list[Json]:
        """The latest attempt of each check on a commit."""
        suites = self.project.checks.suites.get(sha, [])
        return [self.check_run(suite, run) for suite in suites for run in suite.latest]

    def suite(self, suite: Suite) -> Json:
        return {
            "__typename": "CheckSuite",
            "id": f"CS_{suite.id}",
            "databaseId": suite.id,
            "status": "COMPLETED" if suite.conclusion else "IN_PROGRESS",
            "conclusion": suite.conclusion,
            "createdAt": suite.created,
            "app": {"slug": suite.app, "databaseId": 1},
            "workflowRun": None,
            "checkRuns": partial(connection, [partial(self.check_run, suite, run) for run in suite.runs]),
        }

    def check_run(self, suite: Suite, run: Attempt) -> Json:
        return {
            "__typename": "CheckRun",
            "id": f"CR_{run.id}",
            "name": run.name,
            "status": "COMPLETED" if run.conclusion else "IN_PROGRESS",
            "conclusion": run.conclusion,
            "startedAt": run.started,
            "completedAt": run.ended,
            "detailsUrl": link(run.id),
            "isRequired": False,
            "checkSuite": partial(self.suite, suite),
        }
