"""A release with two tagged versions, for the tests of `prepare`, `ready` and `ship`."""

import pytest

LOG = "# Changelog\n\n## 1.24.1 (2026-02-01)\n\n* Fix the old fault.\n\n## 1.24.0 (2026-01-01)\n\n* First.\n"


@pytest.fixture
def released(world):
    """The world, with v1.24.0 and v1.24.1 out. `world.green()` lets CI pass on the release's tip."""
    world.commit(
        "main", "Release 1.24.0", {"VERSION": "1.24.0\n", "CHANGELOG.md": LOG.replace("1.24.1", "Next")}
    )
    world.branch("rel-1.24")
    world.tag("v1.24.0", "rel-1.24")
    world.commit("rel-1.24", "Release 1.24.1", {"VERSION": "1.24.1\n", "CHANGELOG.md": LOG})
    world.tag("v1.24.1", "rel-1.24")

    def green(conclusion="SUCCESS", name="Linux CI", revision="rel-1.24"):
        suite = world.checks.suite(world.at(revision).sha, "azure-pipelines")
        attempt = world.checks.start(suite, name)
        if conclusion:
            world.checks.end(attempt, conclusion)

    world.green = green
    return world
