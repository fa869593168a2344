"""The comments that start CI on a new head."""

from collections.abc import Collection

from backport.ci.bots import all_bots, starter
from backport.config.ci import CiConfig


def first_triggers(config: CiConfig, paths: Collection[str]) -> list[str]:
    """`paths` are the files that the picks touch."""
    if not config.start_on_push or not config.providers:
        return []
    known = all_bots(config)
    bots = [known[name] for name in dict.fromkeys(config.providers) if name in known]
    pipelines, comments = config.pipelines_for(paths), []
    for bot in bots:
        names = [name for name in pipelines if starter(name, bots) is bot and bot.can_name(name)]
        comments += bot.commands([bot.config.check] if bot.config.check else names)
    return comments
