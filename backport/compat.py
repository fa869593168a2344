"""Keeps the import paths of earlier releases working. Every such alias is in the table below."""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# Old module -> old name -> where it is now. An old package needs an entry too.
MOVED: dict[str, dict[str, str]] = {
    "backport.hub": {},
    "backport.hub.checks": {
        "Run": "backport.github.checks:Run",
        "Workflow": "backport.github.checks:Workflow",
    },
    "backport.manual": {},
    "backport.manual.sitting": {"Sitting": "backport.conflicts.session.state:ResolveSession"},
    "backport.workspace.targets": {"Target": "backport.releases.targets:Target"},
}


class _MovedModules:
    """An import hook that builds an old module from its entry in `MOVED`, when a program asks for it."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Let Python create an empty module."""

    def exec_module(self, module: ModuleType) -> None:
        for old_name, location in MOVED[module.__name__].items():
            new_module, new_name = location.split(":")
            setattr(module, old_name, getattr(importlib.import_module(new_module), new_name))


def install() -> None:
    """Make the old modules importable."""
    sys.meta_path.append(_MovedModules())
