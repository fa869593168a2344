# Picks as soon as a pull request is merged, or a merged one is labelled.
# A waiting run is cancelled by a newer one, so each run handles all labels.
name: Backport on merge or label

on: # zizmor: ignore[dangerous-triggers] The base is checked out; no pull request's code is run.
  pull_request_target:
    types: [closed, labeled]

permissions: {}

jobs:
  backport:
    if: github.event.pull_request.merged
    runs-on: ubuntu-latest
    concurrency: backport
    permissions:
      contents: write # push the work branch
      pull-requests: write # open the pull request, label it and comment
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
          ref: ${{ github.event.repository.default_branch }}
      - uses: OWNER/backport@v0.1.0 # zizmor: ignore[unpinned-uses]
        with:
          command: pick
          releases: all
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
