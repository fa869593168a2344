import pytest

from backport.demo.server import TOKEN
from backport.github.client import GitHubClient
from backport.github.server import api_address


@pytest.fixture
def github(world):
    """A client for the world's project."""
    client = GitHubClient(api_address(None), TOKEN, world.slug)
    yield client
    client.close()
