"""Which of a clone's remotes has the releases, which the changes, and which gets the work branches."""

import os
import re
from functools import cached_property

from backport.errors import UsageError
from backport.git import Repository
from backport.git.remote import Remote
from backport.github.address import SLUG, locate
from backport.options import Options


class Remotes:
    def __init__(self, repo: Repository, options: Options) -> None:
        self._repo, self._options = repo, options
        keys = ((re.fullmatch(r"remote\.(.+)\.url", key), url) for key, url in repo.settings.items())
        self.urls = {found[1]: url for found, url in keys if found}
        from_runner = os.environ.get("GITHUB_REPOSITORY", "")
        self._named = options.repo or (from_runner if SLUG.fullmatch(from_runner) else None)

    @property
    def slug(self) -> str | None:
        """The repository's `owner/name`, as far as options and URLs tell."""
        at = locate(self.main.url)
        return self._named or (at.slug if at else None)

    def _leading_to(self, slug: str | None) -> str | None:
        places = ((name, locate(url)) for name, url in self.urls.items())
        return next((name for name, at in places if at and slug and at.slug.lower() == slug.lower()), None)

    @cached_property
    def main(self) -> Remote:
        given, names = self._options.remote, list(self.urls)
        if given and given not in names:
            raise UsageError(f"There is no remote {given}.", f"Remotes: {', '.join(names) or 'none'}.")
        usual = ("origin", *names) if self._options.source_repo else ("upstream", "origin", *names)
        first = next((name for name in usual if name in names), "origin")
        return Remote(self._repo, given or self._leading_to(self._named) or first)

    @cached_property
    def source(self) -> Remote:
        if not (slug := self._options.source_repo):
            return self.main
        if name := self._leading_to(slug):
            return Remote(self._repo, name)
        if at := locate(self.main.url):
            return Remote(self._repo, slug.join(self.main.url.rsplit(at.slug, 1)), f"refs/backport/{slug}/")
        if "upstream" in self.urls:
            return Remote(self._repo, "upstream")
        raise UsageError(f"No remote leads to {slug}.", "Add one: git remote add upstream URL")

    @cached_property
    def push(self) -> Remote:
        if not self._options.fork:
            return self.main
        others = [name for name in self.urls if name != self.main.name]
        usual = (self._repo.settings.get("remote.pushdefault"), "origin", "fork", *others[: len(others) == 1])
        if name := next((name for name in usual if name in others), None):
            return Remote(self._repo, name)
        raise UsageError("--fork finds no remote for your fork.", "Add one: git remote add fork URL")
