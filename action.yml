name: backport
description: Cherry-pick labelled pull requests onto release branches, open the pull request and get its CI running.
branding:
  icon: git-pull-request
  color: green

inputs:
  command:
    description: pick, plan, drop, forward, ci, audit, notes, status, where, suggest, dashboard, cut, prepare, ready, ship, doctor, or comment (for a /backport comment).
    default: pick
  releases:
    description: Releases, separated by spaces or commas and in quotes ("1.20" is not 1.2), or "all".
    default: ""
  mode:
    description: batch or each. By default, what the config says.
    default: ""
  args:
    description: Further arguments, split as a shell would split them. Nothing in them is run or expanded.
    default: ""
  verify:
    description: Verify with the config's build, and leave out the picks that break it. With plan, this runs the repository's code. With pick, it needs `builds`.
    default: "false"
  verify-command:
    description: A shell command to verify with, in place of the config's. It implies `verify`.
    default: ""
  save-builds:
    description: With `verify`, and plan or comment, put the results of the builds in the output `builds`.
    default: "false"
  builds:
    description: With `verify`, and pick or comment, the output `builds` of another job. No build is run.
    default: ""
  token:
    description: The token for the API and for git. The default token starts no CI and cannot push workflow files.
    default: ${{ github.token }}
  checks-token:
    description: The token that reads checks, which a fine-grained token cannot. If it is empty or refused, `token` reads them.
    default: ${{ github.token }}
  committer:
    description: Who commits the picks, as "Name <address>". Empty means git's own identity.
    default: github-actions[bot] <41898282+github-actions[bot]@users.noreply.github.com>
  fail-on-conflict:
    description: Whether a pick that needs a person fails the job.
    default: "false"
  working-directory:
    description: The checkout.
    default: .
  python:
    description: Python 3.11 or newer.
    default: python3

outputs:
  pull-requests:
    description: The numbers of the open backport pull requests, as a JSON list.
    value: ${{ steps.run.outputs.pull-requests }}
  picked:
    description: How many changes this run picked and wrote. 0 for plan, for a dry run, and when --strict stops the run.
    value: ${{ steps.run.outputs.picked }}
  clean:
    description: How many apply without conflicts, whether or not they were written.
    value: ${{ steps.run.outputs.clean }}
  queued:
    description: How many were already in an open backport pull request.
    value: ${{ steps.run.outputs.queued }}
  present:
    description: How many the release branch already has.
    value: ${{ steps.run.outputs.present }}
  conflicts:
    description: How many conflict.
    value: ${{ steps.run.outputs.conflicts }}
  broken:
    description: How many apply, but fail the verify command.
    value: ${{ steps.run.outputs.broken }}
  skipped:
    description: How many were left out for another reason.
    value: ${{ steps.run.outputs.skipped }}
  waiting:
    description: How many are not merged yet.
    value: ${{ steps.run.outputs.waiting }}
  findings:
    description: How many findings audit has.
    value: ${{ steps.run.outputs.findings }}
  exit-code:
    description: The command's own exit code.
    value: ${{ steps.run.outputs.exit-code }}
  builds:
    description: With `save-builds`, the results of the builds.
    value: ${{ steps.run.outputs.builds }}
  report:
    description: The JSON report, on one line. Empty past 400,000 characters.
    value: ${{ steps.run.outputs.report }}
  report-file:
    description: The path of a file with the JSON report.
    value: ${{ steps.run.outputs.report-file }}

runs:
  using: composite
  steps:
    # -I keeps the checkout off Python's path, so that none of its code runs.
    # Only wheels with known hashes are installed. The package is copied, since a build would download more.
    - name: Install backport
      id: install
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        venv="$RUNNER_TEMP/backport-venv"
        if [ ! -f "$venv/installed" ]; then
          "$PYTHON" -I -m venv "$venv"
        fi
        python="$venv/bin/python"
        [ -x "$python" ] || python="$venv/Scripts/python"
        if [ ! -f "$venv/installed" ]; then
          "$python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
            --require-hashes --only-binary :all: --requirement "$GITHUB_ACTION_PATH/action-requirements.txt"
          packages=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"), end="")')
          cp -R "$GITHUB_ACTION_PATH/backport" "$packages"
          touch "$venv/installed"
        fi
        echo "python=$python" >> "$GITHUB_OUTPUT"
    - name: Run backport
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        GITHUB_TOKEN: ${{ inputs.token }}
        BACKPORT_CHECKS_TOKEN: ${{ inputs.checks-token }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_RELEASES: ${{ inputs.releases }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_VERIFY: ${{ inputs.verify }}
        INPUT_VERIFY_COMMAND: ${{ inputs.verify-command }}
        INPUT_SAVE_BUILDS: ${{ inputs.save-builds }}
        INPUT_BUILDS: ${{ inputs.builds }}
        INPUT_COMMITTER: ${{ inputs.committer }}
        INPUT_FAIL_ON_CONFLICT: ${{ inputs.fail-on-conflict }}
      run: '"$PYTHON" -I -m backport.cli.action'
