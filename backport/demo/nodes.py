"""A project as the objects of GitHub's GraphQL API."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from backport.demo.graphql import NotFound, connection
from backport.demo.project import Note, Project, Request
from backport.model import Json


def web_url(project: Project, path: str = "") -> str:
    return f"https://github.example/{project.slug}/{path}".rstrip("/")


def actor(login: str) -> Json:
    return {"__typename": "Bot" if login.endswith("[bot]") else "User", "login": login.removesuffix("[bot]")}


def root(projects: Mapping[str, Project], viewer: str) -> Json:
    def repository(owner: str, name: str) -> Json:
        if not (project := projects.get(f"{owner}/{name}".lower())):
            raise NotFound(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return Nodes(project, viewer).repository()

    def find(node_id: str) -> Request:
        slug, _, number = node_id.removeprefix("PR_").partition("#")
        return projects[slug.lower()].pulls[int(number)]

    def to_draft(input: Json) -> Json:
        find(input["pullRequestId"]).draft = True
        return {"clientMutationId": None}

    def auto_merge(input: Json) -> Json:
        slug = input["pullRequestId"].removeprefix("PR_").partition("#")[0]
        if refusal := projects[slug.lower()].checks.auto_merge_refusal:
            raise PermissionError(refusal)
        find(input["pullRequestId"]).auto_merge = input["mergeMethod"]
        return {"clientMutationId": None}

    mutations = {"convertPullRequestToDraft": to_draft, "enablePullRequestAutoMerge": auto_merge}
    return {"repository": repository, "viewer": {"login": viewer}, **mutations}


class Nodes:
    def __init__(self, project: Project, viewer: str) -> None:
        self.project, self.viewer = project, viewer

    def repository(self) -> Json:
        project = self.project

        def labels(query: str = "", **page: Any) -> Json:
            return connection(
                [{"name": name} for name in project.labels if query.lower() in name.lower()], **page
            )

        def numbered(number: int) -> Json:
            if number not in project.pulls:
                raise NotFound(f"Could not resolve to a PullRequest with the number of {number}.")
            return self.pull(project.pulls[number])

        rights = "WRITE" if self.viewer in project.writers else "READ"
        return {
            "nameWithOwner": project.slug,
            "url": web_url(project),
            "viewerPermission": None if self.viewer.endswith("[bot]") else rights,
            "defaultBranchRef": {"name": "main"},
            **dict.fromkeys(("squashMergeAllowed", "mergeCommitAllowed", "rebaseMergeAllowed"), True),
            "ref": lambda qualifiedName: {"refUpdateRule": None},  # no classic branch protection
            "labels": labels,
            "milestones": partial(connection, [self.milestone(title) for title in project.milestones]),
            "milestone": lambda number: self.milestone(project.milestones[number - 1]),
            "pullRequest": numbered,
            "issueOrPullRequest": numbered,
            "issue": numbered,
            "pullRequests": self.pulls,
            "object": lambda oid: self.commit(oid) if project.repo.resolve(oid) else None,
        }

    def milestone(self, title: str) -> Json:
        number = self.project.milestones.index(title) + 1
        return {"number": number, "title": title, "pullRequests": partial(self.pulls, milestone=title)}

    def pulls(self, **arguments: Any) -> Json:
        def fits(pull: Request) -> bool:
            own = {"baseRefName": pull.base, "headRefName": pull.head, "milestone": pull.milestone}
            labels = {name.lower() for name in arguments.get("labels", ())}
            return (
                all(arguments.get(key, value) == value for key, value in own.items())
                and pull.state in arguments.get("states", [pull.state])
                and ("labels" not in arguments or any(name.lower() in labels for name in pull.labels))
            )

        found = [partial(self.pull, pull) for pull in self.project.pulls.values() if fits(pull)]
        newest_first = arguments.get("orderBy", {}).get("direction") == "DESC"
        return connection(found[::-1] if newest_first else found, **arguments)

    def _authorship(self, login: str) -> Json:
        association = "MEMBER" if login in self.project.writers else "NONE"
        return {
            "author": actor(login),
            "authorAssociation": association,
            "viewerDidAuthor": login == self.viewer,
        }

    def pull(self, pull: Request) -> Json:
        project = self.project

        def commits(**page: Any) -> Json:
            return connection(
                [{"commit": partial(self.commit, c.sha)} for c in project.commits(pull)], **page
            )

        def files(**page: Any) -> Json:
            base, head = project.ends(pull)
            changes = project.repo.changes_between(project.repo.merge_base(base, head) or base, head)
            return connection([{"path": change.path} for change in changes], **page)

        return {
            "__typename": "PullRequest",
            "id": f"PR_{project.slug}#{pull.number}",
            "number": pull.number,
            "title": pull.title,
            "body": pull.body,
            "url": web_url(project, f"pull/{pull.number}"),
            "state": pull.state,
            "isDraft": pull.draft,
            "createdAt": pull.created,
            **self._authorship(pull.author),
            "baseRefName": pull.base,
            "headRefName": pull.head,
            "headRefOid": lambda: project.ends(pull)[1],
            "isCrossRepository": bool(pull.fork),
            "headRepository": {"nameWithOwner": (pull.fork or project).slug},
            "labels": partial(connection, [{"name": name} for name in pull.labels]),
            "milestone": pull.milestone and partial(self.milestone, pull.milestone),
            "mergeCommit": pull.merge_commit and partial(self.commit, pull.merge_commit),
            "autoMergeRequest": pull.auto_merge
            and {"enabledAt": pull.created, "mergeMethod": pull.auto_merge},
            "isInMergeQueue": pull.in_queue,
            "mergeable": "UNKNOWN",
            "baseRef": lambda: {
                "refUpdateRule": {"requiredStatusCheckContexts": project.checks.required},
                "target": self.commit(project.at(pull.base).sha),
            },
            "timelineItems": partial(connection, []),
            "files": files,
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

    def commit(self, sha: str) -> Json:
        commit = self.project.at(sha)

        def related(**page: Any) -> Json:
            return connection(
                [partial(self.pull, p) for p in self.project.pulls.values() if sha in p.landed], **page
            )

        return {
            "__typename": "Commit",
            "oid": sha,
            "parents": partial(connection, [partial(self.commit, parent) for parent in commit.parents]),
            "associatedPullRequests": related,
            "committedDate": datetime.fromtimestamp(commit.time, UTC).isoformat(),
            **self.project.checks.of_commit(sha),
        }
