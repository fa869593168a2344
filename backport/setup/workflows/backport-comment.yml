# "/backport 1.24" from someone with write access becomes a label, outside the concurrency group.
# So the request survives even when the run that would pick it is cancelled.
name: Backport on a comment

on: # zizmor: ignore[dangerous-triggers] The sender's permission is checked; no pull request's code is run.
  issue_comment:
    types: [created]

permissions: {}

jobs:
  label:
    if: >-
      github.event.issue.pull_request
      && (startsWith(github.event.comment.body, '/backport') || startsWith(github.event.comment.body, '/cherry-pick'))
      && !(github.event.issue.state == 'open' && startsWith(github.event.comment.body, '/backport')
      && (contains(github.event.comment.body, 'add') || contains(github.event.comment.body, 'drop')
      || contains(github.event.comment.body, 'rebuild')))
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # add the label, or answer
      issues: write # create a label that does not exist yet
    outputs:
      labelled: ${{ fromJSON(steps.comment.outputs.report).labels[0] != null }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        id: comment
        with:
          command: comment

  backport:
    needs: label
    if: needs.label.outputs.labelled == 'true'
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

  # On the batch pull request. It runs outside the concurrency group, since no label would keep a cancelled request.
  # It gets every comment that may be such a command. If one is a request after all, it adds the label.
  steer:
    if: >-
      github.event.issue.pull_request
      && github.event.issue.state == 'open' && startsWith(github.event.comment.body, '/backport')
      && (contains(github.event.comment.body, 'add') || contains(github.event.comment.body, 'drop')
      || contains(github.event.comment.body, 'rebuild'))
    runs-on: ubuntu-latest
    permissions:
      contents: write # push the work branch
      pull-requests: write # update the pull request, and answer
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
          command: comment
          token: ${{ secrets.BACKPORT_TOKEN || github.token }}
