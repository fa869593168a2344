"""Finds the releases that have a name, such as `jazzy`, instead of a number."""

import re
from collections.abc import Collection, Iterable

from backport.config.root import Config
from backport.config.template import pattern
from backport.releases.naming import Naming
from backport.releases.versions import NUMBER


def find_code_names(
    config: Config, branches: Collection[str], labels: Iterable[str], development: Collection[str]
) -> list[str]:
    """The code names that the config lists, or that its templates show.

    Any branch could have such a name. So it needs a request label too, unless the template for branches has
    text of its own, as `stable/{release}` does. The `development` branches are no releases.
    """
    candidates: set[str] = set()
    if config.label or config.label_pattern:
        naming = Naming(config)
        candidates.update(filter(None, map(naming.of_label, labels)))
    if "{release}" in config.branch and config.branch != "{release}":
        one_word = pattern(config.branch, {"release": "[A-Za-z]+"})
        candidates.update(match["release"] for match in map(one_word.fullmatch, branches) if match)
    words = {name for name in candidates if not re.fullmatch(NUMBER, name)}
    if not words:
        return list(config.code_names)
    naming = Naming(config, sorted(words))
    with_branch = {naming.of_branch(branch) for branch in branches if branch not in development}
    return [*config.code_names, *sorted(words & with_branch)]
