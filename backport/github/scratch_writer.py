"""The writes that only the smoke test makes. No other command merges, closes or deletes these things."""

from http import HTTPStatus
from urllib.parse import quote

from backport.errors import HubError
from backport.github import pulls, rest
from backport.github.releases import Release
from backport.github.writer import GitHubWriter


class ScratchWriter(GitHubWriter):
    """Writes to a scratch repository."""

    def merge_pull(self, number: int, method: str) -> None:
        def is_merged() -> bool:
            pull = pulls.read_backport_pull(self._github, number)
            return pull is not None and pull.state == "MERGED"

        what = f"merge #{number}"
        self._write(what, what, lambda repo: repo.get_pull(number).merge(merge_method=method), is_merged)

    def close_pull(self, number: int) -> None:
        what = f"close #{number}"
        self._write(what, what, lambda repo: repo.get_pull(number).edit(state="closed"))

    def delete_label(self, name: str) -> None:
        self._delete(f"delete the label {name}", f"labels/{quote(name, safe='')}")

    def delete_draft_release(self, release: Release) -> None:
        self._delete(f"delete the draft release {release.tag}", f"releases/{release.id}")

    def _delete(self, what: str, path: str) -> None:
        """It is no error if the thing is already gone."""
        try:
            self._write(what, what, lambda repo: rest.raw(repo, "DELETE", path))
        except HubError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
