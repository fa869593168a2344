"""The kinds of token that GitHub has, and which REST routes and GraphQL fields each may use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from backport.demo.rest import Call, Refusal
from backport.model import Json
from standin.nodes import Forbidden
from standin.project import Project

Kind = Literal["classic", "fine-grained", "app", "workflow"]

_WORKFLOWS = ".github/workflows/"

# The permissions for REST paths, of which any one is enough. The first path that matches counts.
# A number below `issues/` counts as a pull request, unless `check_rest` finds an issue with it.
_REST_PERMISSIONS = {
    r"pulls/\d+/merge": ["contents"],
    r"(pulls|issues)(/.*)?": ["pull-requests"],
    r"labels(/.*)?": ["issues", "pull-requests"],
    r"releases(/.*)?": ["contents"],
    r"branches/.+": ["contents"],
    r"actions/.*": ["actions"],
    r"commits/\w+/statuses": ["statuses"],
    r"commits/\w+/check-runs": ["checks"],
}
# The permissions to read GraphQL fields, of which all are needed.
_FIELD_PERMISSIONS = {
    "pullRequest": ["pull-requests"],
    "pullRequests": ["pull-requests"],
    "associatedPullRequests": ["pull-requests"],
    "issueOrPullRequest": ["pull-requests"],
    "issue": ["issues"],
    "issues": ["issues"],
    "object": ["contents"],
    "ref": ["contents"],
    "defaultBranchRef": ["contents"],
    "statusCheckRollup": ["checks", "statuses"],
    "checkSuites": ["checks"],
    "workflowRun": ["actions"],
}
_MUTATION_PERMISSIONS = {
    "convertPullRequestToDraft": ["pull-requests"],
    "enablePullRequestAutoMerge": ["contents", "pull-requests"],
    "disablePullRequestAutoMerge": ["contents", "pull-requests"],
}


@dataclass(frozen=True)
class Access:
    """What one token may do.

    `permissions` are spelt as in a workflow, such as `{"pull-requests": "write"}`. A classic token has all
    of them, except that `workflows` stands for its `workflow` scope.
    """

    kind: Kind = "classic"
    permissions: Mapping[str, str] = field(default_factory=lambda: {"workflows": "write"})

    @property
    def is_app(self) -> bool:
        """A workflow's token is an app's token too."""
        return self.kind in ("app", "workflow")

    @property
    def refusal(self) -> str:
        """GitHub's message for a missing permission."""
        return f"Resource not accessible by {'integration' if self.is_app else 'personal access token'}"

    @property
    def may_change_workflows(self) -> bool:
        return self.kind != "workflow" and self.permissions.get("workflows") == "write"

    def may_read(self, project: Project, permission: str) -> bool:
        if self.kind == "classic" or not project.private:
            return True
        if self.kind == "fine-grained" and permission == "checks":  # there is no such permission
            return False
        return self.permissions.get(permission) in ("read", "write")

    def may_write(self, permission: str) -> bool:
        return self.kind == "classic" or self.permissions.get(permission) == "write"


def check_rest(access: Access, method: str, path: str, call: Call) -> None:
    """Raise `Refusal` unless the token may make this request."""
    is_about_issue = path in ("issues", *(f"issues/{number}" for number in call.project.issues))
    if not is_about_issue:
        _check_permission(access, method, path, call.project)
    elif not access.may_write("issues"):
        raise Refusal(403, access.refusal)
    if method == "POST" and re.fullmatch(r"issues/\d+/labels", path):
        _check_new_labels(access, call)
    is_workflow_opening_pull = access.kind == "workflow" and method == "POST" and path == "pulls"
    if is_workflow_opening_pull and not call.project.actions_may_open_pulls:
        raise Refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
    if method in ("POST", "PATCH") and path.startswith("releases") and not access.may_change_workflows:
        _check_release_target(call, path)


def _check_permission(access: Access, method: str, path: str, project: Project) -> None:
    for pattern, permissions in _REST_PERMISSIONS.items():
        if not re.fullmatch(pattern, path):
            continue
        if method == "GET":
            allowed = any(access.may_read(project, name) for name in permissions)
        else:
            allowed = any(access.may_write(name) for name in permissions)
        if not allowed:
            raise Refusal(403, access.refusal)
        return


def _check_new_labels(access: Access, call: Call) -> None:
    existing = {label.casefold() for label in call.project.labels}
    creates_label = any(label.casefold() not in existing for label in call.data["labels"])
    if creates_label and not access.may_write("issues"):
        raise Refusal(403, "You do not have permission to create labels on this repository.")


def _check_release_target(call: Call, path: str) -> None:
    """A release whose workflows differ from the default branch's needs the permission to change them."""
    project = call.project
    target = call.data.get("target_commitish")
    for release in project.releases:
        if not target and path == f"releases/{release['id']}":
            target = release.get("target_commitish")
    changes = project.repo.changes_between(project.at("main").tree, project.at(target or "main").tree)
    if any(change.path.startswith(_WORKFLOWS) for change in changes):
        raise Refusal(404, "Not Found")


class GraphView:
    """Shows GraphQL objects as one token sees them."""

    def __init__(
        self, access: Access, projects: Mapping[str, Project], project: Project | None = None
    ) -> None:
        self._access = access
        self._projects = projects
        self._project = project  # the repository that the objects belong to

    def show(self, value: Any) -> Any:
        """A value with its forbidden fields replaced. A function is wrapped, so that it stays lazy."""
        if callable(value):
            return lambda **arguments: self.show(value(**arguments))
        if isinstance(value, list):
            return [self.show(item) for item in value]
        if not isinstance(value, dict):
            return value
        if self._project is None and "nameWithOwner" in value:
            project = self._projects[value["nameWithOwner"].lower()]
            return GraphView(self._access, self._projects, project).show(value)
        return self._show_object(value)

    def _show_object(self, fields: Json) -> Json:
        shown = {}
        for name, value in fields.items():
            shown[name] = self.show(value) if self._allows(name) else self._refuse
        if self._hides_membership(fields):
            shown["authorAssociation"] = "CONTRIBUTOR"
        return shown

    def _allows(self, name: str) -> bool:
        if name in _MUTATION_PERMISSIONS:
            return all(map(self._access.may_write, _MUTATION_PERMISSIONS[name]))
        project = self._project
        if project is None:
            return True
        return all(self._access.may_read(project, each) for each in _FIELD_PERMISSIONS.get(name, ()))

    def _hides_membership(self, fields: Json) -> bool:
        if not self._project or not self._access.is_app or fields.get("authorAssociation") != "MEMBER":
            return False
        return fields["author"]["login"] in self._project.private_members

    def _refuse(self, **_: Any) -> None:
        raise Forbidden(self._access.refusal)
