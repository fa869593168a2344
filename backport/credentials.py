"""The environment variables that hold tokens. No output shows them, and only git's transfers get them."""

import os

from backport.errors import hide_secrets, keep_secret

CHECKS_TOKEN_VARIABLE = "BACKPORT_CHECKS_TOKEN"
ENTERPRISE_VARIABLES = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GENERAL_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN")  # in the order of `gh`
_ALL_VARIABLES = (*GENERAL_VARIABLES, *ENTERPRISE_VARIABLES, CHECKS_TOKEN_VARIABLE)


def token_variables() -> dict[str, str]:
    """The variables of this process that hold a token, whatever their names."""
    keep_tokens_secret()  # an offline run has not looked for them
    return {
        name: value
        for name, value in os.environ.items()
        if name in _ALL_VARIABLES or hide_secrets(value) != value
    }


def environment_without_tokens() -> dict[str, str]:
    """This process's environment, for a program that must not get a token."""
    hidden = token_variables()
    return {name: value for name, value in os.environ.items() if name not in hidden}


def keep_tokens_secret() -> None:
    for name in _ALL_VARIABLES:
        keep_secret(os.environ.get(name, "").strip())
