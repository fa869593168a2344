"""Finds the hotfixes on release branches whose label asks for a port to the source branch."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from backport.git.refs import Branch, RefStore
from backport.git.repository import Repository
from backport.github.client import GitHubClient
from backport.github.release_pulls import Selection, read_selected
from backport.history.landings import CommitRange
from backport.history.messages.references import Project
from backport.history.presence import MergedPulls, Presence
from backport.model import CommitId
from backport.text import marks
from backport.text.terminal import short_list

log = logging.getLogger(__name__)


class ForwardPortFinder(NamedTuple):
    """`source` is the development branch, which is the target here. `opens_drafts` is the config's."""

    repo: Repository
    remote: RefStore
    github: GitHubClient
    project: Project
    source: Branch
    opens_drafts: bool

    def branches_with_requests(self, labels: Sequence[str], release_branches: Sequence[str]) -> list[str]:
        """The release branches with a labelled PR that the source lacks.

        Git alone is asked first, because the source branch has too many PRs to read on every run.
        """
        merges: dict[str, list[CommitId]] = {}
        elsewhere = []
        for pull in read_selected(self.github, Selection(labels)):
            if pull.merge_commit and pull.base in release_branches:
                merges.setdefault(pull.base, []).append(pull.merge_commit)
            elif pull.merge_commit and pull.base != self.source.name and pull.base in self.remote.branches:
                elsewhere.append(f"#{pull.number}")
        if elsewhere:
            message = "%s is only for active release branches, so it is ignored on %s."
            log.warning(message, " or ".join(labels), short_list(elsewhere))
        self.remote.fetch(merges)
        return [name for name in release_branches if name in merges and self._lacks_one(name, merges[name])]

    def _lacks_one(self, branch: str, merges: Sequence[CommitId]) -> bool:
        own = CommitRange(self.repo, self.remote.branches[branch], self.source.tip, self.project)
        presence = Presence(own, self.source.tip, self.project, MergedPulls(self.remote, [], []))
        landed: set[CommitId] = set()
        for merge in merges:
            if merge in own.commits:
                landed.update(sha for sha in own.merged_by(merge))
        matches = presence.find(landed)
        if landed - matches.keys():
            return True
        return self.opens_drafts and self._has_markers([match.evidence.commit for match in matches.values()])

    def _has_markers(self, ports: Sequence[CommitId]) -> bool:
        """Whether the files of these commits still have the markers of a conflict draft."""
        tree = self.repo.tree_of(self.source.tip)
        for path in self.repo.changed_paths(ports):
            if marks.marked_conflicts(self.repo.objects.file(tree, path) or b""):
                return True
        return False
