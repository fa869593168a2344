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
    _first: list[str]
    _labels: Listing[str]

    def labels(self, *, complete: bool = True) -> list[str]:
        """All labels; or, at no further request, the first hundred and those that the search found."""
        if complete:
            read_all(self.github, [self._labels], "list the labels")
        return list(dict.fromkeys([*self._labels.items, *self._first]))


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
    return Overview(
        github,
        (repository["defaultBranchRef"] or {}).get("name", "main"),
        data["viewer"]["login"].removesuffix("[bot]"),
        repository["viewerPermission"],
        [node["name"] for n in range(len(searches)) for node in repository[f"like{n}"]["nodes"]],
        labels,
    )
