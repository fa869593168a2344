# Run it before tagging, or call it from the release workflow. It fails while the release lacks something.
name: Audit a release

on:
  workflow_dispatch:
    inputs:
      release:
        description: The release, such as 1.24
        required: true
        type: string
  workflow_call:
    inputs:
      release:
        required: true
        type: string

permissions: {}

jobs:
  audit:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: OWNER/backport@v0.3.0 # zizmor: ignore[unpinned-uses]
        with:
          command: audit
          releases: ${{ inputs.release }}
