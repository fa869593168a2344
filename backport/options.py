"""The options that commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the command-line option of that name. `directory` is `-C`."""

    directory: Path = Path()
    config: Path | None = None
    releases: Sequence[str] = ()
    all_releases: bool = False
    branch: str | None = None
    source: str | None = None
    labels: Sequence[str] = ()
    milestone: str | None = None
    repo: str | None = None
    remote: str | None = None
    source_repo: str | None = None
    fork: bool = False
    offline: bool = False
    dry_run: bool = False

    def find(self, path: Path) -> Path:
        """A file that the user named: below `directory`, as with git's -C, else below the current one."""
        return self.directory / path if str(path) != "-" and (self.directory / path).exists() else path
