"""The handle that other packages hold for one repository on GitHub."""

from backport.github.address import Address
from backport.github.connection import Connection


class GitHubClient:
    """Access to one repository. Pass it to this package's functions to read, or to `GitHubWriter`.

    Creating one makes no request.
    """

    def __init__(self, address: Address, token: str, slug: str) -> None:
        self.address = address
        self.slug = slug  # owner/name
        self._token = token
        # The rest is for this package only.
        self.connection = Connection(address, token)
        self.write_access: dict[str, bool] = {}  # the answers of `pulls.can_write`, by login

    def at(self, slug: str) -> "GitHubClient":
        """A client for another repository on the same server, with the same token."""
        return GitHubClient(self.address, self._token, slug)

    def close(self) -> None:
        self.connection.close()
