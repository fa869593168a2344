"""Seeded, stateful property tests of a release's whole life. `--lives` chooses the seeds."""

import random

from life import checks, tangle
from life.model import RELEASE
from life.steps import METHODS, PEOPLE_STEPS, TOOL_STEPS, Life
from world import World

STEPS = 40
TANGLED_STEPS = 16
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


def test_a_tangled_life_is_the_same_by_every_merge_method(tmp_path, monkeypatch, life_seed):
    stories = []
    for method in METHODS:
        (tmp_path / method).mkdir()
        world = World(tmp_path / method, monkeypatch)
        try:
            stories.append(_live(tangle.Tangle(world, random.Random(life_seed), method)))
        finally:
            world.finish()
        for step, first in zip(stories[-1], stories[0], strict=True):
            assert step == first, f"{method}: {step}\n{METHODS[0]}: {first}"


def _live(life):
    """What each step did, and the answers after each that changed the release."""
    story = []
    print(life.method)
    while len(story) < TANGLED_STEPS:
        [name] = life.random.choices(list(tangle.STEPS), list(tangle.STEPS.values()))
        release_tip = life.world.tip(RELEASE)
        detail = getattr(life, name)()
        if detail is False:
            continue
        print(len(story), name, detail)
        has_moved = life.world.tip(RELEASE) != release_tip
        story.append((name, detail, tangle.answers(life) if has_moved else None))
    return story
