"""`backport cut`: start a release branch."""

from dataclasses import replace

from backport.commands.release.cut import Cutter
from backport.commands.release.reports import CutReport
from backport.commands.workspace.load import open_workspace
from backport.errors import BackportError, UsageError
from backport.options import Options
from backport.recorder import WriteRecorder
from backport.versions import normalize, without_stage


def cut(options: Options, version: str, *, start: str | None = None) -> CutReport:
    """Create a version's branch and label, and carry over the requests that missed the previous release.

    `start` is --from: where the branch starts, in place of the source branch or the line's last tag.
    """
    version = without_stage(normalize(version))
    if options.offline:
        raise UsageError("`cut` creates the branch on GitHub.", "Leave out --offline.")
    if not version:
        raise UsageError("No version was named.", "Write it like 1.25 or 1.24.3.")
    with open_workspace(replace(options, releases=[version])) as workspace:
        recorder = WriteRecorder(dry_run=options.dry_run)
        cutter = Cutter(workspace, version, recorder)
        report = cutter.plan(start)
        try:
            cutter.carry_out(report)
        except BackportError as error:
            report.error = error
        report.writes = recorder.writes
        return report
