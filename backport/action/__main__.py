"""The entry point of the Action's step."""

import sys

from backport.action.step import run
from backport.cli.signals import exit_on_sigterm

exit_on_sigterm()
sys.exit(run())
