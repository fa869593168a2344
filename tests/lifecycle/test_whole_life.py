"""A seeded, stateful property test of a release's whole life. `--lives` chooses the seeds."""

import random

from life import checks
from life.model import RELEASE
from life.steps import PEOPLE_STEPS, TOOL_STEPS, Life

STEPS = 40
WEIGHTS = TOOL_STEPS | PEOPLE_STEPS


def test_a_whole_life(world, life_seed):
    life = Life(world, random.Random(life_seed))
    print(
        "before the branch point:", [(fix.parts, [pull.number for pull in fix.pulls]) for fix in life.fixes]
    )
    done = 0
    while done < STEPS:
        [name] = life.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
        release_tip = world.tip(RELEASE)
        handwork = checks.handwork(life)
        detail = getattr(life, name)()
        if detail is False:
            continue
        done += 1
        print(done, name, detail)
        if name in TOOL_STEPS:
            assert world.tip(RELEASE) == release_tip
            assert checks.handwork(life) >= handwork
        if name == "pick":
            checks.check_after_pick(life)
        checks.check_answers(life)
