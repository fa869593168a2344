"""The types that `backport.commands` exports. Importing this module loads every command."""

from backport.audit.finding import Finding
from backport.ci.report import Check as CiCheck
from backport.ci.report import CiReport, PullReport, Trigger
from backport.ci.request import CiRequest
from backport.commands.audit import AuditReport, ReleaseAudit
from backport.commands.comment import CommentReport
from backport.commands.dashboard import DashboardReport, ReleaseDashboard
from backport.commands.demo import DemoReport
from backport.commands.doctor import Checkup
from backport.commands.init import InitReport
from backport.commands.resolve import Dialog
from backport.commands.smoke import SmokeTestReport
from backport.commands.status import StatusReport
from backport.commands.where import Place, WhereReport
from backport.conflicts.session.state import ResolveReport, ResolveSession
from backport.github.checks import Run, Workflow
from backport.github.issues import Issue
from backport.notes.entry import Entry as NotesEntry
from backport.notes.formats import Notes
from backport.notes.report import NotesReport, NotesRequest, Written
from backport.notes.span import Span
from backport.options import Options
from backport.picking.report import ForwardPort, PickReport, ReleaseReport
from backport.picking.request import Request
from backport.releases.branches import Target
from backport.releases.tags import Spelling as TagSpelling
from backport.releases.tags import Tag
from backport.setup.checks import Check as DoctorCheck
from backport.setup.checks import CommandAccess
from backport.shipping.reports import (
    CutReport,
    Preparation,
    PrepareReport,
    PrepareRequest,
    Readiness,
    ReadyCheck,
    ReadyReport,
    ReadyRequest,
    ShipReport,
    ShipRequest,
)
from backport.shipping.version.places import VersionEdit
from backport.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport, SuggestRequest

__all__ = [
    "AuditReport",
    "Checkup",
    "CiCheck",
    "CiReport",
    "CiRequest",
    "CommandAccess",
    "CommentReport",
    "CutReport",
    "DashboardReport",
    "DemoReport",
    "Dialog",
    "DoctorCheck",
    "Finding",
    "ForwardPort",
    "InitReport",
    "Issue",
    "Notes",
    "NotesEntry",
    "NotesReport",
    "NotesRequest",
    "Options",
    "PickReport",
    "Place",
    "Preparation",
    "PrepareReport",
    "PrepareRequest",
    "PullReport",
    "Readiness",
    "ReadyCheck",
    "ReadyReport",
    "ReadyRequest",
    "ReleaseAudit",
    "ReleaseDashboard",
    "ReleaseReport",
    "ReleaseSuggestions",
    "Request",
    "ResolveReport",
    "ResolveSession",
    "Run",
    "ShipReport",
    "ShipRequest",
    "SmokeTestReport",
    "Span",
    "StatusReport",
    "SuggestReport",
    "SuggestRequest",
    "Suggestion",
    "Tag",
    "TagSpelling",
    "Target",
    "Trigger",
    "VersionEdit",
    "WhereReport",
    "Workflow",
    "Written",
]
