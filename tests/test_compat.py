"""The import paths of earlier releases."""

import importlib

import pytest

from backport import commands

# Every public type of format 1 that is not in `backport.model`, `backport.errors` or `backport.options`.
RELEASED = {
    "audit.finding:Finding": "Finding",
    "ci.report:Check": "CiCheck",
    "ci.report:CiReport": "CiReport",
    "ci.report:PullReport": "PullReport",
    "ci.report:Trigger": "Trigger",
    "ci.request:CiRequest": "CiRequest",
    "commands.audit:AuditReport": "AuditReport",
    "commands.audit:ReleaseAudit": "ReleaseAudit",
    "commands.comment:CommentReport": "CommentReport",
    "commands.demo:DemoReport": "DemoReport",
    "commands.init:InitReport": "InitReport",
    "commands.notes:NotesReport": "NotesReport",
    "commands.notes:NotesRequest": "NotesRequest",
    "commands.notes:Written": "Written",
    "commands.resolve:ResolveReport": "ResolveReport",
    "commands.status:StatusReport": "StatusReport",
    "commands.where:Place": "Place",
    "commands.where:WhereReport": "WhereReport",
    "hub.checks:Run": "Run",
    "hub.checks:Workflow": "Workflow",
    "manual.sitting:Sitting": "ResolveSession",
    "notes.entry:Entry": "NotesEntry",
    "notes.formats:Notes": "Notes",
    "notes.span:Span": "Span",
    "picking.report:PickReport": "PickReport",
    "picking.report:ReleaseReport": "ReleaseReport",
    "picking.request:Request": "Request",
    "setup.checkup:Check": "DoctorCheck",
    "setup.checkup:Checkup": "Checkup",
    "workspace.targets:Target": "Target",
}


@pytest.mark.parametrize(("path", "exported"), RELEASED.items())
def test_an_old_path_leads_to_the_same_class(path, exported):
    module, name = path.split(":")
    assert getattr(importlib.import_module(f"backport.{module}"), name) is getattr(commands, exported)


def test_a_module_that_never_existed_is_still_an_import_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("backport.hub.nothing")
