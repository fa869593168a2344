"""Adds the version bump and the changelog to a planned round, as commits of their own.

A project's fragment tool, such as towncrier, runs as the command of `--verify` does.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from backport.commands.release.reports import Preparation, PrepareRequest
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming, find_upcoming
from backport.commands.workspace import wiring
from backport.commands.workspace.load import Workspace
from backport.config.patterns import fill
from backport.errors import NeedsPerson, UsageError
from backport.git.merge import merge_texts
from backport.git.refs import Branch
from backport.git.tree_builder import Step
from backport.model import Commit, Entry, TreeId
from backport.picking.plan.branch_planner import why_no_new_picks
from backport.picking.plan.decision import ReleasePlan
from backport.picking.verify import Build
from backport.shipping.notes.refresh import checksums
from backport.shipping.records import read_changelog
from backport.shipping.version.places import VersionEdit, apply_edits, edits_for, with_file
from backport.text import marks
from backport.text.terminal import count, short_list


class _Round:
    """A planned round, with unsigned trial commits for its steps, to which further steps can be added."""

    def __init__(self, workspace: Workspace, plan: ReleasePlan) -> None:
        self._plan = plan
        self._branch_plan = plan.branches[0]
        self._committer = wiring.make_committer(workspace, plan.release, is_trial=True)
        self._signoff = workspace.config.signoff
        self._state = self._branch_plan.state
        branch = self._branch_plan.branch
        start = plan.release.tip if self._branch_plan.rebuilt else branch.tip
        added = self._committer.commit_steps(start, self._state.steps)
        self.tip = added[-1].sha if added else start
        self.notices: list[str] = []

    @property
    def tree(self) -> TreeId:
        return self._state.tree

    def add(
        self, tree: TreeId, subject: str, trailers: Sequence[str], *, even_if_empty: bool = False
    ) -> None:
        """Add a commit, unless it would change nothing."""
        if tree == self.tree and not even_if_empty:
            return
        message = wiring.own_message(self._committer, subject, trailers, signoff=self._signoff)
        commit = self._committer.commit(tree, self.tip, message)
        self.tip = commit.sha
        self._state = replace(self._state, tree=tree, steps=(*self._state.steps, Step("copy", commit, tree)))

    def to_plan(self) -> ReleasePlan:
        branches = (replace(self._branch_plan, state=self._state), *self._plan.branches[1:])
        return replace(self._plan, branches=branches, notices=(*self._plan.notices, *self.notices))


class Preparer:
    """The last step of planning for `prepare`."""

    def __init__(self, request: PrepareRequest) -> None:
        self.result: Preparation | None = None
        self._request = request

    def __call__(self, workspace: Workspace, plan: ReleasePlan) -> ReleasePlan:
        round_ = _Round(workspace, plan)
        upcoming = find_upcoming(workspace, plan.release, round_.tip, self._request.version)
        version = str(upcoming.version)
        tagged = upcoming.existing_tag
        if tagged and tagged.commit == round_.tip and not self._request.version:
            waiting = short_list([f"#{pull.number}" for pull in plan.release.pulls.our_open])
            step = f"Merge {waiting}" if waiting else "Pick"
            round_.notices.append(f"Nothing is new since {tagged.name}. {step} first, or give --version.")
            self.result = Preparation(version, tagged.name)
            return round_.to_plan()
        if tagged:
            raise UsageError(f"{tagged.name} is already tagged.", "Give the next version with --version.")

        start = round_.tip
        command = self._changelog_command(upcoming)
        tool = upcoming.files.tool
        if command and tool and tool.sets_version:
            diff = _write_changelog(round_, upcoming, command)
            edits = _set_version(round_, upcoming.at(round_.tip))
        elif tool and tool.sets_version and upcoming.files.waiting_fragments:  # it would count on from ours
            diff = _write_changelog(round_, upcoming, None)
            edits = []
        else:
            edits = _set_version(round_, upcoming)
            diff = _write_changelog(round_, upcoming, command)
        if (
            self._request.version
            and find_upcoming(workspace, plan.release, round_.tip, None).tag != upcoming.tag
        ):
            round_.add(round_.tree, f"Prepare {version}", marks.prepare_trailers(version), even_if_empty=True)
        if unwritten := upcoming.at(round_.tip).files.unwritten:
            round_.notices.append(f"Write {version} in {', '.join(unwritten)}, as earlier releases did.")

        obstacle = why_no_new_picks(plan.branches[0].branch.pull, plan.release.labels.freeze)
        if obstacle and round_.tip != start:
            hint = "Unfreeze it or cancel its merge. Or merge it, and run again to open a new round."
            raise NeedsPerson(f"Nothing was added: {obstacle.text}.", hint)
        files = upcoming.files
        self.result = Preparation(
            version, upcoming.tag, files.version_lines.basis, edits, files.records.changelog, diff
        )
        return round_.to_plan()

    def _changelog_command(self, upcoming: Upcoming) -> str | None:
        """The command to run. The config alone never runs one."""
        given = self._request.changelog_command
        if given is None and not self._request.build_changelog:
            return None
        command = upcoming.changelog_command if given is None else given
        if not command.strip() or "\0" in command:
            hint = "Set `changelog_command` in [backport.prepare], or give one with --changelog-command."
            raise UsageError("There is no command for --build-changelog.", hint)
        return command


def refresh_changelog(workspace: Workspace, plan: ReleasePlan) -> ReleasePlan:
    """The last step of planning for `pick` and `drop`, on a release that has been prepared."""
    round_ = _Round(workspace, plan)
    try:
        upcoming = find_upcoming(workspace, plan.release, round_.tip, None)
        is_prepared = any(each.version == str(upcoming.version) for each in upcoming.preparations)
        if upcoming.existing_tag or not is_prepared or not upcoming.files.records.changelog:
            return plan
        section = Section(upcoming)
        if section.found and upcoming.has_fragments:
            round_.notices.append(
                f"{section.path} may be out of date. Run `backport prepare --build-changelog`."
            )
        elif section.found:
            _write_section(round_, upcoming)
    except UsageError as error:  # the picks matter more, and `ready` reports it
        round_.notices.append(f"The changelog was not refreshed. {error.message}")
    return round_.to_plan()


def _set_version(round_: _Round, upcoming: Upcoming) -> list[VersionEdit]:
    """Write the version, and those of the lines that go with it that we are sure of."""
    found = upcoming.files.version_lines
    edits = edits_for(found.places, upcoming.version)
    for each in upcoming.files.companions:
        if each.new:
            edits = [edit for edit in edits if (edit.path, edit.line) != (each.path, each.number)]
            edits.append(VersionEdit(each.path, each.number, each.line, each.new))
        else:
            round_.notices.append(f"Update {each.path}:{each.number}. It changed with the last version.")
    tree = apply_edits(upcoming.release.repo, round_.tree, edits)
    round_.add(tree, f"Set the version to {upcoming.version}", marks.prepare_trailers(str(upcoming.version)))
    round_.notices += [*found.unknown, *found.doubts]
    if not found.places:
        round_.notices.append("No file was found to state the version. If one does, set `version_files`.")
    return edits


def _write_changelog(round_: _Round, upcoming: Upcoming, command: str | None) -> str:
    """Returns the diff. A project with fragments never gets titles in their place."""
    version = str(upcoming.version)
    before = round_.tree
    if command:
        tool = _ChangelogTool(upcoming, _with_version(command, version))
        trailers = [*marks.prepare_trailers(version), f"{marks.TOOL_TRAILER}: from the fragments"]
        withdrawn = [change.path for change in upcoming.withdrawn_fragments]
        tree = tool.run(round_.tree, upcoming.builds[::-1], withdrawn)
        _check_built_version(upcoming, tree)
        round_.add(tree, f"Build the changelog for {version}", trailers)
    elif upcoming.changelog_command:
        command = _with_version(upcoming.changelog_command, version)
        round_.notices.append(f"The changelog was left alone. --build-changelog runs `{command}`.")
    elif upcoming.files.records.changelog and not upcoming.has_fragments:
        _write_section(round_, upcoming)
    elif not any(upcoming.files.records) and not upcoming.has_fragments:
        round_.notices.append("No changelog was written: no file has a section for a recent release.")
    return upcoming.release.repo.diff_text(before, round_.tree)


def _check_built_version(upcoming: Upcoming, tree: TreeId) -> None:
    """A tool may choose the version itself, as for a fragment that asks for a minor release."""
    records = upcoming.files.records
    for path in filter(None, [records.changelog, *records.others]):
        before, after = (read_changelog(upcoming.release.repo, each, path) for each in (upcoming.tree, tree))
        new = {each.heading.title for each in after.releases} - {
            each.heading.title for each in before.releases
        }
        if new and not after.find(str(upcoming.version)):
            message = f"The changelog command wrote {min(new)} in {path}, and not {upcoming.version}."
            raise NeedsPerson(
                message, "Nothing was written. Correct the fragment that asks for that version."
            )


def _write_section(round_: _Round, upcoming: Upcoming) -> None:
    version = str(upcoming.version)
    section = Section(upcoming)
    if problem := section.file.why_not_writable(version, section.generated):
        if not section.text:
            round_.notices.append(
                f"Write the section in {section.path}: {problem}. `backport notes` has the text."
            )
        return
    if left_out := section.left_out():
        changes = count(len(left_out), "change")
        round_.notices.append(
            f"People wrote this section, and it omits {changes}. `backport notes` lists all."
        )
    verb = "Update" if section.found else "Write"
    trailers = marks.prepare_trailers(version, checksums(section.generated))
    tree = with_file(
        upcoming.release.repo, round_.tree, section.path, section.updated_file(date.today()).data
    )
    round_.add(tree, f"{verb} the changelog for {version}", trailers)


class _ChangelogTool:
    """The project's fragment tool."""

    def __init__(self, upcoming: Upcoming, command: str) -> None:
        workspace = upcoming.workspace
        branch = Branch(upcoming.release.branch, upcoming.release.tip)
        self._repo = workspace.repo
        timeout = workspace.config.verify.timeout_minutes * 60
        self._build = Build(command, timeout, wiring.lazy_worktree(workspace, branch, "changelog"))

    def run(self, tree: TreeId, earlier: Sequence[Commit], withdrawn: Sequence[str]) -> TreeId:
        """The tree after the tool has run.

        A tool refuses to write a version twice. So after the `earlier` runs it gets its old input back, with
        the new fragments and without the `withdrawn`. The difference between its results is merged in.
        """
        if not earlier:
            return self._output(tree)
        inputs: dict[str, Entry | None] = {}
        for commit in reversed(earlier):
            for path in self._repo.changed_paths([commit.sha]):
                inputs[path] = self._repo.objects.entry(self._repo.parent_tree(commit), path)
        old_result = self._output(self._repo.objects.edit_tree(self._repo.parent_tree(earlier[-1]), inputs))
        new_input = self._repo.objects.edit_tree(tree, inputs | dict.fromkeys(withdrawn))
        new_result = self._output(new_input)
        for change in self._repo.changes_between(new_input, new_result):
            if change.path in inputs and change.status != "D":
                tree = self._merge_file(change.path, old_result, tree, new_result)
            elif change.path not in inputs:
                entry = self._repo.objects.entry(new_result, change.path)
                tree = self._repo.objects.edit_tree(tree, {change.path: entry})
        return tree

    def _output(self, tree: TreeId) -> TreeId:
        result_tree, result = self._build.generate(tree, (self._build.command,))
        if result.not_found:
            hint = "Check its spelling, and install what it needs. Nothing was written."
            raise UsageError(f"The changelog command cannot be run:\n{result.output}", hint)
        if not result.passed:
            hint = (
                "Nothing was written. Fix the cause, or leave out the command and write the section yourself."
            )
            raise NeedsPerson(f"The changelog command failed:\n{result.output}", hint)
        return result_tree

    def _merge_file(self, path: str, base: TreeId, ours: TreeId, theirs: TreeId) -> TreeId:
        old, current, new = (self._repo.objects.file(tree, path) or b"" for tree in (base, ours, theirs))
        merge = merge_texts(self._repo, old, current, new)
        if not merge or not merge.clean:
            hint = "Nothing was written. Add the new fragments to it by hand, and delete them."
            raise NeedsPerson(f"Someone edited {path} where the changelog command now writes.", hint)
        return with_file(self._repo, ours, path, merge.text)


def _with_version(command: str, version: str) -> str:
    return fill(command, version=shlex.quote(version))
