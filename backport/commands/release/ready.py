"""The checks of `ready`. Each failure comes with its fix."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from backport.ci.collect_checks import read_commit_checks
from backport.ci.request import CiRequest
from backport.commands.release.reports import CHECK_NAMES, Readiness, ReadyCheck, ReadyRequest
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming
from backport.commands.workspace.ci_wiring import load_poller
from backport.model import Finding, Pull
from backport.recorder import WriteRecorder
from backport.shipping.version.places import edits_for
from backport.text.command_line import Flags, backport_command, for_release, gh_pr_command
from backport.text.terminal import count, short_list


class ReadyChecks:
    """Checks the release's tip. `audit` gives the findings for that same commit."""

    def __init__(
        self, upcoming: Upcoming, request: ReadyRequest, audit: Callable[[], Sequence[Finding]]
    ) -> None:
        self._upcoming = upcoming
        self._workspace = upcoming.workspace
        self._release = upcoming.release
        self._request = request
        self._audit = audit

    def run(self) -> Readiness:
        upcoming = self._upcoming
        release = self._release
        result = Readiness(release.name, release.branch, release.tip, str(upcoming.version), upcoming.tag)
        tagged = upcoming.existing_tag
        if tagged:
            return replace(result, commit=tagged.commit, tag=tagged.name, is_tagged=True)
        checks = (self._picks, self._audit_is_clean, self._changes, self._version, self._changelog, self._ci)
        for name, check in zip(CHECK_NAMES, checks, strict=True):
            is_skipped = name in self._request.skip
            result.checks.append(ReadyCheck(name, "skipped", "because of --skip") if is_skipped else check())
        return result

    @cached_property
    def _findings(self) -> Sequence[Finding]:
        return self._audit()

    def _picks(self) -> ReadyCheck:
        if not self._workspace.connection:
            return ReadyCheck("picks", "skipped", "--offline cannot see labels")
        outstanding = [finding for finding in self._findings if finding.is_about_a_request]
        open_pulls = self._release.pulls.our_open
        if outstanding:
            names = short_list([finding.change.name for finding in outstanding])
            detail = f"{self._release.branch} lacks {count(len(outstanding), 'requested change')}: {names}"
            return ReadyCheck("picks", "failed", detail, self._fix_for_requests(outstanding))
        if open_pulls:
            names = short_list([f"#{pull.number}" for pull in open_pulls])
            return ReadyCheck("picks", "failed", f"still open: {names}", self._pull_command(open_pulls[-1]))
        if not self._release.requests.labels and not self._release.requests.pulls:
            return ReadyCheck("picks", "passed", "nothing asks for this release, and no backport is open")
        return ReadyCheck("picks", "passed", "nothing that was requested is outstanding")

    def _fix_for_requests(self, findings: Sequence[Finding]) -> str:
        """Their one fix, if they have the same. Otherwise `audit` lists the fix for each."""
        fixes = {finding.command for finding in findings}
        if len(fixes) == 1 and findings[0].command:
            return findings[0].command
        are_unpicked = not self._release.pulls.our_open and all(
            each.kind == "not-picked" for each in findings
        )
        return self._command("pick" if are_unpicked else "audit")

    def _audit_is_clean(self) -> ReadyCheck:
        findings = [finding for finding in self._findings if not finding.is_about_a_request]
        if not findings:
            return ReadyCheck("audit", "passed", "no findings")
        names = short_list([f"{finding.change.name} ({finding.kind})" for finding in findings])
        fix = findings[0].command if len(findings) == 1 else None
        detail = f"{count(len(findings), 'finding')}: {names}"
        return ReadyCheck("audit", "failed", detail, fix or self._command("audit"))

    def _changes(self) -> ReadyCheck:
        entries = self._upcoming.notes.entries
        since = self._upcoming.span.start_name
        if entries or not self._upcoming.span.previous:
            return ReadyCheck("changes", "passed", f"{count(len(entries), 'change')} since {since}")
        return ReadyCheck("changes", "failed", f"nothing is new since {since}", self._command("suggest"))

    def _version(self) -> ReadyCheck:
        rivals = self._upcoming.family.rivals
        if rivals:
            detail = f"the tag could be {self._upcoming.tag}, or be named like {short_list(rivals)}"
            return ReadyCheck(
                "version", "failed", detail, 'Set `tag` in [backport], as in tag = "v{version}".'
            )
        found = self._upcoming.version_places
        version = self._upcoming.version
        if not found.places:
            return ReadyCheck(
                "version", "skipped", " ".join(["no file states it.", *found.doubts]).rstrip(".")
            )
        edits = edits_for(found.places, version)
        if edits:
            lines = short_list([f"{edit.path}:{edit.line}" for edit in edits])
            return ReadyCheck("version", "failed", f"not {version} in {lines}", self._prepare_command())
        detail = f"{version} in {short_list(found.paths)}"
        return ReadyCheck("version", "passed", ". ".join([detail, *found.doubts]))

    def _changelog(self) -> ReadyCheck:
        changelog = self._upcoming.changelog
        version = self._upcoming.version
        if changelog.missing_files:
            missing = short_list(changelog.missing_files)
            return ReadyCheck("changelog", "failed", f"there is no {missing}", self._command("notes"))
        if changelog.own_files:
            return ReadyCheck("changelog", "passed", short_list(changelog.own_files))
        if not changelog.path:
            return ReadyCheck("changelog", "skipped", changelog.why_none)
        section = Section(self._upcoming, changelog.path)
        if not (section.current or "").strip():
            detail = f"{changelog.path} has nothing for {version}"
            return ReadyCheck("changelog", "failed", detail, self._prepare_command())
        has_tool = bool(self._workspace.config.prepare.changelog_command)  # a change may need no fragment
        problem = None if has_tool else self._why_outdated(section)
        if problem:
            return ReadyCheck("changelog", "failed", f"{changelog.path} {problem}", self._prepare_command())
        return ReadyCheck("changelog", "passed", f"{changelog.path} has a section for {version}")

    def _why_outdated(self, section: Section) -> str | None:
        if section.is_undated:
            return f"says that {self._upcoming.version} is not released"
        if section.has_unreleased_text:
            return 'lists changes of this version under "Unreleased"'
        missing = section.missing_picks()
        if missing:
            return f"lacks {count(len(missing), 'later pick')}"
        # Offline, an entry may have another reference than the one that was written.
        withdrawn = section.withdrawn_entries() if self._workspace.connection else []
        if withdrawn:
            return f"lists {count(len(withdrawn), 'change')} that the release no longer has"
        return None

    def _ci(self) -> ReadyCheck:
        connection = self._workspace.connection
        if not connection:
            return ReadyCheck("ci", "skipped", "--offline cannot see checks")
        tip = self._release.tip
        checks = read_commit_checks(connection.github, self._workspace.config.ci, tip)
        if checks.has_hidden:
            return ReadyCheck("ci", "failed", "GitHub hides some checks", "Use a token that can read checks.")
        if checks.failed:
            detail = f"failed on {tip[:10]}: {short_list(checks.failed)}"
            return ReadyCheck("ci", "failed", detail, "Rerun them on the release branch, or pick a fix.")
        if checks.running:
            detail = f"still running on {tip[:10]}: {short_list(checks.running)}"
            return ReadyCheck("ci", "failed", detail, "Wait for them, and run again.")
        if checks.passed and not checks.missing:
            return ReadyCheck("ci", "passed", f"{count(len(checks.passed), 'check')} passed on {tip[:10]}")
        pull = self._green_pull_with_same_files()
        if pull:
            return ReadyCheck(
                "ci", "passed", f"#{pull.number} is green, and has the same files as {tip[:10]}"
            )
        absent = f"{short_list(checks.missing)} has not" if checks.missing else "no check has"
        fix = "Start CI on the branch, or give --skip ci if there is none."
        return ReadyCheck("ci", "failed", f"{absent} run on {tip[:10]}", fix)

    def _green_pull_with_same_files(self) -> Pull | None:
        """Many projects test only pull requests. The one that made the tip counts, if it tested that tree."""
        release = self._release
        pull = next((each for each in release.pulls.merged if each.merge_commit == release.tip), None)
        if not pull or not pull.head_sha:
            return None
        self._workspace.remote.fetch(commits=[pull.head_sha])
        if release.repo.tree_of(pull.head_sha) != release.repo.tree_of(release.tip):
            return None
        poller = load_poller(self._workspace, CiRequest(), WriteRecorder(dry_run=True))
        return pull if poller.read(pull.number).state == "green" else None

    def _prepare_command(self) -> str:
        has_tool = bool(self._workspace.config.prepare.changelog_command)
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
