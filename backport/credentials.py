"""The environment variables that hold tokens. No other program gets them, and no output shows them."""

import os

from backport.errors import keep_secret

CHECKS_TOKEN_VARIABLE = "BACKPORT_CHECKS_TOKEN"
ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GENERAL_VARIABLES = ("GITHUB_TOKEN", "GH_TOKEN")
_ALL_VARIABLES = (*GENERAL_VARIABLES, *ENTERPRISE_VARIABLES, CHECKS_TOKEN_VARIABLE)


def environment_without_tokens() -> dict[str, str]:
    """This process's environment, for a program that must not get a token."""
    keep_tokens_secret()  # an offline run has not looked for them
    return {name: value for name, value in os.environ.items() if name not in _ALL_VARIABLES}


def keep_tokens_secret() -> None:
    for name in _ALL_VARIABLES:
        keep_secret(os.environ.get(name, "").strip())
