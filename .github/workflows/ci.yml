name: CI

on:
  push:
    branches: [main]
  pull_request:
  # The merge train runs this workflow on each prefix.
  workflow_dispatch:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0 # the package is also installed from a clone
      - name: Install micromamba
        run: |
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/micromamba" \
            --override-channels --channel conda-forge micromamba
          echo "$RUNNER_TEMP/micromamba/bin" >> "$GITHUB_PATH"
      - name: Allow the network namespace that confines act
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: test-report-${{ github.run_attempt }}
          path: .cache/reports/jest.json
          include-hidden-files: true
          retention-days: 7
