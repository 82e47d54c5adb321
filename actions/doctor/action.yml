name: merge-train doctor
description: Checks the setup of the repository that is checked out, and writes what it finds to the job summary.
inputs:
  token:
    description: The token for the API. It only reads.
    default: ${{ github.token }}
  base:
    description: The branch that entries land on. By default, the default branch.
    default: ''
runs:
  using: composite
  steps:
    - shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BASE: ${{ inputs.base }}
      run: node "$GITHUB_ACTION_PATH/../../dist/cli/index.js" doctor --summary "$GITHUB_STEP_SUMMARY" ${BASE:+--base "$BASE"}
