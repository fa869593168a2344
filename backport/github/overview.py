"""What every online command first needs to know about the repository."""

from dataclasses import dataclass
from operator import itemgetter

from backport.github.client import GitHubClient, literal
from backport.github.paging import Listing, read_all


@dataclass
class Overview:
    github: GitHubClient
    default_branch: str
    viewer: str  # without "[bot]"
    permission: str | None  # None for an app's token
    known_labels: list[str]  # the first page, and those that the searches found
    _labels: Listing[str]

    def read_all_labels(self) -> list[str]:
        """Read the rest of the repository's labels, and return all. Only the first call makes requests."""
        read_all(self.github, [self._labels], "list the labels")
        self.known_labels = list(dict.fromkeys([*self._labels.items, *self.known_labels]))
        return self.known_labels

    def labels(self, *, complete: bool = True) -> list[str]:
        """Deprecated: use `known_labels` or `read_all_labels`."""
        return self.read_all_labels() if complete else self.known_labels


def read_overview(github: GitHubClient, searches: list[str]) -> Overview:
    """One request. It also brings `hub.slug` up to date, for a repository that was renamed."""
    labels = Listing[str]("labels", "", "name", itemgetter("name"))
    found = [
        f"like{n}: labels(first: 100, query: {literal(s)}) {{ nodes {{ name }} }}"
        for n, s in enumerate(searches)
    ]
    fields = (
        f"nameWithOwner viewerPermission defaultBranchRef {{ name }} {labels.question()} {' '.join(found)}"
    )
    data = github.query(f"query {{ viewer {{ login }} {github.within(fields)} }}", f"show {github.slug}")
    repository = data["repository"]
    github.slug = repository["nameWithOwner"]
    labels.take(repository["labels"])
    searched = [node["name"] for n in range(len(searches)) for node in repository[f"like{n}"]["nodes"]]
    return Overview(
        github,
        (repository["defaultBranchRef"] or {}).get("name", "main"),
        data["viewer"]["login"].removesuffix("[bot]"),
        repository["viewerPermission"],
        list(dict.fromkeys([*labels.items, *searched])),
        labels,
    )
