"""The entry point of the Action's step."""

import sys

from backport.action.step import run

sys.exit(run())
