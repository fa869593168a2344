"""Which changes an earlier build has found broken for a release.

A verdict stands until the change goes in: after a build passes with it, or because a person names it.
A run records its verdicts wherever it writes its picks, and every run reads all these places:

- On GitHub, a label on the source PR, and a mark in the backport PR.
- With --no-push or --offline, a ref in the clone.
"""

from functools import cached_property

from backport.history.landings import Landing
from backport.history.releases.release import Release
from backport.text import marks


class Verdicts:
    """The verdicts that stood before this run."""

    def __init__(self, release: Release) -> None:
        self._release = release

    def is_broken(self, change: Landing) -> bool:
        if change.pull and change.pull.has_label(self._release.labels.broken):
            return True
        return any(sha in self._marked or sha in self.in_clone for sha in change.all_commits)

    def local_ref(self, sha: str = "") -> str:
        """The ref that records a verdict in the clone. Offline, a release's name may not fit a ref."""
        return f"refs/backport-broken/{self._release.line.encode(errors='replace').hex()}/{sha}"

    @cached_property
    def _marked(self) -> set[str]:
        bodies = [pull.body for pull in self._release.pulls.ours if pull.trusted]
        return {sha for body in bodies for sha in marks.first_values(body, "broken")}

    @cached_property
    def in_clone(self) -> set[str]:
        return set(self._release.repo.refs(self.local_ref()))
