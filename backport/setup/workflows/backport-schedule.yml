# Picks whatever is labelled, for every release, and reruns the CI that failed or never started.
# The default token starts no CI on the pull request: put a personal access token in BACKPORT_TOKEN.
# Checks are read with the default token, because a fine-grained token cannot read them.
# To keep an issue for each release up to date, set the repository variable BACKPORT_DASHBOARD to true.
name: Backport on a schedule

on:
  schedule:
    - cron: "17 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  backport:
    runs-on: ubuntu-latest
    concurrency: backport
    permissions:
      contents: write # push the work branch
      pull-requests: write # open the pull request, label it and comment
      issues: write # create a label that does not exist yet, and update the dashboard
      checks: read # these three for `auto_merge` in the config, and the dashboard
      statuses: read
      actions: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        if: ${{ vars.BACKPORT_DASHBOARD == 'true' }}
        continue-on-error: true
        with:
          command: dashboard # labels the ticked suggestions
          releases: all
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        with:
          command: pick
          releases: all
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}

  # A newer run of another workflow can cancel the job above while it waits. That run picks, but has no `ci`.
  ci:
    needs: backport
    if: always()
    runs-on: ubuntu-latest
    concurrency: backport-ci
    permissions:
      contents: read # `auto_merge` in the config needs write
      pull-requests: write # post a bot's trigger
      issues: write # update the dashboard
      actions: write # rerun failed jobs
      checks: read
      statuses: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        with:
          command: ci
          releases: all
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        if: ${{ !cancelled() && vars.BACKPORT_DASHBOARD == 'true' }}
        with:
          command: dashboard
          releases: all
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
