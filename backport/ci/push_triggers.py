"""The comments that start CI after `pick` pushes. Every `pick` imports this, so keep its imports light."""

from collections.abc import Collection

from backport.ci.bots import all_bots, bot_for
from backport.config.ci import CiConfig


def first_triggers(config: CiConfig, paths: Collection[str]) -> list[str]:
    """The comments to post after a push. `paths` are the files that the picks touch."""
    if not config.start_on_push or not config.providers:
        return []
    known = all_bots(config)
    bots = [known[name] for name in dict.fromkeys(config.providers) if name in known]
    pipelines = config.pipelines_for(paths)
    comments = []
    for bot in bots:
        if bot.config.check:
            names = [bot.config.check]
        else:
            names = [name for name in pipelines if bot_for(name, bots) is bot and bot.can_name(name)]
        comments += bot.commands(names)
    return comments
