"""Finds conflict drafts that nobody has finished: those that are open, and those that were merged."""

from backport.git.refs import RefStore
from backport.history.releases.draft_markers import drafted_commit, markers_on_release, unresolved_paths
from backport.history.releases.release import Release
from backport.model import Change, Finding
from backport.options import Options
from backport.text.command_line import gh_pr_command, git_command
from backport.text.terminal import short_list

_MARKER_LINE = "^(<{7}|={7}|>{7})"


def find_markers(release: Release, remote: RefStore, options: Options, slug: str | None) -> list[Finding]:
    """The `conflict-markers` findings. `remote` has the release's pull requests. `slug` is for `gh`."""
    findings = []
    for sha, paths in markers_on_release(release).items():
        reason = f"left conflict markers on {release.branch}, in {short_list(paths)}"
        from_root = [f":/{path}" for path in paths]
        show = git_command("grep", "-nE", _MARKER_LINE, release.tip[:12], "--", *from_root, options=options)
        findings.append(
            Finding("conflict-markers", release.source.whole(sha).summary(), reason, command=show)
        )
    drafts = list(filter(release.work_branch_names.is_conflict_draft, release.pulls.our_open))
    remote.fetch(commits=[pull.head_sha for pull in drafts])
    for pull in drafts:
        paths = unresolved_paths(release.repo, release.tip, pull.head_sha)
        if not paths:
            continue
        source = drafted_commit(release, pull)
        change = release.source.whole(source).summary() if source else Change(None, pull.head_sha, pull.title)
        reason = f"still has conflict markers in its draft #{pull.number}, in {short_list(paths)}"
        view = gh_pr_command("view", pull.number, "--web", repo=slug)
        findings.append(Finding("conflict-markers", change, reason, command=view))
    return findings
