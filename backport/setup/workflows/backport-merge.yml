# Picks as soon as a pull request is merged. A label that is added later waits for the next run.
# A waiting run is cancelled by a newer one, so each run handles all labels.
name: Backport on merge

on:
  push:
    branches: ["main"]
  workflow_dispatch:

permissions: {}

jobs:
  backport:
    runs-on: ubuntu-latest
    concurrency: backport
    permissions:
      contents: write # push the work branch
      pull-requests: write # open the pull request, label it and comment
      issues: write # create a label that does not exist yet
      checks: read # these three for `auto_merge` in the config
      statuses: read
      actions: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        with:
          command: pick
          releases: all
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
