"""The `[backport]` table, and the tables inside it. `[backport.ci]` is in `ci.py`."""

import re
from dataclasses import dataclass
from typing import Literal

from backport.config import Section, setting
from backport.config.ci import CiConfig
from backport.config.patterns import check_allowed, check_needed, compile_regex, matches

_CHANGELOGS = ["CHANGELOG*", "CHANGES*", "NEWS*", "HISTORY*", "changelog*"]
_NEWS_FOLDERS = ["changes/", "news/", "releases/", "announce/"]
_PROJECT_FILES = ["VERSION*", "version.*", "_version.*", ".mailmap"]
_CI_FILES = [".*.yml", ".*.yaml", ".github/", ".pipelines/"]
_DOCS = ["*.md", "*.rst", "doc/", "docs/"]
_DEPENDENCIES = ["go.mod", "go.sum", "vendor/", "*.lock", "*-lock.json", "*requirements*.txt"]
_TESTS = ["test/", "tests/", "testing/", "integration/", "*_test.*", "test_*"]
_CHORES = _CHANGELOGS + _NEWS_FOLDERS + _PROJECT_FILES + _CI_FILES + _DOCS + _DEPENDENCIES + _TESTS

_SHA = re.compile(r"[0-9a-f]{7,64}")  # git abbreviates no further, so a shorter number is a PR
# An optional `RELEASE:`, then a PR number or a SHA.
_DISMISSAL = re.compile(rf"(?:[^:\s]+:)?(?:#?\d{{1,9}}|{_SHA.pattern})")

NO_CHANGELOG = "none"
VERSION_PLACEHOLDERS = ("version", "major", "minor", "patch")

Mode = Literal["batch", "each"]
AutoMerge = Literal["", "allowed", "squash", "merge", "rebase"]


@dataclass(frozen=True)
class ConflictsConfig(Section):
    """Paths that are never merged as text, and the command that resolves conflicts."""

    keep: list[str] = setting(
        [], "Paths where picks keep the release's version. Globs as in `.gitignore`, including `!`."
    )
    generated: dict[str, str] = setting(
        {},
        "Globs of generated paths, each with the command that `--verify` and `resolve --regenerate` run. "
        'The first that matches is used. A later `"!glob" = ""` excludes paths.',
    )
    resolver: str = setting("", "The shell command to which `--resolver` hands conflicts.")
    resolver_tries: int = setting(3, "With `--verify`: how often the resolver may answer for one conflict.")
    open_draft: bool = setting(False, "Open a draft PR for each conflict, with its markers committed.")
    draft_label: str = setting("backport-conflict", "The label of those draft PRs.")

    def __post_init__(self) -> None:
        if self.resolver_tries < 1:
            raise ValueError("`resolver_tries` must be 1 or more")

    def keeps(self, path: str) -> bool:
        """Whether the release's version of this path always wins."""
        return matches(self.keep, path)

    def command_for(self, path: str) -> str | None:
        """The command that generates this path, or None if it is not generated."""
        if not matches(list(self.generated), path):
            return None
        for glob, command in self.generated.items():
            if matches([glob], path):
                return command
        return None


@dataclass(frozen=True)
class VerifyConfig(Section):
    """The project's own build, which `--verify` runs before anything is pushed."""

    command: str = setting("", "The shell command. It must exit with 0 when the tree is good.")
    timeout_minutes: float = setting(
        60.0, "The time limit for one run of this command, of a generator or of the resolver."
    )

    def __post_init__(self) -> None:
        if not 0 < self.timeout_minutes <= 7 * 24 * 60:
            raise ValueError("`timeout_minutes` must be more than 0, and at most a week")


@dataclass(frozen=True)
class AuditConfig(Section):
    """What `audit` does not report."""

    dismiss: list[str] = setting(
        [], 'PRs and commits that are never reported: `"#12"`, a SHA, or `"1.24:#12"` for one release.'
    )
    dismiss_label: str = setting(
        "backport-dismiss", "A PR with this label, or with `<label>:<release>`, is never reported."
    )
    chores: list[str] = setting(
        _CHORES, "A change to only these paths needs no forward-port. Globs as in `.gitignore`."
    )

    def __post_init__(self) -> None:
        for entry in self.dismiss:
            if not _DISMISSAL.fullmatch(entry):
                raise ValueError(f'dismiss has "{entry}"; write "#12", a commit SHA, or "1.24:#12"')

    def is_chore(self, path: str) -> bool:
        """Whether a change to this path needs no forward-port."""
        return matches(self.chores, path)

    def dismisses(self, releases: tuple[str, ...], pr: int | None, commit: str) -> bool:
        """Whether `dismiss` lists this change. `releases` are all the names of one release."""
        for entry in self.dismiss:
            release, _, name = entry.rpartition(":")
            if release and release not in releases:
                continue
            if name.lstrip("#") == str(pr):
                return True
            if _SHA.fullmatch(name) and commit.startswith(name):
                return True
        return False


@dataclass(frozen=True)
class NotesConfig(Section):
    """How release notes are grouped, and what they leave out."""

    sections: dict[str, list[str]] = setting(
        {}, "Section titles in order, each with its labels. By default, those of `.github/release.yml`."
    )
    hide_labels: list[str] = setting([], "PRs with one of these labels are left out.")
    bots: list[str] = setting([], "More names, logins or email addresses to leave out of the contributors.")


@dataclass(frozen=True)
class PrepareConfig(Section):
    """Where the version and the changelog are. `prepare` writes them, and `ready` checks them."""

    version_files: dict[str, list[str]] = setting(
        {},
        'Each path with the texts that state the version, as in `"setup.cfg" = ["version = {version}"]`. '
        "A text starts its line, and may use `{version}`, `{major}`, `{minor}` and `{patch}`. "
        "By default, the lines that earlier releases changed.",
    )
    changelog: str = setting(
        "", "The changelog's path, or `none`. By default, the file that has a section for an earlier release."
    )
    changelog_command: str = setting(
        "",
        "The shell command with which `--build-changelog` writes the changelog, such as "
        "`towncrier build --yes --version {version}`.",
    )
    next_version: str = setting(
        "",
        "What `ship --next-version` sets, such as `{version}+dev` or `{next}-SNAPSHOT`. `{next}` is the next "
        "patch release. By default, what the project set after its previous release.",
    )

    def __post_init__(self) -> None:
        for path, texts in self.version_files.items():
            if not texts:
                raise ValueError(f'`version_files` has no text for {path}; write ["{{version}}"] or the like')
            for text in texts:
                check_allowed("version_files", text, VERSION_PLACEHOLDERS)
                check_needed("version_files", text, *VERSION_PLACEHOLDERS)
        if self.next_version:
            check_allowed("next_version", self.next_version, ["version", "next"])
            if not self.next_version.startswith(("{version}", "{next}")):
                raise ValueError("`next_version` must start with {version} or {next}")


@dataclass(frozen=True)
class PullRequestConfig(Section):
    """The pull requests that `pick` opens."""

    title: str = setting(
        "[{release}] Cherry-picks, round {round}",
        "The title in `batch` mode. May use `{release}`, `{branch}` and `{round}`.",
    )
    body: str = setting(
        "This cherry-picks the following commits for the release:\n\n{table}",
        "The description. Needs `{table}`, and may use `{release}` and `{branch}`. `{source_body}` quotes "
        "the source PRs' descriptions, and `{release_note}` is one `release-note` block with their notes. "
        "The co-authors are always added after it.",
    )
    branch: str = setting(
        "backport/{branch}-round-{round}",
        "The work branch in `batch` mode. Needs `{round}`, and `{branch}` or `{release}`.",
    )
    each_title: str = setting(
        "{type}[{release}] {title} ({pr})",
        "The title in `each` mode. `{type}` is the title's conventional-commit prefix, in projects that use "
        "them. `{pr}` is `#123`, or a short SHA. May also use `{branch}`.",
    )
    each_branch: str = setting(
        "backport/{branch}-pr-{number}",
        "The work branch in `each` mode. Needs `{number}`, and `{branch}` or `{release}`.",
    )
    draft: bool = setting(False, "Open pull requests as drafts.")
    labels: list[str] = setting([], "Labels to add.")
    reviewers: list[str] = setting([], "People to ask for a review.")
    teams: list[str] = setting([], "Teams to ask for a review, by slug.")
    assignees: list[str] = setting([], "People to assign.")
    authors_as_reviewers: bool = setting(False, "Ask the original authors for a review.")
    assign_authors: bool = setting(False, "Assign the original authors.")
    copy_assignees: bool = setting(False, "Copy the source PRs' assignees.")
    copy_reviewers: bool = setting(False, "Ask the people who reviewed the source PRs, or were asked to.")
    copy_labels: bool = setting(False, "Copy the source PRs' labels, except those that control backports.")
    copy_milestone: bool = setting(False, "Copy the source PRs' milestone, if they agree on one.")
    auto_merge: AutoMerge = setting(
        "",
        "Turn on auto-merge, with the safeguards of `ci --auto-merge`: `squash`, `merge`, `rebase`, or "
        "`allowed` for the first of those that the repository allows.",
    )

    def __post_init__(self) -> None:
        if not self.title.strip() or not self.each_title.strip():
            raise ValueError("a title cannot be empty")
        check_allowed("title", self.title, ["release", "branch", "round"])

        check_allowed("body", self.body, ["release", "branch", "table", "source_body", "release_note"])
        check_needed("body", self.body, "table")

        check_allowed("branch", self.branch, ["release", "branch", "round"])
        check_needed("branch", self.branch, "round")
        check_needed("branch", self.branch, "branch", "release")

        check_allowed("each_title", self.each_title, ["release", "branch", "type", "title", "pr"])

        check_allowed("each_branch", self.each_branch, ["release", "branch", "number"])
        check_needed("each_branch", self.each_branch, "number")
        check_needed("each_branch", self.each_branch, "branch", "release")


@dataclass(frozen=True)
class SourcePrsConfig(Section):
    """The comment and labels that tell an original pull request what happened to it."""

    comment: bool = setting(False, "Keep one comment on each source PR, with the outcome for each release.")
    picked_label: str = setting("", "A label for PRs that were picked. Needs `{release}`.")
    conflict_label: str = setting("", "A label for PRs while they conflict. May use `{release}`.")
    remove_request_label: bool = setting(
        False,
        "Remove the request label after the pick. `picked_label` then defaults to `backported:{release}`.",
    )

    def __post_init__(self) -> None:
        if self.picked_label:
            check_allowed("picked_label", self.picked_label, ["release"])
            check_needed("picked_label", self.picked_label, "release")
        check_allowed("conflict_label", self.conflict_label, ["release"])

    @property
    def picked_template(self) -> str:
        """`picked_label` or its default. Empty if picked PRs get no label."""
        if self.remove_request_label and not self.picked_label:
            return "backported:{release}"
        return self.picked_label


@dataclass(frozen=True)
class Config(Section):
    """The whole config."""

    release: str = setting("", "The release to use when the command names none. Write it in quotes.")
    source: str = setting("", "The development branch. By default, the repository's default branch.")
    branch: str = setting(
        "", "The name of a release branch, such as `rel-{release}`. By default, any common form."
    )
    tag: str = setting(
        "", "The name of a release tag, such as `engine/v{version}`. By default, as the existing tags show."
    )
    label: str = setting(
        "", "The label that requests a backport, such as `release:{release}`. By default, any common form."
    )
    label_pattern: str = setting(
        "", "A regex for more request labels. Its first group, or its group `release`, is the release."
    )
    all_label: str = setting("", "A label that requests a backport to every release that is not `retired`.")
    label_groups: dict[str, list[str]] = setting(
        {}, 'Labels that each stand for some releases or branches, as in `"backport-lts" = ["1.20", "1.24"]`.'
    )
    milestone: str = setting("", "Select PRs by this milestone, such as `v{release}`, instead of by label.")
    code_names: list[str] = setting([], "Releases that have a name instead of a number, such as `jazzy`.")
    retired: list[str] = setting([], "Releases that get no more backports. `1.2` also covers `1.2.3`.")
    approval_label: str = setting("", "Pick only PRs that also have this label. May use `{release}`.")
    skip_label: str = setting(
        "backport-skip:{release}", "This label keeps a source PR out of a release, or drops its pick."
    )
    freeze_label: str = setting("backport-freeze", "Nothing is added to a backport PR with this label.")
    mode: Mode = setting("batch", "One PR for all changes (`batch`), or one for each change (`each`).")
    newest_first: bool = setting(
        False, "A change waits until the next newer release line has it, and reuses that line's resolution."
    )
    signoff: bool = setting(False, "Add `Signed-off-by` to each pick.")
    pull_request: PullRequestConfig = setting(PullRequestConfig(), "The pull requests that `pick` opens.")
    source_prs: SourcePrsConfig = setting(SourcePrsConfig(), "Comments and labels on the original PRs.")
    conflicts: ConflictsConfig = setting(
        ConflictsConfig(), "Paths that are never merged as text, and the resolver."
    )
    verify: VerifyConfig = setting(VerifyConfig(), "The build that `--verify` runs.")
    audit: AuditConfig = setting(AuditConfig(), "What `audit` does not report.")
    ci: CiConfig = setting(CiConfig(), "The pipelines, and how to start them.")
    notes: NotesConfig = setting(NotesConfig(), "Release notes.")
    prepare: PrepareConfig = setting(PrepareConfig(), "Where the version and the changelog are.")

    def __post_init__(self) -> None:
        for key in ("branch", "label", "milestone", "approval_label", "skip_label"):
            check_allowed(key, getattr(self, key), ["release"])
        if self.tag:
            check_allowed("tag", self.tag, ["version", "release"])
            check_needed("tag", self.tag, "version")
        if self.milestone and (self.all_label or self.label_groups):
            raise ValueError(
                "`all_label` and `label_groups` select by label, so they do not go with `milestone`"
            )
        if not self.skip_label:
            raise ValueError("`skip_label` cannot be empty")
        if self.label_pattern and not compile_regex("label_pattern", self.label_pattern).groups:
            raise ValueError("`label_pattern` needs a group around the release, as in 'to-(.+)'")
