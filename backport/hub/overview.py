"""What every online command first needs to know about the repository."""

from dataclasses import dataclass
from operator import itemgetter

from backport.hub.client import Hub, literal
from backport.hub.paging import Listing, read_all


@dataclass
class Overview:
    hub: Hub
    default_branch: str
    viewer: str  # without "[bot]"
    permission: str | None  # None for an app's token
    _first: list[str]
    _labels: Listing[str]

    def labels(self, *, complete: bool = True) -> list[str]:
        """All labels; or, at no further request, the first hundred and those that the search found."""
        if complete:
            read_all(self.hub, [self._labels], "list the labels")
        return list(dict.fromkeys([*self._labels.items, *self._first]))


def read_overview(hub: Hub, searches: list[str]) -> Overview:
    """One request. It also brings `hub.slug` up to date, for a repository that was renamed."""
    labels = Listing[str]("labels", "", "name", itemgetter("name"))
    found = [
        f"like{n}: labels(first: 100, query: {literal(s)}) {{ nodes {{ name }} }}"
        for n, s in enumerate(searches)
    ]
    fields = (
        f"nameWithOwner viewerPermission defaultBranchRef {{ name }} {labels.question()} {' '.join(found)}"
    )
    data = hub.query(f"query {{ viewer {{ login }} {hub.within(fields)} }}", f"show {hub.slug}")
    repository = data["repository"]
    hub.slug = repository["nameWithOwner"]
    labels.take(repository["labels"])
    return Overview(
        hub,
        (repository["defaultBranchRef"] or {}).get("name", "main"),
        data["viewer"]["login"].removesuffix("[bot]"),
        repository["viewerPermission"],
        [node["name"] for n in range(len(searches)) for node in repository[f"like{n}"]["nodes"]],
        labels,
    )
