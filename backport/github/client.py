"""The handle that other packages hold for one repository on GitHub."""

from backport.github.address import Address
from backport.github.connection import Connection


class GitHubClient:
    """Access to one repository. Pass it to this package's functions to read, or to `GitHubWriter`.

    Creating one makes no request. `checks_token` is a second token, which only reads checks.
    """

    def __init__(self, address: Address, token: str, slug: str, checks_token: str | None = None) -> None:
        self.address = address
        self.slug = slug  # owner/name
        self._token = token
        # The rest is for this package only.
        self.connection = Connection(address, token)
        self.write_access: dict[str, bool] = {}  # the answers of `trust.can_write`, by login
        # The token's account, and whether that is an app. Both are set once the overview has been read.
        self.viewer = ""
        self.is_app = False
        self.checks_client: GitHubClient | None = None
        if checks_token and checks_token != token:
            self.checks_client = GitHubClient(address, checks_token, slug)

    def at(self, slug: str) -> "GitHubClient":
        """A client for another repository on the same server, with the same token."""
        return GitHubClient(self.address, self._token, slug)

    def close(self) -> None:
        self.connection.close()
        if self.checks_client:
            self.checks_client.close()
