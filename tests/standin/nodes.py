"""The GraphQL fields and mutations that the tests need, and the demo does not."""

from functools import partial

from backport.demo import nodes
from backport.demo.graphql import FieldError, NotFound, connection
from backport.demo.nodes import link
from backport.model import Json


class Forbidden(FieldError):
    """The token may not see the field."""

    type = "FORBIDDEN"


class Unprocessable(FieldError):
    """A mutation was refused."""

    type = "UNPROCESSABLE"


class Nodes(nodes.Nodes):
    """`projects` are all those of the server, so the others are forks."""

    def __init__(self, project, viewer, projects):
        super().__init__(project, viewer)
        self.projects = projects

    def repository(self):
        project = self.project

        def release(tagName):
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

        fields = super().repository()
        return fields | {
            "squashMergeAllowed": True,
            "mergeCommitAllowed": project.allows_merge_commits,
            "rebaseMergeAllowed": True,
            "ref": lambda qualifiedName: {"refUpdateRule": None},  # no classic branch protection
            "release": release,
            "mergeQueue": lambda branch: {"id": "MQ_1"} if project.has_merge_queue else None,
            "milestones": partial(connection, [self.milestone(title) for title in project.milestones]),
            "milestone": lambda number: self.milestone(project.milestones[number - 1]),
            "issue": fields["pullRequest"],
        }

    def milestone(self, title: str) -> Json:
        number = self.project.milestones.index(title) + 1
        return {
            "number": number,
            "title": title,
            "state": "CLOSED" if title in self.project.closed_milestones else "OPEN",
            "pullRequests": partial(self.pulls, milestone=title),
        }

    def matches(self, pull, arguments):
        is_in_milestone = arguments.get("milestone", pull.milestone) == pull.milestone
        return is_in_milestone and super().matches(pull, arguments)

    def pull(self, pull):
        project = self.project

        def files(**page):
            return connection([{"path": path} for path in project.changed_paths(pull)[:3000]], **page)

        def head_ref():
            tip = (pull.fork or project).tip(pull.head)
            return {"target": {"oid": tip}} if tip else None

        def timeline(itemTypes=(), since="", **page):
            kinds = [kind.title().replace("_", "") for kind in itemTypes]
            events = [each for each in pull.events if each["__typename"] in kinds]
            return connection([each for each in events if each["createdAt"] >= since], **page)

        fields = super().pull(pull)
        protection = {"refUpdateRule": {"requiredStatusCheckContexts": project.checks.required}}
        auto_merge = {"enabledAt": pull.auto_merge_enabled, "mergeMethod": pull.auto_merge}
        return fields | {
            "isCrossRepository": bool(pull.fork),
            "headRepository": {"nameWithOwner": (pull.fork or project).slug},
            "milestone": partial(self.milestone, pull.milestone) if pull.milestone else None,
            "autoMergeRequest": auto_merge if pull.auto_merge else None,
            "isInMergeQueue": pull.in_queue,
            "baseRef": lambda: fields["baseRef"]() | protection,
            "headRef": head_ref,
            "assignees": partial(connection, [{"login": login} for login in pull.assignees]),
            "latestReviews": partial(connection, [self._authorship(login) for login in pull.reviewed_by]),
            "reviewRequests": partial(connection, [self._review_request(name) for name in pull.reviewers]),
            "timelineItems": timeline,
            "files": files,
        }

    def _review_request(self, name: str) -> Json:
        kind = "Team" if name in self.project.teams else "User"
        return {"requestedReviewer": {"__typename": kind, "login": name}}

    def associated(self, sha):
        """GitHub also lists the pull requests of forks."""
        found = []
        for fork in self.projects.values():
            if fork is not self.project:
                found += Nodes(fork, self.viewer, {}).associated(sha)
        return found + super().associated(sha)

    def commit(self, sha):
        def file(path):
            text = self.project.read(sha, path)
            if text is None:
                raise NotFound(f"Could not resolve file for path '{path}'.")
            return {"object": {"__typename": "Blob", "text": text}}

        return super().commit(sha) | {"file": file}

    def contexts(self, sha):
        """The rollup leaves out the runs that `workflow_dispatch` started."""
        checks = self.project.checks
        suites = [suite for suite in checks.suites.get(sha, []) if suite.event != "workflow_dispatch"]
        runs = [self.check_run(suite, run) for suite in suites for run in suite.latest]
        return runs + [self.status(each) for each in checks.latest_statuses(sha)]

    def suite(self, suite):
        def app():
            if suite.app_is_hidden:
                raise Forbidden("Resource not accessible by integration")
            return {"slug": suite.app, "databaseId": suite.app_id}

        workflow_run = {
            "databaseId": suite.id,
            "url": link(suite.id),
            "event": suite.event,
            "updatedAt": suite.updated,
            "workflow": {
                "databaseId": suite.workflow_id,
                "name": suite.workflow,
                "resourcePath": f"/actions/workflows/{suite.file}",
            },
        }
        return super().suite(suite) | {"app": app, "workflowRun": workflow_run if suite.workflow else None}

    def check_run(self, suite, run):
        return super().check_run(suite, run) | {"isRequired": run.name in self.project.checks.required}

    def status(self, status):
        return {
            "__typename": "StatusContext",
            "id": f"SC_{status.id}",
            "context": status.name,
            "state": status.conclusion,
            "createdAt": status.started,
            "targetUrl": link(status.id),
            "creator": {"login": status.creator},
            "isRequired": status.name in self.project.checks.required,
        }


def root(projects, viewer) -> Json:
    """The top-level fields of queries and mutations. `viewer` is the account that sends them."""

    def repository(owner: str, name: str) -> Json:
        project = projects.get(f"{owner}/{name}".lower())
        if not project:
            raise NotFound(f"Could not resolve to a Repository with the name '{owner}/{name}'.")
        return Nodes(project, viewer, projects).repository()

    def node(id: str) -> Json:
        for project in projects.values():
            for suite in project.checks.all_suites():
                if id == f"CS_{suite.id}":
                    return Nodes(project, viewer, projects).suite(suite)
        raise NotFound(f"Could not resolve to a node with the global id of '{id}'.")

    def find_pull(node_id: str):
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
        project.enable_auto_merge(pull, input["mergeMethod"])
        return {"clientMutationId": None}

    def disable_auto_merge(input: Json) -> Json:
        project, pull = find_pull(input["pullRequestId"])
        project.disable_auto_merge(pull)
        return {"clientMutationId": None}

    return {
        "repository": repository,
        "node": node,
        "viewer": {"login": viewer},
        "convertPullRequestToDraft": convert_to_draft,
        "enablePullRequestAutoMerge": enable_auto_merge,
        "disablePullRequestAutoMerge": disable_auto_merge,
    }
