"""Adds the version bump and the changelog to a planned round, as commits of their own.

A project's fragment tool, such as towncrier, runs as the command of `--verify` does.
"""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import cache, partial

from backport.commands.release.prepared import prepared_versions
from backport.commands.release.reports import Preparation
from backport.commands.release.section import Section
from backport.commands.release.upcoming import Upcoming, find_upcoming
from backport.commands.workspace import wiring
from backport.commands.workspace.load import Workspace
from backport.config.patterns import fill
from backport.errors import NeedsPerson, UsageError
from backport.git import Repository
from backport.git.merge import merge_texts
from backport.git.refs import Branch
from backport.git.tree_builder import Step
from backport.model import Commit, Entry, TreeId
from backport.picking.plan.branch_planner import why_no_new_picks
from backport.picking.plan.decision import ReleasePlan
from backport.picking.verify import Build, open_worktree
from backport.shipping.notes.changelog_update import checksums
from backport.shipping.version.places import apply_edits, edits_for, with_file
from backport.text import marks
from backport.text.terminal import short_list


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
        self.commits = [*([] if self._branch_plan.rebuilt else branch.commits), *added]
        self.tip = added[-1].sha if added else start
        self.notices: list[str] = []

    @property
    def tree(self) -> TreeId:
        return self._state.tree

    def add(self, tree: TreeId, subject: str, trailers: Sequence[str]) -> None:
        """Add a commit, unless it would change nothing."""
        if tree == self.tree:
            return
        if self._signoff:
            trailers = [*trailers, f"Signed-off-by: {self._committer.identity.person}"]
        commit = self._committer.commit(tree, self.tip, "\n".join([subject, "", *trailers, ""]))
        self.tip = commit.sha
        self._state = replace(self._state, tree=tree, steps=(*self._state.steps, Step("copy", commit, tree)))

    def to_plan(self) -> ReleasePlan:
        branches = (replace(self._branch_plan, state=self._state), *self._plan.branches[1:])
        return replace(self._plan, branches=branches, notices=(*self._plan.notices, *self.notices))


class Preparer:
    """The last step of planning for `prepare`. `command` is the fragment tool to run, if any."""

    def __init__(self, version: str | None, command: str | None) -> None:
        self.result: Preparation | None = None
        self._version = version
        self._command = command

    def __call__(self, workspace: Workspace, plan: ReleasePlan) -> ReleasePlan:
        round_ = _Round(workspace, plan)
        upcoming = find_upcoming(workspace, plan.release, round_.tip, self._version)
        version = str(upcoming.version)
        tagged = upcoming.existing_tag
        if tagged and tagged.commit == round_.tip and not self._version:
            round_.notices.append(f"Nothing is new since {tagged.name}. Pick first, or give --version.")
            self.result = Preparation(version, tagged.name)
            return round_.to_plan()
        if tagged:
            raise UsageError(f"{tagged.name} is already tagged.", "Give the next version with --version.")

        repo = workspace.repo
        before = round_.tree
        found = upcoming.version_places
        edits = edits_for(found.places, upcoming.version)
        bumped = apply_edits(repo, before, edits)
        round_.add(bumped, f"Set the version to {version}", marks.prepare_trailers(version))
        round_.notices += found.doubts
        if not found.places:
            round_.notices.append("No file was found to state the version. If one does, set `version_files`.")
        self._write_changelog(workspace, round_, upcoming)

        obstacle = why_no_new_picks(plan.branches[0].branch.pull, plan.release.labels.freeze)
        if obstacle and round_.tree != before:
            hint = "Unfreeze it or cancel its merge. Or merge it, and run again to open a new round."
            raise NeedsPerson(f"Nothing was added: {obstacle.text}.", hint)
        diff = repo.diff_text(bumped, round_.tree)
        self.result = Preparation(version, upcoming.tag, found.basis, edits, upcoming.changelog.path, diff)
        return round_.to_plan()

    def _write_changelog(self, workspace: Workspace, round_: _Round, upcoming: Upcoming) -> None:
        version = str(upcoming.version)
        changelog = upcoming.changelog
        if self._command:
            tool = _make_tool(workspace, upcoming, _with_version(self._command, version))
            trailers = [*marks.prepare_trailers(version), f"{marks.TOOL_TRAILER}: from the fragments"]
            round_.add(tool.run(round_.tree, round_.commits), f"Build the changelog for {version}", trailers)
        elif workspace.config.prepare.changelog_command:
            round_.notices.append(
                "The changelog was left alone. --build-changelog runs the config's command."
            )
        elif changelog.path:
            _write_section(round_, upcoming)
        elif changelog.missing_files:
            missing = short_list(changelog.missing_files)
            round_.notices.append(
                f"Each release has its own notes. Write {missing}; `backport notes` has the text."
            )
        elif not changelog.own_files:
            round_.notices.append(f"No changelog was written: {changelog.why_none}.")


def refresh_changelog(workspace: Workspace, plan: ReleasePlan) -> ReleasePlan:
    """The last step of planning for `pick` and `drop`, on a release that has been prepared."""
    round_ = _Round(workspace, plan)
    try:
        upcoming = find_upcoming(workspace, plan.release, round_.tip, None)
        path = upcoming.changelog.path
        is_prepared = str(upcoming.version) in prepared_versions(upcoming.prepare_commits)
        if upcoming.existing_tag or not is_prepared or not path or Section(upcoming, path).current is None:
            return plan
        if workspace.config.prepare.changelog_command:
            round_.notices.append(f"{path} may be out of date. Run `backport prepare --build-changelog`.")
        else:
            _write_section(round_, upcoming)
    except UsageError as error:  # the picks matter more, and `ready` reports it
        round_.notices.append(f"The changelog was not refreshed. {error.message}")
    return round_.to_plan()


def _write_section(round_: _Round, upcoming: Upcoming) -> None:
    path = upcoming.changelog.path
    version = str(upcoming.version)
    section = Section(upcoming, path)
    data = section.updated_file(date.today())
    if data is None:
        return
    verb = "Write" if section.current is None else "Update"
    trailers = marks.prepare_trailers(version, checksums(section.generated))
    tree = with_file(upcoming.release.repo, round_.tree, path, data)
    round_.add(tree, f"{verb} the changelog for {version}", trailers)


class ChangelogTool:
    """`build.command` is the tool's command line."""

    def __init__(self, repo: Repository, build: Build) -> None:
        self._repo = repo
        self._build = build

    def run(self, tree: TreeId, branch_commits: Sequence[Commit]) -> TreeId:
        """The tree after the tool has run.

        A tool refuses to write a version twice. So if it ran on this branch before, it gets its old input
        back with the new fragments, and the difference between its two results is merged into the tree.
        """
        earlier = [commit for commit in branch_commits if marks.trailers(commit.message, marks.TOOL_TRAILER)]
        if not earlier:
            return self._output(tree)
        inputs: dict[str, Entry | None] = {}
        for commit in reversed(earlier):
            for path in self._repo.changed_paths([commit.sha]):
                inputs[path] = self._repo.objects.entry(self._repo.parent_tree(commit), path)
        old_result = self._output(self._repo.objects.edit_tree(self._repo.parent_tree(earlier[-1]), inputs))
        new_input = self._repo.objects.edit_tree(tree, inputs)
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
            raise UsageError(f"The changelog command cannot be run: {result.output}", hint)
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


def _make_tool(workspace: Workspace, upcoming: Upcoming, command: str) -> ChangelogTool:
    branch = Branch(upcoming.release.branch, upcoming.release.tip)
    remote_url = workspace.remote.address.url if workspace.connection else None
    worktree = cache(partial(open_worktree, workspace.repo, branch, remote_url, "changelog"))
    return ChangelogTool(
        workspace.repo, Build(command, workspace.config.verify.timeout_minutes * 60, worktree)
    )


def _with_version(command: str, version: str) -> str:
    return fill(command, version=shlex.quote(version))
