"""The checks of `ready`. One that stands in the way comes with its fix.

A check is `skipped` only if the project has no such thing. If it has, and we cannot tell, that is `unknown`.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from backport.ci.poller import CommitChecks, read_commit_checks
from backport.commands.release.reports import CHECK_NAMES, CheckState, Readiness, ReadyCheck, ReadyRequest
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming
from backport.commands.workspace.findings import NOT_PICKED_YET, audit_release, awaits_merge
from backport.commands.workspace.wiring import load_poller
from backport.git import Repository
from backport.git.merge import paths_with_new_markers
from backport.git.search import file_paths
from backport.kinds import Role, is_about_security, role
from backport.model import CommitId, Finding, Pull
from backport.shipping.notes.span import shipped_beside
from backport.shipping.release_files import SETTLE
from backport.shipping.version.places import edits_for
from backport.text.command_line import Flags, backport_command, for_release, gh_pr_command, git_command
from backport.text.markdown import skips_ci
from backport.text.other_formats import valid
from backport.text.terminal import FEW, count, short_list


class _Verdict(NamedTuple):
    state: CheckState
    detail: str
    fix: str | None = None


class ReadyChecks:
    """Checks the release's tip. If that stands for `pending` PRs as merged, their own CI counts."""

    def __init__(self, upcoming: Upcoming, request: ReadyRequest, pending: Sequence[Pull] = ()) -> None:
        self._upcoming = upcoming
        self._workspace = upcoming.workspace
        self._release = upcoming.release
        self._repo = upcoming.release.repo
        self._request = request
        self._pending = pending

    def run(self) -> Readiness:
        upcoming = self._upcoming
        release = self._release
        tip = self._workspace.remote.branches[release.branch] if self._pending else release.tip
        result = Readiness(release.name, release.branch, tip, str(upcoming.version), upcoming.tag)
        result.pending = [pull.number for pull in self._pending]
        result.unmerged = [pull.number for pull in release.pulls.our_open if pull not in self._pending]
        if tagged := upcoming.existing_tag:
            return replace(result, commit=tagged.commit, tag=tagged.name, is_tagged=True)
        checks = (self._picks, self._audit, self._changes, self._version, self._changelog, self._ci)
        for name, check in zip(CHECK_NAMES, checks, strict=True):
            verdict = _Verdict("skipped", "because of --skip") if name in self._request.skip else check()
            result.checks.append(ReadyCheck(name, *verdict))
        return result

    # The changes

    @cached_property
    def _findings(self) -> list[Finding]:
        return audit_release(self._workspace, self._release).findings

    def _picks(self) -> _Verdict:
        if not self._workspace.connection:
            return _Verdict("skipped", "--offline cannot see labels")
        outstanding = [finding for finding in self._findings if finding.is_about_a_request]
        open_pulls = [pull for pull in self._release.pulls.our_open if pull not in self._pending]
        if outstanding:
            names = short_list([finding.change.name for finding in outstanding])
            detail = f"{self._release.branch} lacks {count(len(outstanding), 'requested change')}: {names}"
            if any(finding.kind == "not-merged" for finding in outstanding):
                detail += ". To postpone one, take its label off"
            elif len(outstanding) == 1 and outstanding[0].reason != NOT_PICKED_YET:
                detail += (
                    f". It {outstanding[0].reason}. To leave it out, label it {self._release.labels.skip}"
                )
            return _Verdict("failed", detail, self._fix_for_requests(outstanding))
        if open_pulls:
            names = short_list([f"#{pull.number}" for pull in open_pulls])
            return _Verdict("failed", f"still open: {names}", self._pull_command(open_pulls[-1]))
        if not self._release.requests.labels and not self._release.requests.pulls:
            return _Verdict("passed", "nothing asks for this release, and no backport is open")
        return _Verdict("passed", "nothing that was requested is outstanding")

    def _fix_for_requests(self, findings: Sequence[Finding]) -> str:
        """Their one fix, if they have the same. Otherwise `audit` lists the fix for each."""
        if len({finding.command for finding in findings}) == 1 and findings[0].command:
            return findings[0].command
        are_unpicked = all(finding.reason == NOT_PICKED_YET for finding in findings)
        return self._command("pick" if are_unpicked and not self._release.pulls.our_open else "audit")

    def _audit(self) -> _Verdict:
        findings = [finding for finding in self._findings if not finding.is_about_a_request]
        later = [finding for finding in findings if awaits_merge(self._workspace, self._release, finding)]
        findings = [finding for finding in findings if finding not in later]
        new = [finding for finding in findings if not self._is_inherited(finding)]
        names = short_list([f"{finding.change.name} ({finding.kind})" for finding in new or findings])
        if new:
            fix = new[0].command if len(new) == 1 else None
            return _Verdict("failed", f"{count(len(new), 'finding')}: {names}", fix or self._command("audit"))
        if findings:
            return _Verdict(
                "passed", f"nothing new. Already true of {self._upcoming.span.start_name}: {names}"
            )
        if later:
            return _Verdict("passed", f"{count(len(later), 'change')} to merge forward after the release")
        return _Verdict("passed", "no findings")

    def _is_inherited(self, finding: Finding) -> bool:
        """Whether the line's previous release was no better. That excuses no security fix."""
        span = self._upcoming.span
        if not span.previous or span.shipped or not finding.can_be_dismissed:
            return False
        if is_about_security(f"{finding.change.title}\n{self._repo.commit(finding.change.commit).message}"):
            return False
        subject = (finding.about or finding.change).commit
        return all(
            subject not in (*entry.commits, entry.release_commit) for entry in self._upcoming.notes.entries
        )

    def _changes(self) -> _Verdict:
        upcoming = self._upcoming
        span = upcoming.span
        trees = (self._repo.tree_of(sha) for sha in (span.start, span.end, self._release.source.tip))
        if marked := paths_with_new_markers(self._repo, *trees):
            return _Verdict(
                "failed", f"conflict markers in {short_list(marked)}", "Resolve them on the branch."
            )
        for tag, lacking in shipped_beside(self._release, self._workspace.remote, upcoming.family, span):
            names = short_list([change.name for change in lacking])
            options = for_release(self._workspace.options, self._release.name)
            fix = backport_command("pick", [change.commit[:12] for change in lacking], options=options)
            is_on_source = all(change.commit in self._release.source.commits for change in lacking)
            advice = fix if is_on_source else f"Merge {tag.name} into {self._release.branch}."
            return _Verdict("failed", f"{tag.name} shipped what this lacks: {names}", advice)
        entries = upcoming.notes.entries
        if entries or not span.previous:
            return _Verdict("passed", f"{count(len(entries), 'change')} since {span.start_name}")
        return _Verdict("failed", f"nothing is new since {span.start_name}", self._command("suggest"))

    # The release files

    def _version(self) -> _Verdict:
        if rivals := self._upcoming.family.rivals:
            detail = f"the tag could be {self._upcoming.tag}, or be named like {short_list(rivals)}"
            return _Verdict("failed", detail, 'Set `tag` in [backport], as in tag = "v{version}".')
        files = self._upcoming.files
        found = files.version_lines
        if edits := edits_for(found.places, files.version):
            lines = short_list([f"{edit.path}:{edit.line}" for edit in edits])
            return _Verdict("failed", f"not {files.version} in {lines}", self._prepare_command())
        if files.companions:
            lines = short_list([f"{each.path}:{each.number}" for each in files.companions])
            detail = f"{lines} changed with the last version, and not with this one"
            if all(each.new for each in files.companions):
                return _Verdict("failed", detail, self._prepare_command())
            return _Verdict("unknown", detail, f"Update it in the backport PR. Or {SETTLE}")
        if found.unknown:
            return _Verdict(
                "unknown", " ".join(found.unknown), "Check it, and edit it or give --skip version."
            )
        if not found.places:
            return _Verdict("skipped", "no file states it")
        return _Verdict("passed", ". ".join([f"{files.version} in {short_list(found.paths)}", *found.doubts]))

    def _changelog(self) -> _Verdict:
        files = self._upcoming.files
        records = files.records
        if files.waiting_fragments and self._upcoming.changelog_command:
            detail = f"not built yet: {short_list(files.waiting_fragments)}"
            return _Verdict("failed", detail, self._prepare_command())
        keeps_fragments = files.tool and not files.tool.command
        verdict = self._section() if records.changelog and not keeps_fragments else None
        if files.unwritten and (not verdict or verdict.state == "passed"):
            detail = f"{files.version} has yet to be written in {short_list(files.unwritten)}"
            fix = "Write it in the backport PR, or name the one `changelog` in [backport.prepare]."
            return _Verdict(
                "failed" if set(files.unwritten) & set(records.own_files) else "unknown", detail, fix
            )
        if verdict:
            return verdict
        if paths := [*records.own_files, *records.others]:
            return _Verdict("passed", f"{files.version} in {short_list(paths)}")
        if files.tool and keeps_fragments:
            return _Verdict("passed", f"{files.tool.name} makes the notes from {files.tool.directory}")
        return _Verdict("skipped", "no changelog has a section for a recent release")

    def _section(self) -> _Verdict:
        section = Section(self._upcoming)
        version = str(self._upcoming.version)
        has_fragments = self._upcoming.has_fragments  # then a change may need no entry
        if valid(section.text) != section.text:
            return _Verdict(
                "unknown", f"{section.path} is not in UTF-8", "Save it in UTF-8, in the backport PR."
            )
        missing = section.missing_changes() if section.text and not has_fragments else []
        problem = _problem(section, version, has_fragments)
        if not problem and missing and not section.is_by_people:
            problem = f"lacks {count(len(missing), 'later change')}"
        # Offline, an entry may have another reference than the one that was written.
        if not problem and self._workspace.connection and (withdrawn := section.withdrawn_entries()):
            problem = f"lists {count(len(withdrawn), 'change')} that the release no longer has"
        if not problem:
            unlisted = f", with no entry for {count(len(missing), 'later change')}" if missing else ""
            return _Verdict("passed", f"{section.path} has a section for {version}{unlisted}")
        if not has_fragments and (why := section.file.why_not_writable(version, section.generated)):
            return _Verdict("unknown", f"{section.path} {problem}, and {why}", "Write it in the backport PR.")
        return _Verdict("failed", f"{section.path} {problem}", self._prepare_command())

    # The tests

    def _ci(self) -> _Verdict:
        if not self._workspace.connection:
            return _Verdict("skipped", "--offline cannot see checks")
        if self._pending:
            waiting = [f"#{pull.number}" for pull in self._pending if not self._is_green(pull)]
            if waiting:
                return _Verdict("failed", f"not green: {short_list(waiting)}", self._command("ci"))
            return _Verdict("passed", "the open pull requests are green")
        tip = self._release.tip
        if _stops_tag_workflows(self._repo, tip):
            commit = git_command("commit", "--allow-empty", "-m", "Release", options=self._workspace.options)
            detail = f"the message of {tip[:10]} skips CI, so its tag would start no workflow"
            return _Verdict("failed", detail, f"Push one more commit to the branch, as with {commit}")
        checks = self._read_checks(tip)
        pull = next((each for each in self._release.pulls.merged if each.merge_commit == tip), None)
        if checks.has_hidden:
            return _Verdict("unknown", "GitHub hides some checks", "Use a token that can read checks.")
        if checks.failed:
            detail = f"failed on {tip[:10]}: {short_list(checks.failed)}"
            return _Verdict("failed", detail, "Rerun them on the release branch, or pick a fix.")
        if checks.running:
            detail = f"still running on {tip[:10]}: {short_list(checks.running)}"
            return _Verdict("failed", detail, "Wait for them, and run again.")
        if unproven := self._failed_before(checks):
            detail = short_list(
                [f"{name} did not pass on {sha[:10]}, nor since" for name, sha in unproven.items()]
            )
            return _Verdict("failed", detail, "Let them pass on the release branch, or pick a fix.")
        if checks.passed and not checks.missing:
            return _Verdict("passed", f"{count(len(checks.passed), 'check')} passed on {tip[:10]}")
        if pull and self._has_same_files(pull) and self._is_green(pull):  # many projects test only PRs
            return _Verdict("passed", f"#{pull.number} is green, and has the same files as {tip[:10]}")
        absent = f"{short_list(checks.missing)} has not" if checks.missing else "no check has"
        fix = "Start CI on the branch, or give --skip ci if there is none."
        return _Verdict("failed", f"{absent} run on {tip[:10]}", fix)

    def _failed_before(self, on_tip: CommitChecks) -> dict[str, CommitId]:
        """The checks whose last result, on this version's latest merges or in their PRs, was no pass."""
        span = self._upcoming.span
        line = [commit.sha for commit in self._repo.log(span.end, exclude=[span.start], first_parent=True)]
        heads = {pull.merge_commit: pull.head_sha for pull in self._release.pulls.merged}
        latest = [sha for sha in line if sha in heads or sha in line[:2]][:FEW]
        passed = set(on_tip.passed)
        unproven: dict[str, CommitId] = {}
        for sha in [
            each for merge in latest for each in (merge, heads.get(merge)) if each and each != span.end
        ]:
            checks = self._read_checks(sha)
            unproven = {name: sha for name in checks.failed + checks.running if name not in passed} | unproven
            passed.update(checks.passed)
        return unproven

    def _read_checks(self, sha: CommitId) -> CommitChecks:
        return read_commit_checks(self._workspace.require_connection().github, self._workspace.config.ci, sha)

    def _has_same_files(self, pull: Pull) -> bool:
        self._workspace.remote.fetch(commits=filter(None, [pull.head_sha]))
        return bool(pull.head_sha) and self._repo.tree_of(pull.head_sha) == self._upcoming.tree

    def _is_green(self, pull: Pull) -> bool:
        return load_poller(self._workspace).read(pull.number).state == "green"

    # The fixes

    def _prepare_command(self) -> str:
        has_tool = bool(self._upcoming.changelog_command)
        return self._command("prepare", {"--version": self._request.version, "--build-changelog": has_tool})

    def _command(self, name: str, flags: Flags | None = None) -> str:
        options = for_release(self._workspace.options, self._release.name)
        if name not in ("pick", "audit"):
            options = replace(options, labels=(), milestone=None)
        if name not in ("pick", "prepare"):
            options = replace(options, fork=False)
        return backport_command(name, options=options, flags=flags)

    def _pull_command(self, pull: Pull) -> str:
        """A draft cannot be merged, and a conflict draft may still have markers."""
        needs_a_look = pull.draft or self._release.work_branch_names.is_conflict_draft(pull)
        words = ["view", pull.number, "--web"] if needs_a_look else ["merge", pull.number]
        return gh_pr_command(*words, repo=self._workspace.slug_for_gh())


def _problem(section: Section, version: str, has_fragments: bool) -> str | None:
    """What is unfinished in a section, whoever wrote it."""
    if all(entry.is_ellipsis for _, entry in section.file.body(section.found).items()):
        return f"has nothing for {version}"
    if section.file.is_undated(version):
        return f"has no date for {version}, or calls it unreleased"
    if str(section.unreleased) and not has_fragments:
        return 'lists changes of this version under "Unreleased"'
    return None


def _stops_tag_workflows(repo: Repository, sha: CommitId) -> bool:
    """Whether a commit's message skips CI, in a project that runs something for a tag."""
    commit = repo.commit(sha)
    paths = file_paths(repo, commit.tree) if skips_ci(commit.message) else []
    texts = (repo.objects.file(commit.tree, path) or b"" for path in paths if role(path) is Role.CI)
    return any(re.search(rb"\btags\b", text) for text in texts)
