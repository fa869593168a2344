"""Finds fixes that a user would lose by upgrading to, or from, the audited release."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from backport.audit.chores import ChoreDetector
from backport.audit.finding import Finding
from backport.audit.upgrade import Upgrade
from backport.config.root import AuditConfig
from backport.history.presence import Presence
from backport.model import CommitId
from backport.releases.release import Release


class ForwardPortCheck:
    """Compares a release with the source, with the `older` releases and with the `newer` ones.

    It starts git's slow searches in `pool` at once, so the caller can do other work before `findings`.
    With no `source_name`, the release is not compared with the source.
    """

    def __init__(
        self,
        release: Release,
        older: Sequence[Release],
        newer: Sequence[Release],
        source_name: str | None,
        config: AuditConfig,
        pool: ThreadPoolExecutor,
    ) -> None:
        self._release = release
        source = release.source
        pool.submit(_read_files, release.presence)
        for other in newer:
            pool.submit(_read_commits, other.presence)

        chores = ChoreDetector(config, release.presence.diffs)
        self._upgrades: list[Upgrade] = []
        if source_name:
            self._upgrades.append(Upgrade(release.branch, release.presence, source_name, None, chores))
        for other in reversed(older):
            presence = other.presence.of_range(source, other.tip, since=source.branch_point)
            self._upgrades.append(Upgrade(other.branch, presence, release.branch, release.presence, chores))
        # Work that was done only on this release must go to the source first, so a newer release skips it.
        self._own_work = {upgrade: upgrade.own_work() for upgrade in self._upgrades}
        for other in newer:
            self._upgrades.append(
                Upgrade(release.branch, release.presence, other.branch, other.presence, chores)
            )

        paths: set[str] = set()
        for shas in self._own_work.values():
            paths.update(filter(None, map(chores.first_code_file, shas)))
        self._touching = pool.submit(source.touching, paths) if paths else None

    def findings(self) -> list[Finding]:
        """The `not-forward-ported` findings."""
        touching = self._touching.result() if self._touching else []
        possible_ports = list(dict.fromkeys([*touching, *map(self._release.source.landing, touching)]))
        findings: dict[tuple[CommitId, str | None], Finding] = {}
        for upgrade in self._upgrades:
            own_work = self._own_work.get(upgrade, [])
            for finding in upgrade.findings(own_work, possible_ports, audited=self._release.branch):
                findings.setdefault((finding.change.commit, finding.onto), finding)
        return list(findings.values())


def _read_commits(presence: Presence) -> list[CommitId]:
    return presence.own.ordinary_commits


def _read_files(presence: Presence) -> None:
    presence.source.repo.changes(_read_commits(presence))
