"""The `[backport]` table, and the tables that steer `pick`."""

import re
from dataclasses import dataclass
from typing import Literal

from backport.config.audit import AuditConfig
from backport.config.ci import CiConfig
from backport.config.conflicts import ConflictsConfig
from backport.config.notes import NotesConfig
from backport.config.schema import Section, setting
from backport.config.template import check_template

Mode = Literal["batch", "each"]


@dataclass(frozen=True)
class PullRequestConfig(Section):
    title: str = setting(
        "[{release}] Cherry-picks, round {round}",
        "A batch's title. Takes `{release}`, `{branch}`, `{round}`.",
    )
    body: str = setting(
        "This cherry-picks the following commits for the release:\n\n{table}",
        "The description. Needs `{table}`; takes `{release}`, `{branch}`. The co-authors always follow it.",
    )
    branch: str = setting(
        "backport/{branch}-round-{round}",
        "A batch's work branch. Needs `{round}`, and `{branch}` or `{release}`.",
    )
    each_title: str = setting(
        "{type}[{release}] {title} ({pr})",
        "The title in `each` mode. `{type}` is the title's conventional-commit prefix, in projects that use "
        "them. `{pr}` is `#123`, or a short SHA. Also takes `{branch}`.",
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
    copy_labels: bool = setting(False, "Copy the source PRs' labels, but never one that steers backports.")
    copy_milestone: bool = setting(False, "Copy the source PRs' milestone, where they agree on one.")

    def __post_init__(self) -> None:
        if not self.title.strip() or not self.each_title.strip():
            raise ValueError("a title cannot be empty")
        check_template("title", self.title, "release branch round")
        check_template("body", self.body, "release branch table", "table")
        check_template("branch", self.branch, "release branch round", "round", "branch release")
        check_template("each_title", self.each_title, "release branch type title pr")
        check_template("each_branch", self.each_branch, "release branch number", "number", "branch release")


@dataclass(frozen=True)
class SourcePrsConfig(Section):
    comment: bool = setting(False, "Keep one comment on each source PR, with the outcome for each release.")
    picked_label: str = setting("", "A label for PRs that were picked. Needs `{release}`.")
    conflict_label: str = setting("", "A label for PRs that conflict, while they do. Takes `{release}`.")
    remove_request_label: bool = setting(
        False,
        "Take the request label off once picked. `picked_label` then defaults to `backported:{release}`.",
    )

    def __post_init__(self) -> None:
        if self.picked_label:
            check_template("picked_label", self.picked_label, "release", "release")
        check_template("conflict_label", self.conflict_label, "release")

    @property
    def picked_template(self) -> str:
        return self.picked_label or ("backported:{release}" if self.remove_request_label else "")


@dataclass(frozen=True)
class Config(Section):
    release: str = setting("", "The release to use when the command names none. In quotes.")
    source: str = setting("", "The development branch. By default, the repository's default branch.")
    branch: str = setting(
        "", "The release branches, such as `rel-{release}`. By default, any usual spelling."
    )
    label: str = setting(
        "", "The request label, such as `release:{release}`. By default, any usual spelling."
    )
    label_pattern: str = setting(
        "", "A regex for further request labels. Its first group, or its group `release`, is the release."
    )
    milestone: str = setting("", "Choose by this milestone, such as `v{release}`, and not by label.")
    retired: list[str] = setting([], "Releases that are no longer served. `1.2` covers `1.2.3` too.")
    approval_label: str = setting("", "Pick only PRs that also carry this label. Takes `{release}`.")
    skip_label: str = setting(
        "backport-skip:{release}", "Keeps a source PR out of a release, or takes it out."
    )
    freeze_label: str = setting("backport-freeze", "On a backport PR: add nothing more to it.")
    mode: Mode = setting("batch", "One PR for all changes (`batch`), or one for each (`each`).")
    signoff: bool = setting(False, "Add `Signed-off-by` to each pick.")
    pull_request: PullRequestConfig = setting(PullRequestConfig(), "The pull requests that `pick` opens.")
    source_prs: SourcePrsConfig = setting(SourcePrsConfig(), "What the original pull requests hear.")
    conflicts: ConflictsConfig = setting(ConflictsConfig(), "Paths that get no text merge.")
    audit: AuditConfig = setting(AuditConfig(), "The findings of `audit`.")
    ci: CiConfig = setting(CiConfig(), "The pipelines, and how to start them.")
    notes: NotesConfig = setting(NotesConfig(), "Release notes.")

    def __post_init__(self) -> None:
        for key in ("branch", "label", "milestone", "approval_label", "skip_label"):
            check_template(key, getattr(self, key), "release")
        if not self.skip_label:
            raise ValueError("`skip_label` cannot be empty")
        try:
            if self.label_pattern and not re.compile(self.label_pattern).groups:
                raise ValueError("`label_pattern` needs a group around the release, as in 'to-(.+)'")
        except re.error as error:
            raise ValueError(f"`label_pattern` is not a regex: {error}") from None
