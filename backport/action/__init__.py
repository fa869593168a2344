"""The GitHub Action. `action.yml` installs the package and runs `python -m backport.action`."""
