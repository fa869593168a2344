"""`backport cut`: starts a release, with its branch, its label, and the requests that missed the last one."""

import re
from collections.abc import Mapping
from dataclasses import replace

from backport.commands.release.reports import CutReport
from backport.commands.workspace.load import Workspace, open_workspace
from backport.commands.workspace.load_release import label_finder, load_release, new_label, tag_family
from backport.commands.workspace.wiring import make_selector
from backport.config.patterns import fill
from backport.errors import BackportError, NeedsPerson, UsageError
from backport.git.refs import Branch
from backport.git.writer import GitWriter, PushRefused
from backport.github.release_pulls import Selection
from backport.github.writer import GitHubWriter
from backport.history.releases.branches import Target
from backport.history.releases.work_branch_names import is_valid_branch_name
from backport.model import Pull
from backport.options import Options
from backport.picking.plan.standing import classify
from backport.recorder import WriteRecorder
from backport.shipping.version.places import Version
from backport.versions import NUMBER, line_numbers, line_of, normalize, version_key, without_stage

_FIRST_BRANCH = "release-{release}"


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
        cutter = _Cutter(workspace, version, recorder)
        report = cutter.plan(start)
        try:
            cutter.carry_out(report)
        except BackportError as error:
            report.error = error
        report.writes = recorder.writes
        return report


class _Cutter:
    """Cuts `version`, which is a number such as `1.25` or `1.24.3`, or a code name."""

    def __init__(self, workspace: Workspace, version: str, recorder: WriteRecorder) -> None:
        self._workspace = workspace
        self._version = version
        self._is_number = re.fullmatch(NUMBER, version, re.A) is not None
        self._recorder = recorder
        self._github = GitHubWriter(workspace.require_connection().github, recorder)
        self._family = tag_family(workspace, version, workspace.source.tip)

    def plan(self, start: str | None) -> CutReport:
        """Name the branch and find its commit. Nothing is written."""
        workspace = self._workspace
        name, release = self._branch_name()
        if name in workspace.remote.branches:
            workspace.remote.fetch([name])
            tip = workspace.remote.branches[name]
            if start and not workspace.repo.is_ancestor(workspace.remote.find_commit(start, "--from"), tip):
                hint = "A release branch is never moved. Leave out --from, or cut another version."
                raise UsageError(f"{name} exists, and does not start from {start}.", hint)
            return CutReport(release, name, tip, None, workspace.options)
        origin = (
            Branch(start, workspace.remote.find_commit(start, "--from")) if start else self._origin(release)
        )
        return CutReport(release, name, origin.tip, origin.name, workspace.options)

    def carry_out(self, report: CutReport) -> None:
        if report.start:
            self._push(report)
        if self._workspace.config.milestone or self._workspace.options.source_repo:
            report.notices.append(
                "No label was created, since labels of this repository do not ask for picks."
            )
            return
        labels = label_finder(self._workspace).read_all()
        report.label, release = self._label_name(labels, report.release)
        if release not in labels:
            self._github.create_label(report.label, f"Backport to {release}")
        for pull in self._missed_requests(labels, report):
            if not pull.has_label(report.label):
                self._github.add_labels(pull.number, [report.label])
                report.carried.append(pull)

    def _branch_name(self) -> tuple[str, str]:
        """The branch, and the release that it is named for."""
        workspace = self._workspace
        existing = workspace.release_branches.all()
        learned = in_style_of(existing, self._version) if self._is_number else None
        # With no example to follow, a branch is for a whole line.
        release = learned[1] if learned else line_of(self._version) or self._version
        named = [name for name in existing if existing[name] == release]
        if workspace.options.branch:
            name = workspace.options.branch
        elif len(named) > 1:
            raise UsageError(f"Release {release} has several branches: {', '.join(named)}.", "Give --branch.")
        elif named:
            name = named[0]
        elif workspace.config.branch:
            name = _spelled_like(fill(workspace.config.branch, release=release), learned)
        elif self._is_number:
            name = learned[0] if learned else fill(_FIRST_BRANCH, release=release)
        elif release in workspace.config.code_names:
            name = like_other_code_names(existing, release)
        else:
            hint = (
                'Write it like 1.25 or 1.24.3. For a code name, give --branch, or set branch = "{release}".'
            )
            raise UsageError(f"{self._version} is not a version.", hint)
        if not is_valid_branch_name(name) or name == workspace.source.name:
            raise UsageError(f"`{name}` cannot be a release branch.", "Name another with --branch.")
        if self._is_number and line_numbers(existing.get(name, release)) not in ((), line_numbers(release)):
            raise UsageError(f"{name} is the branch of {existing[name]}.", "Name another with --branch.")
        return name, release

    def _origin(self, release: str) -> Branch:
        """The last tag of the release's line, or the source branch if the line is new."""
        version = Version.parse(self._version) if self._is_number else None
        if not version:
            return self._workspace.source
        is_patch = bool(line_of(self._version))
        if is_patch and self._family.find(self._version):
            raise UsageError(f"{self._version} is already tagged.", "Cut the next version, or give --from.")
        length = min(self._version.count(".") + 1, 2)
        of_line = [tag for tag in self._family.tags if tag.number[:length] == version.numbers[:length]]
        earlier = [tag for tag in of_line if tag.final and (not is_patch or tag.number < version.numbers)]
        self._check_previous_patch_is_out(release)
        if earlier:
            self._workspace.remote.fetch(commits=[earlier[-1].commit])
            return Branch(earlier[-1].name, earlier[-1].commit)
        if any(version.numbers[2:]):
            hint = "Tag that release first, or say where to start with --from."
            raise UsageError(f"{self._version} is a patch, but {line_of(self._version)} has no tag.", hint)
        self._check_source_is_not_past(version)
        return self._workspace.source

    def _check_source_is_not_past(self, version: Version) -> None:
        """Once a higher version is out, the source has changes that a new, lower line must not get."""
        higher = [tag for tag in self._family.tags if tag.final and tag.number > version.numbers]
        if higher:
            source = self._workspace.source.name
            message = f"{higher[-1].name} is already out, so {source} is past {self._version}."
            raise UsageError(message, "Check the version, or say where to start with --from.")

    def _check_previous_patch_is_out(self, release: str) -> None:
        """A branch that starts at an older tag would lack all that an untagged patch has."""
        existing = self._workspace.release_branches.all()
        earlier = [name for name in existing if _is_earlier_patch(existing[name], release)]
        if earlier and not self._family.find(existing[earlier[-1]]):
            hint = f"Ship it first, or give --from {earlier[-1]}."
            raise NeedsPerson(
                f"{earlier[-1]} has not been tagged, so {release} would lack its changes.", hint
            )

    def _push(self, report: CutReport) -> None:
        remote = self._workspace.remote
        try:
            GitWriter(self._workspace.repo, remote, self._recorder).create_branch(
                report.branch, report.commit
            )
        except PushRefused:
            remote.refresh()
            if report.branch not in remote.branches:
                raise
            remote.fetch([report.branch])
            report.commit = remote.branches[report.branch]
            report.start = None
            report.notices.append(f"Someone else has just created {report.branch}.")

    def _label_name(self, labels: dict[str, list[str]], branch_release: str) -> tuple[str, str]:
        """The request label, and the release that it is named for."""
        existing = {names[0]: release for release, names in labels.items()}
        learned = in_style_of(existing, self._version) if self._is_number else None
        release = learned[1] if learned else branch_release
        if release in labels:
            return labels[release][0], release
        if learned and not self._workspace.config.label:
            return learned
        return _spelled_like(new_label(self._workspace, release), learned), release

    def _missed_requests(self, labels: dict[str, list[str]], report: CutReport) -> list[Pull]:
        """The PRs that asked for the last patch release before this one, and that the new branch lacks."""
        shipped = [release for release in labels if line_of(release) and self._family.find(release)]
        earlier = [release for release in shipped if version_key(release) < version_key(self._version)]
        if not earlier:
            return []
        previous = max(earlier, key=version_key)
        selection = Selection(labels[previous])
        release = load_release(self._workspace, Target(previous, report.branch, report.commit), selection)
        missed = []
        requests = make_selector(self._workspace, release).labelled()
        for decision in classify(release, self._workspace.remote, requests):
            pull = decision.candidate.pull
            is_wanted = decision.is_pending or decision.status in ("waiting", "queued", "conflict")
            if pull and (is_wanted or decision.needs_person) and not release.labels.skip_labels_on(pull):
                missed.append(pull)
        return missed


def _is_earlier_patch(other: str, release: str) -> bool:
    line = line_of(release)
    return line is not None and line_of(other) == line and version_key(other) < version_key(release)


def in_style_of(existing: Mapping[str, str], version: str) -> tuple[str, str] | None:
    """The name for a version, and the release that it is for. `existing` has the release of each name.

    A project that names only lines gives the name of the version's line. None if there is no example.
    """
    line = line_of(version) or version
    numbered = [name for name in existing if _number_in(name, existing[name])]
    of_same_line = [name for name in numbered if line in (existing[name], line_of(existing[name]))]
    model = max(of_same_line or numbered, key=lambda name: version_key(existing[name]), default=None)
    match = _number_in(model, existing[model]) if model else None
    if not model or not match:
        return None
    length = existing[model].count(".") + 1
    release = ".".join([*version.split("."), "0", "0", "0"][:length])
    separator = re.search(r"\D", match[0])
    spelled = release.replace(".", separator[0]) if separator else release
    return model[: match.start()] + spelled + model[match.end() :], release


def _spelled_like(name: str, learned: tuple[str, str] | None) -> str:
    """A template does not say how a version's numbers are joined, so the existing names decide."""
    is_same = learned and re.split("[._-]", learned[0]) == re.split("[._-]", name)
    return learned[0] if learned and is_same else name


def like_other_code_names(existing: Mapping[str, str], code_name: str) -> str:
    """The name for a code name: `stable/kilted` beside `stable/jazzy`. With no example, it is bare."""
    for name, release in existing.items():
        if not line_numbers(release) and release in name:
            before, _, after = name.rpartition(release)
            return before + code_name + after
    return code_name


def _number_in(name: str, release: str) -> re.Match[str] | None:
    """Where a name has a release's numbers, as `7-1-stable` has those of 7.1."""
    parts = release.split(".")
    if not all(map(str.isdigit, parts)):
        return None
    return re.search(rf"(?<!\d){'[._-]'.join(parts)}(?!\d)", name)
