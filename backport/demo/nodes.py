"""Presents a project as the objects of GitHub's GraphQL API.

A field that is costly, or that leads back to its own object, is a function, so it is built only if selected.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any

from backport.demo.graphql import NotFound, Unprocessable, connection
from backport.demo.project import Issue, Note, Project, Request
from backport.model import CommitId, Json


def web_url(project: Project, path: str = "") -> str:
    return f"https://github.example/{project.slug}/{path}".rstrip("/")


def pull_node_id(project: Project, pull: Request) -> str:
    return f"PR_{project.slug}#{pull.number}"


def root(projects: Mapping[str, Project], viewer: str) -> Json:
    """The top-level fields of queries and mutations. `viewer` is the account that sends them."""

    def repository(owner: str, name: str) -> Json:
        project = projects.get(f"{owner}/{name}".lower())
        if not project:
            raise NotFound(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        forks = [other for other in projects.values() if other is not project]
        return Nodes(project, viewer, forks).repository()

    def node(id: str) -> Json:
        for project in projects.values():
            suite = project.checks.suite_by_node_id(id)
            if suite:
                return suite
        raise NotFound(f"Could not resolve to a node with the global id of '{id}'.")

    def find_pull(node_id: str) -> tuple[Project, Request]:
        slug, _, number = node_id.removeprefix("PR_").partition("#")
        project = projects[slug.lower()]
        return project, project.pulls[int(number)]

    def convert_to_draft(input: Json) -> Json:
        _, pull = find_pull(input["pullRequestId"])
        pull.draft = True
        return {"clientMutationId": None}

    def enable_auto_merge(input: Json) -> Json:
        project, pull = find_pull(input["pullRequestId"])
        if project.checks.auto_merge_refusal:
            raise Unprocessable(project.checks.auto_merge_refusal)
        pull.auto_merge = input["mergeMethod"]
        return {"clientMutationId": None}

    return {
        "repository": repository,
        "node": node,
        "viewer": {"login": viewer},
        "convertPullRequestToDraft": convert_to_draft,
        "enablePullRequestAutoMerge": enable_auto_merge,
    }


class Nodes:
    """Builds the objects of one project, as one account sees them."""

    def __init__(self, project: Project, viewer: str, forks: Sequence[Project] = ()) -> None:
        self.project = project
        self.forks = forks
        self.viewer = viewer

    def repository(self) -> Json:
        project = self.project

        def labels(query: str = "", **page: Any) -> Json:
            found = [{"name": name} for name in project.labels if query.lower() in name.lower()]
            return connection(found, **page)

        def numbered(number: int) -> Json:
            if number not in project.pulls:
                raise NotFound(f"Could not resolve to a PullRequest with the number of {number}.")
            return self.pull(project.pulls[number])

        def release(tagName: str) -> Json | None:
            for each in project.releases:
                if each["tag_name"] == tagName and not each["draft"]:
                    return {
                        "databaseId": each["id"],
                        "tagName": tagName,
                        "description": each["body"],
                        "isDraft": False,
                        "url": each["html_url"],
                    }
            return None

        permission = "WRITE" if self.viewer in project.writers else "READ"
        return {
            "nameWithOwner": project.slug,
            "url": web_url(project),
            "viewerPermission": None if self.viewer.endswith("[bot]") else permission,
            "defaultBranchRef": {"name": "main"},
            "squashMergeAllowed": True,
            "mergeCommitAllowed": True,
            "rebaseMergeAllowed": True,
            "ref": lambda qualifiedName: {"refUpdateRule": None},  # no classic branch protection
            "labels": labels,
            "release": release,
            "milestones": partial(connection, [self.milestone(title) for title in project.milestones]),
            "milestone": lambda number: self.milestone(project.milestones[number - 1]),
            "pullRequest": numbered,
            "issueOrPullRequest": numbered,
            "issue": numbered,
            "issues": self.issues,
            "pullRequests": self.pulls,
            "object": lambda oid: self.commit(oid) if project.repo.resolve(oid) else None,
        }

    def milestone(self, title: str) -> Json:
        number = self.project.milestones.index(title) + 1
        return {
            "number": number,
            "title": title,
            "state": "CLOSED" if title in self.project.closed_milestones else "OPEN",
            "pullRequests": partial(self.pulls, milestone=title),
        }

    def pulls(self, **arguments: Any) -> Json:
        """A page of the pull requests that match the arguments."""
        pulls = [pull for pull in self.project.pulls.values() if _matches(pull, arguments)]
        if arguments.get("orderBy", {}).get("direction") == "DESC":
            pulls.reverse()
        return connection([partial(self.pull, pull) for pull in pulls], **arguments)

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

    def _review_request(self, name: str) -> Json:
        kind = "Team" if name in self.project.teams else "User"
        return {"requestedReviewer": {"__typename": kind, "login": name}}

    def pull(self, pull: Request) -> Json:
        project = self.project

        def commits(**page: Any) -> Json:
            found = [{"commit": partial(self.commit, commit.sha)} for commit in project.commits(pull)]
            return connection(found, **page)

        def files(**page: Any) -> Json:
            return connection([{"path": path} for path in project.changed_paths(pull)], **page)

        def base_ref() -> Json:
            return {
                "refUpdateRule": {"requiredStatusCheckContexts": project.checks.required},
                "target": self.commit(project.at(pull.base).sha),
            }

        def head_ref() -> Json | None:
            tip = (pull.fork or project).tip(pull.head)
            return {"target": {"oid": tip}} if tip else None

        def timeline(itemTypes: Sequence[str] = (), **page: Any) -> Json:
            is_listed = pull.auto_merge_was_disabled and "AUTO_MERGE_DISABLED_EVENT" in itemTypes
            return connection([{"__typename": "AutoMergeDisabledEvent"}] if is_listed else [], **page)

        auto_merge = {"enabledAt": pull.created, "mergeMethod": pull.auto_merge}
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
            **self._authorship(pull.author),
            "baseRepository": {"nameWithOwner": project.slug},
            "baseRefName": pull.base,
            "headRefName": pull.head,
            "headRefOid": lambda: project.ends(pull).head,
            "isCrossRepository": bool(pull.fork),
            "headRepository": {"nameWithOwner": (pull.fork or project).slug},
            "labels": partial(connection, [{"name": name} for name in pull.labels]),
            "milestone": partial(self.milestone, pull.milestone) if pull.milestone else None,
            "mergeCommit": partial(self.commit, pull.merge_commit) if pull.merge_commit else None,
            "autoMergeRequest": auto_merge if pull.auto_merge else None,
            "isInMergeQueue": pull.in_queue,
            "mergeable": "UNKNOWN",
            "baseRef": base_ref,
            "headRef": head_ref,
            "assignees": partial(connection, [{"login": login} for login in pull.assignees]),
            "latestReviews": partial(connection, [self._authorship(login) for login in pull.reviewed_by]),
            "reviewRequests": partial(connection, [self._review_request(name) for name in pull.reviewers]),
            "timelineItems": timeline,
            "files": files,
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

        def associated(**page: Any) -> Json:
            found = []
            for project in (*self.forks, self.project):  # GitHub also lists the pull requests of forks
                nodes = Nodes(project, self.viewer)
                found += [partial(nodes.pull, pull) for pull in project.pulls.values() if sha in pull.landed]
            return connection(found, **page)

        return {
            "__typename": "Commit",
            "oid": sha,
            "parents": partial(connection, [partial(self.commit, parent) for parent in commit.parents]),
            "associatedPullRequests": associated,
            "committedDate": datetime.fromtimestamp(commit.time, UTC).isoformat(),
            **self.project.checks.of_commit(sha),
        }


def _matches(pull: Request, arguments: Json) -> bool:
    """Whether a pull request passes the filters of `pullRequests`."""
    exact_filters = {"baseRefName": pull.base, "headRefName": pull.head, "milestone": pull.milestone}
    for name, value in exact_filters.items():
        if name in arguments and arguments[name] != value:
            return False
    if "states" in arguments and pull.state not in arguments["states"]:
        return False
    if "labels" in arguments:
        wanted = {label.lower() for label in arguments["labels"]}
        return any(label.lower() in wanted for label in pull.labels)
    return True
