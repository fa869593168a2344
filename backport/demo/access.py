"""The kinds of token that GitHub has, and what each may do on the stand-in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from backport.demo.project import Project

Kind = Literal["classic", "fine-grained", "app", "workflow"]

WORKFLOW_ACCOUNT = "github-actions[bot]"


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
