"""Fixes that a user would lose by upgrading.

Cheap tests come first here: of a release's thousand commits, only a few have their lines compared.
"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from backport.audit.chores import Chores, is_repair
from backport.audit.finding import Finding, Kind
from backport.history.claims import title_key
from backport.history.commit_range import CommitRange
from backport.history.inventory import Inventory, is_explained, take_inventory
from backport.history.judge import DAY
from backport.history.ledger import Ledger
from backport.history.reverts import may_revert, reverted_references, reverted_title
from backport.releases.release import Release
from backport.releases.versions import version_key
from backport.workspace.load import Workspace

_KIND: Kind = "not-forward-ported"
_DORMANT = 180 * DAY  # a newer line with no commit for so long is taken to have ended


class ForwardPorts:
    """What the source lacks of this release, this one of the release before, and the next one of this.

    Git's slow answers are asked for at once, in `pool`, and waited for only by `findings`.
    """

    def __init__(self, workspace: Workspace, release: Release, pool: Executor) -> None:
        ledger, branch = release.presence.ledger, release.branch
        self._release, chores = release, Chores(workspace.config.audit, ledger.content)
        older, newer = _neighbours(workspace, release)
        for other in (ledger, *newer.values()):
            pool.submit(other.read_ahead, files=other is ledger)
        steps = [Upgrade(chores, name, other, branch, ledger) for name, other in older.items()]
        if not workspace.options.source_repo:  # a fork's own changes are not upstream's business
            steps.append(Upgrade(chores, branch, ledger, workspace.source.name, None))
        self._steps = [(step, step.own_work()) for step in steps][::-1]
        # The release's own work is held only against the source, where a port must go first.
        self._steps += [(Upgrade(chores, branch, ledger, name, other), []) for name, other in newer.items()]
        paths = {path for _, shas in self._steps for sha in shas if (path := chores.work(sha))}
        self._near = pool.submit(lambda: release.source.touching(paths) if paths else [])

    def findings(self) -> list[Finding]:
        near = self._near.result()
        near = list(dict.fromkeys([*near, *map(self._release.source.landing, near)]))
        found: dict[tuple[str, str | None], Finding] = {}
        for step, shas in self._steps:
            for finding in step.findings(shas, near, self._release.branch):
                found.setdefault((finding.change.commit, finding.onto), finding)
        return list(found.values())


def _neighbours(workspace: Workspace, release: Release) -> tuple[dict[str, Ledger], dict[str, Ledger]]:
    """The branches just before this one and of the line before, and that of the next line still in use."""
    naming, repo = workspace.naming, workspace.repo
    own = version_key(naming.of_branch(release.branch) or "")
    tips = workspace.release_branches.fetch_neighbours(release.branch) if own else {}
    versions = {name: naming.of_branch(name) or "" for name in tips if name != workspace.source.name}
    keys = {
        name: version_key(version) for name, version in versions.items() if not naming.is_retired(version)
    }
    before = [name for name, key in keys.items() if key and key < own]
    older = before[-1:] + [name for name in before if keys[name][:2] != own[:2]][-1:]
    alive = repo.commit(release.tip).time - _DORMANT
    after = [
        name for name, key in keys.items() if key[:2] > own[:2] and repo.commit(tips[name]).time >= alive
    ]
    newer = [name for name in after if keys[name][:2] == keys[after[0]][:2]][-1:]
    source, beside = release.source, release.presence.ledger.beside
    return (
        {name: beside(source, tips[name], source.cut) for name in older},
        {name: beside(CommitRange(repo, source.tip, tips[name]), tips[name]) for name in newer},
    )


@dataclass
class Upgrade:
    """From one release branch to a newer one, or with no `newer` ledger, to the source."""

    chores: Chores
    older_name: str
    older: Ledger
    newer_name: str
    newer: Ledger | None

    def __post_init__(self) -> None:
        self._tip = self.newer.tip if self.newer else self.older.source.tip
        cut = self.newer and self.newer.source.cut
        branched = self.older.repo.commit(cut).time if cut else 0
        shared = self.newer.commits if self.newer else self.older.source.commits
        self._commits = [
            sha
            for sha, commit in self.older.commits.items()
            if commit.time >= branched and len(commit.parents) == 1 and sha not in shared
        ]

    def own_work(self) -> list[str]:
        """Commits that name no source change, in code that the newer branch still has as it was."""
        content = self.older.content
        own = [sha for sha in self._commits if not self._is_copy(sha) and not self.chores.by_title(sha)]
        content.load(own)
        own = [sha for sha in own if content.fits(sha, self._tip) and self.chores.work(sha)]
        return [sha for sha in own if content.stands_open(sha, self._tip) and self._is_wanted(sha)]

    def _is_copy(self, sha: str) -> bool:
        """Of a source commit, or of the opposite of one."""
        commit, records = self.older.commits[sha], self.older.search.records
        if may_revert(commit.message) and (
            reverted_title(commit.subject) or reverted_references(commit.message, self.older.project)
        ):
            return True
        title, source = title_key(commit.subject), self.older.source
        return bool(records.copy_of(sha)) or (title in source.titles and not source.is_generic(title))

    def _is_wanted(self, sha: str) -> bool:
        """A change that would conflict counts only if it calls itself a repair: the code has moved on."""
        return is_repair(self.older.commits[sha].subject) or self.older.content.is_in(sha, self._tip) is False

    def findings(self, own: list[str], near: list[str], audited: str) -> Iterator[Finding]:
        """`near` are the source commits that one of the `own` commits may turn out to be a copy of."""
        older, search = self.older, self.older.search
        inventory = take_inventory(search, {*own, *map(older.own.landing, own)}, near) if own else {}
        onto = None if self.newer_name == audited else self.newer_name
        reason = f"is in {self.older_name}, and missing from {self.newer_name}"
        for sha in self._left_behind(inventory):
            yield Finding(_KIND, older.source.change(sha), reason, onto=onto)
        for sha in own:
            merge = older.own.landing(sha)
            alone = len(older.own.brought_by(merge)) == 2
            picked = is_explained(search, sha, inventory[sha]) or (alone and inventory[merge])
            if not picked and not older.reverted_by(sha, sha) and not (self.newer and self.newer.find([sha])):
                yield Finding(_KIND, older.own.change(sha), reason, onto=onto, origin=self.older_name)

    def _left_behind(self, known: Inventory) -> list[str]:
        """The source changes that the older release took, and the newer did not."""
        if not (newer := self.newer):
            return []
        older, records, content = self.older, self.older.search.records, self.older.content

        def is_open(sha: str) -> bool:
            return (
                sha in newer.source.commits and not newer.search.claims(sha) and not self.chores.by_title(sha)
            )

        named = [sha for sha in self._commits if any(map(is_open, records.named_by(sha)))]
        squashes = [
            sha for sha in self._commits if older.own.landing(sha) == sha and not records.is_single(sha)
        ]
        content.load([*named, *squashes])
        named, squashes = (
            [sha for sha in shas if self.chores.work(sha) and content.lacks(sha, newer.tip)]
            for shas in (named, squashes)
        )
        inventory = take_inventory(older.search, named, []) | known
        inventory |= take_inventory(older.search, squashes, newer.source.commits)
        taken = {
            sha: holder
            for holder, found in inventory.items()
            for sha in found
            if sha in newer.source.commits and not self.chores.by_title(sha) and self.chores.work(sha)
        }
        held = newer.find(taken)
        return [
            sha
            for sha, holder in taken.items()
            if sha not in held
            and taken.keys().isdisjoint(older.search.parts(sha))
            and content.lacks(sha, newer.tip)
            and not older.reverted_by(sha, holder)
        ]
