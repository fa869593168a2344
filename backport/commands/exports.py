"""The types that `backport.commands` exports. Importing this module loads every command."""

from backport.ci.report import Check as CiCheck
from backport.ci.report import CiReport, PullReport, Trigger
from backport.ci.request import CiRequest
from backport.commands.audit import AuditReport, ReleaseAudit
from backport.commands.comment import CommentReport
from backport.commands.dashboard import DashboardReport, ReleaseDashboard
from backport.commands.demo import DemoReport
from backport.commands.doctor import Checkup
from backport.commands.init import InitReport
from backport.commands.release.reports import (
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
from backport.commands.resolve import Dialog
from backport.commands.smoke import SmokeTestReport
from backport.commands.status import StatusReport
from backport.commands.where import Place, WhereReport
from backport.github.checks import Run, Workflow
from backport.github.pulls import Issue
from backport.history.releases.branches import Target
from backport.model import Finding
from backport.options import Options
from backport.picking.report import Forward, ForwardPort, NextPick, PickReport, ReleaseReport
from backport.picking.request import Request
from backport.picking.resolve.state import MergeInProgress, ResolveReport, ResolveSession
from backport.picking.suggest.suggestion import ReleaseSuggestions, Suggestion, SuggestReport, SuggestRequest
from backport.setup.checks import Check as DoctorCheck
from backport.setup.checks import CommandAccess
from backport.shipping.notes.deliver import NotesReport, NotesRequest, Written
from backport.shipping.notes.entry import Entry as NotesEntry
from backport.shipping.notes.formats import Notes
from backport.shipping.notes.span import Span
from backport.shipping.version.places import VersionEdit
from backport.tags import Spelling as TagSpelling
from backport.tags import Tag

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
    "Forward",
    "ForwardPort",
    "InitReport",
    "Issue",
    "MergeInProgress",
    "NextPick",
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
