"""The follow-ups of `ship`. One that an earlier run has made is skipped."""

from backport.commands.release.reports import ShipReport, ShipRequest
from backport.commands.release.upcoming import Upcoming
from backport.commands.workspace.wiring import make_committer, own_message
from backport.config.patterns import fill
from backport.errors import HubError
from backport.git import Repository
from backport.git.diffs import FileChange
from backport.git.refs import Branch
from backport.git.writer import GitWriter
from backport.github import pulls
from backport.github.writer import GitHubWriter
from backport.model import BlobId, Pull, TreeId
from backport.recorder import WriteRecorder
from backport.shipping.records import consumed_fragments, read_changelog
from backport.shipping.version.learn import learned_next
from backport.shipping.version.places import Version, apply_edits, edits_for, with_file
from backport.text import markdown, marks


class AfterShip:
    """The follow-ups for the version `shipped`. They are listed in `report`."""

    def __init__(self, shipped: Upcoming, report: ShipReport, recorder: WriteRecorder) -> None:
        self._shipped = shipped
        self._workspace = shipped.workspace
        self._repo = shipped.workspace.repo
        self._connection = shipped.workspace.require_connection()
        self._report = report
        self._github = GitHubWriter(self._connection.github, recorder)
        self._git = GitWriter(self._repo, shipped.workspace.push_remote, recorder)

    def run(self, request: ShipRequest) -> None:
        if request.next_version:
            self._open_next_version()
        if request.carry_changelog:
            self._carry_changelog()
        if request.notify:
            self._notify_source_pulls()

    def _notify_source_pulls(self) -> None:
        """Tell each backported pull request which version has it."""
        if self._workspace.options.source_repo:
            self._report.notices.append("Nobody was notified: the source PRs are in another repository.")
            return
        tag = self._report.readiness.tag
        mark = marks.mark("shipped", tag.encode(errors="replace").hex())
        for entry in self._shipped.notes.entries:
            if entry.pr and entry.evidence:
                what = "A part of this" if entry.partial else "This"
                body = f"{mark}\n{what} was released in {markdown.code(tag)}."
                try:
                    self._github.post_comment_once(entry.pr, body, is_pull=True, verb="comment")
                except HubError as error:  # as for a locked PR, where no later run can do better
                    if not error.final:
                        raise
                    self._report.notices.append(error.message)

    def _open_next_version(self) -> None:
        """Open the pull request that sets the release branch's development version."""
        shipped = self._shipped
        release = shipped.release
        version = self._next_version()
        if not version:
            notice = "No development version is known. Set `next_version` in [backport.prepare] to have one."
            self._report.notices.append(notice)
            return
        tree = self._repo.tree_of(release.tip)
        places = shipped.at(release.tip).files.version_lines.places
        if edits_for(places, shipped.version):  # the branch has moved on to another version
            return
        tree = apply_edits(self._repo, tree, edits_for(places, version))
        title = f"Set the version to {version}"
        self._open_pull(Branch(release.branch, release.tip), "next-version", tree, title)

    def _carry_changelog(self) -> None:
        """Open the PR that copies this version's notes to the source, and removes their fragments."""
        shipped = self._shipped
        repo = self._repo
        source = self._workspace.source
        version = str(shipped.version)
        records = shipped.files.records
        tree = start = repo.tree_of(source.tip)
        is_there = False
        for path in filter(None, [records.changelog, *records.others]):
            ours, theirs = (read_changelog(repo, each, path) for each in (shipped.tree, tree))
            section = ours.find(version)
            is_there = is_there or bool(theirs.find(version))
            if section and theirs.data and not theirs.find(version):
                tree = with_file(repo, tree, path, theirs.with_section_of(ours, section).data)
        new_files = [path for path in records.own_files if not repo.objects.entry(tree, path)]
        tree = repo.objects.edit_tree(
            tree, {path: repo.objects.entry(shipped.tree, path) for path in new_files}
        )
        if self._workspace.options.source_repo or (tree == start and not is_there):
            self._report.notices.append(f"There is no changelog section that {source.name} could take.")
            return
        used = [
            each.path for each in self._consumed_fragments() if _has_blob(repo, tree, each.path, each.old)
        ]
        self._open_pull(
            source,
            "changelog",
            repo.objects.edit_tree(tree, dict.fromkeys(used)),
            f"Add the changelog of {version}",
        )

    def _consumed_fragments(self) -> list[FileChange]:
        """The notes that were deleted by a commit that wrote this version's changelog."""
        shipped = self._shipped
        records = shipped.files.records
        written = {records.changelog, *records.own_files} - {""}
        shas = self._repo.commits_touching(written, shipped.span.end, shipped.span.start)
        shas += [each.commit.sha for each in shipped.preparations]  # a squash hides what it added and deleted
        consumed = consumed_fragments(self._repo, shas, shipped.tree)
        withdrawn = {each.path for each in shipped.withdrawn_fragments}
        return [each for each in consumed if each.path not in withdrawn]

    def _next_version(self) -> Version | None:
        shipped = self._shipped
        template = self._workspace.config.prepare.next_version
        if template:
            return Version.parse(fill(template, version=shipped.version, next=shipped.version.next_patch))
        previous = shipped.span.previous
        end = shipped.span.end
        if previous and shipped.span.shipped:  # it is on an older line's branch, so that is the example
            earlier = [tag for tag in shipped.family.of_line(previous.number[:2]) if tag.rank < previous.rank]
            end = previous.commit
            previous = next((tag for tag in reversed(earlier) if tag.final), None)
        if not previous or shipped.is_pre_release:
            return None
        self._workspace.remote.fetch(commits=[previous.commit])
        return learned_next(self._repo, shipped.files.version_lines.places, previous, end, shipped.version)

    def _open_pull(self, base: Branch, purpose: str, tree: TreeId, title: str) -> None:
        """Open a pull request with one commit, unless it has been opened before, even if it was closed."""
        if tree == self._repo.tree_of(base.tip):
            return
        tag = self._report.readiness.tag
        trailers = marks.prepare_trailers(str(self._shipped.version))
        name = f"backport/{tag}-{purpose}"
        fork = self._connection.fork
        earlier = [
            pull for pull in pulls.from_head(self._connection.github, name) if pull.head_repo in (fork, "")
        ]
        if earlier:
            self._report.pull_requests += [pull for pull in earlier if pull.state == "OPEN"]
            return
        if name not in self._workspace.push_remote.pushed_branches:
            committer = make_committer(self._workspace, self._shipped.release)
            message = own_message(committer, title, trailers, signoff=self._workspace.config.signoff)
            commit = committer.commit(tree, base.tip, message)
            self._git.create_branch(name, commit.sha)
        # The trailer keeps this out of the next notes, if a squash commit takes the description.
        body = "\n".join([f"This follows the release of {markdown.code(tag)}.", "", *trailers])
        opened = self._github.open_pull(
            Pull(0, title, "OPEN", body=body, base=base.name, head=name, head_repo=fork)
        )
        if opened:
            self._report.pull_requests.append(opened)


def _has_blob(repo: Repository, tree: TreeId, path: str, blob: BlobId) -> bool:
    entry = repo.objects.entry(tree, path)
    return entry is not None and entry.oid == blob
