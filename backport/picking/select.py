"""Turns labels and REFs into items, and proves which commits are each PR's."""

from collections.abc import Iterable, Sequence

from backport.errors import GitError, UsageError
from backport.git.process import Runner
from backport.github import pulls
from backport.github.address import locate
from backport.model import Item, Pull
from backport.picking.refs import Ref, parse_ref
from backport.releases.release import Release

MAX_ITEMS = 10_000


class Selector:
    def __init__(self, release: Release) -> None:
        self.release, self.source = release, release.source
        self.workspace, self.repo, self.github = (
            release.workspace,
            release.workspace.repo,
            release.workspace.source_github,
        )

    def labelled(self) -> list[Item]:
        if not self.github:
            raise UsageError(
                "--offline cannot see labels or milestones.", "Name the PRs or commits, or use --from-file."
            )
        return self._of_pulls(self.release.labelled)

    def named(self, texts: Sequence[str]) -> list[Item]:
        _limit(len(texts))
        numbers, items = [], []
        for text in dict.fromkeys(texts):
            ref = parse_ref(text)
            self._check_place(text, ref)
            if ref.number and not (ref.revision and self.repo.resolve(ref.revision)):
                numbers.append(ref.number)
            elif ".." in ref.revision:
                items += self._of_range(ref.revision)
            else:
                items.append(self.of_commit(self._commit(ref.revision)))
        items = self._of_numbers(numbers) + items
        for item in items:
            item.named = True
        return items

    def ordered(self, items: Iterable[Item]) -> list[Item]:
        """In the source branch's order, each change once. What is not merged comes last."""
        kept: list[Item] = []
        seen: set[str | None] = set()
        for item in sorted(items, key=lambda item: (-len(item.commits), not item.named)):
            if (key := item.commit or item.name) not in seen:
                seen.update((key, *item.commits))
                kept.append(item)
        _limit(len(kept))
        positions = self.source.positions
        strays = self._off_source([item.commit for item in kept if item.commit])

        def place(item: Item) -> tuple[int, int]:
            if item.commit in positions:
                return 1, positions[item.commit]
            if not item.commit or not self.repo.resolve(item.commit):
                return 3, item.pr or 0
            return 2 if item.commit in strays else 0, self.repo.commit(item.commit).time

        return sorted(kept, key=place)

    def around(self, placed: list[Item], items: list[Item]) -> list[Item]:
        """The placed items in their order, with each of the others at its place in the source's order."""
        in_place = set(placed)
        ranks = {item: rank for rank, item in enumerate(self.ordered([*placed, *items]))}
        others = sorted(
            (item for item in items if item not in in_place), key=lambda item: -ranks.get(item, 0)
        )
        result: list[Item] = []
        for item in placed:
            while others and ranks.get(others[-1], 0) < ranks.get(item, 0):
                result.append(others.pop())
            result.append(item)
        return result + others[::-1]

    def whole(self, shas: Sequence[str]) -> dict[str, Item]:
        """For each commit, the item of its whole PR, or of itself where it has none."""
        if self.github:
            owners = pulls.of_commits(self.github, shas)
            items = self._of_pulls(
                list(pulls.by_number(self.github, (n for ns in owners.values() for n in ns)).values())
            )
        else:
            items = [self._of_landing(landing) for landing in dict.fromkeys(map(self.source.landing, shas))]
        items.sort(key=lambda item: -len(item.commits))  # so that the smallest PR around a commit wins
        by_commit = {
            sha: item for item in items if item.pr and item.commits for sha in (*item.commits, item.commit)
        }
        return {sha: by_commit.get(sha) or self.of_commit(sha) for sha in shas}

    def of_commit(self, sha: str) -> Item:
        change = self.source.change(sha)
        return Item(change.pr, sha, change.title, commits=(sha,))

    def _of_landing(self, sha: str) -> Item:
        item = self.of_commit(sha)
        item.commits = self.merged_by(sha)
        return item

    def merged_by(self, sha: str) -> tuple[str, ...]:
        """The commits that a merge commit brought in, or else the commit itself."""
        parents = self.repo.commit(sha).parents
        if len(parents) < 2 or sha not in self.source.commits:
            return (sha,)
        if self.source.landing(sha) == sha:
            brought = [self.repo.commit(each) for each in self.source.brought_by(sha)]
        else:
            brought = self.repo.log(sha, exclude=parents[:1], oldest_first=True)
        return tuple(commit.sha for commit in brought if len(commit.parents) < 2) or (sha,)

    def _of_range(self, text: str) -> list[Item]:
        start, _, end = text.partition("..")
        if not start or not end or end.startswith("."):
            raise UsageError(f"{text} is not a range.", "Write A..B for the commits after A, up to B.")
        found = self.repo.log(
            self._commit(end), exclude=[self._commit(start)], first_parent=True, limit=MAX_ITEMS + 1
        )
        if not found:
            raise UsageError(f"The range {text} has no commits.", "Put the older commit first.")
        _limit(len(found))
        return [self._of_landing(commit.sha) for commit in reversed(found)]

    def _commit(self, revision: str) -> str:
        sha = self.repo.resolve(revision) or self.repo.resolve(
            self.workspace.remotes.source.tracking + revision
        )
        if not sha and self.github and len(revision) in (40, 64) and revision.isalnum():
            try:
                self.workspace.remotes.source.fetch(commits=[revision])
                sha = self.repo.resolve(revision)
            except GitError:
                sha = None
        if not sha:
            hint = "A REF is 123, #123, a PR or commit URL, an unambiguous SHA or a range A..B."
            raise UsageError(
                f"`{revision[:100]}` is no pull request, and no commit that this clone has.", hint
            )
        return sha

    def _check_place(self, text: str, ref: Ref) -> None:
        slugs = [
            self.github.slug if self.github else None,
            self.workspace.options.source_repo or self.workspace.slug,
        ]
        if not self.github or not self.workspace.options.source_repo:
            remotes = [self.workspace.remote.url] if self.github else self.workspace.remotes.urls.values()
            slugs += [at.slug for at in map(locate, remotes) if at]
        known = {name.lower() for slug in slugs if slug for name in (slug, slug.split("/")[0])}
        if ref.place and ref.number and known and ref.place.lower() not in known:
            hint = "To pick another repository's pull requests, give --source-repo OWNER/NAME."
            raise UsageError(f"{text} is not a pull request of {next(filter(None, slugs))}.", hint)

    def _of_numbers(self, numbers: list[int]) -> list[Item]:
        if self.github:
            found = pulls.by_number(self.github, numbers)
            if unknown := [f"#{number}" for number in numbers if number not in found]:
                raise UsageError(
                    f"{self.github.slug} has no pull request {', '.join(unknown[:20])}.",
                    "Check the number; an issue cannot be picked.",
                )
            return self._of_pulls(list(found.values()))
        landings = {number: self.source.find_pull(number) for number in numbers}
        if unknown := [f"#{number}" for number, sha in landings.items() if not sha]:
            hint = "A rebase merge leaves no number in git: name its commits as A..B, or leave out --offline."
            raise UsageError(
                f"No subject on {self.workspace.source_name} names {', '.join(unknown[:20])}.", hint
            )
        items = {number: self._of_landing(sha) for number, sha in landings.items() if sha}
        for number, item in items.items():
            item.pr = number
        return list(items.values())

    def _off_source(self, shas: list[str]) -> set[str]:
        """Those of these commits that the source branch does not descend from."""
        doubtful = [sha for sha in shas if sha not in self.source.commits]
        known = [sha for sha in doubtful if self.repo.resolve(sha)]
        beyond = (
            Runner(self.repo.directory, self.repo.env).text(
                "rev-list", "--stdin", stdin="\n".join([*known, f"^{self.source.tip}\n"])
            )
            if known
            else ""
        )
        return set(doubtful) - (set(known) - set(beyond.split()))

    def _of_pulls(self, found: Sequence[Pull]) -> list[Item]:
        _limit(len(found))
        elsewhere = self._off_source([pull.merge_commit for pull in found if pull.merge_commit])
        items = [self._of_pull(pull, pull.merge_commit in elsewhere) for pull in found]
        self._prove_rebases([i for i in items if i.pull and i.pull.owns_parent and i.commits == (i.commit,)])
        return items

    def _of_pull(self, pull: Pull, elsewhere: bool) -> Item:
        item = Item(pull.number, pull.merge_commit, pull.title, "skipped", pull=pull)
        if pull.state == "OPEN" and (
            pull.base != self.release.branch or self.github is not self.workspace.github
        ):
            item.status, item.reason = "waiting", "a draft" if pull.draft else "not merged yet"
        elif pull.state == "OPEN":
            item.reason = f"it is a pull request against {pull.base} itself"
        elif not pull.merge_commit:
            item.reason = (
                "closed without being merged" if pull.state == "CLOSED" else "GitHub names no merge commit"
            )
        elif elsewhere and pull.base != self.workspace.source_name:
            item.reason = f"merged into {pull.base}, not {self.workspace.source_name}"
        elif elsewhere:
            item.reason = (
                f"its commit is not on {pull.base}: merged a moment ago, or the branch was rewritten"
            )
        else:
            item.status, item.commits = "clean", self.merged_by(pull.merge_commit)
            self._keep_to_own(item, pull, pull.merge_commit)
        return item

    def _keep_to_own(self, item: Item, pull: Pull, merge: str) -> None:
        """A PR also counts as merged when its commits arrive inside another's merge. Take only its own."""
        parents = self.repo.commit(merge).parents
        if (
            len(parents) < 2
            or parents[1:] == (pull.head_sha,)
            or merge not in self.source.commits
            or not self.github
        ):
            return
        listed = set(pulls.commits_of(self.github, pull.number))
        own = [c.sha for c in self.source.commits.values() if c.sha in listed and len(c.parents) < 2]
        if own and pull.head_sha in self.source.commits:
            item.commit, item.commits = own[-1], tuple(own)
        else:
            item.status, item.commits, item.needs_person = "skipped", (), True
            item.reason = "its merge commit does not show which commits are its own; name them as REFs"

    def _prove_rebases(self, items: list[Item]) -> None:
        """A rebase may drop commits, so counting back can reach a stranger's. Ask about each instead."""
        chains = []
        for item in items:
            chain, sha = list[str](), item.commit or ""
            while item.pull and len(chain) < item.pull.commit_count and sha in self.source.commits:
                chain.append(sha)
                sha = (*self.source.commits[sha].parents, "")[0]
            chains.append(chain)
        owners = (
            pulls.of_commits(self.github, (sha for chain in chains for sha in chain[2:]))
            if self.github
            else {}
        )
        for item, chain in zip(items, chains, strict=True):
            end = next(
                (n for n in range(2, len(chain)) if item.pr not in owners.get(chain[n], ())), len(chain)
            )
            item.commits = tuple(reversed(chain[:end])) or item.commits


def _limit(count: int) -> None:
    if count > MAX_ITEMS:
        raise UsageError(
            f"A run takes {MAX_ITEMS:,} changes at most.", "Pick them in several rounds, or merge the branch."
        )
