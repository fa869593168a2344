"""The report of `doctor`."""

from dataclasses import dataclass, field

from backport.errors import Exit
from backport.model import Json
from backport.setup.doctor_checks import check_workspace
from backport.setup.doctor_reads import CommandAccess
from backport.setup.doctor_results import Check, CheckList
from backport.workspace.load import Workspace

__all__ = ["Check", "Checkup"]


@dataclass
class Checkup(CheckList):
    """Every check that could be made, in order, and which commands the token can run."""

    commands: list[CommandAccess] = field(default_factory=list)  # empty without a connection

    @property
    def exit_code(self) -> Exit:
        return Exit.PERSON if any(check.state == "failed" for check in self.checks) else Exit.DONE

    def to_json(self) -> Json:
        return {
            "checks": [vars(check) for check in self.checks],
            "commands": [vars(command) for command in self.commands],
        }

    def examine(self, workspace: Workspace) -> None:
        """Add the checks of a workspace that could be opened."""
        self.commands = check_workspace(self, workspace)
