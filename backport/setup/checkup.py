"""The report of `doctor`."""

from dataclasses import dataclass

from backport.errors import Exit
from backport.model import Json
from backport.setup.doctor_checks import check_workspace
from backport.setup.doctor_results import Check, CheckList
from backport.workspace.load import Workspace

__all__ = ["Check", "Checkup"]


@dataclass
class Checkup(CheckList):
    """Every check that could be made, in order."""

    @property
    def exit_code(self) -> Exit:
        return Exit.PERSON if any(check.state == "failed" for check in self.checks) else Exit.DONE

    def to_json(self) -> Json:
        return {"checks": [vars(check) for check in self.checks]}

    def examine(self, workspace: Workspace) -> None:
        """Add the checks of a workspace that could be opened."""
        check_workspace(self, workspace)
