import sys

from backport.action.step import run

sys.exit(run())
